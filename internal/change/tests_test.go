package change_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

const payTest = "pay/pay_test.go"

func goTest(name, tag, body string) string {
	return fmt.Sprintf("\n// Validates: pay:%s\nfunc Test%s(t *testing.T) {\n\t%s\n}\n", tag, name, body)
}

func TestTaggedTests(t *testing.T) {
	base := files{paySpec: oneCriterion, payTest: goTest("Kept", "1", "a()") + goTest("Edited", "1", "b()") + goTest("Tagged", "1", "c()")}
	edits := files{payTest: goTest("New", "2", "d()") + goTest("Kept", "1", "a()") + goTest("Edited", "1", "e()") +
		goTest("Tagged", "1, 2", "c()")}
	if c := load(t, base, edits, change.Options{PinTests: true}); len(c.Tests)+len(c.Pins)+len(c.Sources) > 0 || !c.Code[0].Test {
		t.Errorf("a change with no spec has tests %v, pins %v and code %v", c.Tests, c.Pins, c.Code)
	}
	edits[paySpec] = twoCriteria
	c := load(t, base, edits, change.Options{})
	var got []string
	for _, test := range c.Tests {
		for _, tag := range test.Tags {
			got = append(got, fmt.Sprintf("%s %s changed=%t added=%t", test.Name, tag.ID, test.Changed, tag.Added))
		}
	}
	if diff := cmp.Diff([]string{
		"TestNew 2 changed=true added=true", "TestKept 1 changed=false added=false", "TestEdited 1 changed=true added=false",
		"TestTagged 1 changed=false added=false", "TestTagged 2 changed=false added=true",
	}, got); diff != "" {
		t.Fatal(diff)
	}
	if want := "func TestNew(t *testing.T) {\n\td()\n}"; c.Tests[0].Text != want || len(c.Sources[payTest].Lines) != 20 || c.Pins != nil {
		t.Errorf("text %q, %d lines of source, pins %v", c.Tests[0].Text, len(c.Sources[payTest].Lines), c.Pins)
	}
	if diff := cmp.Diff(map[string]string{"AC-1": c.Specs[0].Criteria[0].Key()}, c.Specs[0].BaseKeys); diff != "" {
		t.Error(diff)
	}
}

func TestTestFilesAreReadFirst(t *testing.T) {
	edits := files{paySpec: oneCriterion, payTest: goTest("Last", "1", "a()")}
	for i := range change.MaxTaggedFiles + 2 {
		edits[fmt.Sprintf("a/%d.rs", i)] = "// Validates: pay:1\n"
	}
	c := load(t, files{}, edits, change.Options{})
	if len(c.Tests) != change.MaxTaggedFiles || c.Tests[len(c.Tests)-1].Name != "TestLast" || len(c.UnreadForTags) != 3 {
		t.Errorf("read %d files, ending with %+v, and left out %v", len(c.Tests), c.Tests[len(c.Tests)-1], c.UnreadForTags)
	}
}

func TestPins(t *testing.T) {
	pin := func(before, after, mode string) string {
		file := tree.Change{Path: payTest, Base: before, Head: after, HeadMode: mode}
		pins, err := change.TestPins(t.Context(), contentBlobs{}, change.Diff{Files: []tree.Change{{Path: "pay/pay.go", Head: "x"}, file}})
		if err != nil || len(pins) != 1 || pins[0].Blob != after {
			t.Fatalf("pins %v, error %v", pins, err)
		}
		return pins[0].Patch
	}
	old, mine, theirs := "package pay\n"+goTest("Old", "1", "a()"), goTest("Mine", "2", "b()"), goTest("Theirs", "3", "c()")
	approved := pin(old, old+mine, "")
	loaded := load(t, files{payTest: old}, files{paySpec: oneCriterion, payTest: old + mine}, change.Options{PinTests: true})
	if len(loaded.Pins) != 1 || loaded.Pins[0].Patch != approved {
		t.Errorf("Load gives %v, want the patch %s", loaded.Pins, approved)
	}
	edited := strings.Replace(old, "a()", "z()", 1)
	for name, c := range map[string]struct {
		before, after, mode string
		same                bool
	}{
		"the base edits another test":  {edited, edited + mine, "", true},
		"the base adds a test above":   {old + theirs, old + theirs + mine, "", true},
		"the base adds a test below":   {old + theirs, old + mine + theirs, "", true},
		"the test is edited":           {old, old + goTest("Mine", "2", "t.Skip()"), "", false},
		"another test is edited too":   {old, edited + mine, "", false},
		"the base's new test is lost":  {old + theirs, old + mine, "", false},
		"a blank line is added":        {old, old + mine + "\n", "", false},
		"the file becomes executable":  {old, old + mine, "100755", false},
		"the file is removed":          {old, "", "", false},
		"the file is no longer a text": {old, old + mine + "\x00", "", false},
	} {
		if same := pin(c.before, c.after, c.mode) == approved; same != c.same {
			t.Errorf("%s: the pin is the same: %t", name, same)
		}
	}
	if pin("\x00a", "\x00b", "") == pin("\x00a", "\x00c", "") || pin("", "a", "") == pin("", "b", "") {
		t.Error("binary or new files that differ have one pin")
	}
}

func TestProofDigest(t *testing.T) {
	edits := files{paySpec: oneCriterion, "pay/pay.go": "package pay\n"}
	proven := load(t, files{}, edits, change.Options{}).ProofDigest
	for file, survives := range map[string]bool{payClaim: true, payCites: false, paySpec: false, payTest: false, "pay/pay.go": false} {
		later := maps.Clone(edits)
		later[file] = claimOf("pay", "work")
		if same := load(t, files{}, later, change.Options{}).ProofDigest == proven; same != survives {
			t.Errorf("after an edit to %s, the digest is the same: %t", file, same)
		}
	}
	digestAt := func(mergeBase string) string {
		c, err := change.Load(t.Context(), contentBlobs{}, change.Diff{MergeBase: mergeBase, Base: files{}.tree()}, change.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return c.ProofDigest
	}
	if digestAt("a") == digestAt("b") {
		t.Error("two merge bases have one digest")
	}
}
