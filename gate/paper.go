package gate

import (
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// Paper that no approval covers needs an owner's review, unless the change only
// ticks boxes, archives an approved change, or is the App's own.

// routePaper adds the paper that needs a review to the snapshot's files, and
// returns what that needs. It must know which specs need approval.
func routePaper(v *snapshot, r *router) needs {
	var added needs
	review := func(path, why string) {
		if slices.ContainsFunc(v.files, func(f FileRoute) bool { return f.Path == path }) {
			return
		}
		f := FileRoute{Path: path, Route: Review, paper: true}
		r.apply(&f, Review, builtIn(why))
		v.files, added = append(v.files, f), f.needs
	}
	for _, effect := range v.change.SideEffects {
		review(effect.Path, string(effect.Kind))
	}
	for _, d := range v.change.Drift {
		if v.Policy.Coverage.BlockDrift {
			review(d.SpecFile, driftCause)
		}
	}
	for _, c := range v.change.Companions {
		if !slices.ContainsFunc(v.specs, func(s *specState) bool { return s.Dir == c.Dir && coversCompanion(v, s, c) }) {
			review(c.Path, "no approval covers this companion")
		}
	}
	for _, record := range v.change.Records {
		if !slices.ContainsFunc(v.specs, func(s *specState) bool { return s.Path == record.Spec && coversRecord(v, s, record) }) {
			review(record.Path, "a claim or coverage file is edited by hand")
		}
	}
	for _, s := range v.specs {
		switch {
		case isReplayed(v, s):
			for _, living := range s.Applies {
				review(living.Path, "a delta that has merged before is applied again")
			}
		case s.needsApproval || s.MovedFrom == "":
		case s.IsArchiving():
			if !wasApproved(v, s) {
				review(s.Blobs[0].Path, "a change that was never approved is archived")
				for _, living := range s.Applies {
					review(living.Path, "a change that was never approved is archived")
				}
			}
		case !slices.Equal(ownersOf(v, s.MovedFrom), ownersOf(v, s.Path)):
			review(s.MovedFrom, "a spec moves to other owners")
			review(s.Path, "a spec moves to other owners")
		case v.Policy.Coverage.BlockDrift:
			// Tags name a spec by its claim, which may not survive the move.
			review(s.Path, "a spec moves, and its evidence may not follow")
		}
	}
	v.code |= added
	return added
}

func ownersOf(v *snapshot, path string) []string {
	names, _ := v.Owners.Of(path)
	return slices.Sorted(slices.Values(names))
}

// coversCompanion reports whether those who approve a spec see, or saw, its companion as it is now.
func coversCompanion(v *snapshot, s *specState, c change.Companion) bool {
	if !s.needsApproval {
		// Only a new spec that rides the verify route needs none. A companion that was there already is some other spec's.
		return s.Added && c.Before == ""
	}
	return !v.isApproved(s) || v.authority.votersSaw(v, s, c)
}

// A warrant does not say which head was approved, so a checkout leaves the doubt to the App.
func (claimAuthority) votersSaw(_ *snapshot, s *specState, _ change.Companion) bool {
	return s.Added || s.Edited
}

func (ledgerAuthority) votersSaw(v *snapshot, s *specState, c change.Companion) bool {
	proposed := s.Added || s.Edited
	saw := filter(s.votes, func(vote ledger.Entry) bool {
		if vote.PR != v.Pull.Number && !proposed {
			return false
		}
		return hasCompanion(v, vote.Head, c) && !cameTooLate(v, vote, c)
	})
	return len(saw) > 0 && v.quorum(s, saw).met()
}

func hasCompanion(v *snapshot, head string, c change.Companion) bool {
	then := v.lazy.content(head)
	return then != nil && slices.ContainsFunc(then.Companions, c.SameEdit)
}

// cameTooLate reports whether someone else pushed a companion within the settle time before a label or command, which names no head.
func cameTooLate(v *snapshot, vote ledger.Entry, c change.Companion) bool {
	isBound := slices.ContainsFunc(v.Signals, func(sig event.Signal) bool { return sig.Source == vote.Source && sig.Bound })
	if isBound || vote.PR != v.Pull.Number {
		return false
	}
	pushes := v.pushesSinceOpening()
	voted := slices.IndexFunc(pushes, func(p event.Push) bool { return p.After == vote.Head })
	return slices.ContainsFunc(pushes[:voted+1], func(p event.Push) bool {
		recent := p.At.After(vote.At.Add(-v.Policy.Approval.Settle))
		return recent && p.By.ID != vote.Actor.ID && !hasCompanion(v, p.Before, c)
	})
}

// coversRecord reports whether a claim or coverage file belongs to the work in hand, or is as the App wrote it.
func coversRecord(v *snapshot, s *specState, record change.Record) bool {
	if !s.isDelivered() && (s.needsApproval || s.Added || v.code != 0) {
		return true
	}
	recordAt := func(head string) (blob string, known bool) {
		then := v.lazy.content(head)
		if then == nil {
			return "", false
		}
		if i := slices.IndexFunc(then.Records, func(o change.Record) bool { return o.Path == record.Path }); i >= 0 {
			return then.Records[i].Head, true
		}
		return record.Base, true
	}
	// The App edits the claim that it finds, so it must have found the base's, or its own.
	own := []string{record.Base}
	for e := range v.index.all() {
		commit := v.index.commitOf(e.Source)
		if !e.Write || e.PR != v.Pull.Number || commit == nil {
			continue
		}
		found, knewFound := recordAt(e.Head)
		written, knewWritten := recordAt(commit.Head)
		if knewFound && knewWritten && slices.Contains(own, found) {
			own = append(own, written)
		}
	}
	return slices.Contains(own, record.Head)
}

// sawRecords reports whether a review was given on the claims that now need one. A change's
// digest leaves out the claims of its specs, because the App writes to them.
func sawRecords(v *snapshot, review ledger.Entry) bool {
	return !slices.ContainsFunc(v.change.Records, func(record change.Record) bool {
		if record.Spec == "" || !slices.ContainsFunc(v.files, func(f FileRoute) bool { return f.Path == record.Path }) {
			return false
		}
		then := v.lazy.content(review.Head)
		return then == nil || !slices.Contains(then.Records, record)
	})
}

// archiveNeedsApproval reports whether archiving s writes into the living specs a text that no earlier approval covers.
// A spec that cannot be approved as it stands gets a review instead.
func archiveNeedsApproval(v *snapshot, s *specState) bool {
	if !s.IsArchiving() || len(s.Applies) == 0 || s.isInvalid() {
		return false
	}
	return hasVoteHere(v, s) || !wasApproved(v, s)
}

func hasVoteHere(v *snapshot, s *specState) bool {
	return slices.ContainsFunc(s.votes, func(vote ledger.Entry) bool { return vote.PR == v.Pull.Number })
}

// wasApproved reports whether a spec's text stands approved, or was built in a merged pull request.
func wasApproved(v *snapshot, s *specState) bool {
	return v.isApproved(s) || v.authority.wasBuilt(v, s)
}

// In git, a change that rode the verify route leaves only its coverage file.
func (claimAuthority) wasBuilt(_ *snapshot, s *specState) bool { return s.EvidenceBlob != "" }

func (ledgerAuthority) wasBuilt(v *snapshot, s *specState) bool {
	built := v.index.last(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Deliver && e.Digest == s.Digest && len(e.Delivered) > 0
	})
	warrant := v.index.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Warrant && e.Digest == s.Digest })
	// Finishing clears the votes.
	usedUp := s.finished && warrant != nil
	return len(s.rejections) == 0 && (built != nil || usedUp)
}

// isReplayed reports whether a delta comes back as new, on the approval with which it merged before.
func isReplayed(v *snapshot, s *specState) bool {
	if len(s.Applies) == 0 || s.IsArchiving() || hasVoteHere(v, s) || !v.isApproved(s) {
		return false
	}
	return v.index.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Deliver && e.Digest == s.Digest }) != nil
}

// blameProse points the finding for a missing spec at a new file that may have been meant as one.
func blameProse(v *snapshot, f Finding) Finding {
	for _, effect := range v.change.SideEffects {
		if effect.Kind == change.Prose && effect.Base == "" && f.Code == codeSpecMissing {
			f.Code, f.File, f.Line = spec.NoCriteriaCode(), effect.Path, 1
			f.Message += " `" + effect.Path + "` has no criteria, so it is read as prose."
			f.Next = "If it is the spec, list its criteria under `## Acceptance criteria`. If not: " + f.Next
		}
	}
	return f
}

// isPlan reports whether a spec tool writes the file before any code, as Spec Kit does its contracts.
func (f FileRoute) isPlan() bool { return !f.link && !f.guarded && spec.IsPlan(f.Path) }
