package page

import (
	"crypto/rand"
	"slices"
	"sync"
)

// keptOutcomes bounds the memory that typed text takes.
const keptOutcomes = 100

// banner tells how the visitor's last act went.
type banner struct {
	// Refuser is "GitHub" or "The App", and empty if nobody refused.
	Refuser string
	// Text and Hint are plain text. Reply is the App's answer, in Markdown.
	Text, Reply, Hint string
}

// outcome is what an act leaves for the page that follows it.
type outcome struct {
	key, path string
	banner    banner
	// sent is set if the App should answer. The banner then comes from the checks as they are when the page is drawn.
	sent  *signal
	draft string
	shown bool
}

// outcomes stay on the server, so that an address can neither make up a banner nor show one twice.
type outcomes struct {
	mu     sync.Mutex
	latest []*outcome
}

func (all *outcomes) add(o outcome) (key string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	o.key = rand.Text()
	all.latest = append(all.latest[max(0, len(all.latest)+1-keptOutcomes):], &o)
	return o.key
}

// find needs the lock. It gives an empty outcome for a key that is unknown, or is another page's.
func (all *outcomes) find(key, path string) *outcome {
	if i := slices.IndexFunc(all.latest, func(o *outcome) bool { return o.key == key && o.path == path }); i >= 0 {
		return all.latest[i]
	}
	return &outcome{}
}

// take gives the whole outcome once, and after that only the text that was typed.
func (all *outcomes) take(key, path string) outcome {
	all.mu.Lock()
	defer all.mu.Unlock()
	o := all.find(key, path)
	if o.shown {
		return outcome{draft: o.draft}
	}
	o.shown = true
	return *o
}

// awaited gives the signal that an earlier page was still waiting on, or nil.
func (all *outcomes) awaited(key, path string) *signal {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.find(key, path).sent
}
