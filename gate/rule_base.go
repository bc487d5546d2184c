package gate

import "fmt"

// Base is how a pull request stands to the branch that it will land on.
// Its lists are empty when the merge will do what the diff shows.
type Base struct {
	// ReplacedSpecs holds the pull request's specs whose text the base has changed or removed since the merge base.
	ReplacedSpecs []string
	// MovedFiles holds the files that the pull request changes and the base no longer has, or that it renames and the base has edited.
	MovedFiles []string
	// LinkedFiles holds the files that it changes and that a guarded link leads to on the base, but not yet on the branch.
	LinkedFiles []string
	// CitedFiles holds the files from which the base has taken a line that the pull request cites.
	CitedFiles []string
	// Companions holds the files that it changes and beside which the base has added or removed a spec, so that other rules apply to them.
	Companions []string
	// CrissCross is true when there are several merge bases. The diff shows one of them, and a merge uses all.
	CrissCross bool
	// Stacked is true when it will land through the branch below it, whether or not that holds anything new.
	Stacked bool
	// Stack is nil unless the pull request is in a stack, and holds commits from below that the stack's base lacks.
	Stack *Stack
}

// Stack is what lies below a stacked pull request. Its check has the name that the stack's base requires, so it answers for all of it.
type Stack struct {
	// Target is the stack's base.
	Target string
	// Below is the open pull request on whose head this one is built, or 0 if there is none. Verdict is that one's.
	Below   int
	Verdict Verdict
	// Overtakes is true when the pull request holds commits of Target that the one below lacks.
	// Neither diff would show that it undoes them.
	Overtakes bool
}

const updateBranch = "Update the branch: press **Update branch**, or merge or rebase onto its base and push."

// checkBase blocks a pull request whose merge would do something other than what was judged.
func checkBase(b Base) []Finding {
	next := updateBranch
	if b.Stacked || b.Stack != nil {
		next = "Update each branch of the stack from its base, starting at the bottom."
	}
	var found []Finding
	outdated := func(message string) {
		found = append(found, Finding{Code: codeOutdated, Blocking: true, Who: Author, Message: message, Next: next})
	}
	for _, path := range b.ReplacedSpecs {
		outdated("The base has changed or removed the spec `" + path + "` since this branch left it.")
	}
	if len(b.MovedFiles) > 0 {
		outdated("The base has moved or removed files that this branch changes, or edited files that it renames, " +
			"so a merge could do more than the diff shows: " + joinCapped(b.MovedFiles, ", ") + ".")
	}
	if len(b.LinkedFiles) > 0 {
		outdated("The base now has a guarded link to files that this branch changes: " + joinCapped(b.LinkedFiles, ", ") + ".")
	}
	if len(b.CitedFiles) > 0 {
		outdated("The base has changed or removed lines that this branch cites, in " + codeList(b.CitedFiles) + ".")
	}
	if len(b.Companions) > 0 {
		outdated("The base has added or removed the spec beside files that this branch changes: " + joinCapped(b.Companions, ", ") + ".")
	}
	if b.CrissCross {
		outdated("This branch and its base have several merge bases, so the diff does not show what a merge would do.")
	}
	if b.Stack == nil {
		return found
	}
	if b.Stack.Overtakes {
		outdated("This branch holds commits of `" + b.Stack.Target + "` that the branch below it lacks.")
	}
	return append(found, checkBelow(*b.Stack)...)
}

func checkBelow(s Stack) []Finding {
	f := Finding{Code: codeStack, Blocking: true}
	switch {
	case s.Below == 0:
		f.Who, f.Message = Author, "This branch is not built on the head of an open pull request below it."
		f.Next = updateBranch + " If the one below is closed or merged, reopen it or change the base to `" + s.Target + "`."
	case s.Verdict == Pass:
		return nil
	case s.Verdict == Pending:
		f.Who, f.Next = Machine, "Wait for it."
		f.Message = fmt.Sprintf("The check on #%d, below this one in the stack, is not complete.", s.Below)
	default:
		f.Who, f.Next = Human, fmt.Sprintf("Do what the check on #%d asks. This one is then judged again.", s.Below)
		f.Message = fmt.Sprintf("The check on #%d, below this one in the stack, does not pass.", s.Below)
	}
	return []Finding{f}
}

// QueuedUnseen is the finding for a merge group in which a pull request changes files that are not in its own diff.
func QueuedUnseen(number int, paths []string) Finding {
	return Finding{
		Code: codeQueue, Blocking: true, Who: Author,
		Message: fmt.Sprintf("In this merge group, #%d changes files that its check did not see: %s.", number, joinCapped(paths, ", ")),
		Next:    fmt.Sprintf("Update the branch of #%d once those ahead of it have merged, then queue it again.", number),
	}
}
