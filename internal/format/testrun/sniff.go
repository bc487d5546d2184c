package testrun

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
)

// parser reads one format.
type parser func(*batch, io.Reader) error

var (
	goProfileStart = regexp.MustCompile(`\A\s*mode: (set|count|atomic)\s`)
	lcovStart      = regexp.MustCompile(`\A\s*((TN:|#).*\s+)*SF:`)
	goEvent        = regexp.MustCompile(`(?m)^\{("(Time|ImportPath)": ?"[^"]*", ?)?"Action": ?"(start|run|output|pass|fail|skip|build-)`)
	jsonStart      = regexp.MustCompile(`\A\s*(\{\s*"|\[\s*[{"])`)
	junitStart     = regexp.MustCompile(`<testsuites?\b`)
	reportStart    = regexp.MustCompile(`(?m)<\?xml|<testsuites?\b|^(<coverage\b|TN:|SF:|mode: |\{)`)
)

// sniff tells a file's format from its first bytes, and how many of them are
// a banner, such as the one that npm prints before a script's output.
func sniff(name string, start []byte) (read parser, banner int) {
	if read := parserFor(start); read != nil {
		return read, 0
	}
	// Documents, logs and source files may quote a report without being one.
	mayBeOutput := slices.Contains([]string{"", ".xml", ".json", ".info", ".lcov", ".out"}, strings.ToLower(path.Ext(name)))
	if !mayBeOutput || xmlRoot(start) != "" || len(jsonKeys(start)) > 0 {
		return nil, 0
	}
	const tries = 20
	for _, at := range reportStart.FindAllIndex(start, tries) {
		if read := parserFor(start[at[0]:]); read != nil {
			return read, at[0]
		}
	}
	return nil, 0
}

func parserFor(start []byte) parser {
	switch root := xmlRoot(start); {
	case root == "testsuites" || root == "testsuite":
		return readJUnit
	case root == "coverage":
		return readXMLCoverage
	case root != "":
		return nil
	case goProfileStart.Match(start):
		return readGoProfile
	case lcovStart.Match(start):
		return readLCOV
	case goEvent.Match(start):
		return readGoTest
	}
	return jsonParser(jsonKeys(start))
}

func jsonParser(keys map[jsonKey]bool) parser {
	has := func(depth int, names ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !keys[jsonKey{depth, name}] })
	}
	sortedProof := has(1, "criteria") && has(3, "claim", "killed")
	mutatedFile := has(1, "files") && has(3, "mutants")
	switch {
	case has(1, "head", "criteria"), has(1, "head", "unreached"), sortedProof:
		return readProof
	case has(1, "schemaVersion", "thresholds"), mutatedFile, has(1, "schemaVersion", "files") && has(3, "source"):
		return readMutations
	case has(2, "statementMap"), has(2, "branchMap"):
		return readIstanbul
	}
	return nil
}

// jsonKey is a key of an object, and the number of objects and arrays around it.
type jsonKey struct {
	depth int
	name  string
}

// jsonKeys lists the keys in the start of a JSON object.
func jsonKeys(start []byte) map[jsonKey]bool {
	if !bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return nil
	}
	keys := map[jsonKey]bool{}
	d := json.NewDecoder(bytes.NewReader(start))
	for depth := 0; ; {
		token, err := d.Token()
		if err != nil {
			return keys
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if name, ok := token.(string); ok && bytes.HasPrefix(bytes.TrimSpace(start[d.InputOffset():]), []byte(":")) {
			keys[jsonKey{depth, name}] = true
		}
	}
}

var (
	// resultsName matches the usual names of files that may hold a failure.
	resultsName = regexp.MustCompile(
		`(?i)(junit|test|result|report)[^/]*\.xml$|(junit|test.?(result|report)|surefire)[^/]*/.*\.xml$|` +
			`(^|[/._-])(proof|mutation|go-?test|test.?(result|report)s?)([._-][^/]*)?\.json$|(^|/)tests?\.json$`)
	// otherReportName matches those of coverage files, and of results in formats that are not read.
	otherReportName = regexp.MustCompile(`(?i)(cover|cobertura|clover|jacoco)[^/]*\.(xml|json|out)$|(^|/)lcov\.info$|\.(lcov|trx|tap)$`)

	errNoResults = errors.New("it is named as a report of results, but is empty or does not start as one; " +
		"have the tool write its report straight to the file")
	errLongBanner  = errors.New("its XML comes after too much other output; have the tool write its report straight to the file")
	errOtherFormat = errors.New("it is empty, or in a format that is not read")
)

// unrecognized accounts for a file whose content is no known report. A broken
// file of results may hide a failure, so it blocks. Lost coverage hides none.
func (r *Report) unrecognized(name, file string, start []byte, whole io.Reader) (mentioned bool) {
	longJSON := len(start) == sniffBytes && jsonStart.Match(start)
	otherFormat := xmlRoot(start) != "" || json.Valid(start) || longJSON || bytes.ContainsRune(start, 0)
	switch results := resultsName.MatchString(file); {
	case results && !otherFormat:
		r.refuse(name, errNoResults)
	case !otherFormat && strings.EqualFold(path.Ext(file), ".xml") && junitStart.MatchReader(bufio.NewReader(whole)):
		r.refuse(name, errLongBanner)
	case results || otherReportName.MatchString(file):
		r.skip(name, errOtherFormat)
	default:
		return false
	}
	return true
}
