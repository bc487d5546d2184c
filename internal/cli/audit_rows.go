package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"specwarrant/internal/format/text"
	"specwarrant/internal/record/audit"
	"specwarrant/internal/record/ledger"
)

// writeLedgerTable fixes its columns' widths beforehand, since measuring the
// rows would mean holding them all.
func writeLedgerTable(ctx context.Context, w io.Writer, selection *audit.Selection, rows bool) error {
	repoWidth := len("REPOSITORY")
	for _, c := range selection.Chains {
		repoWidth = max(repoWidth, len(c.Name))
	}
	var total audit.Summary
	err := selection.Each(ctx, func(e ledger.Entry) error {
		if total.Add(e); !rows {
			return nil
		}
		var out screen
		row := func(at, repo, seq, pr, kind, person, claim, detail string) {
			line := fmt.Sprintf("%-19s  %-*s  %6s  %6s  %-9s  %-16s  %-20s  %s", at, repoWidth, repo, seq, pr, kind, person, claim, detail)
			out.linef("%s", strings.TrimRight(line, " "))
		}
		if total.Entries == 1 {
			row("TIME (UTC)", "REPOSITORY", "ENTRY", "PR", "KIND", "PERSON", "CLAIM", "DETAIL")
		}
		row(e.At.UTC().Format(time.DateTime), e.RepoName, strconv.FormatInt(e.Seq, 10), "#"+strconv.Itoa(e.PR), string(e.Kind),
			cmp.Or(e.Actor.Login, "-"), cmp.Or(strings.Join(audit.Claims(e), ","), "-"), entryDetail(e))
		return out.show(w)
	})
	if err != nil {
		return err
	}
	var out screen
	if rows && total.Entries > 0 {
		out.linef("")
	}
	out.totals(total)
	return out.show(w)
}

var mergeOutcomes = []struct {
	audit.Outcome
	words string
}{
	{audit.Bypassed, "BYPASSED the check"},
	{audit.WouldBlock, "would have been blocked, but for observe mode"},
	{audit.Doubted, "had a green check that the App could not confirm afterwards"},
	{audit.Overridden, "passed by an override"},
	{audit.Passed, "passed"},
}

func (s *screen) totals(total audit.Summary) {
	s.linef("Entries: %d. Merges: %d, of which %d in observe mode.", total.Entries, total.Merges, total.Observed)
	for _, o := range mergeOutcomes {
		if total.Outcomes[o.Outcome] == 0 {
			continue
		}
		s.linef("%6d  %s", total.Outcomes[o.Outcome], o.words)
		codes := total.Codes[o.Outcome]
		commonest := func(a, b string) int { return cmp.Or(codes[b]-codes[a], strings.Compare(a, b)) }
		for _, code := range slices.SortedFunc(maps.Keys(codes), commonest) {
			s.linef("%12d  %s", codes[code], code)
		}
	}
}

// entryDetail is one line of what an entry holds besides its other columns.
func entryDetail(e ledger.Entry) string {
	var parts []string
	add := func(label, value string) {
		if value != "" {
			parts = append(parts, label+value)
		}
	}
	if r := e.Receipt; r != nil {
		for _, o := range mergeOutcomes {
			if o.Outcome == audit.OutcomeOf(r) {
				add("", o.words)
			}
		}
		add("blocking: ", strings.Join(r.Blocking, ", "))
		add("route ", r.Route)
		add("no second person beside ", r.NoSecondPerson.Login)
		for _, x := range r.Exceptions {
			add("", fmt.Sprintf("%s %s by %s: %s", x.Kind, x.Criterion, x.By.Login, x.Reason))
		}
	}
	var approvers []string
	for _, a := range e.Approvers {
		approvers = append(approvers, a.Login)
	}
	add("approved by ", strings.Join(approvers, ", "))
	if e.Self {
		add("", "the author's own decision")
	}
	add("", e.Path)
	add("criterion ", e.Criterion)
	if scope := e.Scope; scope != nil {
		add("agent ", scope.Agent.Login)
		add("paths ", strings.Join(scope.Paths, " "))
		if !scope.Expires.IsZero() {
			add("until ", scope.Expires.UTC().Format(time.RFC3339))
		}
	}
	if e.Finished {
		add("", "finished")
	}
	add("for ", e.Target)
	add("", e.Code)
	add("", e.Reason)
	return text.Squash(strings.Join(parts, "; "))
}

func writeLedgerCSV(ctx context.Context, w io.Writer, selection *audit.Selection) error {
	out := csv.NewWriter(w)
	err := out.Write([]string{
		"time", "repository", "repository_id", "entry", "pr", "kind", "person", "person_id", "claim",
		"outcome", "detail", "source", "head", "digest", "hash",
	})
	if err != nil {
		return err
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	err = selection.Each(ctx, func(e ledger.Entry) error {
		var outcome audit.Outcome
		if e.Receipt != nil {
			outcome = audit.OutcomeOf(e.Receipt)
		}
		return out.Write([]string{
			e.At.UTC().Format(time.RFC3339), textCell(e.RepoName), number(e.Repo), number(e.Seq), strconv.Itoa(e.PR),
			textCell(string(e.Kind)), textCell(e.Actor.Login), number(e.Actor.ID), textCell(strings.Join(audit.Claims(e), ",")),
			string(outcome), textCell(entryDetail(e)), textCell(e.Source), textCell(e.Head), textCell(e.Digest), e.Hash,
		})
	})
	out.Flush()
	return cmp.Or(err, out.Error())
}

var (
	// notText starts as a formula could, in any script, or reads as a number or a date.
	notText = regexp.MustCompile(`^[^\pL\pN]|^\d[\d .,:/%eE+-]*$`)
	// laterFormula starts a cell where the locale's separator is a semicolon.
	laterFormula = regexp.MustCompile(`;([ "]*[=+@-])`)
)

// textCell adds the apostrophes that keep a spreadsheet from interpreting s.
func textCell(s string) string {
	s = printable(text.Squash(s))
	if notText.MatchString(s) {
		s = "'" + s
	}
	return laterFormula.ReplaceAllString(s, ";'$1")
}
