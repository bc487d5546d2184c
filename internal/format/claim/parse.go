package claim

import (
	"encoding/json"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"specwarrant/internal/format/glob"
	"specwarrant/internal/format/jsondoc"
	"specwarrant/internal/format/text"
)

// MaxBytes is the size of the largest claim that is read.
const MaxBytes = 1 << 20

// An id and ".json" must fit a file name of 255 bytes.
const maxID = 200

var idForm = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)

// ValidID reports whether id can name a claim: letters, digits, "_", and
// after the first character "." and "-".
func ValidID(id string) bool { return len(id) <= maxID && idForm.MatchString(id) }

// Path is the file of a claim. It lies in Dir even if id is not valid.
func Path(id string) string {
	if !ValidID(id) {
		id = url.PathEscape(id)
	}
	return Dir + "/" + id + ".json"
}

// IDOf returns the id of the claim at path, or false if no claim can be there.
func IDOf(path string) (id string, ok bool) {
	name, inside := strings.CutPrefix(path, Dir+"/")
	id, isJSON := strings.CutSuffix(name, ".json")
	if !inside || !isJSON || !ValidID(id) {
		return "", false
	}
	return id, true
}

// Parse reads the claim in data. Of its path, file, only the last part matters.
// Absent fields read as null, and unknown ones are ignored.
func Parse(file string, data []byte) (Claim, error) {
	id := strings.TrimSuffix(path.Base(file), ".json")
	if !ValidID(id) {
		return Claim{}, &text.Error{Line: 1, Message: `a claim's name holds only letters, digits, "-", "_" and "."; rename the file`}
	}
	doc, err := readObject(data)
	if err != nil {
		return Claim{}, err
	}
	var check jsondoc.Checker
	if named := doc.Get("assignmentId"); check.Is(named, jsondoc.String) && named.Text != id {
		check.Fail(named, `"assignmentId" is %.80q, but the file is named for %q; make them the same`, named.Text, id)
	}
	c := Claim{
		ID:         id,
		Branch:     check.String(doc.Get("branch")),
		SpecFile:   specFile(&check, doc.Get("specFile")),
		SubStatus:  subStatus(check.String(doc.Get("subStatus"))),
		Iteration:  check.Count(doc.Get("reviewIteration")),
		ApprovedAt: check.String(doc.Get("approvedAt")),
		ApprovedBy: check.String(doc.Get("approvedBy")),
		Reviews:    latestReviews(&check, doc.Get("reviewers")),
		Scopes:     scopes(&check, doc.Get("scopes")),
		Raw:        data,
	}
	if warrant := doc.Get("warrant"); check.Is(warrant, jsondoc.Object) {
		c.Warrant = json.RawMessage(warrant.Raw)
	}
	if err := check.Err(); err != nil {
		return Claim{}, err
	}
	return c, nil
}

func readObject(data []byte) (jsondoc.Value, error) {
	doc, err := jsondoc.Read(data, MaxBytes)
	if err == nil && doc.Kind != jsondoc.Object {
		err = &text.Error{Line: doc.Line, Message: `a claim is one JSON object, such as {"assignmentId": "refunds"}`}
	}
	return doc, err
}

func subStatus(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

var outside = regexp.MustCompile(`^(/|~/|[A-Za-z]:|\.\.?$|\.\./)|\pC`)

func specFile(check *jsondoc.Checker, v jsondoc.Value) string {
	file := strings.TrimSpace(check.String(v))
	if file == "" {
		return ""
	}
	file = path.Clean(strings.ReplaceAll(file, `\`, "/"))
	if outside.MatchString(file) {
		check.Fail(v, `"specFile" is %.80q, which is not in the repository; write its path from the root, `+
			`such as "specs/refunds.md"`, v.Text)
	}
	return file
}

func scopes(check *jsondoc.Checker, list jsondoc.Value) []Scope {
	var all []Scope
	for _, v := range check.Array(list, jsondoc.Object) {
		s := Scope{
			Agent:  check.String(v.Get("agent")),
			State:  check.String(v.Get("state")),
			By:     check.String(v.Get("by")),
			Reason: check.String(v.Get("reason")),
		}
		for _, pattern := range check.Array(v.Get("paths"), jsondoc.String) {
			if _, err := glob.Clean(pattern.Text); err != nil {
				check.Fail(pattern, "%v", err)
			}
			s.Paths = append(s.Paths, pattern.Text)
		}
		if expires := v.Get("expires"); check.Is(expires, jsondoc.String) {
			var err error
			s.Expires, err = time.Parse(time.RFC3339, expires.Text)
			if err != nil {
				check.Fail(expires, `"expires" must be a time such as "2030-01-31T12:00:00Z", not %.40q`, expires.Text)
			}
		}
		all = append(all, s)
	}
	return all
}
