package gate

import (
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

func applyNoSpec(r *recorder, sig signal) *refusal {
	if refused := looseningRefusal(r.inputs, sig); refused != nil {
		return refused
	}
	now := r.current()
	if now.rejection != nil {
		return refuse("rejected", "`no-spec` cannot lower a pull request whose spec "+now.rejection.Actor.Login+
			" rejected. It needs a revised spec, approved.")
	}
	seen, refused := reviewedSnapshot(r.inputs, sig, (*change.Change).CodeAndModeDigest)
	if refused != nil {
		return refused
	}
	if seen.change.CodeAndModeDigest() != r.Change.CodeAndModeDigest() {
		return unseenRefusal(r.inputs, sig, "the code has changed since")
	}
	e := r.entryFor(sig, ledger.NoSpec)
	if _, inReview := reviewBehind(sig.Source); inReview {
		e.Change = seen.change.Digest()
	}
	if who := whoCanLower(now); who != "" && !lowersAnything(now, e) {
		return refuse("not-allowed", "This does not count: under a rule, `no-spec` is for those who review its code. Ask "+who+".")
	}
	r.record(e)
	return nil
}

// lowersAnything reports whether a new no-spec decision would lower a file that still needs a spec.
func lowersAnything(v *snapshot, e ledger.Entry) bool {
	onDefault := slices.ContainsFunc(v.reasons, func(r reason) bool { return r.need == needCoverage && r.cause.isDefault })
	return onDefault || slices.ContainsFunc(v.files, func(f FileRoute) bool {
		return slices.ContainsFunc(f.matched, func(rule Rule) bool { return lowersRule(v.inputs, []ledger.Entry{e}, rule, f.Path) })
	})
}

// applyNoSpecButton also reviews the code under allow_self, so that a lone maintainer needs one click.
func applyNoSpecButton(r *recorder, sig signal) *refusal {
	if !r.Policy.Approval.accepts("button") {
		return refuse("signal-off", "The policy's `approval.signals` leaves out `button`."+noSpecAdvice(r.current()))
	}
	sig.cmd.Reason = "No reason was given with the button."
	if refused := applyNoSpec(r, sig); refused != nil || !r.Policy.Approval.AllowSelf {
		return refused
	}
	return applyCodeButton(r, sig)
}
