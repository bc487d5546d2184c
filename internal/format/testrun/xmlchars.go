package testrun

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// legalXML drops the characters that XML forbids, raw or as references.
// Reporters copy them from a test's output, most often in colour codes.
func legalXML() transform.Transformer {
	return transform.Chain(runes.Remove(runes.Predicate(forbiddenInXML)), forbiddenReferences{})
}

func forbiddenInXML(r rune) bool {
	control := r < ' ' && !strings.ContainsRune("\t\n\r", r)
	return control || r == 0xFFFE || r == 0xFFFF || !utf8.ValidRune(r)
}

const longestReference = len("&#x00000000;")

var characterReference = regexp.MustCompile(`^&#(?:x([0-9a-fA-F]+)|([0-9]+));`)

type forbiddenReferences struct{ transform.NopResetter }

func (forbiddenReferences) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if src[read] == '&' {
			ahead := src[read:min(read+longestReference, len(src))]
			if len(ahead) < longestReference && !atEOF {
				return written, read, transform.ErrShortSrc
			}
			if n := forbiddenReference(ahead); n > 0 {
				read += n
				continue
			}
		}
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		dst[written] = src[read]
		written++
		read++
	}
	return written, read, nil
}

// forbiddenReference returns the length of a leading reference to a forbidden character, or 0.
func forbiddenReference(ahead []byte) int {
	m := characterReference.FindSubmatch(ahead)
	if m == nil {
		return 0
	}
	digits, base := m[1], 16
	if digits == nil {
		digits, base = m[2], 10
	}
	if code, err := strconv.ParseInt(string(digits), base, 32); err == nil && !forbiddenInXML(rune(code)) {
		return 0
	}
	return len(m[0])
}
