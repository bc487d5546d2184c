package scenarios

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/go-cmp/cmp"

	"specwarrant/checks"
	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/sandbox/user"
)

// authorsView is the part of a report that a checkout can know as well as the App.
type authorsView struct {
	Route    gate.Route
	Findings []gate.Finding
}

func viewOf(r gate.Report) authorsView {
	return authorsView{r.Route, slices.DeleteFunc(r.Findings, func(f gate.Finding) bool {
		knownLocally := f.Who == gate.Author || f.File == config.PolicyPath
		return !f.Blocking || !knownLocally
	})}
}

func (w *world) agree(wantCodes []string) error {
	var local gate.Report
	w.ts.Check(json.Unmarshal([]byte(w.ts.ReadFile("stdout")), &local))
	runs, err := w.as("owner").Checks(w.ctx, user.Head(w.pr))
	w.ts.Check(err)
	if len(runs) == 0 {
		return fmt.Errorf("#%d has no check", w.pr)
	}
	// The name depends on the base, and of the runs with that name the latest counts.
	remote, err := checks.ParseReport(w.run(runs[0].GetName()).GetOutput().GetText())
	w.ts.Check(err)
	app := viewOf(remote)
	if diff := cmp.Diff(app, viewOf(local)); diff != "" {
		return fmt.Errorf("the App (-) and check (+) disagree:\n%s", diff)
	}
	var codes []string
	for _, f := range app.Findings {
		codes = append(codes, f.Code)
	}
	slices.Sort(codes)
	slices.Sort(wantCodes)
	if !slices.Equal(slices.Compact(codes), wantCodes) {
		return fmt.Errorf("both say %v", app)
	}
	return nil
}
