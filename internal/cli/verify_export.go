package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"specwarrant/internal/record/audit"
)

// verifyNamed tells an export from a claim by its content. It looks only into
// a regular file, since a pipe cannot be read twice.
func verifyNamed(ctx context.Context, name, base string, stdin io.Reader, keys []string, out *screen) (err error) {
	if name == "-" {
		return verifyExport(ctx, "standard input", stdin, keys, out)
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return verifyClaim(ctx, name, base, keys, out)
	}
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if !audit.IsExport(io.NewSectionReader(f, 0, maxInput)) {
		return verifyClaim(ctx, name, base, keys, out)
	}
	return verifyExport(ctx, name, f, keys, out)
}

func verifyExport(ctx context.Context, name string, r io.Reader, keys []string, out *screen) error {
	v, err := audit.Verify(ctx, r, keys)
	if _, flawed := errors.AsType[audit.Flaw](err); flawed {
		out.linef("Not valid: %v.", err)
		return errNo
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	sealed := v.CreatedAt.UTC().Format(time.RFC3339)
	if only := v.Filter.String(); only != "" {
		out.linef("Valid: a filtered export, sealed %s", sealed)
		out.linef("  It is not the whole ledger. It holds only: %s", only)
	} else {
		out.linef("Valid: the whole ledger, sealed %s", sealed)
	}
	for _, c := range v.Chains {
		if c.Seq > 0 {
			out.linef("  %s (id %d): %d of %d entries, the last of which is %s", c, c.Repo, c.Entries, c.Seq, c.Hash)
		}
	}
	out.linef("  Signatures checked: %d on warrants, %d on receipts", v.Warrants, v.Merges)
	out.linef("")
	out.totals(v.Summary)
	return nil
}
