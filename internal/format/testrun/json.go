package testrun

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"specwarrant/internal/format/proof"
)

func readProof(b *batch, src io.Reader) error {
	counted := &capped{r: src, left: maxFile, err: tooLarge("the report", maxFile)}
	p, err := proof.Parse(counted)
	b.kept += 4 * (maxFile - counted.left)
	b.proofs = append(b.proofs, p)
	return err
}

// readJSON returns a document that is walked in place, so that only what is kept takes more memory.
func readJSON(src io.Reader) (gjson.Result, error) {
	data, err := io.ReadAll(src)
	if err != nil {
		return gjson.Result{}, err
	}
	if !json.Valid(data) {
		return gjson.Result{}, errors.New("the report is cut off or is not JSON; upload the whole file")
	}
	return gjson.ParseBytes(data), nil
}

// eachMember calls do for the members of an object or array, until it fails or the batch is full.
func (b *batch) eachMember(of gjson.Result, do func(key string, value gjson.Result) error) (err error) {
	of.ForEach(func(key, value gjson.Result) bool {
		err = cmp.Or(do(key.Str, value), b.full())
		return err == nil
	})
	return err
}

// readIstanbul counts a statement on its first line, as Istanbul's own LCOV
// does: one that defines a function spans a body that may never have run.
func readIstanbul(b *batch, src io.Reader) error {
	doc, err := readJSON(src)
	if err != nil {
		return err
	}
	return b.eachMember(doc, func(name string, file gjson.Result) error {
		counts := map[string]string{}
		err := b.eachMember(file.Get("s"), func(id string, count gjson.Result) error {
			counts[id] = count.Raw
			b.kept += 16
			return nil
		})
		if err != nil {
			return err
		}
		name = reportPath(name)
		return b.eachMember(file.Get("statementMap"), func(id string, statement gjson.Result) error {
			return b.addLine(name, statement.Get("start.line").Raw, counts[id])
		})
	})
}
