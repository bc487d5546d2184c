package gate

import (
	"slices"

	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

func (j *judgement) hearOverride(a act) {
	why := j.notAWriter(a.Actor, a.ViaApp)
	if why == "" && !j.isOverrider(a.Actor) {
		why = "only " + j.overriders() + " can override"
	}
	if j.refuseActor(a, why) || j.overtaken(a) {
		return
	}
	head, doubt := j.seenHead(a, nil)
	if doubt == "" && head != j.Pull.Head {
		doubt = "the head has moved on"
	}
	if doubt != "" {
		j.refuseUnseen(a, doubt)
		return
	}
	e := j.entry(a, ledger.Override)
	e.Head, e.Change = head, j.Pull.Framing
	j.record(e)
}

func (j *judgement) overriders() string {
	if all := slices.Concat(j.Policy.Overriders...); len(all) > 0 {
		return "an overrider (" + list(all, ", ") + ")"
	}
	return "a repository admin"
}

func (j *judgement) hearNoSpec(a act) {
	if j.refuseActor(a, j.notAnApprover(a.Actor, a.ViaApp)) || j.overtaken(a) {
		return
	}
	if r := j.view(&j.Change).rejected; r != nil {
		j.refuse(a, "rejected", "`no-spec` cannot lower a pull request whose spec "+r.Actor.Login+" rejected. It needs a revised spec, approved.")
		return
	}
	j.record(j.entry(a, ledger.NoSpec))
}

func (j *judgement) hearWaiver(a act) {
	if j.refuseActor(a, j.notAnApprover(a.Actor, a.ViaApp)) || j.overtaken(a) {
		return
	}
	v := j.sight(a, coverCode)
	if v == nil {
		return
	}
	var found []ledger.Entry
	var owed, qualified []string
	for _, s := range v.specs {
		for _, c := range s.taken {
			if owed = append(owed, c.ID); s.is(c, a.cmd.ID) {
				e := s.entry(j.entry(a, ledger.Waive), ledger.Waive)
				e.Head, e.Change, e.Criterion, e.Target = v.Head, v.CodeDigest(), c.ID, c.Key()
				found, qualified = append(found, e), append(qualified, s.ID+":"+c.ID)
			}
		}
	}
	switch {
	case len(found) == 1:
		j.record(found[0])
	case len(found) > 1:
		j.refuse(a, "malformed", "Several specs have `"+a.cmd.ID+"`. Name one of "+ticked(qualified)+" in `"+form("waive")+"`.")
	case len(owed) == 0:
		j.refuse(a, "malformed", "This pull request's code owes no criterion, so there is nothing to waive.")
	default:
		j.refuse(a, "malformed", "This pull request does not owe `"+a.cmd.ID+"`. Name one of "+ticked(owed)+" in `"+form("waive")+"`.")
	}
}

// waivers returns the waivers on this change, by the criterion's id and key.
func (j *judgement) waivers(code string) map[[2]string]*ledger.Entry {
	found := map[[2]string]*ledger.Entry{}
	for e := range j.book.all() {
		if e.Kind == ledger.Waive && e.PR == j.Pull.Number && e.Change == code {
			found[[2]string{e.Criterion, e.Target}] = e
		}
	}
	return found
}

func waiverKey(c spec.Criterion) [2]string { return [2]string{c.ID, c.Key()} }
