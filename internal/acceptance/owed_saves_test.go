package acceptance

import (
	"errors"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// These tests show how a game learns of a save that has failed and is still owed.

// saveFailure makes the saves of a holder fail, until mend is called.
type saveFailure struct {
	begin func(f *fixture, h holder) (mend func())
	want  error
}

var saveFailures = map[string]saveFailure{
	"an I/O error": {func(f *fixture, _ holder) func() { return f.failDisk(crashfs.ErrIO, isWrite) }, savepoint.ErrStorageFailed},
	"a full disk":  {func(f *fixture, _ holder) func() { return f.failDisk(crashfs.ErrFull, isWrite) }, savepoint.ErrLowStorage},
	"a marshaller": {func(f *fixture, h holder) func() {
		f.provoke(h, true)
		return func() { f.provoke(h, false) }
	}, savepoint.ErrInvalidInput},
	"the size limit": {func(f *fixture, h holder) func() {
		write := func(text []byte) {
			f.ok(h.Update(func(s *savepoint.State) error { diary.Set(s, text); return nil }))
		}
		write(noise(8 << 10))
		return func() { write(nil) }
	}, savepoint.ErrInvalidInput},
}

// failable is a Config in which every one of saveFailures can happen.
func failable() savepoint.Config {
	schema := savepoint.Schema{gold, temper, diary}
	return savepoint.Config{Profile: schema, World: schema, Game: schema, Settings: schema, MaxRecordSize: 4 << 10}
}

func TestATransactThatStandsUnsavedIsErrNotDurableWithItsCause(t *testing.T) {
	for name, failure := range saveFailures {
		t.Run(name, func(t *testing.T) {
			run(t, failable(), func(f *fixture) {
				ann, bob := f.fundedAccount("ann", 100), f.account("bob")
				mend := failure.begin(f, ann)
				trade, save := payGold(f.Runtime, ann, bob, 60), ann.Save()
				f.fails(trade, failure.want)
				f.fails(trade, savepoint.ErrNotDurable)
				f.fails(save, failure.want)
				mustMatch(f, errors.Is(save.Err(), savepoint.ErrNotDurable), false)
				f.has(bob, 60)
				mend()
				f.pass(time.Minute)
				f.crash()
				mustMatch(f, []int{f.storedGold("ann"), f.storedGold("bob")}, []int{40, 60})
			})
		})
	}
}

func TestATransactThatChangedNothingIsNeverErrNotDurable(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann, bob := f.account("ann"), f.account("bob")
		f.done(bob.Leave())
		f.failDisk(crashfs.ErrIO, func(crashfs.Call) bool { return true })
		unloaded := f.Runtime.Join(savepoint.Account("cyd"))
		f.fails(unloaded.Loaded(), savepoint.ErrStorageFailed)
		for name, c := range map[string]struct {
			op   *savepoint.Op
			want error
		}{
			"its function failed":    {f.Runtime.Transact(func(*savepoint.Tx) error { return savepoint.ErrLowStorage }, ann), savepoint.ErrLowStorage},
			"a holder has left":      {payGold(f.Runtime, ann, bob, 1), savepoint.ErrClosed},
			"a holder's load failed": {payGold(f.Runtime, ann, unloaded, 1), savepoint.ErrStorageFailed},
		} {
			if err := f.wait(c.op); !errors.Is(err, c.want) || errors.Is(err, savepoint.ErrNotDurable) {
				t.Errorf("%s, and it gave %v", name, err)
			}
		}
		f.has(ann, 0)
	})
}

var everyKindOfHolder = map[string]func(*fixture) holder{
	"account":    func(f *fixture) holder { return f.account("ann") },
	"local user": func(f *fixture) holder { return f.localUser(0) },
	"world":      func(f *fixture) holder { return f.room("cave") },
	"settings":   func(f *fixture) holder { return f.Runtime.Settings() },
	"game":       func(f *fixture) holder { return f.beginWith(0) },
}

func TestHealthFailsForAnOwedSaveWhateverTheCause(t *testing.T) {
	for kind, open := range everyKindOfHolder {
		for name, failure := range saveFailures {
			t.Run(kind+"/"+name, func(t *testing.T) {
				run(t, failable(), func(f *fixture) {
					h := open(f)
					mend := failure.begin(f, h)
					f.give(h, 1)
					f.pass(5 * time.Minute)
					f.is(f.Runtime.Health(), failure.want)
					mend()
					f.pass(2 * time.Minute)
					f.ok(f.Runtime.Health())
				})
			})
		}
	}
}

func TestHealthFailsWhileAHookKeepsTheObjectsFromBeingSaved(t *testing.T) {
	for _, kind := range []string{"account", "world", "game"} {
		t.Run(kind, func(t *testing.T) {
			refusal := errors.New("not now")
			answer := refusal
			run(t, savepoint.Config{Hooks: savepoint.Hooks{
				BeforeGameSave:    func(*savepoint.State, event.Cause) error { return answer },
				BeforeProfileSave: func(*savepoint.Player, *savepoint.State, event.Cause) error { return answer },
				BeforeWorldSave:   func(*savepoint.World, *savepoint.State, event.Cause) error { return answer },
			}}, func(f *fixture) {
				f.give(everyKindOfHolder[kind](f), 1)
				f.frames(150 * time.Second)
				f.is(f.Runtime.Health(), refusal)
				answer = nil
				f.frames(2 * time.Minute)
				f.ok(f.Runtime.Health())
			})
		})
	}
}

func TestHealthFailsWhileALetterIsOwed(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.fails(goldMail.Send(f.Runtime, "ann", 1), savepoint.ErrStorageFailed)
		f.is(f.Runtime.Health(), savepoint.ErrStorageFailed)
		mend()
		f.pass(time.Minute)
		f.ok(f.Runtime.Health())
	})
}

func TestHealthMendsOnceAFailedSaveIsNoLongerOwed(t *testing.T) {
	run(t, failable(), func(f *fixture) {
		ann := f.account("ann")
		f.provoke(ann, true)
		f.fails(ann.Save(), savepoint.ErrInvalidInput)
		f.is(f.Runtime.Health(), savepoint.ErrInvalidInput)
		f.done(ann.LeaveWithoutSaving())
		f.pass(time.Second)
		f.ok(f.Runtime.Health())
	})
}
