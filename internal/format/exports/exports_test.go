package exports_test

import (
	"strings"
	"testing"

	"specwarrant/internal/format/exports"
)

// edit replaces one piece of a sample.
type edit struct {
	old, now string
	changes  bool
}

const (
	same    = false
	changed = true
)

func checkEdits(t *testing.T, file, sample string, edits []edit) {
	t.Helper()
	if windows := "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"); !exports.Same(file, []byte(sample), []byte(windows)) {
		t.Error("a byte order mark and other line ends count as a change")
	}
	for _, e := range edits {
		if !strings.Contains(sample, e.old) {
			t.Fatalf("the sample has no %q", e.old)
		}
		if got := !exports.Same(file, []byte(sample), []byte(strings.Replace(sample, e.old, e.now, 1))); got != e.changes {
			t.Errorf("%q to %q: changed %t, want %t", e.old, e.now, got, e.changes)
		}
	}
}

const goSample = `// Package shop sells.
package shop

import "example.com/money/v2"

const (
	Open State = iota
	Paid
)

const limit = 10
const Max = limit

var Default int = 3
var Hook = func(n int) { println(n) }

type Order struct {
	base
	ID, Owner string ` + "`json:\"id\"`" + `
	cache     map[string]int
}

type base struct{}

func (base) Close() {}

type helper struct{}

func (helper) Run() {}

type Store interface {
	Get(id string) Order
	Put(o Order)
}

func Refund(o *Order, from, to int) (left money.Amount) { return 1 }

func (o *Order) Total(extra ...interface{}) int { return 0 }

func (o *Order) sum() int { return 0 }

func Keys[K comparable](c <-chan K) {}
`

func TestGo(t *testing.T) {
	checkEdits(t, "shop/order.go", goSample, []edit{
		{"sells.", "buys.", same}, {"return 1", "return 2", same}, {"o *Order, from, to int", "p *Order,\na int, b int,\n", same},
		{"(left money.Amount)", "money.Amount", same}, {"(o *Order) Total", "(x *Order) Total", same}, {"interface{}", "any", same},
		{"sum() int", "sum() uint", same}, {"map[string]int", "[]int", same}, {"Run()", "Run(n int)", same}, {"int = 3", "int = 4", same},
		{"println(n)", "print(n)", same}, {"Get(id string) Order\n\tPut(o Order)", "Put(Order)\n\tGet(string) Order", same},
		{"type helper", "func added() {}\ntype helper", same}, {"type helper", "var a, b = 1, 2\ntype helper", same},

		{"package shop", "package store", changed}, {"package shop", "package main", changed}, {"money/v2", "money/v3", changed},
		{"// Package", "//go:build linux\n\n// Package", changed}, {"\tPaid", "\tdraft\n\tPaid", changed}, {"= 10", "= 11", changed},
		{"Default int", "Default int64", changed}, {"func(n int)", "func(n uint)", changed}, {"ID, Owner", "ID", changed},
		{`json:"id"`, `json:"key"`, changed}, {"Close()", "Close(force bool)", changed}, {"\tbase\n", "", changed},
		{"Put(o Order)", "Put(o Order)\nseal()", changed}, {"from, to int", "from int", changed}, {"func Refund", "func refund", changed},
		{"(o *Order) Total", "(o Order) Total", changed}, {"...interface{}", "[]any", changed}, {"comparable", "any", changed},
		{"<-chan", "chan", changed}, {"type helper", "type Added int\ntype helper", changed}, {"return 1 }", "return 1", changed},
	})
}

const scriptSample = `import { Money, log } from './money'
// The shop.
interface Options { retries: number }
const cache = new Map()

export function refund(amount: Money, options?: Options): { left: number } {
  log("refund }")
  return { left: 1 }
}

export const total = async (items: string[]): Promise<number> => {
  return 2
}
export const twice = (n: number) => n * 2
export const handler: (n: number) => void = wrap(function (n) { step(3) })
export const api = { list(page) { return 4 }, size: 20 }

export type State =
  | 'open'
  | 'paid'

@sealed
export class Cart {
  limit = 5
  private seen = 6
  #key = 7
  add(item: string): void { this.seen++ }
  private sum(): number { return 8 }
}

function later(a) { return 9 }
function unused(a) {}
export { later }
export * from './orders'
`

func TestTypeScript(t *testing.T) {
	checkEdits(t, "src/shop.ts", scriptSample, []edit{
		{"The shop", "export const a = 1", same}, {"left: 1", "left: 2", same}, {"return 2", "return 3", same}, {"n * 2", "n + n", same},
		{"step(3)", "step(4)", same}, {"return 4", "return 5", same}, {"'open'", `"open"`, same}, {"seen = 6", "seen = 7", same},
		{"#key = 7", "#id = 7", same}, {"this.seen++", "", same}, {"sum()", "sum(a)", same}, {"return 9", "return 1", same},
		{"unused(a)", "unused(a, b)", same}, {"new Map()", "new Set()", same}, {"Money, log", "Money, log, warn", same},
		{"'./orders'", "'./orders';", same}, {"(items: string[])", "(\n  items: string[],\n)", same}, {"n * 2", "n * 2;", same},

		{"retries: number", "retries: string", changed}, {"'./money'", "'./cash'", changed}, {"options?", "options", changed},
		{"left: number", "left: string", changed}, {"Promise<number>", "Promise<void>", changed}, {"(n: number) => n", "() => n", changed},
		{"=> void", "=> string", changed}, {"list(page)", "list()", changed}, {"size: 20", "count: 20", changed},
		{"  | 'paid'\n", "", changed}, {"@sealed\n", "", changed}, {"limit = 5", "max = 5", changed}, {"add(item", "put(item", changed},
		{"private sum", "sum", changed}, {"later(a)", "later(a, b)", changed}, {"function unused", "export function unused", changed},
		{"./orders", "./sales", changed}, {"return 9 }", "return 9", changed}, {"// The shop.", "/* The shop.", changed},
	})
}

func TestCommonJS(t *testing.T) {
	const sample = "function pay(a) { return 1 }\nfunction own(a) {}\nmodule.exports = { pay }\nexports.undo = function (b) { return 2 };\n"
	checkEdits(t, "shop.cjs", sample, []edit{
		{"return 1", "return 3", same}, {"return 2", "return 3", same}, {"own(a)", "own()", same},
		{"pay(a)", "pay()", changed}, {"{ pay }", "{ pay, own }", changed}, {"(b)", "(b, c)", changed},
	})
}

const pythonSample = `"""The shop."""
import os
from .money import Money, log

__all__ = ["refund", "LIMIT", "_legacy"]
LIMIT = 10
cache = {}

@retry(3)
def refund(amount: Money,
           reason="none") -> int:
    """def quoted(): pass"""
    def inner(a): pass
    return 1

def _own(a): return 2
def _legacy(a): return 3

class Cart(Base):
    size: int = 5
    _seen = 6

    def __init__(self, owner):
        self.owner = owner

    async def add(self, item): return 7

    def _sum(self): pass

class _Hidden:
    def run(self): pass

if os.name == "nt":
    def drive(letter): pass
`

func TestPython(t *testing.T) {
	checkEdits(t, "shop/cart.py", pythonSample, []edit{
		{"The shop", "A shop", same}, {"import os", "import os, sys", same}, {"cache = {}", "cache = []", same},
		{"quoted()", "other()", same},
		{"inner(a)", "inner()", same}, {"return 1", "return 2", same}, {"_own(a)", "_own()", same}, {"_seen = 6", "_seen = 7", same},
		{"= owner", "= None", same}, {"return 7", "return 8", same}, {"_sum(self)", "_sum(self, a)", same}, {"run(self)", "go(self)", same},
		{",\n           reason=\"none\"", ", reason='none',", same}, {"Money, log", "Money", same},

		{`"LIMIT", `, "", changed}, {"= 10", "= 11", changed}, {"@retry(3)\n", "", changed}, {"reason=", "why=", changed},
		{"-> int", "-> str", changed}, {"_legacy(a)", "_legacy()", changed}, {"def _own", "def own", changed}, {"(Base)", "", changed},
		{"size: int", "size: str", changed}, {"self, owner", "self", changed}, {"async def", "def", changed}, {".money", ".cash", changed},
		{"drive(letter)", "drive()", changed}, {"-> int:", "-> int", changed}, {"cache = {}", "cache = {", changed},
	})
	checkEdits(t, "shop/__init__.py", "import os\nfrom .cart import Cart, _own\n", []edit{
		{"import os", "import sys", same}, {", _own", "", same}, {"Cart, ", "", changed},
	})
}

func TestWholeFiles(t *testing.T) {
	for _, c := range []struct {
		file, added string
		changes     bool
	}{
		{"a.go", "package a\nfunc A() {}", changed}, {"a.go", "package a\nfunc a() {}", same}, {"a.go", "package main\nfunc A() {}", same},
		{"a_test.go", "package a\nfunc A() {}", same}, {"x/internal/a/a.go", "package a\nfunc A() {}", same},
		{"internals/a.go", "package a\nfunc A() {}", changed}, {"a.test.ts", "export const a = 1", same},
		{"test_a.py", "def a(): pass", same},
		{"a.d.ts", "interface A {}", changed}, {"a.rs", "// Nothing", changed}, {"a.js", "a\x00", changed},
		{"a.js", strings.Repeat("(", 1000) + strings.Repeat(")", 1000), changed},
		{"a.go", "package a\n" + strings.Repeat("\n", exports.MaxSize), changed},
	} {
		added, removed := !exports.Same(c.file, nil, []byte(c.added)), !exports.Same(c.file, []byte(c.added), nil)
		if added != c.changes || removed != c.changes {
			t.Errorf("%s with %.40q: adding changes %t, removing %t, want %t", c.file, c.added, added, removed, c.changes)
		}
	}
}

func FuzzSame(f *testing.F) {
	for _, sample := range []string{goSample, scriptSample, pythonSample, "", ";", "class", "def", "import", "from import"} {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{"a.go", "a.ts", "__init__.py"} {
			if exports.Same(file, nil, []byte(text)) != exports.Same(file, []byte(text), nil) {
				t.Errorf("%s: adding and removing %q differ", file, text)
			}
		}
	})
}
