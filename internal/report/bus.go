package report

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
)

const (
	subscriberBuffer = 4096
	mostReplayed     = 256
)

// Bus hands events to subscribers without ever waiting for one.
type Bus struct {
	opened, subscribed atomic.Bool

	mu          sync.Mutex
	subscribers []*subscriber
	replayed    []event.Event
	closed      bool
}

type subscriber struct {
	events  chan event.Event
	dropped int
}

// Opened marks the end of Open. Nobody could subscribe before it, so what was
// sent until then is replayed to each subscriber, as diagnostics always are.
func (b *Bus) Opened() { b.opened.Store(true) }

// Heard reports whether an ordinary event is worth making.
func (b *Bus) Heard() bool { return b.subscribed.Load() || !b.opened.Load() }

// Send hands e to every subscriber that has room for it.
func (b *Bus) Send(e event.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, lasting := e.(event.Diagnostic)
	if (lasting || !b.opened.Load()) && len(b.replayed) < mostReplayed {
		b.replayed = append(b.replayed, e)
	}
	for _, s := range b.subscribers {
		// One place is kept for the count of dropped events at the end.
		if len(s.events) >= subscriberBuffer-2 {
			s.dropped++
			continue
		}
		s.confess()
		s.events <- e
	}
}

func (s *subscriber) confess() {
	if s.dropped > 0 {
		s.events <- event.Dropped{Count: s.dropped}
		s.dropped = 0
	}
}

func (s *subscriber) end() {
	s.confess()
	close(s.events)
}

// Subscribe returns a channel of events, which stop or Close closes.
func (b *Bus) Subscribe() (events <-chan event.Event, stop func()) {
	s := &subscriber{events: make(chan event.Event, subscriberBuffer)}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.replayed {
		s.events <- e
	}
	if b.closed {
		s.end()
	} else {
		b.subscribers = append(b.subscribers, s)
		b.subscribed.Store(true)
	}
	return s.events, func() { b.unsubscribe(s) }
}

func (b *Bus) unsubscribe(s *subscriber) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.subscribers, s); i >= 0 {
		b.subscribers = slices.Delete(b.subscribers, i, i+1)
		b.subscribed.Store(len(b.subscribers) > 0)
		s.end()
	}
}

// Close ends every subscription.
func (b *Bus) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.subscribers {
		s.end()
	}
	b.subscribers, b.closed = nil, true
}
