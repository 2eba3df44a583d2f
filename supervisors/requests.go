package supervisors

import "sync"

// Requests is the table of open operations. It lives outside the actors, so
// that no crash can lose one. The zero value is empty.
type Requests struct {
	mu     sync.Mutex
	newest *Op
	open   int
}

// Begin opens an operation. The verb and subject name it in messages.
func (t *Requests) Begin(verb, subject string) *Op {
	op := Named(verb, subject)
	t.Add(op)
	return op
}

// Add lists an operation that nobody else has yet.
func (t *Requests) Add(op *Op) {
	t.mu.Lock()
	defer t.mu.Unlock()
	op.table = t
	if op.older = t.newest; op.older != nil {
		op.older.newer = op
	}
	t.newest = op
	t.open++
}

// Len returns the number of open operations.
func (t *Requests) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open
}

// Open returns the operations that have not ended, oldest first.
func (t *Requests) Open() []*Op {
	t.mu.Lock()
	defer t.mu.Unlock()
	ops := make([]*Op, t.open)
	for i, op := t.open-1, t.newest; op != nil; i, op = i-1, op.older {
		ops[i] = op
	}
	return ops
}

func (t *Requests) remove(op *Op) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if op.older != nil {
		op.older.newer = op.newer
	}
	if op.newer != nil {
		op.newer.older = op.older
	} else {
		t.newest = op.older
	}
	op.older, op.newer = nil, nil
	t.open--
}
