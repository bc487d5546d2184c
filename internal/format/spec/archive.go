package spec

import (
	"maps"
	"slices"
	"strings"
)

// living is a main spec, cut up the way archiving edits it. Every text is the
// source's own, comments included, less blank lines and trailing spaces.
type living struct {
	// frame is all that lies outside the requirements.
	frame   string
	purpose string
	blocks  map[string]block
}

// block is what follows a requirement's heading, and the section that holds it.
type block struct{ section, body string }

// archiveFile is a parsed main spec or delta.
type archiveFile struct {
	outline
	doc  *document
	rows []string
	code map[int]bool
}

// Archives reports whether head, an OpenSpec main spec, is base with the deltas
// applied in order and no other change. Base is nil for a new spec, and head is
// nil for one whose last requirement is removed. The order of requirements
// within a section is ignored, as OpenSpec's versions differ on it.
func Archives(base, head []byte, deltas ...[]byte) bool {
	before, ok := parseLiving(base)
	if !ok || len(deltas) == 0 {
		return false
	}
	after, ok := parseLiving(head)
	return ok && archives(before, after, base == nil, head == nil, deltas)
}

// FillsPurpose is Archives for a main spec in which someone has also replaced the placeholder
// that archiving leaves as its Purpose. With no deltas, that must be the only change.
func FillsPurpose(base, head []byte, deltas ...[]byte) bool {
	before, readBefore := parseLiving(base)
	after, readAfter := parseLiving(head)
	if base == nil {
		before.purpose = "TBD - created by archiving change any. Update Purpose after archive.\n"
	}
	hasHeading := strings.Contains("\n"+after.purpose, "\n#")
	if !readBefore || !readAfter || !purposeToDo().MatchString(before.purpose) || after.purpose == before.purpose || hasHeading {
		return false
	}
	after.frame = strings.Replace(after.frame, "\n"+after.purpose, "\n"+before.purpose, 1)
	return (base != nil || len(deltas) > 0) && archives(before, after, base == nil, head == nil, deltas)
}

func archives(before, after living, isNew, isGone bool, deltas [][]byte) bool {
	purpose := ""
	for i, data := range deltas {
		delta, ok := parseArchiveFile(data)
		if !ok || !before.apply(delta) {
			return false
		}
		if i == 0 {
			purpose = delta.purpose()
		}
	}
	switch {
	case !maps.Equal(before.blocks, after.blocks):
		return false
	case isGone:
		return !isNew && onlyPurpose(before.frame)
	case isNew:
		m := skeleton().FindStringSubmatch(after.frame)
		return m != nil && (purposeToDo().MatchString(m[1]) || (purpose != "" && m[1] == purpose))
	}
	// A main spec that had no requirements gains their heading.
	return after.frame == before.frame || after.frame == before.frame+"## Requirements\n"
}

// The header that archiving gives a new main spec, in OpenSpec and its Chinese fork.
var (
	skeleton = lazy(`^# [\pL\pN._/-]{1,100} (?:Specification|规范)\n## (?:Purpose|目的)\n((?s:.*))## (?:Requirements|需求)\n$`)

	purposeToDo = lazy(`^(?:TBD - created by archiving change [\pL\pN._-]{1,100}\. Update Purpose after archive\.|` +
		`待定 - 由归档变更 [\pL\pN._-]{1,100} 创建。归档后请?更新目的。)\n$`)
)

// onlyPurpose reports whether deleting a spec with this frame loses nothing but
// its title and purpose.
func onlyPurpose(frame string) bool {
	inPurpose := false
	for row := range strings.Lines(frame) {
		switch {
		case strings.HasPrefix(row, "## "):
			inPurpose = isPurpose(row)
			if !inPurpose && sectionKey(row) != "" {
				return false
			}
		case !inPurpose && !strings.HasPrefix(row, "# "):
			return false
		}
	}
	return true
}

func isPurpose(heading string) bool {
	return slices.Contains([]string{"purpose", "目的"}, sectionName(heading))
}

// sectionKey is empty for the section in which archiving works.
func sectionKey(heading string) string {
	if name := sectionName(heading); name != "requirements" && name != "需求" {
		return "## " + heading
	}
	return ""
}

func parseArchiveFile(data []byte) (archiveFile, bool) {
	texts, refusal := decode([]File{{Data: data}})
	if refusal != nil {
		return archiveFile{}, false
	}
	d := parseMarkdown("", texts[0])
	f := archiveFile{outline: outlineOf(d), doc: d, rows: strings.Split(d.text, "\n"), code: map[int]bool{}}
	for _, l := range d.lines {
		f.code[l.no] = l.code
	}
	return f, d.tooDeep == 0
}

// span returns the source from line from up to, but without, line to. Code is
// marked, because a blank line can turn an indented step into code.
func (f archiveFile) span(from, to int) string {
	var b strings.Builder
	for no := from; no < to; no++ {
		row := strings.TrimRight(f.rows[no-1], " \t")
		if row == "" {
			continue
		}
		if f.code[no] {
			b.WriteByte(0)
		}
		b.WriteString(row + "\n")
	}
	return b.String()
}

// after returns the number of the first visible line past line no.
func (f archiveFile) after(no int) int {
	i, _ := slices.BinarySearchFunc(f.doc.lines, no+1, func(l line, no int) int { return l.no - no })
	if i == len(f.doc.lines) {
		return len(f.rows) + 1
	}
	return f.doc.lines[i].no
}

// body returns the text under a requirement's heading, and the line that ends it.
func (f archiveFile) body(req requirement) (string, int) {
	head := req.lines[0]
	end := f.after(req.lines[len(req.lines)-1].no)
	// Comments in the heading are not in the name, and must not go unseen.
	_, comment, _ := strings.Cut(f.rows[head.no-1], "<!--")
	return comment + f.span(head.no+1, end), end
}

func (f archiveFile) purpose() string {
	for i, l := range f.doc.lines {
		if l.heading == 2 && isPurpose(l.text) {
			return f.span(l.no+1, f.after(f.doc.lines[sectionEnd(f.doc.lines, i)-1].no))
		}
	}
	return ""
}

func parseLiving(data []byte) (living, bool) {
	f, ok := parseArchiveFile(data)
	if !ok {
		return living{}, false
	}
	l := living{blocks: map[string]block{}, purpose: f.purpose()}
	var frame strings.Builder
	at := 1
	for _, req := range f.requirements {
		if _, twice := l.blocks[req.name]; twice {
			return living{}, false
		}
		frame.WriteString(f.span(at, req.lines[0].no))
		var body string
		body, at = f.body(req)
		l.blocks[req.name] = block{sectionKey(req.section), body}
	}
	l.frame = frame.String() + f.span(at, len(f.rows)+1)
	return l, true
}

// apply edits l as archiving does. An operation that has already been applied
// changes nothing, since a change may be synced before it is archived.
func (l living) apply(delta archiveFile) bool {
	for _, names := range delta.renames {
		old, hasOld := l.blocks[names[0]]
		if _, hasNew := l.blocks[names[1]]; hasOld == hasNew {
			return false
		}
		if hasOld {
			delete(l.blocks, names[0])
			l.blocks[names[1]] = old
		}
	}
	for _, name := range delta.removals {
		delete(l.blocks, name)
	}
	for _, op := range []operation{modified, added} {
		for _, req := range delta.requirements {
			if req.op != op {
				continue
			}
			body, _ := delta.body(req)
			old, exists := l.blocks[req.name]
			if (op == modified && !exists) || (op == added && exists && old.body != body) {
				return false
			}
			l.blocks[req.name] = block{old.section, body}
		}
	}
	return true
}
