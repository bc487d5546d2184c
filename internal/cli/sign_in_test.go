package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The remote is the sandbox, which counts as an Enterprise Server. It refuses the token "nobody".
func TestATokenGoesOnlyToItsHost(t *testing.T) {
	d := newDesk(t, "dev")
	d.propose(d.me, "README.md", "Hello\n")
	byRemote := d.with("GITHUB_API_URL=")
	byRemote.run("status").ends(2, "found no GitHub token", "set GH_ENTERPRISE_TOKEN")
	byRemote.with("GH_TOKEN=", "GITHUB_TOKEN=dev").run("wait").ends(2, "found no GitHub token")
	host := strings.Split(d.git("remote", "get-url", "origin"), "/")[2]
	host = host[strings.LastIndex(host, "@")+1:]
	byRemote.with("GH_ENTERPRISE_TOKEN=dev").run("status").ends(2, "found no GitHub token", "GH_HOST="+host, "SSH alias")
	byRemote.with("GH_TOKEN=nobody", "GH_ENTERPRISE_TOKEN=dev", "GH_HOST="+host).run("status").ends(0)
	byRemote.with("GITHUB_ENTERPRISE_TOKEN=dev", "GH_HOST="+host).run("status").ends(0)

	// A host to which gh is signed in is known too, and the variable comes before the stored token.
	bin := t.TempDir()
	d.must(os.WriteFile(filepath.Join(bin, "gh"), []byte("#!/bin/sh\necho nobody\n"), 0o755))
	signedIn := byRemote.with("PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"))
	signedIn.with("GH_ENTERPRISE_TOKEN=dev").run("status").ends(0)

	byRemote.with("GH_ENTERPRISE_TOKEN=dev", "GH_HOST=other.example").run("status").ends(2, "GH_HOST names another host")
	d.with("GH_TOKEN=nobody", "GH_ENTERPRISE_TOKEN=dev").run("status").ends(0)
}

func TestAFineGrainedTokenIsExplained(t *testing.T) {
	d := newDesk(t, "dev")
	d.propose(d.me, "README.md", "Hello\n")
	fine := d.with("GH_TOKEN=github_pat_dev")
	fine.run("status").ends(0)

	d.done(nil, d.owner.Do(t.Context(), http.MethodPatch, "/api/v3/repos/acme/shop", []byte(`{"private": true}`), nil))
	fine.run("status").ends(2, "a fine-grained token cannot read the checks", "classic token")
	fine.run("wait").ends(2, "a fine-grained token cannot read the checks", "!Waiting")
	d.run("status").ends(0)
}
