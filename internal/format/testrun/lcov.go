package testrun

import (
	"errors"
	"io"
	"strconv"
	"strings"
)

// readLCOV reads the line records of a tracefile, and skips those for
// functions and branches.
func readLCOV(b *batch, src io.Reader) error {
	cutOff := errors.New("a record has no end_of_record; upload the whole LCOV file")
	file := ""
	err := b.eachLine(src, func(line []byte) error {
		switch kind, value, _ := strings.Cut(string(line), ":"); kind {
		case "SF":
			if file != "" {
				return cutOff
			}
			file = reportPath(value)
		case "end_of_record":
			file = ""
		case "DA":
			number, rest, _ := strings.Cut(value, ",")
			count, _, _ := strings.Cut(rest, ",")
			return b.addLine(file, number, count)
		}
		return nil
	})
	if err == nil && file != "" {
		return cutOff
	}
	return err
}

// addLine records a line from the texts of its number and its count. Some
// tools write a large count as 1e+21.
func (b *batch) addLine(file, number, count string) error {
	n, badNumber := strconv.Atoi(number)
	hits, badCount := strconv.ParseFloat(count, 64)
	if file == "" || badNumber != nil || badCount != nil {
		return errors.New("a line's record needs a file, a line number and a count; write the report again")
	}
	return b.addSpan(file, n, n, hits > 0)
}
