// Package coverage holds the evidence that code meets a criterion: hoyeon
// VerifyResults, whoever wrote them, and the model reviewer's verdicts.
package coverage

import (
	"path"

	"specwarrant/internal/format/claim"
)

// Dir holds the authors' coverage files, one for each claim.
const Dir = ".specwarrant/coverage"

// Path is the coverage file of a claim. It lies in Dir whatever the id.
func Path(claimID string) string { return Dir + "/" + path.Base(claim.Path(claimID)) }

// Outcome is a judge's answer.
type Outcome string

// The outcomes. A VerifyResult has only the first two.
const (
	Pass       Outcome = "PASS"
	Fail       Outcome = "FAIL"
	CannotTell Outcome = "CANNOT_TELL"
	// Errored means that the model gave no usable answer within its retries.
	Errored Outcome = "ERROR"
)

// Result is a hoyeon VerifyResult.
type Result struct {
	Verdict   Outcome    `json:"verdict"`
	ID        string     `json:"sub_req_id,omitempty"`
	Reason    string     `json:"reason,omitempty"`
	Citations []Citation `json:"citations,omitempty"`
	// At is the line at which the result starts in the text that held it.
	At int `json:"-"`
}

// Citation points at the line that does what a criterion says.
type Citation struct {
	ID    string `json:"sub_req_id"`
	Given string `json:"given,omitempty"`
	When  string `json:"when,omitempty"`
	Then  string `json:"then"`
	File  string `json:"file_path"`
	Line  int    `json:"line"`
	// Clause is "given", "when" or "then". Empty, the line stands for all.
	Clause string `json:"clause,omitempty"`
	// Quote is the line's text, by which a moved line is found.
	Quote string `json:"quote,omitempty"`
	Test  string `json:"test,omitempty"`
	At    int    `json:"-"`
}

// Verdict is the model reviewer's answer on one criterion. It is stored.
type Verdict struct {
	// Key covers the criterion's text, the code change, the model and the prompt.
	Key string `json:"key"`
	// Criterion is the criterion's key, Code the digest of the code change.
	Criterion string `json:"criterion"`
	Code      string `json:"code"`
	PR        int    `json:"pr"`

	Model   string  `json:"model"`
	Outcome Outcome `json:"outcome"`
	// Clause is the first clause that failed.
	Clause    string     `json:"clause,omitempty"`
	Reason    string     `json:"reason,omitempty"`
	Charter   string     `json:"charter,omitempty"`
	Citations []Citation `json:"citations,omitempty"`
	// Unread lists what the model could not be shown, and why.
	Unread []string `json:"unread,omitempty"`
	Tokens int64    `json:"tokens"`
}
