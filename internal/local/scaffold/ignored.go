package scaffold

import (
	"context"
	"path/filepath"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/local/checkout"
)

// Ignored is a path that git would leave out of a commit.
type Ignored struct {
	Path string
	// Kind is empty for a file that init writes. Otherwise Path is only an example of that kind of file, such as "specs".
	Kind string
}

// findIgnored tries the files that init writes, and those that authors will write later.
func findIgnored(ctx context.Context, repo *checkout.Repo, steps []Step, homes []specHome) ([]Ignored, error) {
	var candidates, found []Ignored
	for _, step := range steps {
		candidates = append(candidates, Ignored{Path: step.Path})
	}
	for _, h := range homes {
		candidates = append(candidates, Ignored{h.sample(), "specs"})
	}
	for _, c := range append(candidates, Ignored{coverage.Dir + "/example.json", "coverage files"}) {
		// Git refuses to look through a link to a folder, and has nothing to say of one that leaves the repository.
		target, err := repo.Relative(filepath.Join(repo.Root, c.Path))
		if err != nil {
			continue
		}
		ignored, err := repo.Ignored(ctx, target)
		if err != nil {
			return nil, err
		}
		if ignored {
			found = append(found, Ignored{target, c.Kind})
		}
	}
	return found, nil
}
