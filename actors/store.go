package actors

import (
	"context"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

const (
	// shardCount spreads accounts and worlds over parents, so that joins go side by side.
	shardCount   = 8
	localReaders = 64
	// A shared store batches its reads, and a claim may wait out a lease.
	sharedReaders = 4096
	mailCounters  = 32
	machineID     = 1
)

// store is one storage while it is in use: the machine's, or a person's from
// their sign-in to their sign-out. No field changes once its user actor runs.
type store struct {
	*host
	id      uint64
	person  string
	stint   uint64    // marks the slots that it saves, if servers share it
	began   time.Time // set likewise
	kinds   *Kinds
	vault   *vault.Vault
	queue   *commit.Queue
	records live.Index
	opened  atomic.Uint64 // counts the records
	// Work on one pool may wait for work on those after it, and never the other way.
	callers, steps, io, counting *supervisors.Pool
	// mender is idle, unless there are indexes and accounts are kept here.
	mender mender
	// closed ends when the storage has been closed.
	closed Op

	user, space              ref
	shards                   []*ref
	post                     *post  // nil unless accounts get mail here
	slots                    *slots // nil unless slots can be kept here
	settings, ledger, outbox live.Handle
}

// storeMaker makes stores, whose actors are yet to be spawned.
type storeMaker struct {
	*host
	values      context.Context // gives its values to the stores that open later
	kinds       *Kinds
	game        *Game
	coordinator *ref
	perUser     storage.PerUser // nil with one folder for everybody
}

func (m *storeMaker) forMachine(backing storage.Store) *store {
	s := m.newStore(machineID, "", backing, nil)
	var children []*ref
	for i := range shardCount {
		s.shards = append(s.shards, supervisors.Define(&ref{}, "shard "+strconv.Itoa(i), &shard{s, m.coordinator}))
	}
	if m.perUser == nil {
		children = append(children, s.defineSlotWriter(m.game))
	}
	if len(m.kinds.Profile.Mail) > 0 {
		children = append(children, s.definePostOffice())
	}
	supervisors.Define(&s.user, "machine", &user{shard{s, m.coordinator}}, append(append(children, &s.space), s.shards...)...)
	return s
}

// forPerson returns a store that opens once after, unless nil, has ended.
func (m *storeMaker) forPerson(id uint64, place int32, person string, after *Op) *store {
	s := m.newStore(id, person, m.perUser.ForUser(person), after)
	supervisors.Define(&s.user, "user "+strconv.Itoa(int(place)), &user{shard{s, m.coordinator}}, &s.space, s.defineSlotWriter(m.game))
	return s
}

func (m *storeMaker) newStore(id uint64, person string, backing storage.Store, after *Op) *store {
	s := &store{host: m.host, id: id, person: person, kinds: m.kinds}
	s.settings.Shared, s.ledger.Shared, s.outbox.Shared = &m.Shared, &m.Shared, &m.Shared
	s.vault = vault.New(m.values, backing, vault.Options{
		Store: storage.Options{
			Namespace: m.Settings.Namespace, MaxRecordSize: m.Settings.MaxRecordSize, ReadableBy: m.kinds.Profile.OldestReader(),
			Gap: max(m.Settings.History.ServerGap, time.Nanosecond), Notify: s.notice, Logger: m.Report.Log,
		},
		Prepare: m.Settings.Users.Prepare, PlatformInterface: m.Settings.Users.PlatformInterface, After: after,
	})
	s.queue = commit.NewQueue(s.vault, m.Settings, m.Clock, &m.Report.Counters, s)
	s.queue.Shelf.Fail = m.Report.Fail
	// The coordinator and the slot writer each have one step under way at most.
	s.steps, s.io, s.counting = supervisors.NewPool(2), supervisors.NewPool(localReaders), supervisors.NewPool(mailCounters)
	s.callers = supervisors.NewPool(shardCount)
	if s.vault.IsShared() {
		s.io, s.stint, s.began = supervisors.NewPool(sharedReaders), rand.Uint64()|1, m.Clock.Now()
	}
	supervisors.Define(&s.space, "space monitor", &spaceMonitor{store: s})
	return s
}

// prepare ends op once the storage is ready, and its own records have been read.
func (s *store) prepare(op *Op) *Op {
	var loads []*Op
	open := func(handle *live.Handle, at *messages.Address) {
		s.user.Send(s.opening(handle, at))
		loads = append(loads, handle.Loaded())
	}
	open(&s.settings, &messages.Address{Kind: messages.RecordKind_RECORD_KIND_SETTINGS})
	open(&s.ledger, &messages.Address{Kind: messages.RecordKind_RECORD_KIND_LEDGER})
	if s.post != nil {
		open(&s.outbox, &messages.Address{Kind: messages.RecordKind_RECORD_KIND_LETTER, Unstored: true})
	}
	// A record that cannot be read fails no sign-in. A storage that cannot be opened does.
	op.Step(func(error) error { return s.vault.Trouble() }).Follow(loads...)
	return op
}

// opening makes a handle busy, and returns the request that gives it a record.
func (s *store) opening(handle *live.Handle, at *messages.Address) envelope {
	step := &Op{}
	handle.Loading(step, s.requests.Begin("load", at.GetName()))
	return from(handle, &messages.OpenRecord{Address: at}, step)
}

var shardSeed = maphash.MakeSeed()

// parentOf returns the actor that starts and stops the actor of a record.
func (s *store) parentOf(at *messages.Address) *ref {
	if s.shards == nil || !at.GetAccount() && at.GetKind() != messages.RecordKind_RECORD_KIND_WORLD {
		return &s.user
	}
	return s.shards[maphash.String(shardSeed, at.GetName())%shardCount]
}

// keyOf returns where a record is stored, or zero if it is not.
func keyOf(at *messages.Address) storage.Key {
	switch kind := at.GetKind(); {
	case at == nil || at.GetUnstored():
		return storage.Key{}
	case at.GetAccount():
		return names.Account(at.GetName())
	case kind == messages.RecordKind_RECORD_KIND_WORLD:
		return names.World(at.GetName())
	case kind == messages.RecordKind_RECORD_KIND_SETTINGS:
		return names.Settings
	case kind == messages.RecordKind_RECORD_KIND_LEDGER:
		return names.Ledger
	}
	return names.Local(at.GetName())
}

// find returns a record that is in memory, or nil.
func (s *store) find(key storage.Key) *liveRecord { return recordOf(s.records.Find(key)) }

// ctx returns a context that ends when the store is shut.
func (s *store) ctx() context.Context { return s.vault.Context() }

// shut is the gate of a sign-out. It drops every record unsaved, and refuses with
// reason whatever has not reached the storage. Shutting twice does no harm.
func (s *store) shut(reason error) {
	s.vault.Shut(reason)
	s.queue.Shut(s.vault.Err())
	for _, holder := range s.records.All() {
		holder.Lose(reason)
		holder.Unhook()
	}
	for _, own := range []*live.Handle{&s.settings, &s.ledger, &s.outbox} {
		own.End(reason, true)
	}
}

// close shuts the store, and closes it in the background once its work has ended.
func (s *store) close(reason error) {
	s.shut(reason)
	go s.closed.Run(func() error {
		s.mender.await()
		s.callers.Close()
		s.steps.Close()
		s.io.Close()
		s.counting.Close()
		s.queue.Close()
		return s.vault.Close()
	})
}

// Committed implements commit.Listener.
func (s *store) Committed() {
	if s.Settings.LowStorageWarning > 0 {
		s.space.Tell(committed)
	}
}

var committed = &messages.Committed{}

// notice passes on what the storage has found or been told.
func (s *store) notice(notice storage.Notice) {
	switch r := s.find(notice.Key); {
	case notice.Kind == storage.JournalDamaged:
		s.Report.Log.Error("the store's journal is damaged: " + notice.Err.Error())
		s.Report.Send(event.JournalDamaged{Err: notice.Err})
	case notice.Kind == storage.UpkeepFailed:
		s.Report.Fail("the store's background work", notice.Err)
	case notice.Kind == storage.LeaseRegained:
		s.saveAll(event.Retry)
	case storage.Conflicted <= notice.Kind && notice.Kind <= storage.Retaken:
		s.noticeOfFolder(notice)
	case notice.Kind == storage.Rewound:
		s.doubtAll(commit.MaybeLost)
	case notice.Kind == storage.Restored:
		s.doubtAll(commit.Restored)
	case r == nil:
	case notice.Kind == storage.Overwritten:
		r.Forked()
	case notice.Kind == storage.Wanted:
		r.actor.Tell(&messages.RecordWanted{})
	case notice.Kind == storage.MailArrived:
		r.actor.Tell(&messages.MailArrived{})
	case notice.Kind == storage.Lost:
		// In this order, a load that ends meanwhile meets one or the other.
		r.actor.Tell(&messages.ClaimLost{})
		r.loseClaimBy(notice.Err)
	}
}

// fewRecords is how many a moment can afford to look for in a folder, one by one.
const fewRecords = 64

// saveAll saves every record that has changed, or whose hook may change it. At a
// moment it also saves those whose files somebody has removed.
func (s *store) saveAll(cause event.Cause, except ...*liveRecord) *Op {
	holders := s.records.All()
	saves := make([]*Op, 0, len(holders))
	mayHaveVanished := cause == event.Lifecycle && s.vault.IsSynced()
	for _, holder := range holders {
		unchangedToo := mayHaveVanished && (holder.Key.Space == storage.Local || len(holders) <= fewRecords)
		if r := recordOf(holder); !slices.Contains(except, r) {
			saves = append(saves, r.saveIfChanged(cause, unchangedToo))
		}
	}
	return allOf(saves)
}

// allOf ends with the results of saveIfChanged.
func allOf(saves []*Op) *Op {
	all := &Op{}
	// An actor retires only with nothing unsaved.
	all.FollowExcusing(errLeft, slices.DeleteFunc(saves, func(save *Op) bool { return save == nil })...)
	return all
}

// about names a record of this store in events.
func (s *store) about(kind event.Kind, key string) event.Record {
	return event.Record{Kind: kind, Key: key, Person: s.person}
}

// reportCopies tells what a read found among a record's copies.
func (s *store) reportCopies(about event.Record, key storage.Key, stored storage.Record, header *messages.Header) {
	if stored.Recovered {
		recovered := event.Recovered{Record: about, CommittedWith: s.queue.Shelf.PartnersAtFallback(key, header)}
		s.Report.Warn("a copy is damaged; the other was loaded", about, recovered)
		s.Report.Notify(event.NoticeRecovered)
	}
	if stored.Forked {
		s.reportFork(about)
	}
}

func (s *store) reportFork(about event.Record) {
	s.Report.Warn("two copies had forked; the one that lost is kept in history", about, event.Forked{Record: about})
}
