package gate

import (
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/spec"
)

// checkFiles reports the files that could not be read.
func checkFiles(v *snapshot) []Finding {
	var found []Finding
	for _, fault := range v.Faults {
		f := badLine(codePolicyInvalid, fault.Message, fault.File, fault.Line)
		isOwners := slices.Contains(owners.Paths, fault.File)
		switch {
		case isOwners && fault.Proposed:
			f.Code = codeOwnersInvalid
		case isOwners:
			f.Code, f.Blocking, f.Who = codeOwnersInvalid, false, Human
			f.Next = "The line is skipped, as on GitHub. Fix it in a pull request."
		case fault.Fatal:
			f.Who, f.Next = Human, "No version of the file is valid. Open a pull request that fixes it: that one can merge."
		case !fault.Proposed:
			f.Code, f.Blocking, f.Who = codePolicyFallback, false, Human
			f.Next = "The last good version applies for now. Fix the file in a pull request."
		}
		found = append(found, f)
	}
	for _, fault := range v.change.Faults {
		f := badLine("", fault.Message, fault.File, fault.Line)
		switch fault.Kind {
		case change.MissingSpec:
			f.Code, f.Blocking = codeSpecNotFound, v.route.needsSpec()
			f.Next = "Give the spec's path from the root of the repository, or push the spec."
		case change.BadClaim:
			f.Code = codeClaimInvalid
		case change.BadCoverage:
			f.Code = codeCoverageInvalid
		case change.TooManySpecs:
			f.Code, f.Message = codeSpecTooMany, "This pull request cannot be judged: "+fault.Message+"."
			f.Next = "Split it into smaller ones."
		}
		found = append(found, f)
	}
	return append(found, misplacedDeltas(v)...)
}

// misplacedDeltas notes each file that seems meant as part of an OpenSpec change, and counts as code.
func misplacedDeltas(v *snapshot) []Finding {
	var found []Finding
	for _, file := range v.change.Code {
		if f, ok := spec.Misplaced(file.Path); ok && file.Head != "" {
			found = append(found, Finding{
				Code: f.Code, Who: Author, Message: string(f.Level) + ": " + f.Message, Next: f.Next, File: f.File, Line: f.Line,
			})
		}
	}
	return found
}

func badLine(code, message, file string, line int) Finding {
	return Finding{Code: code, Blocking: true, Who: Author, Message: message, File: file, Line: line, Next: "Fix that line and push."}
}
