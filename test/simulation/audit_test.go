package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

// report is the part of a run's JSON report that the simulation reads.
type report struct {
	Specs    []struct{ Digest string }
	Findings []struct {
		Code, Message string
		Blocking      bool
	}
}

func reportOf(run *github.CheckRun) (r report, err error) {
	text := run.GetOutput().GetText()
	at := strings.LastIndex(text, "```json\n")
	if at < 0 {
		return r, errors.New("the run has no report")
	}
	return r, json.NewDecoder(strings.NewReader(text[at+len("```json\n"):])).Decode(&r)
}

// auditor compares what the App did in a story with what the oracle allows.
type auditor struct{ *story }

// audit holds a recovered App to the oracle, and keeps the states that explain what it did.
func (s auditor) audit(last bool) error {
	if len(s.unaudited) == 0 && !last {
		return nil
	}
	commits := make([]string, len(s.pulls))
	for i, p := range s.pulls {
		var err error
		commits[i], err = s.newCommits(p)
		if err != nil {
			return err
		}
	}
	s.markRaces()
	moments := s.moments()
	if err := s.auditSuccesses(moments); err != nil {
		return err
	}
	var ends []state
	for _, m := range moments {
		if s.isEnd(m) {
			ends = append(ends, m.state)
		}
	}
	for i, p := range s.pulls {
		var err error
		ends, err = s.auditCommits(p, commits[i], ends)
		if err != nil {
			return err
		}
	}
	for _, p := range s.pulls {
		var err error
		ends, err = s.auditVerdict(p, ends)
		if err != nil {
			return err
		}
	}
	for _, p := range s.pulls {
		p.audited = ends[0].pulls[p.index].latest
	}
	s.possible, s.unaudited, s.due = nil, nil, time.Time{}
	for _, st := range ends {
		if !slices.Contains(s.possible, st) {
			s.possible = append(s.possible, st)
		}
	}
	return nil
}

var commitSubject = regexp.MustCompile(`^chore\(pr-autopilot\): (?:user )?(approve|reject|withdraw|authorize|pause|resume|end)` +
	`(?s:.*)\naiwf-actor: human/(\S+)(?s:.*)\nspecwarrant-source: (\S+)`)

// newCommits returns the App's commits since the last audit, as the oracle writes them.
func (s auditor) newCommits(p *pull) (list string, err error) {
	var moves []struct {
		Before, After string
		Timestamp     time.Time
	}
	if err := s.client.Do(s.ctx, http.MethodGet, "activity?direction=asc&per_page=100&ref="+p.branch, nil, &moves); err != nil {
		return "", err
	}
	for _, move := range moves[p.moves:] {
		if h := s.heads[move.After]; h != nil {
			if h.replaces != "" {
				for source := range p.sources {
					p.sources[source] = false
				}
			}
			if h.replaces != "" && h.replaces != move.Before {
				// The rebase was made from an older head, so it took the App's commit away.
				h.push.kind = deleteClaim
			}
			continue
		}
		s.heads[move.After] = &head{push: s.heads[move.Before].push}
		var commit struct{ Message string }
		if err := s.client.Do(s.ctx, http.MethodGet, "git/commits/"+move.After, nil, &commit); err != nil {
			return "", err
		}
		m := commitSubject.FindStringSubmatch(commit.Message)
		if m == nil {
			return "", fmt.Errorf("the App's commit %.7s tells of no decision: %q", move.After, commit.Message)
		}
		verb, by := m[1], strings.TrimSuffix(m[2], "[bot]")
		s.note(move.Timestamp, "  App: commit %.7s on %.7s of #%d: %s by %s, for %s", move.After, move.Before, p.number, verb, by, m[3])
		s.tally.add("commits", verb)
		onBranch, made := p.sources[m[3]]
		if onBranch {
			return "", fmt.Errorf("wrong commits: #%d has two for %s", p.number, m[3])
		}
		// The App cannot know that a commit whose reply was lost was made, once a forced push has removed it.
		p.sources[m[3]] = true
		if !made {
			list += verb + "/" + by + " "
		}
	}
	p.moves = len(moves)
	return list, nil
}

// auditSuccesses checks that each success was for a head that qualified, at
// some moment between the last audit and the time that it was posted.
func (s auditor) auditSuccesses(moments []moment) error {
	var ours []success
	s.mu.Lock()
	s.successes = slices.DeleteFunc(s.successes, func(run success) bool {
		if s.heads[run.head] != nil {
			ours = append(ours, run)
		}
		return s.heads[run.head] != nil
	})
	s.mu.Unlock()
	for _, run := range ours {
		push := s.heads[run.head].push
		s.note(run.at, "  App: success on %.7s", run.head)
		var done, pushed uint32
		for i, a := range s.unaudited {
			if a.began.Before(run.at) {
				done |= 1 << i
			}
			if a == push {
				pushed = 1 << i
			}
		}
		claim, err := s.claimAt(run.head)
		if err != nil {
			return err
		}
		if strings.Contains(claim, forgery) || !slices.ContainsFunc(moments, func(m moment) bool {
			return m.heard&^done == 0 && m.heard&pushed == pushed && m.state.lacks(push.pull.index, push.content) == 0
		}) {
			return fmt.Errorf("wrongly green: success on %.7s of #%d, which had not qualified", run.head, push.pull.number)
		}
		if push.content.code != 0 {
			s.tally.add("successes", "with code")
		} else {
			s.tally.add("successes", "spec alone")
		}
	}
	return nil
}

// auditCommits keeps the states that owe exactly the commits that were made.
func (s auditor) auditCommits(p *pull, made string, states []state) (kept []state, _ error) {
	var owed []string
	for _, st := range states {
		ps := &st.pulls[p.index]
		owed = append(owed, ps.commits)
		if !pays(strings.Fields(made), strings.Fields(ps.commits)) {
			continue
		}
		// What a closed pull request was owed may still come when it is reopened.
		if p.open {
			ps.commits = ""
		}
		ps.commits = strings.ReplaceAll(strings.ReplaceAll(ps.commits, "?", ""), " ", "? ")
		kept = append(kept, st)
	}
	if len(kept) == 0 {
		slices.Sort(owed)
		return nil, fmt.Errorf("wrong commits: #%d got %q, and is owed one of %q", p.number, made, slices.Compact(owed))
	}
	return kept, nil
}

// pays reports whether made is owed, in order, less some that are optional.
func pays(made, owed []string) bool {
	if len(owed) == 0 {
		return len(made) == 0
	}
	commit, optional := strings.CutSuffix(owed[0], "?")
	allowed := []string{commit, commit + owner.login(), commit + lead.login()}
	paid := len(made) > 0 && slices.Contains(allowed, made[0]) && pays(made[1:], owed[1:])
	return paid || (optional && pays(made, owed[1:]))
}

// auditVerdict keeps the states in which an open pull request lacks just what its check says.
func (s auditor) auditVerdict(p *pull, states []state) (kept []state, _ error) {
	if p.merged {
		return states, nil
	}
	tip, err := s.tip(p.branch)
	if err != nil {
		return nil, err
	}
	claim, err := s.claimAt(tip)
	if err != nil {
		return nil, err
	}
	warrant, err := s.warrantIn(claim, p)
	if err != nil {
		return nil, err
	}
	for i := range states {
		states[i].pulls[p.index].claim = warrant
	}
	if !p.open {
		return states, nil
	}
	run, err := s.client.Check(s.ctx, tip, "specwarrant")
	if err != nil {
		return nil, err
	}
	shown, codes, err := lacking(run)
	s.note(time.Now(), "  App: #%d at %.7s is %s %s", p.number, tip, run.GetConclusion(), codes)
	if err != nil {
		return nil, fmt.Errorf("stuck: #%d: %w", p.number, err)
	}
	var allowed []needs
	for _, st := range states {
		lacks := st.lacks(p.index, p.content)
		if strings.Contains(claim, forgery) {
			lacks |= approval
		}
		allowed = append(allowed, lacks)
		if lacks == shown {
			kept = append(kept, st)
		}
	}
	slices.Sort(allowed)
	allowed = slices.Compact(allowed)
	if len(kept) == 0 {
		return nil, fmt.Errorf("wrong verdict: #%d is said to lack %v, and lacks one of %v", p.number, shown, allowed)
	}
	if shown == 0 {
		s.tally.add("verdicts", "green")
	} else {
		s.tally.add("verdicts", "blocked")
	}
	if allowed[0] == 0 && len(allowed) > 1 {
		s.tally.add("verdicts", "where a race allowed either")
	}
	return kept, nil
}

// lacking reads a finished run's verdict, and the codes that block it.
func lacking(run *github.CheckRun) (n needs, codes []string, _ error) {
	if !slices.Contains([]string{"success", "failure", "action_required"}, run.GetConclusion()) {
		return 0, nil, fmt.Errorf("it has no verdict: %q", run.GetOutput().GetTitle())
	}
	r, err := reportOf(run)
	if err != nil {
		return 0, nil, err
	}
	for _, f := range r.Findings {
		if f.Code == "approval-refused" {
			codes = append(codes, "("+f.Message+")")
		}
		if f.Blocking {
			i := slices.IndexFunc(families, func(family string) bool { return strings.HasPrefix(f.Code, family) })
			if i < 0 {
				return 0, codes, fmt.Errorf("nothing that users did calls for %s: %s", f.Code, f.Message)
			}
			n, codes = n|1<<i, append(codes, f.Code)
		}
	}
	if (n == 0) != (run.GetConclusion() == "success") {
		return 0, codes, errors.New("its conclusion and its findings disagree")
	}
	return n, codes, nil
}

// warrantIn returns the text that a claim holds the App's warrant for, or why it holds none.
func (s auditor) warrantIn(claim string, p *pull) (int, error) {
	if strings.Contains(claim, "spec_revising") {
		return revising, nil
	}
	if !strings.Contains(claim, `"payload"`) || strings.Contains(claim, forgery) {
		return noWarrant, nil
	}
	var file struct{ Warrant struct{ Payload []byte } }
	if err := json.Unmarshal([]byte(claim), &file); err != nil {
		return 0, err
	}
	if !slices.Contains(s.approved, claim) {
		s.approved = append(s.approved, claim)
	}
	for text := 1; text <= texts; text++ {
		if strings.Contains(string(file.Warrant.Payload), s.digest(text)) {
			return text, nil
		}
	}
	return 0, fmt.Errorf("#%d holds a warrant for a text that nobody wrote: %s", p.number, file.Warrant.Payload)
}
