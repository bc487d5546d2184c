package sandbox

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

var gitPath = regexp.MustCompile(`^/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)$`)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
	flushPacket = "0000"
)

// serveGit speaks git's smart HTTP. The git binary serves fetches from a
// mirror on disk. Pushes are received here, so that a ref, its pull requests
// and its webhooks change together, before git hears of success.
func (s refService) serveGit(w http.ResponseWriter, r *http.Request, name, endpoint string) {
	service, advertise := endpoint, endpoint == "info/refs"
	if advertise {
		service = r.URL.Query().Get("service")
	}
	who, repo, err := s.admitGit(r, name, service)
	body := r.Body
	if err == nil && r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(r.Body)
	}
	var reply []byte
	switch {
	case err != nil:
	case service == uploadPack:
		reply, err = s.uploadPack(r, repo, body, advertise)
	case advertise:
		reply = s.advertise(repo)
	default:
		reply, err = s.receivePack(who, repo, bufio.NewReader(body))
	}
	if err != nil {
		status := asAPIError(err).status
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		}
		http.Error(w, err.Error(), status)
		return
	}
	contentType := "application/x-" + service + "-result"
	if advertise {
		contentType = "application/x-" + service + "-advertisement"
		reply = slices.Concat(packet(nil, "# service=%s\n", service), []byte(flushPacket), reply)
	}
	w.Header().Set("Content-Type", contentType)
	s.router.send(w, http.StatusOK, reply)
}

func (s refService) admitGit(r *http.Request, name, service string) (actor, *repo, error) {
	unknownService := service != uploadPack && service != receivePack
	if s.opts.InMemory || unknownService {
		return actor{}, nil, fail(http.StatusForbidden, "Only smart HTTP is served, and not by an in-memory sandbox.")
	}
	who, err := s.auth.authenticate(r)
	if err != nil {
		return who, nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	repo, n := s.repo(name), need{"contents", false, roleRead}
	if service == receivePack {
		n = need{"contents", true, roleWrite}
	}
	switch {
	case repo == nil:
		return who, nil, fail(http.StatusNotFound, "Repository not found.")
	case s.auth.authorize(who, repo, n) == nil:
		return who, repo, nil
	case who.login == "":
		return who, nil, errAnonymous
	}
	return who, nil, fail(http.StatusForbidden, "Permission to %s.git denied to %s.", repo.fullName(), who.login)
}

func (s refService) uploadPack(r *http.Request, repo *repo, body io.Reader, advertise bool) ([]byte, error) {
	args := []string{"-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc"}
	if advertise {
		args = append(args, "--advertise-refs")
		if err := s.storage.mirror(repo); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(r.Context(), "git", append(args, s.storage.gitDir(repo.ID))...)
	cmd.Env = filter(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_PROTOCOL="+r.Header.Get("Git-Protocol"))
	var problem bytes.Buffer
	cmd.Stdin, cmd.Stderr = body, &problem
	reply, err := cmd.Output()
	// When git refuses a request, its reply says why.
	if err != nil && len(reply) == 0 {
		return nil, fmt.Errorf("git upload-pack: %w: %s", err, &problem)
	}
	return reply, nil
}

func packet(to []byte, format string, args ...any) []byte {
	line := fmt.Sprintf(format, args...)
	return fmt.Appendf(to, "%04x%s", len(line)+4, line)
}

func (s refService) advertise(r *repo) (reply []byte) {
	s.mu.RLock()
	refs := maps.Clone(r.Refs)
	s.mu.RUnlock()
	if len(refs) == 0 {
		refs["capabilities^{}"] = hash{}
	}
	capabilities := "\x00report-status delete-refs ofs-delta no-thin object-format=sha1"
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		reply, capabilities = packet(reply, "%s %s%s\n", refs[ref], ref, capabilities), ""
	}
	return append(reply, flushPacket...)
}

func (s refService) receivePack(who actor, r *repo, body *bufio.Reader) ([]byte, error) {
	var commands [][]string // old, new, ref
	lines := pktline.NewScanner(body)
	for lines.Scan() && len(lines.Bytes()) > 0 {
		line, _, _ := strings.Cut(string(lines.Bytes()), "\x00")
		if fields := strings.Fields(line); len(fields) == 3 {
			commands = append(commands, fields)
		}
	}
	// Before a large push, git probes with no commands.
	if err := lines.Err(); err != nil || len(commands) == 0 {
		return nil, withStatus(http.StatusBadRequest, err)
	}
	if _, err := body.Peek(1); err == nil {
		if err := r.db.Unpack(body); err != nil {
			return nil, withStatus(http.StatusBadRequest, err)
		}
	}
	reply := packet(nil, "unpack ok\n")
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, command := range commands {
		ref, err := command[2], errors.New("cannot lock ref: it has moved; fetch first")
		if r.Refs[ref] == parseHash(command[0]) {
			err = s.push(who, refUpdate{repo: r, ref: ref, to: parseHash(command[1])})
		}
		if err != nil {
			reply = packet(reply, "ng %s %v\n", ref, err)
		} else {
			reply = packet(reply, "ok %s\n", ref)
		}
	}
	return append(reply, flushPacket...), nil
}
