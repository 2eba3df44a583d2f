package seats

import (
	"cmp"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Request is a message to a seat's actor.
type Request = proto.Message

var (
	loadRecord    = &messages.LoadRecord{}
	deliverMail   = &messages.DeliverMail{}
	releaseRecord = &messages.ReleaseRecord{}
)

// Seat is a record that is live in memory, or is about to be.
type Seat struct {
	live.Holder
	home    *Home
	kind    *Kind
	actor   supervisors.Actor[Cargo]
	account bool
	nth     uint64

	// Guarded by home.mu. A tenancy runs from a handle's or a visit's start to
	// the end of its release; the seat stays while there is one.
	handle    *Handle
	tenancies int
	joining   *joining
	index     int // in home.all

	// hooked is the handle whose objects hold this state, if they are saved by hook.
	hooked atomic.Pointer[Handle]
	// claims counts the claims begun; claimed says that the last one holds.
	claims       atomic.Uint64
	claimed      atomic.Bool
	claimLost    atomic.Bool
	mailDue      atomic.Bool
	mailFailed   atomic.Bool
	unsavedSince atomic.Int64
	armed        atomic.Bool

	// Used by the actor's steps, one at a time.
	mailApplied   bool
	undeliverable map[string]bool

	mu       sync.Mutex
	absence  error
	timer    platform.Timer
	timerID  uint32
	failures uint32
	failure  error // of the last save
	retired  bool
	timedAt  int64 // of the group's last timed save that another member started
	timed    *Op
}

func newSeat(h *Home, at Address) *Seat {
	s := &Seat{home: h, kind: at.Kind, account: at.Account, nth: h.Env.opened.Add(1)}
	s.Realm, s.Keeper, s.Owner = &h.Env.Realm, s, s
	s.Key, s.Name, s.Schema = at.Key, at.Name, &at.Kind.Schema
	if at.Key != (storage.Key{}) || at.Kind == &h.Env.Outbox {
		s.Queue = h.Queue
	}
	s.Owned = h.Vault.IsShared() && s.Queue != nil && (at.Kind == &h.Env.Profile || at.Kind == &h.Env.World)
	title := at.Kind.Kind.String()
	if at.Name != "" {
		title += " " + at.Name
	}
	s.actor.Start(at.Parent, title, h.Env.Serve)
	return s
}

// Home returns the storage that the seat is in.
func (s *Seat) Home() *Home { return s.home }

func (s *Seat) record() event.Record { return s.home.Record(s.kind.Kind, s.Name) }

// post sends a request to the actor, after any Update that is running.
func (s *Seat) post(request Request, op *Op, from *Handle) {
	s.After(func() {
		s.NextSave.Store(nil) // a later save must not share one from before this
		s.actor.Post(request, op, Cargo{Seat: s, Handle: from})
	})
}

// begin posts a request of the runtime's own.
func (s *Seat) begin(verb string, request Request) *Op {
	op := s.home.Env.Requests.Begin(verb, s.Name)
	s.post(request, op, nil)
	return op
}

// Refusal implements live.Keeper.
func (s *Seat) Refusal() error {
	if !s.Owned {
		return nil
	}
	return s.home.Vault.Leased()
}

// Absence implements live.Keeper.
func (s *Seat) Absence() error {
	if err := s.mishap(); err != nil {
		return err
	}
	return errs.New(errs.Busy, "%s is not loaded", s.name())
}

// mishap returns what took the state away or kept it from loading, or nil.
func (s *Seat) mishap() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.home.Vault.Err(), s.absence)
}

func (s *Seat) setAbsence(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.absence = err
}

func (s *Seat) currentHandle() *Handle {
	s.home.mu.Lock()
	defer s.home.mu.Unlock()
	return s.handle
}

// vacate takes the seat from handle, or from any if that is nil, and returns
// the one that had it. The caller then owes the seat a release.
func (s *Seat) vacate(handle *Handle) *Handle {
	s.home.mu.Lock()
	defer s.home.mu.Unlock()
	had := s.handle
	if handle != nil && had != handle {
		return nil
	}
	s.handle = nil
	return had
}

func (s *Seat) oust(handle *Handle, reason error) {
	if handle.End(reason) {
		s.tellTakenOver()
	}
}

func (s *Seat) tellTakenOver() {
	if s.home.Env.Report.Heard() {
		s.home.Env.Report.Send(event.TakenOver{Record: s.record()})
	}
}

// retire ends a seat that is unloaded and has no tenancy. It needs home.mu.
func (s *Seat) retire() {
	s.home.remove(s)
	s.stopTimers()
	// Stopping ends the requests still in line, whose followers may want home.mu.
	s.home.IO.Schedule(func() { s.actor.Stop(errLeft) })
}

var errLeft = errs.New(errs.Closed, "it has been left or closed")

// drop forgets the state, saved or not.
func (s *Seat) drop(reason error) {
	s.Lose(reason)
	s.hooked.Store(nil)
	s.stopTimers()
	if handle := s.vacate(nil); handle != nil {
		handle.evict(s, reason)
	}
}

func (s *Seat) notice(kind storage.NoticeKind) {
	switch {
	case kind == storage.Wanted && s.actor.Backlog() < 2:
		s.begin("hand over", &messages.HandOver{Claim: s.claims.Load()})
	case kind == storage.MailArrived:
		s.expectMail()
	case kind == storage.Lost:
		s.claimLost.Store(true)
		s.loseClaim()
	}
}

// Lost implements commit.Owner.
func (s *Seat) Lost(reason error) {
	s.home.Env.Report.Lost.Add(1)
	s.setAbsence(reason)
	s.hooked.Store(nil)
	s.home.Env.Report.Fail("keeping "+s.name(), reason)
	if handle := s.vacate(nil); handle != nil {
		s.oust(handle, reason)
		s.begin("release", &messages.ReleaseRecord{Discard: true})
	} else {
		s.retryLater()
	}
}

// Reverted implements commit.Owner.
func (s *Seat) Reverted(group []string) {
	s.hooked.Store(nil)
	s.unsavedSince.Store(0)
	s.home.Env.Report.Reverted.Add(1)
	s.home.Env.Report.Warn("a group lost a member, and went back to what is stored", s.record(), event.Reverted{Record: s.record(), Group: group})
	s.begin("refresh", &messages.RefreshObjects{})
	s.expectMail()
}

// Forked implements commit.Owner.
func (s *Seat) Forked() { s.home.reportFork(s.record()) }
