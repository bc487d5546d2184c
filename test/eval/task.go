package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"specwarrant/internal/format/text"
	"specwarrant/internal/sandbox/fixtures"
)

// task is one of HumanEvalPack's problems. Its hidden tests are never read: they are why one solution is called buggy.
type task struct {
	ID          string `json:"task_id"`
	Docstring   string `json:"docstring"`
	Prompt      string `json:"prompt"`
	Declaration string `json:"declaration"`
	Signature   string `json:"signature"`
	Function    string `json:"entry_point"`
	Examples    string `json:"example_test"`
	Correct     string `json:"canonical_solution"`
	Buggy       string `json:"buggy_solution"`
}

// loadTasks returns the tasks that have examples, in a seeded order, so that any first few are a random sample.
func loadTasks(language string, seed uint64) ([]task, error) {
	path, found := fixtures.Find("humanevalpack/" + language + ".jsonl.gz")
	if !found {
		return nil, fmt.Errorf("%s is absent; docs/accuracy.md says where to get it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var tasks []task
	for lines := json.NewDecoder(unzipped); lines.More(); {
		var t task
		if err := lines.Decode(&t); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if t.ID == "JavaScript/114" {
			t.Function = "minSubArraySum" // The data misspells it.
		}
		needsAPackage := strings.Contains(t.Correct, "require('js-md5')")
		if strings.TrimSpace(t.Examples) != "" && !needsAPackage {
			tasks = append(tasks, t)
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	return tasks, nil
}

// spec gives the docstring as an outcome, since one that starts with "Given" would be read as having none.
func (t task) spec() string {
	return fmt.Sprintf("# Task\n\n## Acceptance criteria\n\n- When `%s` is called, then it does as follows: %s\n",
		t.Function, text.Squash(t.Docstring))
}

func (t task) exampleCalls() []string { return callsOf(t.Function, t.Examples) }

// callsOf returns the text of each call of a function, without the calls inside it.
func callsOf(function, code string) []string {
	var calls []string
	for {
		before, rest, found := strings.Cut(code, function+"(")
		if !found {
			return calls
		}
		isWholeName := before == "" || strings.ContainsAny(before[len(before)-1:], " \t\n(,=!-")
		line := strings.TrimSpace(before[strings.LastIndex(before, "\n")+1:])
		isComment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
		code = rest
		if isWholeName && !isComment {
			end := closingBracket(rest)
			calls, code = append(calls, function+"("+rest[:end]), rest[end:]
		}
	}
}

// closingBracket returns the offset after the ")" that closes a bracket which opened before code.
func closingBracket(code string) int {
	depth, quote := 1, byte(0)
	for i := 0; i < len(code); i++ {
		switch c := code[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(code)
}
