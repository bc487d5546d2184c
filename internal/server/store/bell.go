package store

import (
	"context"
	"fmt"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// insertTopic is where River's workers hear of new jobs.
const insertTopic = "river_insert"

func insertNotice(queue string) string { return fmt.Sprintf(`{"queue": %q}`, queue) }

// belledDriver replaces River's SQLite notifications, which are rows that a
// listener polls for every 50 ms. Only one process serves a data folder, so a
// channel does the same at once.
type belledDriver struct {
	*riversqlite.Driver
	bell *bell
}

func (d belledDriver) SupportsListenNotify() bool { return false }

func (d belledDriver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener {
	return d.bell
}

type bell struct{ queues chan string }

func newBell() *bell { return &bell{queues: make(chan string, 256)} }

// ring never blocks. The channel fills only while no workers run, and they
// fetch as they start.
func (b *bell) ring(queues []string) {
	for _, queue := range queues {
		select {
		case b.queues <- queue:
		default:
		}
	}
}

func (b *bell) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-b.queues:
		return &riverdriver.Notification{Topic: insertTopic, Payload: insertNotice(queue)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// There is no connection to manage.

func (*bell) Close(context.Context) error            { return nil }
func (*bell) Connect(context.Context) error          { return nil }
func (*bell) Listen(context.Context, string) error   { return nil }
func (*bell) Ping(context.Context) error             { return nil }
func (*bell) Schema() string                         { return "" }
func (*bell) SetAfterConnectExec(string)             {}
func (*bell) Unlisten(context.Context, string) error { return nil }
