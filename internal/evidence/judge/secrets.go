package judge

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"specwarrant/internal/format/text"
)

const hidden = "[key]"

// secrets are the credentials that a server was sent, and so might quote.
type secrets []string

func secretsOf(key string, u *url.URL) secrets {
	password, _ := u.User.Password()
	all := secrets{key, password}
	for name, values := range u.Query() {
		if name != "api-version" {
			all = append(all, values...)
		}
	}
	for _, secret := range all {
		all = append(all, url.QueryEscape(secret))
	}
	// The longest go first, since one may hold another.
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(all, func(s string) bool { return s == "" })
}

// safe makes a server's words fit to keep: one short line with no secret.
func (all secrets) safe(s string, most int) string {
	s = text.Squash(strings.Map(spaceForControl, all.hideLong(s)))
	if short := fmt.Sprintf("%.*s", most, s); short != s {
		return short + "…"
	}
	return s
}

// hideLong leaves a short key alone, as that is a local server's placeholder and may be an ordinary word.
func (all secrets) hideLong(s string) string {
	for _, secret := range all {
		if len(secret) >= 8 {
			s = strings.ReplaceAll(s, secret, hidden)
		}
	}
	return s
}

func spaceForControl(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

// keyLike matches a key that is masked in the middle, as OpenAI quotes it, or that is not ours, such as a gateway's own.
var keyLike = regexp.MustCompile(`[\w-]*\*{3,}[\w-]*|\bsk-[\w.*-]{5,}[\w*]`)

// safeError is stricter than safe, because an error is where servers quote keys.
func (all secrets) safeError(s string) string {
	s = keyLike.ReplaceAllLiteralString(all.hideLong(s), hidden)
	for _, secret := range all {
		if word, err := regexp.Compile(`\b` + regexp.QuoteMeta(secret) + `\b`); err == nil {
			s = word.ReplaceAllLiteralString(s, hidden)
		}
	}
	return all.safe(s, 500)
}
