package checkout

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Remote is a git remote that looks like a repository on a GitHub.
type Remote struct {
	// Site is the web address, such as https://github.com, and Repo is "owner/name".
	Site, Repo string
	// Branches holds the names under which the current branch may have been pushed there.
	Branches []string
	// Pull is the pull request whose head the current branch tracks there, if any.
	Pull int
}

// Remotes lists the remotes. The one to which the current branch is pushed comes first.
func (r *Repo) Remotes(ctx context.Context) ([]Remote, error) {
	out, err := r.git(ctx, "config", "-z", "--get-regexp", `^(remote|branch)\.`)
	if err != nil && !saidNo(err) {
		return nil, err
	}
	settings := map[string]string{}
	for _, entry := range fields(out) {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	own := "branch." + r.Branch
	tracked, merge := settings[own+".remote"], settings[own+".merge"]
	home := cmp.Or(settings[own+".pushremote"], settings["remote.pushdefault"], tracked, "origin")

	// This listing, unlike the settings, has url.insteadOf applied.
	out, err = r.git(ctx, "remote", "--verbose")
	if err != nil {
		return nil, err
	}
	// A branch of a fork that has no remote names its address instead.
	names, addresses := []string{home}, map[string]string{home: home}
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); len(words) >= 3 && words[2] == "(fetch)" {
			addresses[words[0]] = words[1]
			if words[0] != home {
				names = append(names, words[0])
			}
		}
	}
	refs := make([]string, len(names))
	for i, name := range names {
		refs[i] = "refs/remotes/" + name + "/" + r.Branch
	}
	copies, err := r.read(ctx, refs...)
	if err != nil {
		return nil, err
	}
	var remotes []Remote
	for i, name := range names {
		remote, ok := parseRemote(addresses[name])
		if !ok {
			continue
		}
		if r.Branch != "" && (len(remotes) == 0 || copies[i].kind == "commit") {
			remote.Branches = []string{r.Branch}
		}
		if name == tracked {
			remote.track(merge)
		}
		remotes = append(remotes, remote)
	}
	return remotes, nil
}

func (r *Remote) track(ref string) {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok && !slices.Contains(r.Branches, branch) {
		r.Branches = append(r.Branches, branch)
	} else if number, ok := strings.CutPrefix(ref, "refs/pull/"); ok {
		r.Pull, _ = strconv.Atoi(strings.TrimSuffix(number, "/head"))
	}
}

// parseRemote reads an http, https, ssh or git URL, or scp's form.
func parseRemote(address string) (Remote, bool) {
	if host, path, ok := strings.Cut(address, ":"); ok && !strings.HasPrefix(path, "//") {
		address = "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return Remote{}, false
	}
	site := u.Scheme + "://" + u.Host
	if u.Scheme != "http" && u.Scheme != "https" {
		site = "https://" + u.Hostname()
	}
	if site == "https://ssh.github.com" {
		site = "https://github.com"
	}
	repo := strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
	return Remote{Site: site, Repo: repo}, strings.Count(repo, "/") == 1
}
