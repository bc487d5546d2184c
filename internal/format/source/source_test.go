package source_test

import (
	"strings"
	"testing"

	"specwarrant/internal/format/source"
)

// Each line starts with "+" if it holds code and "-" if not.
var samples = map[string][]string{
	"a.go": {
		"-\ufeff// Package a.", "-", "- \t", `+url := "http://x/*" // why`, "+}", "-/* one", "-   two */", "+/* x */ f()",
		"+q := `", "+// in a string\\", "+`", `+c := '"' /* open`, "-still */", `+s := "\"/*"`, "+*p = 1", "+//go:embed x",
	},
	"A.RS": {
		"+fn f<'a>(x: &'a str) { /* a", "-/* nested */ still", "-*/", `+let c = '"';`, "-/// doc", "+#[derive(Debug)]",
		`+let r = r#"a " /*"#;`, "+}",
	},
	"a.c":   {"+#include <a.h>", "+int n = 1'000; /* a", "-b */", "+x--;"},
	"a.tsx": {`+const r = /[/*]"/;`, "+f()", "+x = a / b /* c", "-*/", "-{/* note */}", "+<p>Don't</p>", "-// c", "+#n = 1"},
	"a.py": {
		"-#!/usr/bin/python", "+def f():", `-    """Doc.`, "-    more", `-    """`, `-    r'''one'''`, `+    q = """`, "+    # sql",
		`+    """`, "+    run(", `+        """select`, `+        1""",`, "+    )", "+    a // b", `+    s = "#"`, "-    # c",
	},
	"a.sh": {
		"-# c", "+echo ${#a} $# 'a", "+# in a string", "+'", "+rm /*", `+echo \"`, "-# c", "+cat <<'EOF'", "+# it's text", "+EOF", "-# c",
	},
	"a.rb":       {"-=begin", "-x", "-=end", `+puts "#{a}"`, "-# c"},
	"a.sql":      {"--- c", "+select '/*'", "+;", "-/* c */"},
	"a.lua":      {"---[[ a", "-b ]]", "--- c", "+#t"},
	"a.php":      {"+#[Route('/*')]", "+f();", "-# c"},
	"a.yml":      {"-# c", "+a: it's", "-  # c", "+paths: src/*"},
	"a.vue":      {"-<!-- a", "-b -->", "+<p>it's src/*</p>", "-// c", "-/* c", "-*/"},
	"a.css":      {"+#id { background: url(//x) }", "-/* c */"},
	"a.fs":       {"+let mul = (*)", "+let x = 1", "-(* c", "-*)"},
	"Dockerfile": {"-# c", "+COPY a/* /b", "+RUN x"},
	"a.unknown":  {"-# c", "-// c", "--- c", "---", "-; c", "-/* a", "-b */", "-<!-- c -->", "+--flag", "+a/* b", "+}"},
}

func TestCodeLines(t *testing.T) {
	for path, marked := range samples {
		lines := make([]string, len(marked))
		for i, line := range marked {
			lines[i] = line[1:] + "\r"
		}
		for i, code := range source.CodeLines("src/"+path, lines) {
			if code != (marked[i][0] == '+') {
				t.Errorf("%s:%d: %q: code = %v", path, i+1, marked[i][1:], code)
			}
		}
	}
}

func FuzzCodeLines(f *testing.F) {
	for path, lines := range samples {
		f.Add(path, strings.Join(lines, "\n"))
	}
	f.Fuzz(func(t *testing.T, path, src string) {
		lines := strings.Split(src, "\n")
		for i, code := range source.CodeLines(path, lines) {
			if code && strings.TrimSpace(lines[i]) == "" {
				t.Errorf("blank line %d is code", i+1)
			}
		}
	})
}
