package gate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// maxPlanDiffs bounds the files of one plan whose two versions are read.
const maxPlanDiffs = 5

// Act is what a person did when they last looked.
type Act string

// The acts.
const (
	Approved Act = "approved"
	Rejected Act = "rejected"
	Reviewed Act = "reviewed"
)

// Revision is what has changed since a person approved or rejected a spec, or reviewed the code. No verdict rests on it.
type Revision struct {
	By  string
	Act Act
	// Spec is the spec's id. It is empty for a review of the code.
	Spec string
	// Head is the commit that they looked at, and Reason what they said if they rejected it.
	Head, Reason string
	Files        []RevisedFile
}

// RevisedFile is one file of a revision. Diff is unified, with no header, and is empty if a version was not read or is not text.
type RevisedFile struct {
	Path, Diff string
	Removed    bool
}

// specRevisions says what has changed in each spec and its plan, for those who must look again.
func specRevisions(v *snapshot, reports []SpecReport) []Revision {
	var all []Revision
	for i, s := range v.specs {
		if s.isDelivered() || reports[i].State == StateRejected {
			continue
		}
		if e := s.lastRejection; e != nil && e.Kind == ledger.Reject && reports[i].State != StateImplementing {
			all = append(all, specRevision(v, s, explainedRejection(v, e), Rejected))
		}
		if e := lastApproval(v, s); e != nil {
			all = append(all, specRevision(v, s, e, Approved))
		}
	}
	return filter(all, func(r Revision) bool { return len(r.Files) > 0 })
}

// lastApproval returns the first vote behind the approval in force, since its giver has seen the least.
// With no such approval it is the last warrant, or else the latest vote here.
func lastApproval(v *snapshot, s *specState) *ledger.Entry {
	if s.warrant != nil {
		if counted := v.quorum(s, s.votes).counted; len(counted) > 0 {
			return &counted[0]
		}
	}
	if e := cmp.Or(s.warrant, s.lastWarrant); e != nil {
		return e
	}
	return v.lastHere(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Vote && onClaim(e, s.Spec) && !v.index.withdrawn[e.Source]
	})
}

// explainedRejection returns, of the rejections of e's text, the latest that came with a reason. Failing that it is e.
func explainedRejection(v *snapshot, e *ledger.Entry) *ledger.Entry {
	return cmp.Or(v.index.last(func(o *ledger.Entry) bool { return o.Kind == ledger.Reject && o.Digest == e.Digest && hasReason(o) }), e)
}

func specRevision(v *snapshot, s *specState, look *ledger.Entry, act Act) Revision {
	r := Revision{By: look.Actor.Login, Act: act, Spec: s.ID, Head: look.Head}
	if act == Rejected {
		r.Reason = look.Reason
	}
	if look.Digest != s.Digest {
		file := RevisedFile{Path: s.Path}
		if len(s.Blobs) == 1 {
			file.Path = s.Blobs[0].Path
		}
		// The first release kept the text of warrants only.
		if len(look.Blobs) > 0 {
			file.Diff = hunks(textDiff(v.lazy.approvedText(look), s.Text))
		}
		r.Files = append(r.Files, file)
	}
	r.Files = append(r.Files, revisedPlan(v, s, look)...)
	return r
}

// revisedPlan compares the plan with the one that a person saw. If that has merged since, it is the base's.
func revisedPlan(v *snapshot, s *specState, look *ledger.Entry) []RevisedFile {
	now, seen := v.change.PlanEdits(s.Spec), map[string]change.PlanEdit{}
	if len(now) == 0 {
		return nil
	}
	if look.PR == v.Pull.Number || s.Added {
		seen = planEditsAt(v, s, look.Head)
	}
	either := maps.Clone(seen)
	maps.Copy(either, now)
	var files []RevisedFile
	for _, name := range slices.Sorted(maps.Keys(either)) {
		was, editedThen := seen[name]
		is, editedNow := now[name]
		if editedThen && editedNow && was.Content == is.Content {
			continue
		}
		before, after := was.Head, v.change.BlobAt(s.Dir+name)
		if !editedThen {
			before = is.Base
		}
		file := RevisedFile{Path: s.Dir + name, Removed: after == ""}
		if len(files) < maxPlanDiffs {
			file.Diff = blobDiff(v, before, after)
		}
		files = append(files, file)
	}
	return files
}

func planEditsAt(v *snapshot, s *specState, head string) map[string]change.PlanEdit {
	if then := v.lazy.content(head); then != nil {
		for i, was := range then.Specs {
			if was.Path == s.Path || was.ID == s.ID {
				return then.PlanEdits(&then.Specs[i])
			}
		}
	}
	return map[string]change.PlanEdit{}
}

// blobDiff is empty if either file exists and cannot be read.
func blobDiff(v *snapshot, before, after string) string {
	was, is := v.lazy.blobText(before), v.lazy.blobText(after)
	if (before != "" && was == "") || (after != "" && is == "") {
		return ""
	}
	return hunks(unifiedDiff(was, is))
}

// codeRevision lists the files that differ from those that a review was given on.
func codeRevision(v *snapshot, review ledger.Entry) Revision {
	r := Revision{By: review.Actor.Login, Act: Reviewed, Head: review.Head}
	then := v.lazy.content(review.Head)
	if then == nil {
		return r
	}
	var paths []string
	for _, c := range []*change.Change{then, v.change} {
		for _, f := range c.Code {
			paths = append(paths, f.Path)
		}
		for _, f := range c.Companions {
			paths = append(paths, f.Path)
		}
		for _, s := range c.Specs {
			paths = append(paths, s.EvidencePath)
			for _, b := range s.Blobs {
				paths = append(paths, b.Path)
			}
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if now := v.change.BlobAt(path); now != then.BlobAt(path) {
			r.Files = append(r.Files, RevisedFile{Path: path, Removed: now == ""})
		}
	}
	return r
}

// textDiff is the unified diff from an earlier text, if that is known.
func textDiff(earlier, now string) string {
	if earlier == "" {
		return ""
	}
	return unifiedDiff(earlier, now)
}

func unifiedDiff(earlier, now string) string {
	ended := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(strings.TrimSuffix(text, "\n") + "\n")
	}
	_, unified, _ := strings.Cut(string(diff.Diff("approved", ended(earlier), "now", ended(now))), "\n")
	return unified
}

// hunks drops the two lines that name a diff's sides.
func hunks(unified string) string {
	return strings.TrimPrefix(unified, "--- approved\n+++ now\n")
}
