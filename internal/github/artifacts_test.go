package github

import "testing"

func TestProgressOfWorkflowRuns(t *testing.T) {
	done := workflowRun{Status: "completed", Conclusion: "failure"}
	for name, c := range map[string]struct {
		runs []workflowRun
		want CI
	}{
		"none":                {nil, CI{NotStarted: true}},
		"finished":            {[]workflowRun{done}, CI{}},
		"one queued":          {[]workflowRun{{Status: "queued"}, done}, CI{Running: true}},
		"held":                {[]workflowRun{{Status: "completed", Conclusion: "action_required"}, done}, CI{AwaitsApproval: true}},
		"held, by its status": {[]workflowRun{{Status: "action_required"}}, CI{AwaitsApproval: true}},
		"at an environment":   {[]workflowRun{{Status: "waiting"}}, CI{Running: true, AwaitsApproval: true}},
	} {
		if got := progressOf(c.runs); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}
