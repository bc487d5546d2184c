package handlers_test

import (
	"bufio"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"specwarrant/handlers"
	"specwarrant/internal/sandbox/fixtures"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

const (
	secret  = "hush"
	appID   = 7
	repoID  = 42
	maxBody = 25 << 20
)

// opened is a pull_request event that the store must keep.
var opened = inRepo(`"action": "opened", "pull_request": {"number": 1, "head": {"sha": "h1"}, "base": {"ref": "main"}}`)

// inRepo completes an event that dev caused in acme/shop.
func inRepo(fields string) string {
	return fmt.Sprintf(`{"installation": {"id": 3}, "sender": {"id": 5, "login": "dev", "type": "User"},
		"repository": {"id": %d, "name": "shop", "owner": {"login": "acme"}, "default_branch": "main"}, %s}`, repoID, fields)
}

type endpoint struct {
	*httptest.Server
	t *testing.T
	// disk has connections of its own, so it sees only what has been committed.
	store, disk *store.Store
}

func newEndpoint(t *testing.T) *endpoint {
	t.Helper()
	dir := t.TempDir()
	e := &endpoint{t: t, store: storetest.Open(t, store.Config{Dir: dir})}
	e.disk = storetest.Open(t, store.Config{Dir: dir, ReadOnly: true})
	log, _ := test.NewNullLogger()
	handler, err := handlers.New(e.store, appID, secret, log)
	must(t, err)
	e.Server = httptest.NewServer(handler)
	t.Cleanup(e.Close)
	return e
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mac(algorithm func() hash.Hash, key, body string) string {
	h := hmac.New(algorithm, []byte(key))
	h.Write([]byte(body))
	return fmt.Sprintf("%x", h.Sum(nil))
}

// deliver posts an event as GitHub does. Pairs of a name and a value replace its headers.
func (e *endpoint) deliver(event, guid, body string, headers ...string) (status int) {
	e.t.Helper()
	req, err := http.NewRequestWithContext(e.t.Context(), http.MethodPost, e.URL, strings.NewReader(body))
	if err != nil {
		e.t.Error(err)
		return 0
	}
	headers = append([]string{
		"Content-Type", "application/json", "X-GitHub-Event", event, "X-GitHub-Delivery", guid,
		"X-Hub-Signature-256", "sha256=" + mac(sha256.New, secret, body),
	}, headers...)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
		if headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	resp, err := e.Client().Do(req)
	if err != nil {
		e.t.Error(err)
		return 0
	}
	_ = resp.Body.Close()
	return resp.StatusCode
}

func (e *endpoint) kept(guid string) bool {
	e.t.Helper()
	seen, err := e.disk.Seen(e.t.Context(), []string{guid})
	if err != nil {
		e.t.Error(err)
	}
	return seen[guid]
}

func TestAnEmptySecretIsRefused(t *testing.T) {
	if _, err := handlers.New(nil, appID, "", nil); err == nil {
		t.Error("made an endpoint that would take unsigned webhooks")
	}
}

func TestOnlyASignedWellFormedEventIsKept(t *testing.T) {
	const header = "X-Hub-Signature-256"
	e := newEndpoint(t)
	weak := "sha1=" + mac(sha1.New, secret, opened)
	for name, c := range map[string]struct {
		body    string
		headers []string
		want    int
	}{
		"signed":                    {opened, nil, 202},
		"retyped by a proxy":        {opened, []string{"Content-Type", "text/plain; charset=utf-8"}, 202},
		"no signature":              {opened, []string{header, ""}, 401},
		"an empty signature":        {opened, []string{header, "sha256="}, 401},
		"not hexadecimal":           {opened, []string{header, "sha256=zz"}, 401},
		"another secret":            {opened, []string{header, "sha256=" + mac(sha256.New, "other", opened)}, 401},
		"an empty secret":           {opened, []string{header, "sha256=" + mac(sha256.New, "", opened)}, 401},
		"another body":              {opened + " ", []string{header, "sha256=" + mac(sha256.New, secret, opened)}, 401},
		"only SHA-1":                {opened, []string{header, "", "X-Hub-Signature", weak}, 401},
		"SHA-1 in the wrong header": {opened, []string{header, weak}, 401},
		"only SHA-1 is right":       {opened, []string{header, "sha256=00", "X-Hub-Signature", weak}, 401},
		"no event name":             {opened, []string{"X-GitHub-Event", ""}, 400},
		"no delivery id":            {opened, []string{"X-GitHub-Delivery", ""}, 400},
		"no body":                   {"", nil, 400},
		"cut short":                 {opened[:40], nil, 400},
		"a field of the wrong type": {inRepo(`"pull_request": {"number": "one"}`), nil, 400},
	} {
		got := e.deliver("pull_request", name, c.body, c.headers...)
		if kept := e.kept(name); got != c.want || kept != (c.want == 202) {
			t.Errorf("%s: status %d, kept %t; want %d", name, got, kept, c.want)
		}
	}
}

func TestABodyOverTheLimitIsRefusedUnread(t *testing.T) {
	e := newEndpoint(t)
	// Neither request ever ends, so a server that read it all would never answer.
	for name, rest := range map[string]string{
		"declared":   fmt.Sprintf("Content-Length: %d\r\n\r\n", maxBody+1),
		"undeclared": fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s", 2*maxBody, strings.Repeat(" ", maxBody+1<<20)),
	} {
		t.Run(name, func(t *testing.T) {
			conn, err := net.Dial("tcp", e.Listener.Addr().String())
			must(t, err)
			var sender sync.WaitGroup
			defer sender.Wait()
			defer func() { _ = conn.Close() }()
			must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
			sender.Go(func() {
				const start = "POST / HTTP/1.1\r\nHost: app\r\nX-GitHub-Event: push\r\nX-Hub-Signature-256: sha256=00\r\n"
				_, _ = io.WriteString(conn, start+rest)
			})
			resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
			must(t, err)
			_ = resp.Body.Close()
			if resp.StatusCode != http.StatusRequestEntityTooLarge {
				t.Errorf("status %d, want 413", resp.StatusCode)
			}
		})
	}
}

func TestLargeBodiesAreAllKept(t *testing.T) {
	e := newEndpoint(t)
	var senders sync.WaitGroup
	// More than may be read at once.
	for i, size := range []int{maxBody, 2 << 20, 2 << 20, 2 << 20, 2 << 20} {
		senders.Go(func() {
			guid := fmt.Sprint(i)
			if got := e.deliver("pull_request", guid, opened+strings.Repeat(" ", size-len(opened))); got != 202 || !e.kept(guid) {
				t.Errorf("%d bytes: status %d, kept %t", size, got, e.kept(guid))
			}
		})
	}
	senders.Wait()
}

func TestAnEventIsCommittedBeforeItIsAcknowledged(t *testing.T) {
	e := newEndpoint(t)
	var senders sync.WaitGroup
	for i := range 40 {
		senders.Go(func() {
			guid := fmt.Sprint(i)
			if got := e.deliver("pull_request", guid, opened); got != 202 || !e.kept(guid) {
				t.Errorf("delivery %s: status %d before it could be read", guid, got)
			}
		})
	}
	senders.Wait()

	must(t, e.store.Close())
	if got := e.deliver("pull_request", "late", opened); got != http.StatusServiceUnavailable {
		t.Errorf("with the store closed: status %d, want 503", got)
	}
}

func TestGitHubsExamplePayloads(t *testing.T) {
	file, err := os.Open(fixtures.Path(t, "github/webhook-examples.json.gz"))
	must(t, err)
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	var examples map[string][]json.RawMessage
	must(t, json.NewDecoder(unzipped).Decode(&examples))

	e := newEndpoint(t)
	sent, kept := 0, map[string]bool{}
	for event, payloads := range examples {
		for i, payload := range payloads {
			sent++
			// Many examples name no installation, and would never reach the store.
			installed := `{"installation": {"id": 3},` + string(payload[1:])
			for j, body := range []string{string(payload), installed} {
				guid := fmt.Sprint(event, " ", i, ".", j)
				if got := e.deliver(event, guid, body); got != 202 {
					t.Errorf("%s: status %d", guid, got)
				}
				kept[event] = kept[event] || e.kept(guid)
			}
		}
	}
	if sent != 329 {
		t.Errorf("sent %d examples, want 329", sent)
	}
	for _, event := range strings.Fields(`check_run installation installation_repositories member membership merge_group
		organization pull_request pull_request_review push repository team team_add workflow_run`) {
		if !kept[event] {
			t.Errorf("no %s example reached the store", event)
		}
	}
}
