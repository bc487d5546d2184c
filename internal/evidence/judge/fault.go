package judge

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Outage is a fault that is likely to pass: a server that is down, overloaded or limiting our rate.
type Outage struct {
	Cause error
	// After is how long the server wants no request, if it is limiting our rate.
	After time.Duration
}

func (e *Outage) Error() string {
	if e.After > 0 {
		return fmt.Sprintf("the model is rate limited for %s: %s", e.After, e.Cause)
	}
	return e.Cause.Error()
}

func (e *Outage) Unwrap() error { return e.Cause }

// serverError is a server's refusal of a request. Its words hold no secret.
type serverError struct {
	status int
	words  string
}

func (e *serverError) Error() string {
	said := fmt.Sprintf("the model's server answered %d", e.status)
	if e.status == http.StatusOK {
		said = "the model's server reported an error"
	}
	if e.words != "" {
		said += " (" + e.words + ")"
	}
	switch {
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		said += "; check the API key"
	case e.status == http.StatusNotFound || e.status/100 == 3:
		said += "; check the model's name and URL"
	}
	return said
}

// passingCodes mark an outage that is reported inside a 200, which gateways do once they have begun to answer.
var passingCodes = []string{"server_error", "api_error", "overloaded_error", "rate_limit_error", "rate_limit_exceeded"}

// errorIn returns the error that a response reports, or nil.
func (w wire) errorIn(res *http.Response, body []byte) error {
	code, words := readError(body, res.StatusCode != http.StatusOK)
	if res.StatusCode == http.StatusOK && words == "" {
		return nil
	}
	err := &serverError{status: res.StatusCode, words: w.secrets.safeError(words)}
	status := int64(res.StatusCode)
	if status == http.StatusOK {
		status = code.Int()
	}
	switch {
	case code.Str == "insufficient_quota": // a 429 that no wait will mend
		return err
	case status == http.StatusTooManyRequests:
		return &Outage{Cause: err, After: retryAfter(res.Header.Get("Retry-After"))}
	case status/100 == 5 || status == http.StatusRequestTimeout,
		res.StatusCode == http.StatusOK && slices.Contains(passingCodes, code.Str):
		return &Outage{Cause: err}
	}
	return err
}

// readError finds an error's code, and its words with the code in front. Most servers put both under "error".
// The other forms count only where the status has already said that the request failed.
func readError(body []byte, failed bool) (code gjson.Result, words string) {
	if !gjson.ValidBytes(body) {
		if plain := strings.TrimSpace(string(body)); failed && !strings.HasPrefix(plain, "<") {
			return code, plain
		}
		return code, ""
	}
	top := gjson.ParseBytes(body)
	if top.IsArray() { // Gemini
		top = top.Get("0")
	}
	places := []gjson.Result{top.Get("error"), top.Get("choices.0.error")}
	if failed {
		places = append(places, top.Get("detail"), top)
	}
	for _, e := range places {
		code = e.Get("code")
		if code.String() == "" {
			code = e.Get("type")
		}
		message := cmp.Or(e.Get("message").Str, e.Str)
		words = strings.Trim(code.String()+": "+message, ": ")
		if words != "" {
			break
		}
	}
	return code, words
}
