package scaffold

import (
	_ "embed"
	"strings"
	"text/template"

	"specwarrant/internal/format/text"
)

//go:embed agents.md.tmpl
var agentsTemplate string

// instructions is what the section for agents says of this repository.
type instructions struct {
	Places  []specPlace
	Runners string
}

// specPlace is where one tool keeps a new spec, in each of its homes.
type specPlace struct {
	Tool, How string
	Paths     []string
}

func newInstructions(homes []specHome, runners []string) instructions {
	in := instructions{Runners: strings.Join(runners, " and ")}
	for i, h := range homes {
		if i == 0 || homes[i-1].example != h.example {
			in.Places = append(in.Places, specPlace{Tool: h.name, How: h.how})
		}
		// Agents obey this file, so a folder's name must not get out of its code span.
		place := &in.Places[len(in.Places)-1]
		place.Paths = append(place.Paths, strings.ReplaceAll(text.Squash(h.newSpec()), "`", "'"))
	}
	return in
}

// addTo appends the section, unless its marker is there.
func (in instructions) addTo(old []byte) ([]byte, error) {
	t, err := template.New("agents").Parse(agentsTemplate)
	if err != nil {
		return nil, err
	}
	var section strings.Builder
	err = t.Execute(&section, in)
	marker, _, _ := strings.Cut(agentsTemplate, "-->")
	return appendOnce(old, marker, section.String()), err
}
