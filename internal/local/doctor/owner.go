package doctor

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/github"
)

// reposAtOnce keeps an examination of many repositories well under GitHub's limit on concurrent calls.
const reposAtOnce = 4

// everyRepository examines each repository of an installation. A sound one takes a single line.
func (e *exam) everyRepository(ctx context.Context, in github.Installation) {
	repos, err := e.App.RepositoriesOf(ctx, in.ID)
	if err != nil {
		e.unknown("The repositories of "+in.Account.Login, err, needApp)
		return
	}
	if len(repos) == 0 {
		e.problem("Choose some at "+in.URL, "The installation on %s has no repository that is not archived.", in.Account.Login)
	}
	exams := make([]exam, len(repos))
	var g errgroup.Group
	g.SetLimit(reposAtOnce)
	for i, repo := range repos {
		g.Go(func() error {
			exams[i].Access = e.Access
			exams[i].repository(ctx, repo, in)
			return ctx.Err()
		})
	}
	if g.Wait() != nil {
		return
	}
	for i, repo := range repos {
		faults := slices.DeleteFunc(exams[i].findings, func(f Finding) bool { return f.State == Fine })
		if len(faults) == 0 {
			e.fine("%s: nothing is wrong.", repo)
		}
		for _, f := range faults {
			f.Message = repo.String() + ": " + f.Message
			e.findings = append(e.findings, f)
		}
	}
}
