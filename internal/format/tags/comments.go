package tags

import (
	"cmp"
	"strings"

	"specwarrant/internal/format/source"
)

// A keyword starts a comment or a sentence in it, and may be bold, so that prose about tags is no tag.
const (
	lead  = `(?i)(?:^(?:[^\pL\pN\x60]*|\W*(?:[ru]["']{3}|rem |<summary>)\W*)|[.,;|-] +\**|\(|\*\*)`
	colon = `\**:\**\s*`
	word  = `[\pL\pN_](?:[\pL\pM\pN_.-]*[\pL\pM\pN_])?`
	// closing is what may follow a tag's last word: a full stop, bold, and the end of the comment.
	closing = `[\s.]*(?:$|[*"')#<]|-->|-\})`
)

var (
	validates = lazy(lead + `validates` + colon)
	claimLine = lazy(lead + `(spec|feature)` + colon + `\x60?(` + word + `)\x60?(?:\s*,|` + closing + `)`)
	// entry captures Kiro's word "Requirements", a claim and an id. A remark in brackets may follow.
	entry = lazy(`^((?i:requirements?|reqs?\.?):? +)?\x60?(?:(` + word + `): ?)?` +
		`((?:A[CS] \d|[\pL\pN])(?:[\pL\pM\pN_./-]*[\pL\pM\pN])?)\x60?(?: *\([^()]*\))?`)
	separator = lazy(`^(?:\s*[,;&]\s*(?:and\s+)?|\s+and\s+)`)
	listEnd   = lazy(`^` + closing)
)

// naming is a comment that names the claim.
type naming struct {
	claim string
	// from is the first line of the comment that holds it, from 1.
	from int
}

// written is a tag before the file's comments have given it a claim.
type written struct {
	Tag
	kiro bool
}

// readComments returns every tag in the order of the lines.
func readComments(split []source.Line) []Tag {
	var found []written
	var specs, features []naming
	var open list
	from, named := 1, false
	for i, line := range split {
		if line.Comment == "" {
			open = list{}
			if !line.Continues || hasCode(line) {
				from, named = i+2, false
			}
			continue
		}
		// A tag that is pasted from a page may hold no-break spaces.
		line.Comment = strings.ReplaceAll(line.Comment, "\u00a0", " ")
		if m := findNaming(line.Comment); m != nil {
			// The first naming in a comment also speaks for the tags above it there.
			if named || hasCode(line) {
				from = i + 1
			}
			named = true
			if strings.EqualFold(m[1], "spec") {
				specs = append(specs, naming{m[2], from})
			} else {
				features = append(features, naming{m[2], from})
			}
		}
		if at := findKeyword(line.Comment); at != nil {
			open = list{}
			found = open.read(line.Comment[at[1]:], i+1, found)
		} else if open.unfinished {
			found = open.read(strings.TrimLeft(line.Comment, " \t/*#;%!-"), i+1, found)
		}
	}
	var tags []Tag
	for _, w := range found {
		specs, features = skipTo(specs, w.Line), skipTo(features, w.Line)
		if w.kiro {
			w.Claim = cmp.Or(w.Claim, firstClaim(features))
		}
		w.Claim = cmp.Or(w.Claim, firstClaim(specs), firstClaim(features))
		// "Validates: input" is ordinary prose in a file that names no claim.
		if w.Claim != "" || looksLikeID(w.ID) {
			tags = append(tags, w.Tag)
		}
	}
	return tags
}

// findNaming and findKeyword spare most comments the slower regular expressions.
func findNaming(comment string) []string {
	if lower := strings.ToLower(comment); !strings.Contains(lower, "spec") && !strings.Contains(lower, "feature") {
		return nil
	}
	return claimLine().FindStringSubmatch(comment)
}

func findKeyword(comment string) []int {
	if !mentionsKeyword(comment) {
		return nil
	}
	return validates().FindStringIndex(comment)
}

// skipTo drops the namings that a later one has replaced by this line.
func skipTo(names []naming, line int) []naming {
	for len(names) > 1 && names[1].from <= line {
		names = names[1:]
	}
	return names
}

func firstClaim(names []naming) string {
	if len(names) == 0 {
		return ""
	}
	return names[0].claim
}

func looksLikeID(id string) bool { return strings.ContainsAny(id, "0123456789/-") }

// list reads the ids after one "Validates:". A claim holds for the ids after it, and a comma at a line's end continues the list.
type list struct {
	claim            string
	kiro, unfinished bool
}

func (l *list) read(rest string, line int, found []written) []written {
	l.unfinished = false
	for len(found) < MaxTags {
		m := entry().FindStringSubmatch(rest)
		if m == nil {
			break
		}
		rest = rest[len(m[0]):]
		claim, id := m[2], m[3]
		if isNumbered(claim) && !isNumbered(id) && strings.Contains(m[0], ": ") && !listEnd().MatchString(rest) {
			// In "R1.1: the balance is zero", the colon starts a remark.
			return append(found, written{Tag{l.claim, claim, line}, l.kiro || m[1] != ""})
		}
		gap := separator().FindString(rest)
		startsProse := gap == "" && !listEnd().MatchString(rest)
		if tight := claim != "" && !strings.Contains(m[0], ": "); startsProse && !tight && !isNumbered(id) && !isSlug(id, rest) {
			break
		}
		l.claim, l.kiro = cmp.Or(claim, l.claim), l.kiro || m[1] != ""
		found = append(found, written{Tag{l.claim, id, line}, l.kiro})
		if gap == "" {
			break
		}
		rest = rest[len(gap):]
		l.unfinished = rest == ""
	}
	return found
}

func isNumbered(id string) bool { return strings.ContainsAny(id, "0123456789") }

// isSlug reports whether id is a slug that a dash sets apart from the remark in rest.
func isSlug(id, rest string) bool {
	return looksLikeID(id) && (strings.HasPrefix(rest, " - ") || strings.HasPrefix(rest, " — "))
}
