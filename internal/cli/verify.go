package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

func verifyCommand() *cobra.Command {
	var keyFile, base string
	cmd := &cobra.Command{
		Use:   "verify CLAIM|EXPORT --key FILE",
		Short: "Check a claim's warrant, or an export of the ledger, offline",
		Long: `Verify takes a claim's path or id. It checks the warrant's signature, that it was
signed for this claim, that the claim shows what was signed, and that the spec in
the working tree is the text that was approved. If the warrant pins tests, it
checks that this checkout's own patch to each is the one that was approved.

Given an export from "specwarrant audit --format jsonl", or "-" for one on standard
input, it checks the hash chains, each warrant and receipt, and the seal.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if keyFile == "" {
				return errors.New("name the App's public keys with --key FILE; `specwarrant keys` prints them")
			}
			keys, err := readKeys(keyFile)
			if err != nil {
				return err
			}
			var out screen
			err = verifyNamed(cmd.Context(), args[0], base, cmd.InOrStdin(), keys, &out)
			return cmp.Or(out.show(cmd.OutOrStdout()), err)
		},
	}
	cmd.Flags().StringVar(&keyFile, "key", "", "`FILE` with the App's public keys")
	cmd.Flags().StringVar(&base, "base", "", "`REF` that pinned tests are compared with (default: the default branch)")
	return cmd
}

func verifyClaim(ctx context.Context, name, base string, keys []string, out *screen) error {
	root, file, err := findClaim(ctx, name)
	if err != nil {
		return err
	}
	c, err := parseInput(file, func(data []byte) (claim.Claim, error) { return parseCopy(file, data) })
	if err != nil {
		return err
	}
	invalid := func(format string, args ...any) error {
		out.linef("Not valid: "+format+".", args...)
		return errNo
	}
	if c.Warrant == nil {
		return invalid("claim %s has no warrant, so it is not approved", c.ID)
	}
	// A warrant that is not valid names no path, and is reported below.
	named, _ := warrant.Verify(c.Warrant, keys)
	s, path, specErr := checkout.ClaimedSpec(root, cmp.Or(c.SpecFile, named.Path))
	signed, err := warrant.Check(c.Warrant, keys, warrant.Expect{Claim: c.ID, Digest: s.Digest, FormerDigest: s.FormerDigest})
	switch why := misstated(c, signed); {
	case errors.Is(err, warrant.ErrOtherClaim):
		return invalid("the warrant was signed for claim %s, not for %s", signed.Claim, c.ID)
	case err != nil && !errors.Is(err, warrant.ErrOtherText):
		return invalid("%v", err)
	case why != "":
		return invalid("%s", why)
	case errors.Is(specErr, fs.ErrNotExist):
		return invalid("the spec %s is not in the working tree", path)
	case specErr != nil:
		return specErr
	case err != nil:
		return invalid("%s has changed since it was approved: its digest is %s, and the warrant is for %s", path, s.Digest, signed.Digest)
	}
	pins, err := checkPins(ctx, root, base, signed, keys)
	if err != nil {
		return fmt.Errorf("the spec is as it was approved, but the warrant's pinned tests cannot be checked: %w", err)
	}
	if len(pins.changed) > 0 {
		return invalid("against %s, the patch to these tests is not the one that was approved: %s",
			pins.base, strings.Join(pins.changed, ", "))
	}
	var approvers []string
	for _, a := range signed.Approvers {
		approvers = append(approvers, fmt.Sprintf("%s (id %d)", a.Login, a.ID))
	}
	out.linef("Valid: claim %s of %s (id %d)", signed.Claim, signed.Repo, signed.RepoID)
	out.linef("  Spec       %s", path)
	out.linef("  Digest     %s", signed.Digest)
	out.linef("  Approvers  %s", strings.Join(approvers, ", "))
	out.linef("  Approved   %s, by %s", signed.At.UTC().Format(time.RFC3339), signed.Source)
	pins.describe(out)
	if signed.Self {
		out.linef("  The pull request's own author approved, under allow_self.")
	}
	out.linef("\nOffline, a later withdrawal or rejection cannot be seen, nor whether the claim is finished.")
	return nil
}

// parseCopy reads a claim even if its file's name and its assignmentId differ.
// Among the claims, the name is its id, as it is to the App; a copy saved
// elsewhere goes by its assignmentId.
func parseCopy(file string, data []byte) (claim.Claim, error) {
	var own struct{ AssignmentID string }
	if json.Unmarshal(data, &own) != nil || !claim.ValidID(own.AssignmentID) {
		return claim.Parse(filepath.ToSlash(file), data)
	}
	c, err := claim.Parse(claim.Path(own.AssignmentID), data)
	if filepath.Base(filepath.Dir(file)) == filepath.Base(claim.Dir) {
		c.ID = strings.TrimSuffix(filepath.Base(file), ".json")
	}
	return c, err
}

// misstated says where a claim shows something other than what was signed, if anywhere.
func misstated(c claim.Claim, signed warrant.Statement) string {
	at, err := time.Parse(time.RFC3339, c.ApprovedAt)
	switch {
	case !slices.ContainsFunc(signed.Approvers, func(a ledger.Actor) bool { return strings.EqualFold(a.Login, c.ApprovedBy) }):
		return fmt.Sprintf("the claim's approvedBy is %q, whom the warrant does not name", c.ApprovedBy)
	case err != nil || at.Unix() != signed.At.Unix():
		return fmt.Sprintf("the claim's approvedAt is %q, and the warrant says %s", c.ApprovedAt, signed.At.UTC().Format(time.RFC3339))
	}
	return ""
}

// findClaim returns a claim's file and the root of its working tree, which
// need not be a git repository.
func findClaim(ctx context.Context, name string) (root, file string, err error) {
	info, statErr := os.Stat(name)
	isFile := statErr == nil && !info.IsDir()
	abs, err := filepath.Abs(name)
	if err != nil {
		return "", "", err
	}
	if root, ok := strings.CutSuffix(filepath.Dir(abs), filepath.FromSlash(claim.Dir)); ok && isFile {
		return root, abs, nil
	}
	root = "."
	if repo, err := checkout.Open(ctx, root); err == nil {
		root = repo.Root
	} else if !errors.Is(err, checkout.ErrNoRepository) {
		return "", "", err
	}
	if isFile && (filepath.Ext(name) == ".json" || !claim.ValidID(name)) {
		return root, name, nil
	}
	file = filepath.Join(root, claim.Path(name))
	if _, err := os.Stat(file); err != nil || !claim.ValidID(name) {
		return "", "", fmt.Errorf("%s is neither a file nor the id of a claim under %s", name, claim.Dir)
	}
	return root, file, nil
}
