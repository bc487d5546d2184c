package gate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (r CheckRun) postedBy(app string) bool {
	return strings.EqualFold(strings.TrimSuffix(app, "[bot]"), r.AppSlug) || app == strconv.FormatInt(r.AppID, 10)
}

// checkOtherRuns asks for the checks that the policy wants of all code that is not exempt.
func checkOtherRuns(v *snapshot) []Finding {
	// The snapshot's files start with the code. Those after it are paper.
	if !slices.ContainsFunc(v.files[:len(v.change.Code)], func(f FileRoute) bool { return f.needs != 0 }) {
		return nil
	}
	if v.awaitsTestApproval() {
		return nil
	}
	var found []Finding
	for _, want := range v.Policy.Coverage.Checks {
		name := fmt.Sprintf("The check `%s` from the App `%s`", want.Name, want.App)
		i := slices.IndexFunc(v.Checks, func(r CheckRun) bool { return r.Name == want.Name && r.postedBy(want.App) })
		f := Finding{
			Code: codeCheckMissing, Blocking: true, Who: Machine,
			Next: "Wait for it. If it never starts, run it, or correct `coverage.checks` in the policy.",
		}
		switch {
		case i < 0:
			f.Message = name + " has not reported on this head."
		case v.Checks[i].Conclusion == "":
			f.Message = name + " is running."
		case v.Checks[i].Conclusion != "success":
			f.Code, f.Who, f.Next = codeCheckFailed, Author, "Fix what it reports, or run it again."
			f.Message = name + " concluded `" + v.Checks[i].Conclusion + "`, and only success counts."
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}
