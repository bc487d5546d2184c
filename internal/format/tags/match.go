package tags

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Match returns the ids that a written id can mean, ignoring case. The id itself wins, and then a tail that starts
// after a "/", such as an OpenSpec scenario's slug. Failing those, any tail that starts a word or a number will do:
// "2.1" for "US2.1", and "3" for "AC-3".
func Match(written string, ids []string) []string {
	written = strings.ToLower(written)
	if written == "" {
		return nil
	}
	first, _ := utf8.DecodeRuneInString(written)
	var exact, afterSlash, others []string
	for _, id := range ids {
		head, isTail := strings.CutSuffix(strings.ToLower(id), written)
		before, _ := utf8.DecodeLastRuneInString(head)
		startsNumber := unicode.IsLetter(before) && unicode.IsDigit(first)
		switch {
		case !isTail:
		case head == "":
			exact = append(exact, id)
		case before == '/':
			afterSlash = append(afterSlash, id)
		case startsNumber || strings.ContainsRune(".-_: ", before):
			others = append(others, id)
		}
	}
	switch {
	case len(exact) > 0:
		return exact
	case len(afterSlash) > 0:
		return afterSlash
	}
	return others
}
