package testrun

import (
	"maps"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/format/proof"
)

// Mutant is a change that a mutation tool made. Before is the whole line as
// the report's own copy of the source has it, without the line ending.
type Mutant struct {
	proof.Mutant
	// Killed is true when the test that was asked about failed on it.
	Killed bool
}

// mutationRun is one mutation report, with paths as its tool saw them.
type mutationRun struct {
	root    string
	sources []string
	tests   map[string][]mutationTest // by file, or by class for tools that know no file
	mutants map[string][]Mutant       // by test id
	located map[string]string         // repository paths by reported path; nil before Resolve
}

type mutationTest struct{ id, name string }

// HasMutations says whether any mutation report was read.
func (r *Report) HasMutations() bool { return r != nil && len(r.mutations) > 0 }

// MutationTest says whether a mutation report knows the test.
func (r *Report) MutationTest(testFile, testName string) bool {
	return r != nil && slices.ContainsFunc(r.mutations, func(run *mutationRun) bool { return len(run.find(testFile, testName)) > 0 })
}

// MutantsOf lists the mutants that a test killed, or ran and missed. It leaves
// out time-outs, crashes, mutants that don't build, emptied bodies, code that
// runs only at import, and files that are not in the head. Call Resolve first.
func (r *Report) MutantsOf(testFile, testName string) []Mutant {
	if r == nil {
		return nil
	}
	var found []Mutant
	index := map[proof.Mutant]int{}
	for _, run := range r.mutations {
		for _, t := range run.find(testFile, testName) {
			for _, m := range run.mutants[t.id] {
				m.File = run.path(m.File)
				if i, seen := index[m.Mutant]; seen {
					found[i].Killed = found[i].Killed || m.Killed
				} else if m.File != "" {
					index[m.Mutant] = len(found)
					found = append(found, m)
				}
			}
		}
	}
	return found
}

func (run *mutationRun) path(reported string) string {
	if run.located == nil {
		return reported
	}
	return run.located[reported]
}

// find returns a test, or the cases of a parameterized one. A name that could
// mean two tests finds neither, so that no test gets another's credit.
func (run *mutationRun) find(file, name string) []mutationTest {
	name = plain(name)
	if name == "" {
		return nil
	}
	class := "." + strings.TrimSuffix(path.Base(file), path.Ext(file))
	var exact, tails []mutationTest
	meanings := map[string]bool{}
	for _, owner := range slices.Sorted(maps.Keys(run.tests)) {
		inFile := owner == "" || run.path(owner) == file || strings.HasSuffix("."+owner, class)
		if !inFile {
			continue
		}
		for _, t := range run.tests[owner] {
			switch whole, bare := plain(t.name), plain(withoutParameters(t.name)); {
			case whole == name || bare == name:
				exact = append(exact, t)
			case strings.HasSuffix(whole, " "+name) || strings.HasSuffix(bare, " "+name):
				tails = append(tails, t)
				meanings[bare] = true
			}
		}
	}
	if len(exact) == 0 && len(meanings) == 1 {
		exact = tails
	}
	names := map[string]bool{}
	for _, t := range exact {
		names[t.name] = true
	}
	if len(names) < len(exact) {
		return nil
	}
	return exact
}

// resolve prefers paths below the report's project root, which tell a monorepo's packages apart.
func (run *mutationRun) resolve(repo repoIndex) *mutationRun {
	reported := slices.AppendSeq(slices.Clone(run.sources), maps.Keys(run.tests))
	rooted := make([]string, len(reported))
	for i, p := range reported {
		rooted[i] = path.Join(run.root, p)
	}
	out := *run
	out.located = repo.locate(slices.Values(reported), false)
	byRoot := repo.locate(slices.Values(rooted), false)
	for i, p := range reported {
		if file := byRoot[rooted[i]]; file != "" {
			out.located[p] = file
		}
	}
	return &out
}
