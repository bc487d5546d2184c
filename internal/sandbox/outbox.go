package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	senders         = 32
	deliveryTimeout = 10 * time.Second
	maxPayload      = 25 << 20
	// keptDeliveries stands in for GitHub's three days.
	keptDeliveries = 10_000
)

// delivery is one attempt at a webhook.
type delivery struct {
	id, installation int64
	guid, event      string
	app              *app
	payload          *payload
	redelivery       bool
	dropped          bool

	at      time.Time
	took    time.Duration
	status  int
	outcome string
}

// outbox sends webhooks, starting them in order. Its lock is taken after the
// state's.
type outbox struct {
	pending atomic.Int64

	mu      sync.Mutex
	wake    *sync.Cond
	waiting []delivery
	log     []delivery
	target  string
	stopped bool
}

// SetAppURL says where webhooks go. A URL with no path gets /webhook. Until
// it is set, webhooks are listed as failed deliveries.
func (s *Server) SetAppURL(target string) error {
	u, err := parseHookURL(target)
	if err != nil {
		return fmt.Errorf("sandbox: %w", err)
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/webhook"
	}
	s.outbox.mu.Lock()
	defer s.outbox.mu.Unlock()
	s.outbox.target = u.String()
	return nil
}

func parseHookURL(target string) (*url.URL, error) {
	u, err := url.Parse(target)
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWeb || !loopback(u.Hostname()) {
		return nil, fmt.Errorf("cannot send webhooks to %q: give a loopback URL such as http://127.0.0.1:8080", target)
	}
	return u, nil
}

func (s webhookService) hookURL(a *app) string {
	s.outbox.mu.Lock()
	defer s.outbox.mu.Unlock()
	return cmp.Or(s.outbox.target, a.HookURL)
}

// Idle reports that no webhook is waiting or in flight.
func (s *Server) Idle() bool { return s.outbox.pending.Load() == 0 }

// schedule needs the state's write lock.
func (s webhookService) schedule(d delivery) {
	f, o := s.faults.get(), &s.outbox
	d.id, d.dropped = s.nextID(), s.faults.strikes(f.DropWebhooks)
	o.pending.Add(1)
	enqueue := func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.waiting = append(o.waiting, d)
		o.wake.Signal()
	}
	delay := ms(f.DelayWebhooksMS)
	if f.ReorderWebhooksMS > 0 {
		delay += time.Duration(s.faults.roll() * float64(ms(f.ReorderWebhooksMS)))
	}
	if delay > 0 {
		time.AfterFunc(delay, enqueue)
	} else {
		enqueue()
	}
}

func (o *outbox) next() (delivery, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.waiting) == 0 && !o.stopped {
		o.wake.Wait()
	}
	if o.stopped {
		return delivery{}, false
	}
	d := o.waiting[0]
	o.waiting = o.waiting[1:]
	return d, true
}

func (s webhookService) startSending() (stop func()) {
	o := &s.outbox
	o.wake = sync.NewCond(&o.mu)
	client := &http.Client{
		Transport:     s.opts.Transport,
		Timeout:       deliveryTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if client.Transport == nil {
		client.Transport = &http.Transport{MaxIdleConnsPerHost: senders, IdleConnTimeout: 2 * time.Second, WriteBufferSize: 32 << 10}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for range senders {
		running.Go(func() {
			for d, ok := o.next(); ok; d, ok = o.next() {
				s.deliver(ctx, client, d)
				o.pending.Add(-1)
			}
		})
	}
	return func() {
		o.mu.Lock()
		o.stopped = true
		o.wake.Broadcast()
		o.mu.Unlock()
		cancel()
		running.Wait()
		client.CloseIdleConnections()
	}
}

func (s webhookService) deliver(ctx context.Context, client *http.Client, d delivery) {
	body := mustJSON(d.payload)
	if len(body) > maxPayload {
		return
	}
	mac := hmac.New(sha256.New, []byte(d.app.Secret))
	mac.Write(body)
	e := Exchange{Kind: Webhook, Method: http.MethodPost, URL: s.hookURL(d.app), Event: d.event, Request: body, Header: http.Header{}}
	e.Header.Set("Content-Type", "application/json")
	e.Header.Set("User-Agent", "GitHub-Hookshot/sandbox")
	e.Header.Set("X-GitHub-Event", d.event)
	e.Header.Set("X-GitHub-Delivery", d.guid)
	e.Header.Set("X-GitHub-Hook-Installation-Target-Type", "integration")
	e.Header.Set("X-GitHub-Hook-Installation-Target-ID", strconv.FormatInt(d.app.ID, 10))
	e.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))

	start := time.Now()
	d.at, d.outcome = s.now(), "failed to connect to host"
	if !d.dropped && e.URL != "" {
		var err error
		e.Status, err = postHook(ctx, client, e)
		if err != nil {
			s.opts.Log.WithError(err).WithField("event", d.event).Debug("webhook not delivered")
		}
	}
	d.status, d.took = e.Status, time.Since(start)
	if d.succeeded() {
		d.outcome = "OK"
	} else if d.status != 0 {
		d.outcome = "Invalid HTTP Response: " + strconv.Itoa(d.status)
	}
	o := &s.outbox
	o.mu.Lock()
	o.log = append(o.log[max(0, len(o.log)+1-keptDeliveries):], d)
	o.mu.Unlock()
	s.journal.show(e)
}

func postHook(ctx context.Context, client *http.Client, e Exchange) (int, error) {
	if _, err := parseHookURL(e.URL); err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, e.Method, e.URL, bytes.NewReader(e.Request))
	if err != nil {
		return 0, err
	}
	req.Header = e.Header
	resp, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, errors.Join(err, resp.Body.Close())
}

func (d delivery) succeeded() bool { return d.status >= 200 && d.status < 300 }

func (o *outbox) logged(keep func(delivery) bool) []delivery {
	o.mu.Lock()
	defer o.mu.Unlock()
	return filter(o.log, keep)
}

func (s webhookService) listDeliveries(c *call) (any, error) {
	status := c.query.Get("status")
	list := s.outbox.logged(func(d delivery) bool {
		return d.app == c.who.app && (status == "" || d.succeeded() == (status == "success"))
	})
	slices.Reverse(list)
	return each(pageByCursor(c, "cursor", list, func(d delivery) int64 { return d.id }), delivery.view), nil
}

func (d delivery) view() object {
	return object{
		"id": d.id, "guid": d.guid, "delivered_at": stamp(d.at), "redelivery": d.redelivery,
		"duration": d.took.Seconds(), "status": d.outcome, "status_code": d.status, "event": d.event,
		"action": orNull(d.payload.Action), "installation_id": d.installation, "repository_id": orNull(d.payload.repoID),
	}
}

func (s webhookService) getDelivery(c *call) (any, error) {
	found := s.outbox.logged(func(d delivery) bool { return d.id == c.id("delivery_id") && d.app == c.who.app })
	if len(found) == 0 {
		return nil, errNotFound
	}
	return found[0].view().with(object{
		"request": object{"headers": nil, "payload": found[0].payload}, "response": object{"headers": nil, "payload": nil},
	}), nil
}

func (s webhookService) redeliver(c *call) (any, error) {
	id := c.id("delivery_id")
	found := s.outbox.logged(func(d delivery) bool { return d.id == id && d.app == c.who.app })
	if len(found) == 0 {
		return nil, errNotFound
	}
	found[0].redelivery = true
	s.schedule(found[0])
	c.status = http.StatusAccepted
	return object{}, nil
}

func (s webhookService) getHookConfig(c *call) (any, error) {
	return object{"url": s.hookURL(c.who.app), "content_type": "json", "insecure_ssl": "0", "secret": "********"}, nil
}
