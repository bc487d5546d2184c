package github

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// priority orders the calls that compete for a limit.
type priority int

const (
	normal priority = iota
	urgent
	courtesy
	backlog
	priorities
)

type (
	priorityKey struct{}
	writeKey    struct{}
)

// Urgent lets calls spend the reserve of each limit, which is kept for taking a green away.
func Urgent(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, urgent)
}

// Courtesy marks writes on which no verdict rests, such as a comment. They wait while writes are scarce.
func Courtesy(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, courtesy)
}

// Backlog marks writes that nobody is waiting for. They come after courtesies.
func Backlog(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, backlog)
}

func priorityOf(ctx context.Context) priority {
	p, _ := ctx.Value(priorityKey{}).(priority)
	return p
}

func isUrgent(ctx context.Context) bool { return priorityOf(ctx) == urgent }

// asWrite marks a call as one that counts towards the limits on writes.
func asWrite(ctx context.Context) context.Context { return context.WithValue(ctx, writeKey{}, true) }

// WriteLimits are the writes that one server may make for one installation. Zero means github.com's limit.
type WriteLimits struct{ PerMinute, PerHour int }

// The shares of the limits on writes.
const (
	// Of a minute's writes, half may go at once and three eighths follow evenly. The last eighth is the reserve.
	minuteBurst, minuteFlow = 0.5, 0.375
	// hourReserve of an hour's writes is kept for urgent ones.
	hourReserve = 0.06
	// Courtesies are written only while all writes together stay within this burst and flow. The two add up
	// to less than the hour has outside its reserve, so a busy hour's writes go to verdicts.
	spareBurst, spareFlow = 0.08, 0.84
)

// pacer keeps an installation's writes under GitHub's limits, so that an urgent one is never refused for the
// others. No header tells what is left of these limits, so it counts for itself.
type pacer struct {
	perMinute, perHour float64

	mu sync.Mutex
	// on is false where GitHub reports no limits, as on most Enterprise Servers.
	on            bool
	minute, spare *rate.Limiter
	// recent holds the times of the last hour's writes, oldest first.
	recent []time.Time
	// nextTurn is, for each priority, the earliest time that no waiting write has been told to come back at.
	nextTurn [priorities]time.Time
}

func newPacer(l WriteLimits) *pacer {
	return &pacer{perMinute: float64(cmp.Or(l.PerMinute, 80)), perHour: float64(cmp.Or(l.PerHour, 500))}
}

// setOn starts the count afresh when limits come on or go off.
func (p *pacer) setOn(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if on == p.on {
		return
	}
	p.on, p.recent, p.nextTurn = on, nil, [priorities]time.Time{}
	p.minute = rate.NewLimiter(rate.Limit(p.perMinute*minuteFlow/60), max(int(p.perMinute*minuteBurst), 1))
	p.spare = rate.NewLimiter(rate.Limit(p.perHour*spareFlow/3600), max(int(p.perHour*spareBurst), 1))
}

// admit counts a write, or returns a *RateLimited that says when to try it again.
func (p *pacer) admit(of priority, now time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.on {
		return nil
	}
	p.forgetOld(now)
	if free, gap := p.freeAt(of, now); free.After(now) {
		// Each retry reads its pull request again, so those that wait are given turns, and do not all come back at once.
		turn := later(free, p.nextTurn[of])
		p.nextTurn[of] = turn.Add(gap)
		return &RateLimited{Until: turn, Write: true, paced: true}
	}
	// A reservation may put a bucket in debt, which the lower priorities wait out.
	p.minute.ReserveN(now, 1)
	p.spare.ReserveN(now, 1)
	p.recent = append(p.recent, now)
	return nil
}

// freeAt returns when a write of that priority is allowed, and the gap at which more can follow it.
func (p *pacer) freeAt(of priority, now time.Time) (free time.Time, gap time.Duration) {
	if of == urgent {
		return now, 0
	}
	free, gap = holds(p.minute, 1, now), interval(p.minute)
	if of != normal {
		need := 1.0
		if of == backlog {
			need = max(float64(p.spare.Burst())/4, 1)
		}
		free, gap = later(free, holds(p.spare, need, now)), max(gap, interval(p.spare))
	}
	allowed := max(int(p.perHour)-int(p.perHour*hourReserve), 1)
	if over := len(p.recent) - allowed; over >= 0 {
		free = later(free, p.recent[over].Add(time.Hour))
	}
	return free, gap
}

func interval(bucket *rate.Limiter) time.Duration {
	return time.Duration(float64(time.Second) / float64(bucket.Limit()))
}

// holds returns when a bucket will hold that many tokens.
func holds(bucket *rate.Limiter, tokens float64, now time.Time) time.Time {
	missing := max(tokens-bucket.TokensAt(now), 0)
	return now.Add(time.Duration(missing * float64(interval(bucket))))
}

func (p *pacer) forgetOld(now time.Time) {
	old, _ := slices.BinarySearchFunc(p.recent, now.Add(-time.Hour+1), time.Time.Compare)
	p.recent = p.recent[old:]
}

// left returns the share of the hour's writes that is unspent, the reserve included.
func (p *pacer) left(now time.Time) float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forgetOld(now)
	return max(1-float64(len(p.recent))/p.perHour, 0)
}

// scarce reports whether little more than the reserve is left.
func (p *pacer) scarce(now time.Time) bool { return p.left(now) < 2*hourReserve }
