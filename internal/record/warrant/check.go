package warrant

import (
	"errors"
	"fmt"
)

// Check returns an error that wraps one of these for a genuine warrant that approves something else.
var (
	ErrOtherRepo  = errors.New("it was signed for the repository")
	ErrOtherClaim = errors.New("it was signed for the claim")
	ErrOtherText  = errors.New("it was signed for another text of the spec")
)

// Expect is what a warrant must have been signed for.
type Expect struct {
	// RepoID is 0 where it is not known, as on a checkout.
	RepoID int64
	Claim  string
	// Digest is the spec's as it stands. An empty one matches no warrant.
	Digest string
	// FormerDigest is the one that an earlier release gave the same text, if that differs.
	FormerDigest string
}

// Check verifies a warrant and compares it with what is expected. It returns the statement whenever the signature holds.
// The text is compared last, so ErrOtherText means that the warrant is good for an earlier text of this claim.
func Check(envelope []byte, keys []string, want Expect) (Statement, error) {
	s, err := Verify(envelope, keys)
	switch {
	case err != nil:
		return s, err
	case want.RepoID != 0 && s.RepoID != want.RepoID:
		return s, fmt.Errorf("%w %s", ErrOtherRepo, s.Repo)
	case s.Claim != want.Claim:
		return s, fmt.Errorf("%w `%s`", ErrOtherClaim, s.Claim)
	case s.Digest != want.Digest && (want.FormerDigest == "" || s.Digest != want.FormerDigest):
		return s, ErrOtherText
	}
	return s, nil
}
