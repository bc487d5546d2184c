package gotest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const declarations = `package p
type Order struct { Balance int; Note string }
var ErrNo error
var total = 1 + 2
func save(int) {}
func load() (int, error)
`

func typeCheck(t *testing.T, source []byte) finder {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "p.go", source, 0)
	if err != nil {
		t.Fatalf("%v in\n%s", err, source)
	}
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}
	pkg, err := new(types.Config).Check("p", positions, []*ast.File{file}, info)
	if err != nil {
		t.Fatalf("%v in\n%s", err, source)
	}
	return finder{name: "p.go", source: source, file: file, tokens: positions.File(file.FileStart), pkg: pkg, info: info}
}

// Each mutant must also build, and so keep the types. A "|" stands for a line break.
func TestMutants(t *testing.T) {
	for function, want := range map[string][]string{
		"F(a, b int) int {|return a * b":            {"return a * b + 1", "return -1 - a * b", "return a + b"},
		"F(a, b int) bool {|return a < b":           {"return !(a < b)"},
		"F(s string) string {|return s":             {`return s + "x"`},
		"F() []int {|return nil":                    {"return nil /* value has one more item */", "return nil /* value[0] is 1 more */"},
		"F(a [2]bool) [2]bool {|return a":           {"return a /* value[0] is the opposite */"},
		"F(v any) any {|return v":                   {"return v /* value is another of its type */"},
		"F(p *uint) *uint {|return p":               {"return p /* (*value) is 1 more */"},
		"F(o *Order) *Order {|return o":             {"return o /* value.Balance is 1 more */", `return o /* value.Note ends in "x" */`},
		"F() (int, error) {|return load()":          {"return load() /* value is 1 more */"},
		"F() (int, error) {|return 0, ErrNo":        {"return 0, nil"},
		"F(o *Order) {|o.Balance = 0":               {"o.Balance = 0 + 1"},
		"F(o *Order) {|o.Balance++":                 {"o.Balance--"},
		"F(c chan bool) {|c <- true":                {"c <- !true"},
		"F() {|save(1)":                             {"save(1 + 1)"},
		"F() {|save(1)|_ = 2":                       {"save(1 + 1)", "// save(1)"},
		"F(b bool) {|if b {|}":                      {"if !b {"},
		"F() Order {|return Order{|Balance: 1,|}":   {"Balance: 1 + 1,"},
		"F(m map[int]int) map[int]int {|return m":   {"return m /* value[key] is 1 more */", "return m /* value has an empty entry */"},
		"F(a, b, c bool) bool {|return a &&|b &&|c": {"return !(a && … c)"},

		// None of these has a mutant that only a check of the value would notice.
		"F() *Order {|return nil":                            nil,
		"F(err error) error {|return err":                    nil,
		"F[T any](v T) T {|return v":                         nil,
		"F(n int) {|for i := 0; i < n-1; i++ {|}":            nil,
		"F(n int) {|if n-1 < 0 {|panic(1)|}":                 nil,
		"F(b bool) error {|if b {|return ErrNo|}|return nil": {"return nil"},
	} {
		f := typeCheck(t, []byte(declarations+"func "+strings.ReplaceAll(function, "|", "\n")+"\n}\n"))
		var got []string
		for _, m := range best(f.find()) {
			got = append(got, m.After)
			typeCheck(t, m.Source)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", function, diff)
		}
	}
}

func TestAnExportedResultIsMutatedFirst(t *testing.T) {
	f := typeCheck(t, []byte("package p\nfunc g() int {\nreturn 1\n}\nfunc F() uint {\nn := uint(2)\nreturn n\n}\n"))
	var lines []int
	for _, m := range best(f.find()) {
		lines = append(lines, m.Line)
	}
	if !slices.Equal(lines, []int{7, 3, 6}) {
		t.Errorf("the lines came in the order %v", lines)
	}
}
