package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"specwarrant/internal/sandbox"
)

const markupThen = `<img src=x> & <b>"bold"</b>`

// citedSpecs is that many specs whose criteria each cite a line. The first spec has long names, markup and 60 criteria.
func citedSpecs(specs int) map[string]string {
	files := map[string]string{}
	for i := range specs {
		id, criteria, outcome := fmt.Sprintf("region-%02d", i), 3+i%9, "the fee is charged"
		if i == 0 {
			id, criteria, outcome = strings.Repeat("international", 5), 60, markupThen
		}
		text, code := "# Fees\n\n## Requirements\n", "package fees\n\nfunc fees() {\n"
		var results []string
		for n := 1; n <= criteria; n++ {
			then, line := fmt.Sprint(outcome, " by method ", n), fmt.Sprintf("charge(order, region%d, method%d, 100)", i, n)
			if i > 0 {
				line = fmt.Sprintf("region%d.method%d(100)", i, n)
			}
			text += fmt.Sprintf("\n#### R1.%d: Fee\n- given: an order\n- when: it is paid\n- then: %s\n", n, then)
			code += "\t" + line + "\n"
			if (i+n)%7 != 0 {
				results = append(results, fmt.Sprintf(`{"verdict": "PASS", "citations": [{"sub_req_id": "R1.%d", "then": %q,
					"file_path": "fees/%s.go", "line": %d, "quote": %q}]}`, n, then, id, n+3, line))
			}
		}
		files["specs/"+id+"/requirements.md"], files["fees/"+id+".go"] = text, code+"}\n"
		files[".specwarrant/coverage/"+id+".json"] = "[" + strings.Join(results, ",") + "]"
	}
	return files
}

func TestSpecsPage(t *testing.T) {
	s := newShop(t)
	commit := func(files map[string]string) {
		_, err := s.rig.Commit(sandbox.Commit{Login: "owner", Branch: "main", Files: files})
		must(t, err)
		s.settle()
	}
	commit(map[string]string{"README.md": "# Shop\n"})
	s.signIn(s.rig.AppURL()+"/repos", "owner")
	s.press("acme/shop")
	s.shows("main", "No specs yet")
	s.shot("specs-empty")

	files, long := citedSpecs(40), "fees/"+strings.Repeat("international", 5)+".go"
	commit(files)
	commit(map[string]string{
		long:                strings.Replace(files[long], "method2, 100", "method2, 250", 1),
		"fees/region-30.go": strings.Replace(files["fees/region-30.go"], "\tregion30.method1(100)\n", "", 1),
	})
	s.reload()
	s.shows(".legend", "gone", "changed", "uncovered", "intact")
	s.shows(".specs > li:nth-child(1)", "region-30", "1 gone")
	s.shows(".specs > li:nth-child(2)", "international", "1 changed")
	s.shows(".pager", "Page 1 of 2")
	s.shot("specs-large")

	looks := s.eval(`() => new Set(["gone", "changed", "uncovered", "intact"].map(
		state => document.querySelector("a.cell." + state).innerText)).size`)
	if looks != "4" {
		t.Errorf("without colour, the four states have %s looks", looks)
	}

	must(t, clickOn("a.cell.changed")(s.page))
	s.shows(".criteria > li:target", "R1.2", markupThen, "Line changed at", "method2, 100")
	if found := s.eval(`() => document.querySelectorAll("main img, main b").length`); found != "0" {
		t.Errorf("a criterion's text became %s elements", found)
	}

	s.resize(375, 740)
	dark := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	must(t, proto.EmulationSetEmulatedMedia{Features: dark}.Call(s.page))
	s.load(clickOn(`.legend a[href="?state=changed"]`))
	s.shows(".specs", "R1.2")
	if text := s.text(".specs"); strings.Contains(text, "region-30") || strings.Contains(text, "R1.3 ") {
		t.Errorf("the filter shows more than what has changed:\n%s", text)
	}
	if width := s.eval(`() => document.documentElement.scrollWidth`); width != "375" {
		t.Errorf("on a phone the page is %s px wide", width)
	}
	if s.eval(`() => getComputedStyle(document.body).backgroundColor.match(/\d+/g).every(n => n < 64)`) != "true" {
		t.Error("the page is not dark")
	}
	s.shot("specs-phone-dark")

	s.press("Show all")
	for presses := 0; s.eval(`() => document.activeElement.tagName`) != "SUMMARY"; presses++ {
		if presses == 20 {
			t.Fatal("the keyboard does not reach the first spec's criteria")
		}
		must(t, s.page.Keyboard.Type(input.Tab))
	}
	must(t, s.page.Keyboard.Type(input.Enter))
	s.shows(".specs details[open]", "Line gone from", "region30.method1(100)")
}
