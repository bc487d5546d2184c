package doctor

import (
	"context"
	"errors"

	"specwarrant/internal/github"
)

// reaches reports whether GitHub lets this machine act through an installation that is in use.
func (e *exam) reaches(ctx context.Context, in github.Installation) bool {
	err := e.App.Reach(ctx, in.ID)
	switch {
	case errors.Is(err, github.ErrNoToken) || github.Denied(err):
		e.problem("If "+in.Account.Login+" has an IP allow list, add the server's address to it, and run this from there.",
			"The App cannot act on %s: %v", in.Account.Login, err)
	case err != nil:
		e.unknown("Whether the App can act on "+in.Account.Login, err, needApp)
	}
	return err == nil
}
