package postgres

import (
	"slices"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// exchangeSize bounds the keys of one exchange, so that it ends in time.
const exchangeSize = 4000

// claims is what this server owns, waits for and has yet to give up. It does no
// I/O: next says what to tell the database, and finish takes the answer.
type claims struct {
	mu        sync.Mutex
	held      map[storage.Key]*claim
	waiting   map[storage.Key][]*request
	releasing map[storage.Key][]chan error
}

// manner is how a claim is made.
type manner uint8

const (
	taking    manner = iota // fails if another server has the key open
	asking                  // has that server let go
	borrowing               // is taking, for so short a time that others wait
)

// grant is a claim as the database gave it.
type grant struct {
	epoch int64
	since time.Time
	brief bool
}

type claim struct {
	grant
	layout  layout // as of the last read or commit
	reading int    // calls of Claim that have yet to return
	kept    bool   // one of them has told its caller that the claim holds
}

// request is a call of Claim. Its claim or err is set before done closes.
type request struct {
	manner manner
	sent   bool
	claim  *claim
	err    error
	done   chan struct{}
}

// exchange is one call of savepoint_exchange_claims.
type exchange struct {
	released, claimed, asked, borrowed []storage.Key
	releasers                          []chan error
	full                               bool // more may be waiting
}

func newClaims() *claims {
	return &claims{
		held:      map[storage.Key]*claim{},
		waiting:   map[storage.Key][]*request{},
		releasing: map[storage.Key][]chan error{},
	}
}

func (r *request) grant(held *claim) {
	held.reading++
	r.claim = held
	close(r.done)
}

func (r *request) deny(err error) {
	r.err = err
	close(r.done)
}

// request starts a claim, which is done at once if the key is held.
func (c *claims) request(key storage.Key, how manner) *request {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &request{manner: how, done: make(chan struct{})}
	if held := c.held[key]; held != nil {
		r.grant(held)
	} else {
		c.waiting[key] = append(c.waiting[key], r)
	}
	return r
}

// conclude ends a request, answered or not. What no caller keeps is given up.
// It reports whether the claim still holds.
func (c *claims) conclude(key storage.Key, r *request, keep bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch held := r.claim; {
	case held == nil && r.err == nil:
		if c.dismiss(key, func(other *request) bool { return other == r }); r.sent && c.waiting[key] == nil {
			c.giveUp(key)
		}
	case held != nil && c.held[key] == held:
		held.reading--
		if held.kept = held.kept || keep; held.kept || held.reading > 0 {
			return true
		}
		c.giveUp(key)
	}
	return false
}

// dismiss removes the requests that match from those waiting for key.
func (c *claims) dismiss(key storage.Key, match func(*request) bool) {
	if c.waiting[key] = slices.DeleteFunc(c.waiting[key], match); len(c.waiting[key]) == 0 {
		delete(c.waiting, key)
	}
}

func (c *claims) giveUp(key storage.Key, tell ...chan error) {
	delete(c.held, key)
	c.releasing[key] = append(c.releasing[key], tell...)
}

// release gives up a key, and returns where the first try's result will come.
func (c *claims) release(key storage.Key) <-chan error {
	c.mu.Lock()
	defer c.mu.Unlock()
	result := make(chan error, 1)
	c.giveUp(key, result)
	return result
}

func (c *claims) next() (e exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, releasers := range c.releasing {
		if e.full = len(e.released) == exchangeSize; e.full {
			return e
		}
		e.released, e.releasers = append(e.released, key), append(e.releasers, releasers...)
		delete(c.releasing, key)
	}
	for key, requests := range c.waiting {
		if e.full = len(e.claimed) == exchangeSize; e.full {
			return e
		}
		e.claimed = append(e.claimed, key)
		if slices.ContainsFunc(requests, func(r *request) bool { return r.manner == asking }) {
			e.asked = append(e.asked, key)
		} else if !slices.ContainsFunc(requests, func(r *request) bool { return r.manner == taking }) {
			e.borrowed = append(e.borrowed, key)
		}
		for _, r := range requests {
			r.sent = true
		}
	}
	return e
}

// finish takes the keys that an exchange was granted, and those that are open elsewhere.
func (c *claims) finish(e exchange, epoch int64, at time.Time, granted, inUse []storage.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, releaser := range e.releasers {
		releaser <- nil
	}
	for _, key := range granted {
		if _, releasing := c.releasing[key]; releasing || c.waiting[key] == nil {
			// Given up meanwhile. Whoever waits now claims it anew.
			c.giveUp(key)
			for _, r := range c.waiting[key] {
				r.sent = false
			}
			continue
		}
		c.held[key] = &claim{grant: grant{epoch, at, slices.Contains(e.borrowed, key)}}
		for _, r := range c.waiting[key] {
			r.grant(c.held[key])
		}
		delete(c.waiting, key)
	}
	for _, key := range inUse {
		c.dismiss(key, func(r *request) bool {
			if r.sent && r.manner != asking {
				r.deny(errs.New(errs.InUse, "another server has %v; close it there, or wait for that server's lease to lapse", key))
			}
			return r.err != nil
		})
	}
}

// fail ends every waiting call after an exchange that may or may not have run.
// The keys that it could have claimed are released with the next.
func (c *claims) fail(e exchange, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range slices.Concat(e.released, e.claimed) {
		c.giveUp(key)
	}
	for key, releasers := range c.releasing {
		e.releasers, c.releasing[key] = append(e.releasers, releasers...), nil
	}
	for _, releaser := range e.releasers {
		releaser <- err
	}
	for key, requests := range c.waiting {
		for _, r := range requests {
			r.deny(failure("claiming "+key.String(), err))
		}
	}
	clear(c.waiting)
}

// epoch returns what a write of an owned key must show.
func (c *claims) epoch(key storage.Key) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.held[key]; held != nil {
		return held.epoch
	}
	return claimGone
}

// layout returns how an owned record is stored, if that is known.
func (c *claims) layout(key storage.Key) layout {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.held[key]; held != nil {
		return held.layout
	}
	return layout{}
}

func (c *claims) setLayout(key storage.Key, stored layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.held[key]; held != nil {
		held.layout = stored
	}
}

// owns reports whether the caller has been told that it owns key.
func (c *claims) owns(key storage.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held[key] != nil && c.held[key].kept
}

func (c *claims) none() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.held) == 0
}

// grants returns the claims that this server believes it has.
func (c *claims) grants() map[storage.Key]grant {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make(map[storage.Key]grant, len(c.held))
	for key, held := range c.held {
		all[key] = held.grant
	}
	return all
}

// keepOnly forgets the claims that the database no longer has, and returns
// those that the caller believed it owned.
func (c *claims) keepOnly(keys []storage.Key) (lost []storage.Key) {
	stored := make(map[storage.Key]bool, len(keys))
	for _, key := range keys {
		stored[key] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, held := range c.held {
		if !stored[key] {
			delete(c.held, key)
			if held.kept {
				lost = append(lost, key)
			}
		}
	}
	return lost
}
