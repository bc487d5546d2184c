package main

import (
	"context"
	"fmt"
	"go/format"
	"os/exec"
	"path"
	"regexp"
	"strings"
)

const tag = "Validates: task:AC-1"

// language writes a task's files. Its tests never depend on which solution they will meet.
type language struct {
	codeFile, testFile string
	// project holds the files on the base branch.
	project map[string]string
	code    func(t task, solution string) string
	test    func(ctx context.Context, t task, kind evidence) (string, error)
}

var languages = map[string]language{
	"python": {
		codeFile: "task.py", testFile: "test_task.py", test: pythonTest,
		project: map[string]string{"pytest.ini": "[pytest]\n"},
		code:    func(t task, solution string) string { return t.Declaration + solution },
	},
	"go": {
		codeFile: "task.go", testFile: "task_test.go", test: goTest,
		project: map[string]string{"go.mod": "module task\n\ngo 1.21\n"},
		code: func(t task, solution string) string {
			return goFile(goImports.ReplaceAllString(t.Prompt, "") + solution)
		},
	},
	// Many solutions assign to undeclared names, which an ES module forbids, so these are CommonJS under Jest.
	"js": {
		codeFile: "task.js", testFile: "task.test.js", test: jsTest,
		project: map[string]string{
			"package.json": `{"devDependencies": {"jest": "*"}, "scripts": {"test": "jest"}, "jest": {"transform": {}}}`,
			".gitignore":   "node_modules\n",
		},
		code: func(t task, solution string) string {
			return t.Declaration + solution + "\nmodule.exports = { " + t.Function + " }\n"
		},
	},
}

// typesOf runs a script that prints the type of each call's result on the correct solution.
func typesOf(ctx context.Context, script string, interpreter ...string) ([]string, error) {
	cmd := exec.CommandContext(ctx, interpreter[0], interpreter[1:]...)
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("find the examples' types with %s: %w: %s", interpreter[0], err, out)
	}
	var types []string
	for line := range strings.Lines(string(out)) {
		if name, ok := strings.CutPrefix(line, "type: "); ok {
			types = append(types, strings.TrimSpace(name))
		}
	}
	return types, nil
}

// pythonCheck matches what lies around the body of the examples' function.
var pythonCheck = regexp.MustCompile(`(?m)(?s:\A.*)^def check\(.*\n|^check\(.*\n?`)

func pythonTest(ctx context.Context, t task, kind evidence) (string, error) {
	body := pythonCheck.ReplaceAllString(t.Examples, "")
	calls := t.exampleCalls()
	switch kind {
	case noAssertion:
		body = "    " + strings.Join(calls, "\n    ") + "\n"
	case typeOnly:
		script := t.Declaration + t.Correct
		for _, call := range calls {
			script += "\nprint('type:', type(" + call + ").__name__)"
		}
		types, err := typesOf(ctx, script, "python3", "-I", "-S", "-")
		if err != nil {
			return "", err
		}
		body = ""
		for i, name := range types {
			body += fmt.Sprintf("    assert isinstance(%s, %s)\n", calls[i], strings.Replace(name, "NoneType", "type(None)", 1))
		}
	}
	return fmt.Sprintf("from task import %s\n\n\n# %s\ndef test_task():\n%s", t.Function, tag, body), nil
}

var (
	goImports  = regexp.MustCompile(`(?s)import \(.*?\)`)
	goComments = regexp.MustCompile(`(?m)^\s*//.*`)
	goPackages = strings.Fields("bytes crypto/md5 fmt math math/rand reflect regexp sort strconv strings testing time unicode")
)

// goFile imports just what the code uses, since the data lists one set of imports for both solutions.
func goFile(code string) string {
	file, uncommented := "package task\n\n", goComments.ReplaceAllString(code, "")
	for _, imported := range goPackages {
		if regexp.MustCompile(`\b` + path.Base(imported) + `\.[A-Z]`).MatchString(uncommented) {
			file += fmt.Sprintf("import %q\n", imported)
		}
	}
	file += "\n" + code
	if formatted, err := format.Source([]byte(file)); err == nil {
		return string(formatted)
	}
	return file
}

// goEqual stands in for testify, which the data uses and which would have to be downloaded.
const goEqual = `
func equal(t *testing.T, want, got any, _ ...any) {
	t.Helper()
	if !reflect.DeepEqual(want, got) {
		t.Errorf("got %v, want %v", got, want)
	}
}
`

func goTest(_ context.Context, t task, kind evidence) (string, error) {
	if kind == examples {
		test := strings.NewReplacer("assert := assert.New(t)", "", "assert.Equal(", "equal(t, ", "func Test", "// "+tag+"\nfunc Test")
		return goFile(test.Replace(t.Examples) + goEqual), nil
	}
	_, parameters, _ := strings.Cut(t.Signature, "(")
	result, body := strings.TrimSpace(parameters[closingBracket(parameters):]), ""
	for _, call := range t.exampleCalls() {
		if kind == noAssertion {
			body += call + "\n"
			continue
		}
		// A nil interface has no type to check.
		body += fmt.Sprintf("if got := any(%s); got != nil {\nif _, ok := got.(%s); !ok {\nt.Error(\"wrong type\")\n}\n}\n", call, result)
	}
	return goFile("// " + tag + "\nfunc TestTask(t *testing.T) {\n" + body + "}\n"), nil
}

func jsTest(ctx context.Context, t task, kind evidence) (string, error) {
	body := t.Examples[strings.Index(t.Examples, "{")+1 : strings.LastIndex(t.Examples, "}")]
	calls := t.exampleCalls()
	switch kind {
	case noAssertion:
		body = "\n  " + strings.Join(calls, "\n  ") + "\n"
	case typeOnly:
		script := t.Declaration + t.Correct
		for _, call := range calls {
			script += "\nconsole.log('type:', typeof " + call + ")"
		}
		types, err := typesOf(ctx, script, "node", "-")
		if err != nil {
			return "", err
		}
		body = "\n"
		for i, name := range types {
			body += fmt.Sprintf("  expect(typeof %s).toBe('%s')\n", calls[i], name)
		}
	default:
		// console.assert only prints.
		for _, call := range callsOf("console.assert", body) {
			body = strings.Replace(body, call, "expect(Boolean"+strings.TrimPrefix(call, "console.assert")+").toBe(true)", 1)
		}
	}
	return fmt.Sprintf("const { %s } = require('./task')\n\n// %s\ntest('task', () => {%s})\n", t.Function, tag, body), nil
}
