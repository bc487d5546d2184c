package audit_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"specwarrant/internal/record/audit"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func filled(t *testing.T) (*store.Store, *warrant.Keyring) {
	t.Helper()
	db, keys := storetest.Open(t, store.Config{Dir: t.TempDir()}), must(warrant.Open(t.TempDir()))
	fill(t, db, keys)
	return db, keys
}

func linesOf(export string) []string { return slices.Collect(strings.Lines(export)) }

func wantFlaw(t *testing.T, lines []string, keys *warrant.Keyring, want string) {
	t.Helper()
	_, err := audit.Verify(t.Context(), strings.NewReader(strings.Join(lines, "")), keys.Public())
	if _, flawed := errors.AsType[audit.Flaw](err); !flawed || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a flaw with %q", err, want)
	}
}

func TestVerifyNamesWhatIsWrong(t *testing.T) {
	db, keys := filled(t)
	// The header, eight entries of acme/shop, four of acme/blog, and the seal.
	l := linesOf(export(t, db, keys, audit.Filter{}))
	edit := func(i int, from, to string) []string {
		return slices.Concat(l[:i], []string{strings.Replace(l[i], from, to, 1)}, l[i+1:])
	}
	// rewritten makes an entry after line i, with the right hash.
	rewritten := func(i int, e ledger.Entry) []string {
		tip := ledger.Tip{Repo: 3}
		if i > 0 {
			hash, entry, _ := strings.Cut(strings.TrimPrefix(l[i], `{"hash":"`), `","entry":`)
			tip = must(ledger.Record{Hash: hash, Body: []byte(strings.TrimSuffix(entry, "}\n"))}.Open()).Tip()
		}
		r := must(tip.Seal(e))
		return []string{fmt.Sprintf(`{"hash":%q,"entry":%s}`+"\n", r.Hash, r.Body)}
	}
	vote := ledger.Entry{Kind: ledger.Vote}
	onlyBlog := linesOf(export(t, db, keys, audit.Filter{Repo: "acme/blog"}))
	for want, lines := range map[string][]string{
		"line 2: the entry was altered":                edit(1, "owner", "other"),
		"line 4: in acme/shop, entry 4 stands where":   slices.Concat(l[:3], l[4:]),
		"line 2: in acme/shop, entry 2 stands where":   slices.Concat(l[:1], l[2:3], l[1:2], l[3:]),
		"entry 4 does not continue":                    slices.Concat(l[:3], rewritten(2, vote), l[4:]),
		"ends at line 11 without a seal":               l[:11],
		"line 12: it is neither an entry nor the seal": slices.Concat(l[:11], []string{l[11][:99]}),
		"4 entries of acme/blog, and 2 of them are":    slices.Concat(l[:11], l[13:]),
		"acme/shop, whose entries are all missing":     slices.Concat(l[:1], l[9:]),
		"and 1 more were added":                        slices.Concat(l[:13], rewritten(12, vote), l[13:]),
		"does not list repository 3":                   slices.Concat(l[:13], rewritten(0, vote), l[13:]),
		"line 15: it comes after the seal":             slices.Concat(l, rewritten(12, vote)),
		"line 14: it is neither":                       edit(13, "{", `{"entry":{},`),
		"line 1: the header is missing":                l[1:],
		"line 14: the lines before the seal":           slices.Concat(l[:12], rewritten(11, vote), l[13:]),
		"not those that were sealed":                   edit(0, `"filter":{`, `"filter":{"claim":"x"`),
		"line 6: the lines before the seal":            slices.Concat(l[:1], onlyBlog[1:]),
	} {
		wantFlaw(t, lines, keys, want)
	}
	other := must(warrant.Open(t.TempDir()))
	wantFlaw(t, linesOf(export(t, db, other, audit.Filter{})), keys, "line 14: the seal: no trusted key")
}

func TestNoLineCanBeDroppedDoubledMovedOrChanged(t *testing.T) {
	db, keys := filled(t)
	for _, f := range []audit.Filter{{}, {Person: "dev"}} {
		l := linesOf(export(t, db, keys, f))
		for i, line := range l {
			wantFlaw(t, slices.Concat(l[:i], l[i+1:]), keys, "")
			wantFlaw(t, slices.Concat(l[:i+1], l[i:]), keys, "")
			if i == 0 {
				continue
			}
			wantFlaw(t, slices.Concat(l[:i-1], l[i:i+1], l[i-1:i], l[i+1:]), keys, "")
			changed := []byte(line)
			changed[len(line)/2] ^= 1
			wantFlaw(t, slices.Concat(l[:i], []string{string(changed)}, l[i+1:]), keys, "")
		}
	}
}

// Whoever can write to the database can make a sound chain, and the App seals it.
func TestASoundChainCannotHideABadSignature(t *testing.T) {
	keys, other := must(warrant.Open(t.TempDir())), must(warrant.Open(t.TempDir()))
	const warrantAt, mergeAt = 1, 3
	for _, c := range []struct {
		want  string
		forge func(entries []ledger.Entry)
	}{
		{"(warrant): no trusted key", func(e []ledger.Entry) { e[warrantAt] = story(other, shop, 2)[warrantAt] }},
		{"(merge): no trusted key", func(e []ledger.Entry) { e[mergeAt] = story(other, shop, 2)[mergeAt] }},
		{"(warrant): this is not a DSSE", func(e []ledger.Entry) { e[warrantAt].Envelope = nil }},
		{"(warrant): the entry does not say", func(e []ledger.Entry) { e[warrantAt].Approvers = []ledger.Actor{dev} }},
		{"(warrant): the entry does not say", func(e []ledger.Entry) { e[warrantAt] = story(keys, blog, 2)[warrantAt] }},
		{"(warrant): the entry does not say", func(e []ledger.Entry) { e[warrantAt].Tests = &ledger.Tests{BeforeCode: true} }},
		{"(merge): the entry does not say", func(e []ledger.Entry) { e[mergeAt].Receipt.Bypassed = false }},
		{"(merge): the entry does not say", func(e []ledger.Entry) { e[mergeAt].Receipt = nil }},
		{"(merge): the entry does not say", func(e []ledger.Entry) { e[mergeAt].Actor = dev }},
	} {
		db, entries := storetest.Open(t, store.Config{Dir: t.TempDir()}), story(keys, shop, 2)
		c.forge(entries)
		record(t, db, shop, entries)
		wantFlaw(t, linesOf(export(t, db, keys, audit.Filter{})), keys, c.want)
	}
}

func TestAResavedExportVerifies(t *testing.T) {
	db, keys := filled(t)
	clean := export(t, db, keys, audit.Filter{})
	unprintable := func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }
	if i := strings.IndexFunc(clean, unprintable); i >= 0 {
		t.Errorf("the export is not plain ASCII: %.20q", clean[i:])
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, saved := range map[string]string{
		"BOM and CRLF": "\ufeff" + crlf,
		"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"blank lines":  "\n" + strings.ReplaceAll(clean, "\n", "\n \n"),
		"no last line": strings.TrimSpace(clean),
	} {
		v, err := audit.Verify(t.Context(), strings.NewReader(saved), keys.Public())
		if err != nil || v.Entries != 12 || v.Warrants != 3 || v.Merges != 3 || !audit.IsExport(strings.NewReader(saved)) {
			t.Errorf("%s: %+v, %v", name, v, err)
		}
	}
}

func TestWhatCannotBeReadIsNoFlaw(t *testing.T) {
	for input, want := range map[string]string{
		"":                       "it is empty",
		"time,repository":        "not an export",
		`{"assignmentId": "id"}`: "not an export",
		`{"format":"specwarrant-export","version":2,"filter":[]}`: "upgrade specwarrant",
		strings.Repeat("x", 65<<20):                               "over 64 MB",
	} {
		_, err := audit.Verify(t.Context(), strings.NewReader(input), nil)
		if _, flawed := errors.AsType[audit.Flaw](err); flawed || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30q: got %v, want %q", input, err, want)
		}
	}
}

// The files in testdata are never made anew: they stand for what auditors hold.
func TestAVersion1ExportStillVerifies(t *testing.T) {
	keys := must(warrant.ParseKeys(must(os.ReadFile("testdata/v1.pub"))))
	v, err := audit.Verify(t.Context(), strings.NewReader(string(must(os.ReadFile("testdata/v1.jsonl")))), keys)
	if err != nil || v.Warrants != 1 || v.Merges != 1 {
		t.Errorf("%+v, %v", v, err)
	}
}
