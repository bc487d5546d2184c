//go:build linux

package load

import (
	"context"
	"fmt"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// feature is an agent's branch. Its pull request is on the approve route, and
// has a spec of its own with three criteria, their citations, and code.
type feature struct {
	w      *world
	name   string
	number int
	edits  int
	// quiet leaves out the push and check_suite webhooks.
	quiet bool
}

func (f *feature) code() string {
	f.edits++
	return fmt.Sprintf("package %s\n\nfunc Step(n int) int {\n\tn++\n\tn *= 2\n\treturn n + %d\n}\n", f.name, f.edits)
}

func (f *feature) commit(files map[string]string) error {
	_, err := f.w.Commit(sandbox.Commit{Login: "agent", Branch: f.name, Files: files, OnlyPullRequest: f.quiet})
	return err
}

// open makes a pull request of that many files. One file is the spec alone.
func (f *feature) open(ctx context.Context, size int) (err error) {
	spec, cites := "# "+f.name+"\n\n## Requirements\n", ""
	for i := range 3 {
		then := fmt.Sprintf("step %d of %s is done", i, f.name)
		spec += fmt.Sprintf("\n#### R1.%d: Step\n- given: an order\n- when: it is placed\n- then: %s\n", i+1, then)
		cites += fmt.Sprintf(`,{"verdict": "PASS", "citations": [{"sub_req_id": "R1.%d", "given": "an order", "when": "it is placed",
			"then": %q, "file_path": "src/%s/main.go", "line": %d}]}`, i+1, then, f.name, 4+i)
	}
	files := map[string]string{"specs/" + f.name + "/requirements.md": spec}
	if size > 1 {
		files[".specwarrant/coverage/"+f.name+".json"] = "[" + cites[1:] + "]"
		files["src/"+f.name+"/main.go"] = f.code()
	}
	for i := len(files); i < size; i++ {
		files[fmt.Sprintf("src/%s/part%d/file%d.go", f.name, i/100, i)] = f.code()
	}
	if err := f.commit(files); err != nil {
		return err
	}
	f.number, err = f.w.as("agent").Open(ctx, user.NewPull{Head: f.name})
	return err
}

// push changes the cited file, so that it must be read again.
func (f *feature) push() error {
	return f.commit(map[string]string{"src/" + f.name + "/main.go": f.code()})
}

// pushWithTest also adds a tagged test.
func (f *feature) pushWithTest() error {
	test := "package main\n\n// Validates: " + f.name + ":R1.1\nfunc TestStep(t *testing.T) { main() }\n"
	return f.commit(map[string]string{"src/" + f.name + "/main.go": f.code(), "src/" + f.name + "/main_test.go": test})
}

func (f *feature) approve(ctx context.Context) (review int64, err error) {
	return f.w.as("owner").Approve(ctx, f.number)
}

// opened returns a feature that the App has judged.
func (w *world) opened(name string, size int) *feature {
	f := &feature{w: w, name: name}
	must(w.tb, f.open(w.tb.Context(), size))
	w.settle()
	return f
}
