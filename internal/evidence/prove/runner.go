// Package prove shows that a criterion's tests notice changes to the code. It runs them alone, mutates the changed
// lines that they run, and runs them again. Each test tool has a Runner in a package below this one.
//
// Every path in this package is from the repository's root, with forward slashes, and lines count from 1.
package prove

import (
	"context"
	"time"

	"specwarrant/gate"
)

// Runner drives one test tool. It never writes in the working tree: mutants, caches and reports go in a folder from
// package scratch. It starts programs with package process, and needs no network.
type Runner interface {
	// Find returns the folder of the project that runs a test file: the nearest one above it, or "." for the root.
	// It returns false for a file that is another tool's. Only files are read, so the tool need not be installed.
	Find(root, testFile string) (dir string, ok bool)
	// Open is called once for each folder that Find gave. Its error names what is missing, and how to get it.
	Open(ctx context.Context, w Workspace) (Project, error)
}

// Workspace is what a project is opened on.
type Workspace struct {
	// Root is the working tree's absolute path, and Dir the project's folder in it.
	Root, Dir string
	// Changed holds the changed lines of code outside tests, in every project and language. Only these files need measuring.
	Changed Lines
	// Tests holds every test that the project will be asked to run.
	Tests []Test
}

// Test is a tagged test.
type Test = gate.TaggedTest

// Lines holds sorted line numbers by file.
type Lines map[string][]int

// Project runs the tests of one project. It must also be a Mutator or a BatchMutator.
//
// Its methods are called from several goroutines at once, though never by more than there are cores. They return an
// error only when ctx ends or the tool itself breaks: what becomes of a test or a mutant is a result.
type Project interface {
	// Run runs these tests and no others on the code as it is, and stops them after limit. It is called again to see
	// whether they are flaky, so it never answers from a cache.
	Run(ctx context.Context, tests []Test, limit time.Duration) (Result, error)
	// Close removes the project's scratch folders.
	Close() error
}

// Result is one run of a criterion's tests on the code as it is.
type Result struct {
	Outcome Outcome
	// Detail names the test and quotes what the tool said, unless the tests passed.
	Detail string
	// Ran holds the lines that the tests ran, without those that run only at import. A statement counts with all of its
	// lines, and a function whose body ran counts with its header. The engine drops the lines that are not changed.
	Ran Lines
}

// Outcome is how a run ended. When tests end differently, Failed comes before the others, and Passed last.
type Outcome string

// The outcomes.
const (
	// Passed means that every one of the tests ran and passed.
	Passed Outcome = "passed"
	// Failed means that a test failed or crashed.
	Failed Outcome = "failed"
	// Skipped means that a test was skipped or expected to fail, or that the tool did not find it.
	Skipped Outcome = "skipped"
	// Unbuilt means that the tests did not compile, or could not be imported.
	Unbuilt Outcome = "unbuilt"
	// TimedOut means that the run reached its limit.
	TimedOut Outcome = "timed out"
)

// Mutator is a Project whose mutants the engine tries one at a time.
type Mutator interface {
	// Mutants proposes changes to these lines, those likeliest to be noticed first: the engine tries only the first few,
	// and stops at a kill. A mutant keeps the types, so that a test which checks only a type, or that a value is there,
	// does not notice it. None empties a body.
	Mutants(ctx context.Context, lines Lines) ([]Mutant, error)
	// Try runs these tests with one mutant in place, and stops them after limit.
	Try(ctx context.Context, tests []Test, m Mutant, limit time.Duration) (Verdict, error)
}

// BatchMutator is a Project whose tool makes and judges the mutants itself, as Stryker does.
type BatchMutator interface {
	// TryAll runs these tests on mutants of these lines, and takes no longer than limit in all. Mutator's rules on
	// types and bodies hold here too: a mutant that breaks them is left out.
	TryAll(ctx context.Context, tests []Test, lines Lines, limit time.Duration) ([]Trial, error)
}

// Mutant is a change to one file.
type Mutant struct {
	File string
	Line int
	// Before and After show the change to a person: the line as it is and as it becomes, without its indentation.
	Before, After string
	// Source is the whole file with the change made. Only the project that proposed the mutant reads it.
	Source []byte
}

// Trial is a mutant and what became of it.
type Trial struct {
	Mutant  Mutant
	Verdict Verdict
}

// Verdict is what became of a mutant.
type Verdict string

// The verdicts.
const (
	// Killed means that an assertion failed.
	Killed Verdict = "killed"
	// Survived means that every test passed.
	Survived Verdict = "survived"
	// Void counts for nothing: the mutant crashed, timed out or did not build.
	Void Verdict = "void"
)
