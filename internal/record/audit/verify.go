package audit

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

const maxLine = 64 << 20

// exportStart accepts each kind of line, so that an export that has lost its
// header is reported as damaged, and not as another kind of file.
var exportStart = regexp.MustCompile(`^\s*\{\s*"(format"\s*:\s*"` + exportFormat + `"|hash"\s*:\s*"sha256:|seal"\s*:)`)

func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// IsExport reports whether r begins as an export does.
func IsExport(r io.Reader) bool { return exportStart.MatchReader(bufio.NewReader(decoded(r))) }

// Verified is what a valid export holds.
type Verified struct {
	Header
	Summary
	Chains   []Chain
	Warrants int
}

type verifier struct {
	Verified
	keys           []string
	digest         hash.Hash
	opened, sealed bool
	// seen holds each repository's last entry so far.
	seen map[int64]Chain
}

// Verify checks an export against the App's public keys, retired ones included.
// A byte order mark, CRLF and blank lines make no difference. The error is a
// Flaw if the export is not what the App sealed, or holds a bad signature.
func Verify(ctx context.Context, r io.Reader, keys []string) (Verified, error) {
	v := verifier{keys: keys, digest: sha256.New(), seen: map[int64]Chain{}}
	lines := bufio.NewScanner(decoded(r))
	lines.Buffer(nil, maxLine)
	lines.Split(scanLongLines())
	number := 0
	for ctx.Err() == nil && lines.Scan() && lines.Err() == nil {
		number++
		if data := bytes.TrimSpace(lines.Bytes()); len(data) > 0 {
			if err := v.line(data); err != nil {
				return Verified{}, fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	switch err := errors.Join(lines.Err(), ctx.Err()); {
	case errors.Is(err, bufio.ErrTooLong):
		return Verified{}, fmt.Errorf("line %d is over %d MB, so this is no export", number+1, maxLine>>20)
	case err != nil:
		return Verified{}, err
	case !v.opened:
		return Verified{}, errors.New("it is empty; `specwarrant audit --format jsonl` writes an export")
	case !v.sealed:
		return Verified{}, flawf("it ends at line %d without a seal, so its tail was cut off", number)
	}
	return v.Verified, nil
}

// scanLongLines is bufio.ScanLines, but does not search a line from its start
// again after each read, which for a long one takes minutes.
func scanLongLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (v *verifier) line(data []byte) error {
	var (
		l   line
		err error
	)
	switch {
	case !v.opened:
		v.opened, err = true, v.header(data)
	case v.sealed:
		return Flaw("it comes after the seal, so it was added or moved")
	case json.Unmarshal(data, &l) != nil || (l.Seal == nil) == (l.Entry == nil):
		return Flaw("it is neither an entry nor the seal, so it was altered or cut off")
	case l.Seal != nil:
		v.sealed = true
		return v.seal(l.Seal)
	default:
		err = v.entry(ledger.Record{Body: l.Entry, Hash: l.Hash})
	}
	v.digest.Write(data)
	v.digest.Write([]byte{'\n'})
	return err
}

func (v *verifier) header(data []byte) error {
	err := json.Unmarshal(data, &v.Header)
	switch {
	case !exportStart.Match(data):
		return errors.New("this is not an export; `specwarrant audit --format jsonl` writes one")
	case v.Format == exportFormat && v.Version > exportVersion:
		return fmt.Errorf("the export has version %d, and this release reads up to %d: upgrade specwarrant", v.Version, exportVersion)
	case err != nil || v.Format != exportFormat || v.Version < 1:
		return Flaw("the header is missing or altered")
	}
	return nil
}

func (v *verifier) entry(r ledger.Record) error {
	e, err := r.Open()
	if err != nil {
		return Flaw(err.Error())
	}
	last := v.seen[e.Repo]
	last.Repo = e.Repo
	now := Chain{Tip: e.Tip(), Name: e.RepoName, Entries: last.Entries + 1}
	if gap := e.Seq > last.Seq+1; !gap || v.Filter.keepsChains() {
		if err := last.Precedes(e); err != nil {
			return flawf("in %s, %v", now, err)
		}
	}
	if err := v.signature(e); err != nil {
		return flawf("in %s, entry %d (%s): %v", now, e.Seq, e.Kind, withKeyHint(err))
	}
	v.seen[e.Repo] = now
	v.Add(e)
	return nil
}

// signature checks that a warrant or a receipt was signed, and for this entry.
func (v *verifier) signature(e ledger.Entry) error {
	var same bool
	switch {
	case e.Kind == ledger.Merge || e.Receipt != nil:
		signed, err := warrant.VerifyReceipt(e.Envelope, v.keys)
		if err != nil {
			return err
		}
		// Both went through JSON, so equal receipts are deeply equal.
		same = signed.RepoID == e.Repo && signed.PR == e.PR && signed.Head == e.Head && signed.MergedBy == e.Actor &&
			signed.MergedAt.Equal(e.At) && reflect.DeepEqual(&signed.Receipt, e.Receipt)
	case e.Kind == ledger.Warrant:
		signed, err := warrant.Verify(e.Envelope, v.keys)
		if err != nil {
			return err
		}
		v.Warrants++
		same = signed.RepoID == e.Repo && signed.Claim == e.Claim && signed.Path == e.Path && signed.Digest == e.Digest &&
			slices.Equal(signed.Approvers, e.Approvers) && signed.Source == e.Source && signed.At.Equal(e.At) && signed.Self == e.Self &&
			reflect.DeepEqual(signed.Tests, e.Tests)
	default:
		return nil
	}
	if !same {
		return errors.New("the entry does not say what was signed")
	}
	return nil
}

func withKeyHint(err error) error {
	if errors.Is(err, warrant.ErrSignature) {
		return fmt.Errorf("%w (the key file must hold the retired keys too)", err)
	}
	return err
}

func (v *verifier) seal(envelope []byte) error {
	var s seal
	subject, err := warrant.VerifyPayload(envelope, v.keys, sealType, &s)
	if err != nil {
		return flawf("the seal: %v", withKeyHint(err))
	}
	for _, want := range s.Chains {
		switch got := v.seen[want.Repo]; {
		case got.Entries == 0 && want.Entries > 0:
			return flawf("the seal lists %s, whose entries are all missing", want)
		case got.Entries < want.Entries:
			return flawf("the seal counts %d entries of %s, and %d of them are missing", want.Entries, want, want.Entries-got.Entries)
		case got.Entries > want.Entries:
			return flawf("the seal counts %d entries of %s, and %d more were added", want.Entries, want, got.Entries-want.Entries)
		}
		delete(v.seen, want.Repo)
	}
	if added := slices.Sorted(maps.Keys(v.seen)); len(added) > 0 {
		return flawf("the seal does not list %s, so its entries were added", v.seen[added[0]])
	}
	if subject.Digest.SHA256 != hex.EncodeToString(v.digest.Sum(nil)) {
		return Flaw("the lines before the seal are not those that were sealed: one was altered or moved")
	}
	v.Chains = s.Chains
	return nil
}
