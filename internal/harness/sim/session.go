package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/platform/console"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// patience is how long, in virtual time, a command waits for its operation.
const patience = time.Minute

var (
	// ErrOff is the result of a command that needs a runtime while there is none.
	ErrOff       = fmt.Errorf(`%w: the game is not running; "open" starts it`, savepoint.ErrClosed)
	errRealFiles = errors.New("this command needs the simulated disk, so it cannot run on real files")
	errTimedOut  = context.DeadlineExceeded
)

// Options describe a machine.
type Options struct {
	// Dir is a real folder for the saves. Without one the disk is simulated.
	Dir string
	// OneFolder starts with "set storage folder".
	OneFolder bool
	// Logger, unless nil, takes the runtime's logs.
	Logger *zap.Logger
	// NewJudge, unless nil, makes the judge that "check promises" calls in.
	NewJudge func(*Session) Judge
}

// Judge watches a session, and returns what it holds against the runtime.
type Judge interface {
	// Before runs just before a command.
	Before(Command)
	// Asked runs as soon as the command has made its call, before any waiting.
	Asked(*Step)
	// After runs when the command is over.
	After(*Step) error
	// Dying runs as the game's process ends. Results that come later mean nothing.
	Dying()
	// Race runs the "race" command.
	Race(calls int, seed uint64) error
}

// Session is a simulated machine with a game on it. It opens its runtime at the
// first command that needs one.
type Session struct {
	options        Options
	rig            *rig.Rig
	setup          Setup // for the next open
	opened         Setup
	booted         bool
	began          time.Time
	ctx            context.Context // ends with the runtime's process
	cancel         context.CancelFunc
	faults         faults
	machines       machines
	acrossMachines bool
	judge          Judge
	console        *console.Console // its users stay signed in when the game restarts

	members  []*Member
	profiles map[profileName]string // keys of the profiles that commands made
	exports  map[string][]byte
	blocks   []func()
	objects  *objects // of the running process
	polled   bool     // the command in hand has waited, and so run hooks

	pending  []*Step // async, and not yet waited for
	untold   []*Step // not yet ended, as far as the timeline knows
	previous *Step
	news     <-chan event.Event // the rig's, until it is closed
	events   []event.Event
	recent   int // where the events since the last command begin
	timeline []Entry
	saving   int
}

func newSession(options Options) *Session {
	s := &Session{options: options, began: time.Now(), profiles: map[profileName]string{}, exports: map[string][]byte{}, objects: newObjects()}
	s.setup = Setup{OneFolder: options.OneFolder, Config: savepoint.Config{
		Profile: recordSchema, World: recordSchema, Settings: recordSchema, Game: gameSchema,
		Mail: []savepoint.MailKind{parcels}, Logger: options.Logger,
	}}
	s.setup.Profiles.Provider = func(_ int, person string) string { return person }
	if s.rig = rig.New(savepoint.Config{}); options.Dir != "" {
		s.rig.Disk = nil
	} else {
		s.rig.Disk.SetComputer(machineNames[0])
	}
	s.console = console.New(console.Options{Dir: options.dir()})
	s.rig.Probes.Message, s.rig.Probes.Inside = s.faults.atMessage, s.faults.atMessage
	s.rig.Probes.Busy = func() bool { return s.CrashesDue() > 0 } // or a save might never meet the crash
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Step is a command that has been given.
type Step struct {
	Command
	// Violation is what the judge found once the command was over.
	Violation error
	// Key is the profile that the command named, or the version that it chose.
	Key string
	// Found is what the command's Update found, for each holder that it went on to change.
	Found []Found
	// AtRest says that, after the command, the runtime had done all that it could
	// without time passing. With hooks, that takes a command which has polled.
	AtRest bool

	op *savepoint.Op
}

// Found is a holder as an Update found it, and what the Update added.
type Found struct {
	Holder string
	Values
	Added int // of the command's item
	Err   error
}

// Err returns the command's result, or ErrPending.
func (s *Step) Err() error { return s.op.Err() }

// Ended reports whether the command has its result.
func (s *Step) Ended() bool { return !isOpen(s.op) }

// Do runs a command, and waits for it unless it is async.
func (s *Session) Do(c Command) *Step {
	if c.form.needs == running && !s.booted {
		if step := s.Do(MustParse("open")); step.Err() != nil || step.Violation != nil {
			return step
		}
	}
	step := &Step{Command: c}
	if c.IsExpectation() {
		s.Settle()
	} else {
		s.collect()
		s.recent = len(s.events)
	}
	entry := s.tell(Entry{Kind: CommandEntry, Line: c.Line, Who: s.subject(c), Text: c.Text})
	judge := s.judge
	if judge != nil {
		judge.Before(c)
	}
	s.polled = false
	step.op = s.call(step)
	if judge != nil {
		judge.Asked(step)
	}
	if c.Mode == Async {
		s.pending = append(s.pending, step)
	} else {
		_ = s.await(step.op)
		if s.polled {
			s.pollToRest()
		}
		s.Settle()
		step.AtRest = s.polled || !s.Hooked()
	}
	if step.Ended() {
		s.timeline[entry].setResult(step.Err())
	} else {
		s.untold = append(s.untold, step)
	}
	if s.previous = step; judge != nil {
		step.Violation = judge.After(step)
	}
	return step
}

// MustParse is ParseLine for a line that a program wrote.
func MustParse(line string) Command {
	c, err := ParseLine(line)
	if err != nil {
		panic(err)
	}
	return c
}

func (s *Session) call(step *Step) *savepoint.Op {
	switch needs := step.form.needs; {
	case needs == running && s.rig.Runtime == nil:
		return ended(ErrOff)
	case needs == simulatedDisk && s.rig.Disk == nil:
		return ended(errRealFiles)
	}
	return step.form.run(s, step)
}

func asOp(op *supervisors.Op) *savepoint.Op { return probe.OpOf(op).(*savepoint.Op) }

func ended(err error) *savepoint.Op { return asOp(supervisors.Ended(err)) }

// aside runs a blocking call on a goroutine of its own.
func (s *Session) aside(call func(context.Context) error) *savepoint.Op {
	op, ctx := &supervisors.Op{}, s.ctx
	go func() { op.Finish(call(ctx)) }()
	return asOp(op)
}

// await returns an operation's result, or ErrPending if patience runs out.
func (s *Session) await(op *savepoint.Op) error {
	switch {
	case !isOpen(op):
	case s.Hooked():
		s.passPolling(patience, op.Done(), s.faults.powerFailed())
	default:
		s.pass(patience, op.Done(), s.faults.powerFailed())
	}
	return op.Err()
}

// Advance lets virtual time pass.
func (s *Session) Advance(d time.Duration) { s.pass(d, nil, nil) }

// pass lets time pass, unless it is cut short, and takes each event at its own time.
func (s *Session) pass(d time.Duration, done, stopped <-chan struct{}) {
	limit := time.NewTimer(d)
	defer limit.Stop()
	for {
		select {
		case e, open := <-s.news:
			if open {
				s.rig.Heard(e)
			} else {
				s.news = nil
			}
			synctest.Wait()
			s.collect()
			continue
		case <-done:
		case <-stopped:
		case <-limit.C:
		}
		return
	}
}

// Ask puts a blocking question to the runtime. If a minute of virtual time
// brings no answer, it gives ErrPending.
func Ask[T any](s *Session, question func(context.Context) (T, error)) (T, error) {
	var answer, none T
	if err := s.await(s.aside(func(ctx context.Context) (err error) {
		answer, err = question(ctx)
		return err
	})); err != nil {
		return none, err
	}
	return answer, nil
}

// Settle lets the runtime do all that it can without time passing.
func (s *Session) Settle() {
	synctest.Wait()
	s.collect()
	if s.rig.Disk != nil && s.rig.Disk.Stopped() {
		s.tell(Entry{Kind: EventEntry, Text: "the machine stopped"})
		s.powerOff(s.faults.outage(s.rig))
		s.collect()
	}
}

func (s *Session) collect() {
	for _, m := range s.members {
		m.refresh(s)
	}
	for _, e := range s.rig.TakeEvents() {
		s.events = append(s.events, e)
		s.tellEvent(e)
	}
	s.untold = slices.DeleteFunc(s.untold, func(step *Step) bool {
		if !step.Ended() {
			return false
		}
		s.timeline[s.tell(Entry{Kind: ResultEntry, Line: step.Line, Who: s.subject(step.Command), Text: step.Text})].setResult(step.Err())
		return true
	})
}

// Runtime returns the open runtime, or nil.
func (s *Session) Runtime() *savepoint.Runtime { return s.rig.Runtime }

// Setup returns the settings of the runtime last opened.
func (s *Session) Setup() Setup { return s.opened }

// Events returns every event so far. The caller must not change them.
func (s *Session) Events() []event.Event { return s.events }

// Timeline returns all that has happened so far.
func (s *Session) Timeline() []Entry { return slices.Clone(s.timeline) }

// Now returns the virtual time since the session began.
func (s *Session) Now() time.Duration { return time.Since(s.began) }
