package outcomes

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/format/coverage"
)

// specsCited lists the specs that a diff with code is about because it writes their coverage files.
// A file that only mends the citations of criteria that were cited before points at nothing.
func (o *oracle) specsCited(base, head files) []string {
	changed := changedPaths(base, head)
	if !slices.ContainsFunc(changed, isCode) {
		return nil
	}
	var specs []string
	for _, name := range changed {
		if !isCoverageFile(name) || !head[name].exists() {
			continue
		}
		target := specOfCoverage(head, name)
		for i := range criteriaOf(head[target].text) {
			id := fmt.Sprint("AC-", i+1)
			citedBefore := slices.ContainsFunc(base.paths(isCoverageFile), func(old string) bool {
				return coversSpec(head, old, target) && o.cites(base[old], id)
			})
			if !citedBefore && (!base[name].exists() || o.cites(head[name], id)) {
				specs = append(specs, target)
			}
		}
	}
	return specs
}

func (o *oracle) cites(f file, id string) bool {
	return slices.ContainsFunc(o.w.citations[f.text], func(c coverage.Citation) bool { return c.ID == id })
}

func idOfCoverage(name string) string { return strings.TrimSuffix(path.Base(name), ".json") }

// specOfCoverage returns the spec that a coverage file's claim names, or else the only one in a folder of that name.
func specOfCoverage(in files, name string) string {
	id := idOfCoverage(name)
	var claim struct{ SpecFile string }
	if json.Unmarshal([]byte(in[claimsFolder+id+".json"].text), &claim) == nil && in[claim.SpecFile].exists() {
		return claim.SpecFile
	}
	namesakes := in.paths(func(other string) bool { return isSpec(other) && path.Base(path.Dir(other)) == id })
	if len(namesakes) != 1 {
		return ""
	}
	return namesakes[0]
}

// coversSpec also knows the longer name that a spec's coverage file took while the spec had a namesake.
func coversSpec(in files, name, spec string) bool {
	return specOfCoverage(in, name) == spec || strings.HasPrefix(idOfCoverage(name), path.Base(path.Dir(spec))+"-")
}
