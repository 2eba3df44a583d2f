package supervisors

import "sync"

// Pool runs tasks in order on at most a fixed number of long-lived goroutines,
// which start as they are needed. A goroutine per task would spend much of its
// life growing its stack.
type Pool struct {
	mu      sync.Mutex
	wake    sync.Cond
	tasks   Line[func()]
	size    int
	workers int
	idle    int
	closed  bool
}

// NewPool returns a pool of at most size goroutines.
func NewPool(size int) *Pool {
	p := &Pool{size: size}
	p.wake.L = &p.mu
	return p
}

// Schedule queues a task and never blocks. Its callers bound the queue.
func (p *Pool) Schedule(task func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks.Push(task)
	switch {
	case p.idle > 0:
		p.idle--
		p.wake.Signal()
	case p.workers < p.size:
		p.workers++
		go p.work()
	}
}

// Do runs job as a task and ends op with its result, or with its panic.
func (p *Pool) Do(op *Op, job func() error) {
	p.Schedule(func() { op.Run(job) })
}

// Call runs a task that cannot panic, and waits for it.
func (p *Pool) Call(task func()) {
	var done sync.WaitGroup
	done.Add(1)
	p.Schedule(func() {
		defer done.Done()
		task()
	})
	done.Wait()
}

func (p *Pool) work() {
	retired := false
	defer func() {
		if !retired { // a task called runtime.Goexit, as t.Fatal does
			go p.work()
		}
	}()
	for task := p.next(); task != nil; task = p.next() {
		task()
	}
	retired = true
}

func (p *Pool) next() func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.tasks.Len() == 0 {
		if p.closed {
			p.workers--
			p.wake.Broadcast()
			return nil
		}
		p.idle++
		p.wake.Wait()
	}
	return p.tasks.Pop()
}

// Close waits for all tasks and ends the goroutines. A later task still runs,
// on a goroutine that ends with it.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed, p.idle = true, 0
	p.wake.Broadcast()
	for p.workers > 0 {
		p.wake.Wait()
	}
}
