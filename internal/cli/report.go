package cli

import (
	"strings"

	"specwarrant/gate"
)

// report adds a decision's needs, specs, scopes and findings.
func (s *screen) report(r gate.Report) {
	for _, n := range r.Needs {
		s.linef("  needs %-8s  %s (%s)", n.Need, n.File, n.Origin())
	}
	for _, sp := range r.Specs {
		s.spec(sp)
	}
	for _, scope := range r.Scopes {
		s.linef("\nScope of %s: %s, by %s", scope.Agent, scope.State, scope.By)
	}
	heading := ""
	for i, f := range r.Findings {
		if h := headingOf(f); h != heading {
			heading = h
			s.linef("\n%s", heading)
		}
		// A run of findings with one instruction gives it once, at its end.
		if i+1 < len(r.Findings) && r.Findings[i+1].Next == f.Next && headingOf(r.Findings[i+1]) == heading {
			f.Next = ""
		}
		s.finding(f.Code, position(f.File, f.Line), f.Message, f.Next)
	}
}

func headingOf(f gate.Finding) string {
	switch {
	case !f.Blocking:
		return "Notes"
	case f.Who == gate.Author:
		return "For the author"
	}
	return "Waiting"
}

func (s *screen) finding(label, at, message, next string) {
	s.linef("  %s", strings.TrimSpace(label+"  "+at))
	s.linef("    %s", message)
	if next != "" {
		s.linef("    Next: %s", next)
	}
}

func (s *screen) spec(sp gate.SpecReport) {
	state := strings.ReplaceAll(sp.State, "_", " ")
	if len(sp.ApprovedBy) > 0 {
		state += ", approved by " + strings.Join(sp.ApprovedBy, ", ")
	}
	s.linef("\nSpec %s (%s): %s", sp.ID, sp.Path, state)
	for _, c := range sp.Criteria {
		parts := []string{c.Name()}
		for _, cite := range c.Citations {
			parts = append(parts, position(cite.File, cite.Line))
		}
		if c.Note != "" {
			parts = append(parts, "("+c.Note+")")
		}
		s.linef("  %-8s  %s", c.Rung, strings.Join(parts, "  "))
	}
	for _, c := range sp.Later {
		s.linef("  %-8s  %s", "later", c.Name())
	}
}
