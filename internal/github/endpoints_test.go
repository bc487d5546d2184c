package github

import "testing"

func TestLocate(t *testing.T) {
	dotCom := Endpoints{"https://github.com", "https://api.github.com", "https://api.github.com/graphql"}
	tenant := Endpoints{"https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"}
	server := func(web string) Endpoints { return Endpoints{web, web + "/api/v3", web + "/api/graphql"} }
	// The zero Endpoints stands for an error.
	for address, want := range map[string]Endpoints{
		"https://github.com":              dotCom,
		"https://WWW.GitHub.com/\n":       dotCom,
		"http://api.github.com":           dotCom,
		"https://acme.ghe.com":            tenant,
		"https://api.acme.ghe.com/":       tenant,
		"https://Git.example.com/api/v3/": server("https://git.example.com"),
		"https://github.com.example.com":  server("https://github.com.example.com"),
		"http://127.0.0.1:7700":           server("http://127.0.0.1:7700"),
		"":                                {},
		"github.com":                      {},
		"ssh://github.com":                {},
		"https://":                        {},
		"https://github.com/acme/shop":    {},
		"https://ann:secret@github.com":   {},
		"https://github.com?tab=1":        {},
	} {
		if got, err := Locate(address); got != want || (err != nil) != (want == Endpoints{}) {
			t.Errorf("Locate(%q) = %v, %v; want %v", address, got, err, want)
		}
	}
}

func TestParseRepository(t *testing.T) {
	for name, want := range map[string]Repository{
		"acme/shop":      {Owner: "acme", Name: "shop"},
		"acme/.github":   {Owner: "acme", Name: ".github"},
		"acme":           {},
		"acme/":          {},
		"acme/..":        {},
		"acme/shop/pull": {},
	} {
		if got, err := ParseRepository(name); got != want || (err != nil) != (want == Repository{}) {
			t.Errorf("ParseRepository(%q) = %v, %v; want %v", name, got, err, want)
		}
	}
}
