package seats

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

const (
	localReaders = 64
	// A shared store batches its reads, and a claim may wait out a lease.
	sharedReaders = 4096
)

// Home is one storage while it is in use: the only one, the machine's, or that
// of a person from their sign-in to their sign-out.
type Home struct {
	Env    *Env
	Person string
	Vault  *vault.Vault
	Queue  *commit.Queue
	// Node is the parent of the actors that stop with the home.
	Node *supervisors.Node
	// IO runs reads. Assigning and Slots each run one job at a time.
	IO, Assigning, Slots *supervisors.Pool
	Options, Ledger      *Handle
	Post                 *Post
	Gauge                Gauge
	// Closed ends when the store has been closed.
	Closed *Op

	mu    sync.Mutex
	seats map[storage.Key]*Seat // those that have a record
	// all is roughly in the order of opening, which is that of their memory too.
	all []*Seat
	// unstoredEnds are called, by run, when the ledger has stored its end.
	unstoredEnds map[uint64]func()
}

// NewHome returns a home whose store opens at its first use, once after, if
// not nil, has ended.
func NewHome(ctx context.Context, env *Env, store storage.Store, person string, after *Op) *Home {
	h := &Home{
		Env: env, Person: person, Closed: &Op{},
		Assigning: supervisors.NewPool(1), Slots: supervisors.NewPool(1),
		seats: map[storage.Key]*Seat{},
	}
	settings := env.Settings
	h.Vault = vault.New(ctx, store, vault.Options{
		Store: storage.Options{
			Namespace: settings.Namespace, MaxRecordSize: settings.MaxRecordSize, Notify: h.notice, Logger: env.Report.Log,
		},
		Prepare: settings.Users.Prepare, PlatformInterface: settings.Users.PlatformInterface, After: after,
	})
	h.Queue = commit.NewQueue(h.Vault, settings, env.Clock, &env.Report.Counters, func() { env.Committed(h) })
	h.Queue.Shelf.Fail = env.Report.Fail
	if h.IO = supervisors.NewPool(localReaders); h.Vault.IsShared() {
		h.IO = supervisors.NewPool(sharedReaders)
	}
	return h
}

// Start loads the settings and the ledger, under node.
func (h *Home) Start(node *supervisors.Node) {
	h.Node = node
	h.Options = h.own(Address{Key: names.Settings, Kind: &h.Env.Options})
	h.Ledger = h.own(Address{Key: names.Ledger, Kind: &h.Env.Ledger})
	h.Post = newPost(h)
}

func (h *Home) own(at Address) *Handle {
	handle := NewHandle(h.Env)
	at.Parent = h.Node
	h.Open(handle, at, false)
	return handle
}

// Address says where a seat is, and how to make it if there is none.
type Address struct {
	// Key is zero for state that is never stored.
	Key    storage.Key
	Name   string
	Kind   *Kind
	Parent *supervisors.Node
	// Account says that it may be taken over, and takes mail.
	Account bool
}

// Loaded ends when the home's own records have been read, or have failed to be.
func (h *Home) Loaded() *Op {
	all := &Op{}
	all.Follow(h.Options.Loaded(), h.Ledger.Loaded(), cmp.Or(h.Post.outbox, h.Options).Loaded())
	return all
}

// Open gives handle the record at an address, and starts its load.
func (h *Home) Open(handle *Handle, at Address, takeOver bool) {
	_, step := handle.BeginLoad("load", at.Name)
	if err := h.Seat(handle, at, takeOver, step); err != nil {
		handle.End(err)
		step.Finish(err)
	}
}

// Seat gives handle the record at an address, and unless that fails, loads it
// and ends step. A record that another handle has is taken over, or else is errs.InUse.
func (h *Home) Seat(handle *Handle, at Address, takeOver bool, step *Op) error {
	h.mu.Lock()
	s, err := h.seatAt(at)
	var ousted *Handle
	if err == nil {
		ousted, err = s.take(handle, takeOver)
	}
	h.mu.Unlock()
	if err != nil {
		return err
	}
	if ousted != nil {
		ousted.tellEnded()
		s.tellTakenOver()
	}
	s.post(loadRecord, step, handle)
	return nil
}

// take needs home.mu. It returns the handle that it has ended, if any: ended any
// later, that one could outlast the seat's state.
func (s *Seat) take(handle *Handle, takeOver bool) (ousted *Handle, err error) {
	if ousted = s.handle; ousted != nil && !takeOver {
		return nil, s.errInUse()
	}
	if err = s.home.Env.Admit(s.actor.Backlog()); err == nil || s.home.Env.Err() != nil {
		err = handle.attach(s)
	}
	if err != nil {
		if s.tenancies == 0 && s.Root() == nil && !s.Grouped() {
			s.retire()
		}
		return nil, err
	}
	if s.handle = handle; ousted == nil {
		s.tenancies++
	} else if _, ended := ousted.endQuietly(errs.New(errs.TakenOver, "%s has joined again; use the new Player", s.name())); ended {
		return ousted, nil
	}
	return nil, nil
}

// seatAt needs h.mu.
func (h *Home) seatAt(at Address) (*Seat, error) {
	if err := h.Vault.Err(); err != nil {
		return nil, err
	}
	s := h.seats[at.Key]
	if s != nil {
		return s, nil
	}
	if s = newSeat(h, at); at.Key != (storage.Key{}) {
		h.seats[at.Key] = s
	}
	s.index, h.all = len(h.all), append(h.all, s)
	return s, nil
}

// remove needs h.mu.
func (h *Home) remove(s *Seat) {
	delete(h.seats, s.Key)
	last := len(h.all) - 1
	h.all[s.index] = h.all[last]
	h.all[s.index].index = s.index
	h.all = slices.Delete(h.all, last, last+1)
}

// Visit sends a request to the record at an address, which need not be loaded,
// and lets go of it afterwards. Unless shared is set, a record that has a
// handle is errs.InUse.
func (h *Home) Visit(at Address, shared bool, request Request, op *Op) {
	h.mu.Lock()
	s, err := h.seatAt(at)
	if err == nil && s.handle != nil && !shared {
		err = s.errInUse()
	}
	if err == nil {
		s.tenancies++
	}
	h.mu.Unlock()
	if err != nil {
		op.Finish(err)
		return
	}
	visit, left := &Op{}, &Op{}
	s.post(request, visit, nil)
	s.post(releaseRecord, left, nil)
	left.Then(func(error) { op.Follow(visit) })
}

// Find returns the seat of a record, or nil.
func (h *Home) Find(key storage.Key) *Seat {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seats[key]
}

// HolderOf returns the handle that has a record, or nil.
func (h *Home) HolderOf(key storage.Key) *Handle {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.seats[key]; s != nil {
		return s.handle
	}
	return nil
}

// All returns every seat.
func (h *Home) All() []*Seat {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.all)
}

// Shut drops every record unsaved, and refuses with reason whatever has not
// reached the store. The store is closed in the background.
func (h *Home) Shut(reason error) {
	h.Vault.Shut(reason)
	h.Queue.Shut(reason)
	for _, s := range h.All() {
		s.drop(reason)
	}
	go h.Closed.Run(func() error {
		for _, pool := range []*supervisors.Pool{h.Assigning, h.Slots, h.Post.pool, h.IO} {
			pool.Close()
		}
		h.Queue.Close()
		return h.Vault.Close()
	})
}

func (h *Home) notice(notice storage.Notice) {
	reporter := h.Env.Report
	switch notice.Kind {
	case storage.JournalDamaged:
		reporter.Log.Error("the store's journal is damaged: " + notice.Err.Error())
		reporter.Send(event.JournalDamaged{Err: notice.Err})
	case storage.UpkeepFailed:
		reporter.Fail("the store's background work", notice.Err)
	case storage.LeaseRegained:
		h.SaveAll(event.Retry)
	default:
		if s := h.Find(notice.Key); s != nil {
			s.notice(notice.Kind)
		}
	}
}

// Record names a record of this home in events.
func (h *Home) Record(kind event.Kind, key string) event.Record {
	return event.Record{Kind: kind, Key: key, Person: h.Person}
}

// ReportCopies tells what a read found among a record's copies.
func (h *Home) ReportCopies(record event.Record, stored storage.Record, header *messages.Header) {
	reporter := h.Env.Report
	if stored.Recovered {
		reporter.Warn("a copy is damaged; the other was loaded", record, event.Recovered{Record: record, CommittedWith: header.GetCommittedWith()})
		reporter.Notify(event.NoticeRecovered)
	}
	if stored.Forked {
		h.reportFork(record)
	}
}

func (h *Home) reportFork(record event.Record) {
	h.Env.Report.Warn("two copies had forked; the one that lost is kept in history", record, event.Forked{Record: record})
}

func (s *Seat) name() string { return report.Name(s.Record()) }

func (s *Seat) errInUse() error {
	return errs.New(errs.InUse, "%s is open already; leave or close it first", s.name())
}
