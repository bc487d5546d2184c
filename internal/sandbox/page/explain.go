package page

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"specwarrant/internal/sandbox/user"
)

// plainer rewords the API's reasons that were not written for a person, by how they begin.
var plainer = map[string]string{
	"Body cannot be blank":               "A comment needs some text. Type it in the review box first.",
	"Review Can not approve your own":    "You cannot approve your own pull request. Choose another account at the top.",
	"Review Can not request changes":     "You cannot request changes on your own pull request. Choose another account at the top.",
	"Review You need to leave a comment": "A request for changes needs some text. Say in the review box what should change.",
	"The commitOID is not part of":       "The commit that the page showed is not part of this pull request.",
	"This check run has no button":       "The check has changed, and no longer has that button.",
	"Pull Request is not mergeable":      "This pull request is no longer open.",
	"Pull Request is still a draft":      "A draft cannot be merged. Press Ready for review first.",
	"Repository rule violations found":   "A rule of the repository stands in the way.",
	"Pull Request has merge conflicts":   "The branch has conflicts with its base. Resolve them, and push.",
}

// explain says in sentences why GitHub refused the action to an account.
func (a userAction) explain(err error, login string) string {
	// GitHub hides the merge route from those who may not use it, and GraphQL has no status.
	hidden := user.Status(err) == http.StatusNotFound && a.verb == "merge"
	if hidden || user.Status(err) == http.StatusForbidden || strings.HasPrefix(err.Error(), "FORBIDDEN: ") {
		return "The account " + login + " cannot " + a.verb + ", which takes write access. Choose another account at the top."
	}
	return explain(err)
}

// explain turns any error of the API into sentences.
func explain(err error) string {
	var sentences []string
	for _, reason := range reasons(err) {
		for start, better := range plainer {
			if strings.HasPrefix(reason, start) {
				reason = better
			}
		}
		if strings.TrimSpace(reason) != "" {
			sentences = append(sentences, sentence(reason))
		}
	}
	return strings.Join(sentences, " ")
}

// reasons prefers a refusal's details, beside which its message is only "Validation Failed" or the like.
func reasons(err error) []string {
	refusal, ok := errors.AsType[*user.Error](err)
	if !ok {
		return []string{err.Error()}
	}
	// The details are strings on some routes and objects on others.
	var texts []string
	if json.Unmarshal(refusal.Errors, &texts) == nil && len(texts) > 0 {
		return texts
	}
	var fields []struct{ Field, Message string }
	if json.Unmarshal(refusal.Errors, &fields) != nil || len(fields) == 0 {
		return strings.Split(refusal.Message, "\n")
	}
	texts = nil
	for _, f := range fields {
		if f.Message == "" {
			f.Message = "the " + f.Field + " is not valid"
		}
		texts = append(texts, f.Message)
	}
	return texts
}

// sentence gives text a capital and a full stop.
func sentence(text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}
