package sandbox

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"
)

// GitHub's limits for one installation, or for one person's user tokens.
const (
	hourlyQuota      = 5000
	maxConcurrent    = 100
	restPoints       = 900 // a minute, for each endpoint
	graphQLPoints    = 2000
	writePoints      = 5
	writesEachMinute = 80
	writesEachHour   = 500
)

// limiter counts each payer's calls in fixed windows.
type limiter struct {
	mu       sync.Mutex
	windows  map[meter]*window
	inFlight map[int64]int
}

type meter struct {
	payer int64
	name  string
}

type window struct {
	used int
	ends time.Time
}

var mutationBody = regexp.MustCompile(`"query"\s*:\s*"(\s|\\[nt])*mutation\b`)

func (c *call) limited() bool {
	id := c.payerID()
	return c.faults.RateLimits && id != 0 && cmp.Or(c.faults.RateInstallation, id) == id
}

func (c *call) payerID() int64 {
	_, id := c.who.payer()
	return id
}

func (l *limiter) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.windows = map[meter]*window{}
	if l.inFlight == nil {
		l.inFlight = map[int64]int{}
	}
}

// enter counts c as in flight until leave is called.
func (l *limiter) enter(c *call) (leave func()) {
	if !c.limited() {
		return func() {}
	}
	add := func(n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.inFlight[c.payerID()] += n
	}
	add(1)
	return func() { add(-1) }
}

func (l *limiter) window(c *call, name string, length time.Duration) *window {
	key := meter{c.payerID(), name}
	if w := l.windows[key]; w == nil || time.Now().After(w.ends) {
		l.windows[key] = &window{ends: time.Now().Add(length)}
	}
	return l.windows[key]
}

// charge counts c against every limit. Past one, it returns what GitHub
// would: an error, or for GraphQL's quota a reply that holds errors.
func (l *limiter) charge(c *call) (any, error) {
	if !c.limited() {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	f := c.faults
	hour, minute := cmp.Or(ms(f.RateHourMS), time.Hour), cmp.Or(ms(f.RateMinuteMS), time.Minute)
	status, budget := cmp.Or(f.RateStatus, http.StatusForbidden), cmp.Or(f.RateBudget, hourlyQuota)
	resource, endpoint, points, writes := "core", c.r.Method, restPoints, c.r.Method != http.MethodGet
	if c.isGraphQL() {
		resource, points, writes = "graphql", graphQLPoints, mutationBody.Match(c.body)
	} else if c.route != nil {
		endpoint += c.route.template
	}

	quota := l.window(c, resource, hour)
	defer func() {
		c.header.Set("X-RateLimit-Limit", strconv.Itoa(budget))
		c.header.Set("X-RateLimit-Used", strconv.Itoa(quota.used))
		c.header.Set("X-RateLimit-Remaining", strconv.Itoa(max(0, budget-quota.used)))
		c.header.Set("X-RateLimit-Reset", strconv.FormatInt(quota.ends.Unix()+1, 10))
		c.header.Set("X-RateLimit-Resource", resource)
	}()
	if quota.used >= budget {
		kind, id := c.who.payer()
		message := fmt.Sprintf("API rate limit exceeded for %s ID %d.", kind, id)
		if c.isGraphQL() {
			return graphQLReply{Errors: []graphQLError{{Type: "RATE_LIMITED", Message: message}}}, nil
		}
		return nil, fail(status, "%s", message)
	}

	type cost struct {
		window        *window
		points, limit int
	}
	costs := []cost{{l.window(c, endpoint, minute), 1, points}}
	if writes {
		costs[0].points = writePoints
		costs = append(costs,
			cost{l.window(c, "writes a minute", minute), 1, cmp.Or(f.RateWrites, writesEachMinute)},
			cost{l.window(c, "writes an hour", hour), 1, writesEachHour})
	}
	var wait time.Duration
	if l.inFlight[c.payerID()] > maxConcurrent {
		wait = minute
	}
	for _, k := range costs {
		if k.window.used+k.points > k.limit {
			wait = max(wait, time.Until(k.window.ends), time.Millisecond)
		}
	}
	if wait > 0 {
		c.header.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		err := fail(status, "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.")
		err.Documentation += "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"
		return nil, err
	}
	for _, k := range costs {
		k.window.used += k.points
	}
	c.charged = c.points()
	quota.used += c.charged
	return nil, nil
}

// refund returns the quota that a call answered with 304 was charged.
func (l *limiter) refund(c *call) {
	if !c.limited() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if w := l.windows[meter{c.payerID(), "core"}]; w != nil && w.used > 0 {
		w.used--
		c.charged = 0
	}
}
