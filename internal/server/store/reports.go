package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"specwarrant/gate"
)

// Standing is where a pull request stands, for a person who looks at a page.
type Standing string

// The standings. They are stored.
const (
	Passing Standing = "passing"
	Blocked Standing = "blocked"
	Pending Standing = "pending"
	// NotJudged means that there is no verdict on the pull request as it is now.
	NotJudged Standing = "not-judged"
	// Failed means that the App keeps failing to judge it.
	Failed Standing = "failed"
	// Ignored means that the repository has no policy, and the App posts no check there.
	Ignored Standing = "ignored"
	Closed  Standing = "closed"
	Merged  Standing = "merged"
)

// Awaited is one of the gate's waits, and when it began.
type Awaited struct {
	gate.Wait
	Since time.Time `json:"since"`
}

// Summary is what a list shows of a pull request. Before its first pass only Repo, Number, Head, Base and Standing are set.
type Summary struct {
	Repo   int64 `json:"-"`
	Number int   `json:"-"`
	// Head and Base are the latest that the App has heard of.
	Head string `json:"-"`
	Base string `json:"-"`
	// Standing is never greener than the check. Show it in place of the report's own verdict.
	Standing Standing  `json:"-"`
	OpenedAt time.Time `json:"-"`

	Title  string `json:"title,omitempty"`
	Author string `json:"author,omitempty"`
	Draft  bool   `json:"draft,omitempty"`
	// URL is the pull request's page on GitHub.
	URL string `json:"url,omitempty"`
	// Observe is true when the repository only observes, so that its check blocks nothing.
	Observe bool `json:"observe,omitempty"`
	// Headline is the check's title or, where there is no verdict, says why. It is plain text.
	Headline string `json:"headline,omitempty"`
	// Awaited is empty unless the Standing is Blocked or Pending.
	Awaited []Awaited `json:"awaited,omitempty"`

	// JudgedHead and JudgedBase are those of the last verdict, and JudgedAt its time.
	JudgedHead string    `json:"judgedHead,omitempty"`
	JudgedBase string    `json:"judgedBase,omitempty"`
	JudgedAt   time.Time `json:"judgedAt,omitzero"`
	// ReportDigest identifies the Report of that verdict.
	ReportDigest string `json:"report,omitempty"`
	// HeardHead and HeardBase are the Notice that its pass began with. A later one may tell of a push that it did not see.
	HeardHead string `json:"heardHead,omitempty"`
	HeardBase string `json:"heardBase,omitempty"`
	// ActiveAt is the time of the last push or decision that the verdict counts.
	ActiveAt time.Time `json:"activeAt,omitzero"`
}

// Judged reports whether the summary gives a verdict on the pull request as it is now.
func (s Summary) Judged() bool {
	return s.Standing == Passing || s.Standing == Blocked || s.Standing == Pending
}

// Reports is the part of the store that keeps each pull request's latest report.
type Reports struct{ s *Store }

// ReportsOf returns a store's reports.
func ReportsOf(s *Store) Reports { return Reports{s} }

// Save replaces a pull's state and summary, and its report unless that is nil. Its signals and notice stay.
// All go in one transaction. A report that cannot be written is logged and left out, since the state matters more.
func (r Reports) Save(ctx context.Context, p PullState, s Summary, report *EncodedReport) error {
	summary, err := json.Marshal(s)
	if err != nil {
		return err
	}
	opened := sql.NullInt64{Int64: s.OpenedAt.UnixMilli(), Valid: !s.OpenedAt.IsZero()}
	savePull := func(ctx context.Context, t *tx) error {
		return t.exec(ctx, `INSERT INTO pulls
				(repo, number, open, head, base, check_name, severity, data, touched, standing, opened, summary)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
			ON CONFLICT (repo, number) DO UPDATE SET open = $3, head = $4, base = $5, check_name = $6,
				severity = $7, data = $8, touched = $9, standing = $10, opened = $11, summary = $12`,
			p.Repo, p.Number, p.Open, p.Head, p.Base, p.Check, p.Severity, p.Data, t.now, string(s.Standing), opened, summary)
	}
	if report == nil {
		return r.s.writer.write(ctx, lockRepos(p.Repo), savePull)
	}
	body := report.compressed()
	unwritten := r.s.writer.write(ctx, lockRepos(p.Repo), func(ctx context.Context, t *tx) error {
		if err := savePull(ctx, t); err != nil {
			return err
		}
		return t.exec(ctx, `INSERT INTO reports (repo, number, digest, body) VALUES ($1, $2, $3, $4)
			ON CONFLICT (repo, number) DO UPDATE SET digest = $3, body = $4`, p.Repo, p.Number, report.Digest, body)
	})
	if unwritten == nil {
		return nil
	}
	if err := r.s.writer.write(ctx, lockRepos(p.Repo), savePull); err != nil {
		return err
	}
	r.s.cfg.Log.WithError(unwritten).Warnf("could not store the report of #%d", p.Number)
	return nil
}

// storedSummary is a Summary's columns.
type storedSummary struct {
	standing string
	opened   sql.NullInt64
	summary  []byte
}

func (c storedSummary) decode() (Summary, error) {
	s := Summary{Standing: Standing(c.standing)}
	if c.opened.Valid {
		s.OpenedAt = fromMillis(c.opened.Int64)
	}
	if c.summary == nil {
		return s, nil
	}
	err := json.Unmarshal(c.summary, &s)
	return s, err
}

// listedPull is a summary as its pass left it, with what has been stored since.
type listedPull struct {
	storedSummary
	PullState
	notice Notice
	// outvoted is true when another pull request on the same head does not pass, and so owns the check.
	outvoted bool
}

const listedColumns = `p.repo, p.number, p.open, p.head, p.base, p.severity, p.notice_head, p.notice_base, p.standing, p.opened, p.summary,
	p.severity = 0 AND EXISTS (SELECT 1 FROM pulls o WHERE o.repo = p.repo AND o.open = TRUE AND o.head = p.head AND o.severity <> 0
		AND (o.check_name = p.check_name OR o.check_name = '' AND o.base = p.base))`

func (l *listedPull) fields() []any {
	return []any{
		&l.Repo, &l.Number, &l.Open, &l.Head, &l.Base, &l.Severity, &l.notice.Head, &l.notice.Base,
		&l.standing, &l.opened, &l.summary, &l.outvoted,
	}
}

// current withdraws a verdict that something has overtaken.
func (l listedPull) current() Summary {
	s, err := l.decode()
	if err != nil {
		s = Summary{} // its next pass writes another
	}
	s.Repo, s.Number, s.Head, s.Base = l.Repo, l.Number, l.Head, l.Base
	unseen := l.notice.Head != s.HeardHead || l.notice.Base != s.HeardBase
	if l.Open && unseen && l.notice.Head != "" {
		s.Head, s.Base = l.notice.Head, l.notice.Base
	}
	switch {
	case !l.Open && s.Standing != Merged:
		s.Standing = Closed
	case !l.Open, s.Standing == Ignored:
	case s.Standing == Failed:
		s.Headline = "The App could not judge this. See its check on GitHub"
	case !s.Judged(), s.Standing == Passing && l.Severity != 0:
		s.Standing, s.Headline = NotJudged, "The App has yet to judge this"
	case s.Head != s.JudgedHead || s.Base != s.JudgedBase:
		s.Standing, s.Headline = NotJudged, "This has changed since the App last judged it"
	case s.Standing == Passing && l.outvoted:
		s.Standing, s.Headline = Blocked, "Another pull request has the same head, and does not pass"
	}
	if !s.Judged() {
		s.Awaited = nil
	}
	return s
}

// repoIDs is the argument for inRepos.
func repoIDs(repos []Repo) string {
	ids := []byte{'['}
	for i, repo := range repos {
		if i > 0 {
			ids = append(ids, ',')
		}
		ids = strconv.AppendInt(ids, repo.ID, 10)
	}
	return string(append(ids, ']'))
}

// inRepos is the test that a column is among the repoIDs in $1.
func (r Reports) inRepos(column string) string {
	if r.s.engine.name == "postgres" {
		return column + ` = ANY(CAST(translate($1, '[]', '{}') AS BIGINT[]))`
	}
	return column + ` IN (SELECT value FROM json_each($1))`
}

// Open returns the open pull requests of some repositories, in no order, apart from those that the App ignores.
func (r Reports) Open(ctx context.Context, repos []Repo) ([]Summary, error) {
	var (
		all []Summary
		row listedPull
	)
	query := `SELECT ` + listedColumns + ` FROM pulls p WHERE ` + r.inRepos("p.repo") + ` AND p.open = TRUE AND p.standing <> 'ignored'`
	if err := r.s.read.each(ctx, query, args{repoIDs(repos)}, row.fields(), func() { all = append(all, row.current()) }); err != nil {
		return nil, fmt.Errorf("list the open pull requests: %w", err)
	}
	return all, nil
}

// Latest returns a pull request, open or not, or ErrNotFound if the App has never heard of it. The report is that
// of JudgedHead, and is out of date unless the summary is Judged. It is nil if there is none, or none any more.
func (r Reports) Latest(ctx context.Context, repo int64, number int) (Summary, *Report, error) {
	var (
		row    listedPull
		digest string
		body   []byte
	)
	found, err := r.s.read.row(ctx, `SELECT `+listedColumns+`, coalesce(digest, ''), body
		FROM pulls p LEFT JOIN reports ON reports.repo = p.repo AND reports.number = p.number
		WHERE p.repo = $1 AND p.number = $2`, args{repo, number}, append(row.fields(), &digest, &body)...)
	if err == nil && !found {
		err = ErrNotFound
	}
	if err != nil {
		return Summary{}, nil, fmt.Errorf("read the report of #%d: %w", number, err)
	}
	s := row.current()
	if digest == "" || digest != s.ReportDigest {
		return s, nil, nil
	}
	report, err := decodeReport(body)
	if err != nil {
		return s, nil, fmt.Errorf("read the report of #%d: %w", number, err)
	}
	return s, report, nil
}

// Missing returns up to limit of an installation's open pull requests that have no report, and no pass to come that would give them one.
func (r Reports) Missing(ctx context.Context, installation int64, limit int) ([]JobKey, error) {
	return r.s.read.keys(ctx, `SELECT p.repo, 'pull', CAST(p.number AS TEXT) FROM repos JOIN pulls p ON p.repo = repos.id AND p.open = TRUE
		WHERE installation = $1 AND active
			AND NOT EXISTS (SELECT 1 FROM reports WHERE reports.repo = p.repo AND reports.number = p.number)
			AND p.standing IN ('', 'passing', 'blocked', 'pending')
			AND NOT EXISTS (SELECT 1 FROM subjects s
				WHERE s.repo = p.repo AND s.kind = 'pull' AND s.key = CAST(p.number AS TEXT) AND s.state <> 'idle')
		ORDER BY p.touched LIMIT $2`, installation, limit)
}
