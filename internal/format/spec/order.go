package spec

import (
	"cmp"
	"slices"
	"strings"

	"specwarrant/internal/format/glob"
)

// The spellings of each known value, as slugs.
var (
	knownTypes = map[string]string{
		"bug": "bug", "bugfix": "bug", "bug-fix": "bug", "documentation": "documentation", "docs": "documentation",
		"public-api": "public-api", "publicapi": "public-api", "unknown": "unknown",
		"feature": "feature", "refactor": "refactor", "greenfield": "greenfield",
	}
	knownRisks = map[string]string{
		"low": "low", "medium": "medium", "moderate": "medium", "low-medium": "medium", "low-to-medium": "medium",
		"high": "high", "very-high": "high", "critical": "high", "severe": "high",
		"medium-high": "high", "medium-to-high": "high",
	}
	knownDispositions = map[string]string{
		"proceed": "proceed", "needs-clarification": "needs-clarification", "unsupported": "unsupported",
		"blocked": "blocked", "stop": "stop", "do-not-proceed": "stop", "rejected": "rejected",
	}
)

// strictness ranks the values of type, risk and disposition. A value that is
// not listed ranks 0, which is stricter than the values for which policies ask less.
var strictness = map[string]int{
	"": -3, "low": -2, "proceed": -1, "bug": -1, "documentation": -1, "high": 1, "unknown": 1, "public-api": 2,
}

func stricter(a, b string) string {
	if strictness[b] > strictness[a] {
		return b
	}
	return a
}

// readOrder reads the work order from front matter and from sections.
func readOrder(d *document, r *reading) {
	if d.front.line > 0 {
		readFrontOrder(d.front, r)
	}
	inHeader := true
	for i, l := range d.lines {
		inHeader = inHeader && l.heading < 2
		if l.code || r.taken[l.no] || (l.heading == 0 && !inHeader) || l.heading > 4 {
			continue
		}
		// "## Risk: high", or "**Risk**: high" above the first section.
		name, value, inline := strings.Cut(strings.Replace(l.text, "：", ":", 1), ":")
		var body []line
		if inline && strings.Trim(value, "*_ ") != "" {
			body = []line{{no: l.no, text: strings.TrimPrefix(value, "** "), opens: true}}
		} else if l.heading > 0 {
			body = d.lines[i+1 : sectionEnd(d.lines, i)]
		}
		if len(body) > 0 {
			r.mergeOrder(sectionOrder(sectionName(name), body, r), l.no)
		}
	}
}

// strayRisk is a risk under another name, or inside another key.
var strayRisk = lazy(`(?i)^[^#]*risk[\w-]*["']?\s*[:=]\s*["']?(?:low|medium|high|critical)["']?\s*(?:$|[,}#])`)

func readFrontOrder(f frontMatter, r *reading) {
	fields, fault := f.fields()
	if fault != nil {
		next := `Make it plain YAML between two "---" lines. Quote a value that holds ": " or starts with "*".`
		if f.isTOML {
			next = `Make it TOML between two "+++" lines, with each value in quotes, or YAML between two "---" lines.`
		}
		r.fail(unreadable, fault.Line, "the front matter cannot be read: "+fault.Message, next)
		return
	}
	o := &r.order
	for _, v := range fields["type"] {
		o.Type = stricter(o.Type, cmp.Or(leadingValue(v, knownTypes), slug(v)))
	}
	for _, v := range fields["risk"] {
		risk := leadingValue(v, knownRisks)
		if risk == "" {
			risk = "high"
			r.report(orderUnclear, f.lineOf("risk"), "the risk "+quote(v)+" is not known, so it counts as high",
				"Use low, medium or high.")
		}
		o.Risk = stricter(o.Risk, risk)
	}
	for _, v := range fields["disposition"] {
		disposition := knownDispositions[slug(v)]
		if disposition == "" {
			disposition = cmp.Or(slug(v), "unknown")
			r.report(orderUnclear, f.lineOf("disposition"), "the disposition "+quote(v)+" is not known, so work may not proceed",
				"Use proceed, needs-clarification or unsupported.")
		}
		o.Disposition = stricter(o.Disposition, disposition)
	}
	for _, v := range fields["paths"] {
		o.Paths = append(o.Paths, cleanGlobs(splitGlobs(v), f.lineOf("paths"), r)...)
	}
	o.Approach = strings.Join(fields["approach"], " ")
	if len(fields["approach"]) > 1 {
		for _, item := range fields["approach"] {
			o.Outline = append(o.Outline, Block{Text: item, Depth: 1})
		}
	}
	o.Risks = fields["risks"]
	o.Questions = slices.Concat(fields["questions"], fields["open questions"])
	for i, l := range strings.Split(f.body, "\n") {
		if !strings.HasPrefix(strings.TrimSpace(l), "#") {
			lintMarkers(l, f.line+1+i, r)
		}
		if o.Risk == "" && strayRisk().MatchString(l) {
			r.report(orderUnclear, f.line+1+i, quote(strings.TrimSpace(l))+" is not read as the spec's risk",
				`Name the key "risk", and put it at the top level of the front matter.`)
		}
	}
}

// sectionOrder reads one section. Ordinary specs have sections of these names
// too, so only a known value or a list of globs counts.
func sectionOrder(name string, body []line, r *reading) (o Order) {
	switch name {
	case "type", "change type", "type of change":
		o.Type = sectionValue(body, knownTypes)
	case "risk", "risk level":
		o.Risk = sectionValue(body, knownRisks)
	case "disposition":
		o.Disposition = sectionValue(body, knownDispositions)
		if o.Disposition == "" {
			r.report(orderUnclear, body[0].no, "this section names no disposition, so it is ignored",
				"Start it with proceed, needs-clarification or unsupported.")
		}
	case "paths":
		o.Paths = sectionPaths(body, r)
	case "approach":
		o.Approach, o.Outline = joinLines(body), blocksOf(body)
	case "risks":
		o.Risks = entries(body)
	case "questions", "open questions":
		o.Questions = entries(body)
	}
	return o
}

var (
	valueLabel = lazy(`(?i)^(?:overall |the )?(?:risk level|risk|level|overall|rating|type|disposition|this(?: change)?)` +
		`(?:\s*:| is(?: an?\b)?)\s*`)
	valueEnd  = lazy(`(?i)[,.;:(!—–]| - | (?:because|since|as|due|given)\b`)
	valueNoun = lazy(`(?:-risk)?(?:-change)?$`)
)

// leadingValue finds the value in "High: it touches billing", and none in
// "High traffic may slow it".
func leadingValue(s string, known map[string]string) string {
	s = valueEnd().Split(valueLabel().ReplaceAllString(plain(s), ""), 2)[0]
	return known[valueNoun().ReplaceAllString(slug(s), "")]
}

// sectionValue returns the strictest value that opens the section or one of
// the items of its first list. A list of boxes says nothing, since ticks are
// outside the digest.
func sectionValue(body []line, known map[string]string) string {
	value := ""
	for i, l := range body {
		if l.heading > 0 || (i > 0 && l.opens && !l.item) {
			break
		}
		if l.opens && !l.box {
			value = stricter(value, leadingValue(l.text, known))
		}
	}
	return value
}

var (
	codeSpan  = lazy("`([^`]+)`")
	globShape = lazy(`^[\pL\pN_.*?/@+~$,{}\[\]()-]+$`)
	fileShape = lazy(`\*|/$|\.[A-Za-z]\w*$|^(?:[A-Z][a-z]+file|LICENSE|CODEOWNERS)$`)
	globNote  = lazy(`\s+[-–—(#].*|:\s.*`)
)

// sectionPaths returns the section's globs if it is a list of nothing else. An
// API's routes, or happy and unhappy paths, are no such list.
func sectionPaths(body []line, r *reading) []string {
	listed := slices.ContainsFunc(body, func(l line) bool { return l.item || l.code })
	var globs []string
	other := 0
	for _, l := range body {
		if l.heading > 0 || (listed && !l.item && !l.code) {
			continue
		}
		words := splitGlobs(strings.ReplaceAll(globNote().ReplaceAllString(l.text, ""), "`", ""))
		if m := codeSpan().FindStringSubmatch(l.text); m != nil && l.item && l.text[0] == '`' && !allGlobs(words) {
			words = m[1:]
		}
		if allGlobs(words) {
			globs = append(globs, words...)
		} else if other == 0 {
			other = l.no
		}
	}
	if other > 0 {
		if len(globs) > 0 {
			r.report(orderUnclear, other, "this entry is not a path, so the Paths section limits nothing",
				"List one glob in each item, or declare paths in the front matter.")
		}
		return nil
	}
	return cleanGlobs(globs, body[0].no, r)
}

func allGlobs(words []string) bool {
	return len(words) > 0 && !slices.ContainsFunc(words, func(w string) bool {
		emphasised := strings.HasPrefix(w, "*") && strings.HasSuffix(w, "*") && !strings.Contains(w, "/") && w != "**"
		isPath := fileShape().MatchString(w) || strings.Index(w, "/") > 0
		isRoute := strings.HasPrefix(w, "/") && !strings.Contains(w, "**")
		return emphasised || isRoute || !isPath || !globShape().MatchString(w) || !glob.Valid(w)
	})
}

// splitGlobs splits at the commas that lie outside braces.
func splitGlobs(s string) []string {
	depth := 0
	var globs []string
	for _, glob := range strings.FieldsFunc(s, func(r rune) bool {
		switch r {
		case '{':
			depth++
		case '}':
			depth--
		}
		return r == ',' && depth == 0
	}) {
		glob = strings.TrimSpace(glob)
		if glob != "" {
			globs = append(globs, glob)
		}
	}
	return globs
}

// cleanGlobs reads declared paths as a policy's are read, and reports each that a policy would refuse.
func cleanGlobs(patterns []string, line int, r *reading) []string {
	var globs []string
	for _, pattern := range patterns {
		cleaned, err := glob.Clean(pattern)
		if err != nil {
			r.report(unreadable, line, "the path "+err.Error(), "List only the paths that the code may change, each as a valid glob.")
			continue
		}
		globs = append(globs, cleaned)
	}
	return globs
}

// entries returns a section's paragraphs, rows and top-level items.
func entries(body []line) []string {
	var all []string
	for i := 0; i < len(body); {
		end := i + 1
		for end < len(body) && !isRow(body[end]) && (!body[end].opens || (body[end].depth > 0 && !body[end].item) || body[end].depth > 1) {
			end++
		}
		entry := joinLines(body[i:end])
		isHeader := end < len(body) && isRow(body[end]) && slug(body[end].text) == ""
		if !isHeader && !slices.Contains([]string{"", "none", "n-a"}, slug(entry)) {
			all = append(all, strings.Trim(entry, "| "))
		}
		i = end
	}
	return all
}

// mergeOrder adds another declaration, made at a line. The stricter one wins.
func (r *reading) mergeOrder(more Order, line int) {
	o := &r.order
	o.Type, o.Risk = stricter(o.Type, more.Type), stricter(o.Risk, more.Risk)
	o.Disposition = stricter(o.Disposition, more.Disposition)
	if o.Approach == "" {
		o.Approach, o.Outline = more.Approach, more.Outline
	}
	o.Risks, o.Questions = append(o.Risks, more.Risks...), append(o.Questions, more.Questions...)
	switch {
	case len(more.Paths) > maxPaths || len(o.Paths) > maxPaths:
		r.report(tooLarge, line, "the spec lists more than 200 paths", "Use wider globs.")
	case len(o.Paths) == 0:
		o.Paths = more.Paths
	case len(more.Paths) > 0:
		common := append(within(o.Paths, more.Paths), within(more.Paths, o.Paths)...)
		if len(common) == 0 {
			r.report(unreadable, line, "the spec lists its paths twice, and the lists have nothing in common", "Keep one list.")
			return
		}
		slices.Sort(common)
		o.Paths = slices.Compact(common)
	}
}

const maxPaths = 200

// within returns the globs that surely match nothing outside bounds.
func within(globs, bounds []string) []string {
	return slices.DeleteFunc(slices.Clone(globs), func(g string) bool {
		return !slices.ContainsFunc(bounds, func(bound string) bool {
			folder := strings.TrimSuffix(strings.TrimSuffix(bound, "**"), "/")
			literal := !strings.ContainsAny(g, "*?[{")
			return g == bound || bound == "**" || strings.HasPrefix(g, folder+"/") ||
				(literal && glob.MatchFile([]string{bound}, g))
		})
	})
}
