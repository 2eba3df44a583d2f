package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// gold is the only part of every record.
var gold = state.NewPart[int]("gold", nil, state.Options{})

// scene is the runtime that a transcript plays on, and the game around it.
type scene struct {
	*System
	t       *testing.T
	options []string
	say     func(format string, args ...any)
	disk    *disk
	heard   <-chan event.Event
	handles map[string]*live.Handle
	objects map[string]int // the gold that hooks copy in and out
}

func startScene(t *testing.T, options []string, probes supervisors.Probes, say func(string, ...any)) *scene {
	s := &scene{t: t, options: options, say: say, disk: &disk{}, handles: map[string]*live.Handle{}, objects: map[string]int{}}
	const limit = 1 << 20
	kind := func(kind event.Kind, parts ...state.Definition) Kind {
		layout, err := state.Compile(kind.String(), append(parts, gold))
		must(t, err)
		return Kind{Schema: schema.Schema{Kind: kind, Layout: layout, Limit: limit}}
	}
	settings := &rules.Settings{
		Namespace: storage.DefaultNamespace, MaxRecordSize: limit, LowStorageWarning: 10_000,
		Profiles:  rules.Profiles{NewName: "Player", MaxNamed: 8},
		Slots:     rules.Slots{AutosaveSlots: 3},
		Lifecycle: rules.Lifecycle{HasGame: true, SaveOnFocusLoss: true, MinimumGap: 5 * time.Second},
	}
	plan := Plan{
		Settings: settings, Clock: platform.SystemClock{}, Report: report.New(zap.NewNop(), nil), Store: s.disk.ForUser(""),
		Kinds: Kinds{
			Profile: kind(event.Profile, Receipts), World: kind(event.World), GameSettings: kind(event.Settings),
			Ledger: kind(event.Ledger), Outbox: kind(event.Letter),
		},
		Game: GamePlan{Schema: kind(event.Slot).Schema},
	}
	for _, option := range options {
		switch option {
		case "autosave":
			settings.Profiles.Autosave, settings.Slots.AutosaveEvery = 10*time.Second, time.Minute
		case "named-profiles":
			settings.Profiles.Keys = rules.ByName
		case "users-apart":
			plan.Store = struct {
				storage.Store
				*disk
			}{plan.Store, s.disk}
		case "shared":
			plan.Store = sharedStore{plan.Store, say}
		case "hooks":
			plan.Game.Hooks, plan.Game.PlayersCapture, plan.Game.PlayersShow = s.hooks("game"), true, true
		case "mail":
			plan.Profile.Mail = map[string]*Letters{"gift": {Name: "gift", Schema: kind(event.Letter).Schema, Apply: func(_, to *live.Scope) error {
				gold.Set(to.Draft(), gold.Get(to.Draft())+1)
				return nil
			}}}
		default:
			t.Fatalf("unknown option %q", option)
		}
	}
	var err error
	s.System, err = Start(probe.With(t.Context(), probe.Probes{Probes: probes}), plan)
	must(t, err)
	s.heard, _ = s.Report.Subscribe()
	return s
}

func (s *scene) hooks(name string) live.Hooks {
	return live.Hooks{
		BeforeSave: func(scope *live.Scope, _ event.Cause) error {
			if s.objects[name] < 0 {
				return errors.New("the hook failed")
			}
			s.say("hook saves %d from %s", s.objects[name], name)
			gold.Set(scope.Draft(), s.objects[name])
			return nil
		},
		AfterLoad: func(scope *live.Scope) error {
			s.objects[name] = gold.Get(scope.Draft())
			s.say("hook loads %d into %s", s.objects[name], name)
			return nil
		},
	}
}

// handle returns the handle of that name, which is made at its first mention.
func (s *scene) handle(name string) *live.Handle {
	if s.handles[name] == nil {
		if s.handles[name] = (&live.Handle{Shared: &s.Shared}); slices.Contains(s.options, "hooks") {
			s.handles[name].Hooks = s.hooks(name)
		}
	}
	return s.handles[name]
}

func (s *scene) access(name string) live.Access {
	if name == "game" {
		return s.Game
	}
	return s.handle(name)
}

// actor returns the actor of that name that a message is for.
func (s *scene) actor(name string, message proto.Message) *ref {
	switch first, rest, _ := strings.Cut(name, " "); first {
	case "coordinator":
		return &s.coordinator
	case "game":
		return &s.Game.actor
	case "lifecycle":
		return &s.lifecycle
	case "slot":
		return &s.roster.Load().saving.slots.writer
	case "space":
		return &s.machine.space
	case "post":
		return &s.machine.post.office
	case "user":
		return &s.roster.Load().people[int32(s.number(rest))].store.user
	case "shard":
		return s.machine.parentOf(message.(interface{ GetAddress() *messages.Address }).GetAddress())
	case "profile":
		return &s.machine.find(names.Account(rest)).actor
	}
	s.t.Fatalf("unknown actor %q", name)
	return nil
}

func (s *scene) number(word string) int {
	n, err := strconv.Atoi(word)
	must(s.t, err)
	return n
}

// act does what is no message, and returns its Op if it has one.
func (s *scene) act(verb string, words []string) *Op {
	switch words = append(words, ""); verb {
	case "pass":
		span, err := time.ParseDuration(words[0])
		must(s.t, err)
		time.Sleep(span)
	case "poll":
		s.poll()
	case "store":
		s.disk.set(words[0], words[1])
	case "free":
		s.disk.stores[""].SetQuota(uint64(s.number(words[0])))
	case "leave", "discard":
		return s.Leave(s.handle(words[0]), verb == "discard")
	case "gift":
		kind := s.LettersCalled("gift")
		return s.Send(Letter{Kind: kind, Contents: kind.Layout.Defaults(), To: words[0], Key: words[1]})
	case "fill":
		for i := range s.number(words[1]) {
			key := storage.Key{Space: storage.Mail, Name: words[0], Item: fmt.Sprint("old", i)}
			must(s.t, s.machine.queue.Write(storage.Write{Key: key, Data: [][]byte{{0}}}))
		}
	case "objects":
		s.objects[words[0]] = s.number(words[1])
	case "set":
		scope := new(live.Scope)
		must(s.t, scope.Update(s.access(words[0]), func() error {
			gold.Set(scope.Draft(), s.number(words[1]))
			return nil
		}))
	case "show":
		s.show(s.access(words[0]))
	case "stored":
		s.showStored(words[0])
	case "actors":
		s.showActors(s.tree.Outline(), strings.TrimSpace(strings.Join(words, " ")))
	default:
		s.t.Fatalf("unknown verb %q", verb)
	}
	return nil
}

// comeToRest waits until nothing is left to happen but timers, hooks and stalled calls.
func comeToRest() {
	time.Sleep(time.Microsecond) // for the calls of the store
	synctest.Wait()
}

// poll goes on until no hook waits, since one Poll may or may not stay for a hook
// that another goroutine is about to add.
func (s *scene) poll() {
	for {
		select {
		case <-s.Polls.Waiting():
			s.Polls.Poll()
			comeToRest()
		default:
			return
		}
	}
}

func (s *scene) show(access live.Access) {
	scope := new(live.Scope)
	if err := scope.View(access, func() error {
		s.say("%d gold", gold.Get(scope.Draft()))
		return nil
	}); err != nil {
		s.say("%s", outcome(err))
	}
}

func (s *scene) showStored(account string) {
	stored, err := s.machine.vault.Read(s.t.Context(), names.Account(account))
	if err != nil {
		s.say("%s", outcome(err))
		return
	}
	root, _, err := s.kinds.Profile.Load(stored.Data)
	must(s.t, err)
	s.say("%d gold", gold.Get(live.Bare(root, false).Draft()))
}

// showActors lists the children of the actors of that name.
func (s *scene) showActors(actor supervisors.Outline, name string) {
	for _, child := range actor.Children {
		if plainName(actor.Name) == name {
			s.say("%s", child.Name)
		}
		s.showActors(child, name)
	}
}

// sharedStore grants every claim. The other servers are lines of the transcript.
type sharedStore struct {
	storage.Store
	say func(format string, args ...any)
}

func (s sharedStore) Claim(ctx context.Context, key storage.Key, _ bool) (storage.Record, error) {
	return s.Read(ctx, key)
}

func (s sharedStore) Release(context.Context, storage.Key) error {
	s.say("the claim is given up")
	return nil
}

func (sharedStore) Leased() error { return nil }

// disk is everybody's stores, which fail and stall together.
type disk struct {
	mu          sync.Mutex
	stores      map[string]*memstore.Store
	mode, calls string
	changed     chan struct{}
}

// ForUser implements storage.PerUser.
func (d *disk) ForUser(person string) storage.Store {
	if d.stores == nil {
		d.stores, d.changed = map[string]*memstore.Store{}, make(chan struct{})
	}
	if d.stores[person] == nil {
		read := func(context.Context, storage.Key) error { return d.pass("reads") }
		d.stores[person] = memstore.New()
		d.stores[person].SetHooks(memstore.Hooks{
			Read: read, List: read, BeforeCommit: func(context.Context, storage.Commit) error { return d.pass("writes") },
		})
	}
	return d.stores[person]
}

func (d *disk) set(mode, calls string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.changed)
	d.mode, d.calls, d.changed = mode, calls, make(chan struct{})
}

// pass takes a moment of virtual time, so that an answer of the store's comes
// after all messages that were on their way, and never races with them.
func (d *disk) pass(call string) error {
	time.Sleep(time.Nanosecond)
	d.mu.Lock()
	mode, calls, changed := d.mode, d.calls, d.changed
	d.mu.Unlock()
	switch {
	case calls != call:
		return nil
	case mode == "fails":
		return errors.New("the disk is unwell")
	}
	<-changed
	return d.pass(call)
}
