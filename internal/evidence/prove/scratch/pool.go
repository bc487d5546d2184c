package scratch

import (
	"context"
	"errors"
	"sync"
)

// Pool lends copies of one working tree, and makes only as many as are in use at once.
type Pool struct {
	root  string
	names []string

	mu   sync.Mutex
	idle []*Copy
}

// NewPool takes the arguments of NewCopy. The caller closes the pool.
func NewPool(root string, names ...string) *Pool { return &Pool{root: root, names: names} }

// Use calls run with a copy that nothing else is using.
func (p *Pool) Use(ctx context.Context, run func(*Copy) error) error {
	c, err := p.take(ctx)
	if err != nil {
		return err
	}
	if err := run(c); err != nil {
		// The copy may still hold a mutant.
		return errors.Join(err, c.Close())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	return nil
}

func (p *Pool) take(ctx context.Context) (*Copy, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return NewCopy(ctx, p.root, p.names...)
	}
	c := p.idle[0]
	p.idle = p.idle[1:]
	return c, nil
}

// Close removes the copies, once every Use has returned.
func (p *Pool) Close() (err error) {
	for _, c := range p.idle {
		err = errors.Join(err, c.Close())
	}
	p.idle = nil
	return err
}
