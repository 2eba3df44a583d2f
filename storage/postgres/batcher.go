package postgres

import (
	"context"
	"sync"
)

const (
	batchWorkers = 2
	batchSize    = 256
)

// batcher answers questions from many goroutines with few queries. A lone
// question goes at once; those that come meanwhile share the next query.
type batcher[Q, A any] struct {
	spawn func(func())
	query func([]Q) ([]A, error)

	mu      sync.Mutex
	queue   []*question[Q, A]
	workers int
}

type question[Q, A any] struct {
	asked  Q
	answer A
	err    error
	done   chan struct{}
}

func (b *batcher[Q, A]) ask(ctx context.Context, asked Q) (none A, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	q := &question[Q, A]{asked: asked, done: make(chan struct{})}
	b.mu.Lock()
	b.queue = append(b.queue, q)
	if b.workers < batchWorkers {
		b.workers++
		b.spawn(b.work)
	}
	b.mu.Unlock()
	select {
	case <-q.done:
		return q.answer, q.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (b *batcher[Q, A]) work() {
	for batch := b.next(); len(batch) > 0; batch = b.next() {
		asked := make([]Q, len(batch))
		for i, q := range batch {
			asked[i] = q.asked
		}
		answers, err := b.query(asked)
		if err != nil && sqlState(err) == "" {
			// Out of touch: the rest would each wait out the limit in turn.
			batch = append(batch, b.drain()...)
		}
		for i, q := range batch {
			if q.err = err; err == nil {
				q.answer = answers[i]
			}
			close(q.done)
		}
	}
}

// next takes a batch, or retires the worker.
func (b *batcher[Q, A]) next() []*question[Q, A] {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(b.queue), batchSize)
	batch := b.queue[:n:n]
	if b.queue = b.queue[n:]; len(b.queue) == 0 {
		b.queue = nil // or it would keep the answers alive
	}
	if n == 0 {
		b.workers--
	}
	return batch
}

func (b *batcher[Q, A]) drain() (all []*question[Q, A]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	all, b.queue = b.queue, nil
	return all
}
