package source_test

import (
	"strings"
	"testing"

	"specwarrant/internal/format/source"
)

// Each text is asked about its last line.
func TestIsImport(t *testing.T) {
	for text, want := range map[string]bool{
		"package pay": true, `import "fmt"`: true, "import (\n\t\"fmt\"": true, "from __future__ import annotations": true,
		"from a import (\n    b,": true, "export {": true, "import {\n  a,": true, "const fs = require('fs');": true,
		"use std::io;": true, "#include <stdio.h>": true,
		"import (\n\t\"fmt\"\n)\nvar a = 1": false, "export const limit = 5": false, "important()": false, "use = 3": false,
		"require(amount > 0)": false, "export function pay() {\n  charge()": false,
	} {
		lines := strings.Split(text, "\n")
		if got := source.IsImport(lines, len(lines)); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func TestContinuedFrom(t *testing.T) {
	for text, want := range map[string]int{
		"o = Order(\n  id=f(1),\n  balance=0,": 1, "return {\n  balance: 0,": 1, "a = {\n  b: {\n    c: 0,": 2,
		"if (paid) {\n  refund()": 0, "run(() => {\n  refund()": 0, "f(1)\ng(2)": 0, "case 1: {\n  refund()": 0,
	} {
		lines := strings.Split(text, "\n")
		if got := source.ContinuedFrom(lines, len(lines)); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}
