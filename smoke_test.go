package savepoint_test

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

func TestSmoke(t *testing.T) {
	gift := savepoint.NewMail("gift", func(s *savepoint.State, n int) error { *gold.Edit(s) += n; return nil })
	run(t, savepoint.Config{Mail: []savepoint.MailKind{gift}, ProfileKeys: savepoint.ByName}, func(f *fixture) {
		a, b := f.account("a"), f.account("b")
		f.give(a, 5)
		f.done(a.Save())
		f.done(f.Runtime.Transact(func(tx *savepoint.Tx) error { *gold.Edit(tx.Of(a)) -= 2; *gold.Edit(tx.Of(b)) += 2; return nil }, a, b))
		f.done(gift.Send(f.Runtime, "c", 7))
		p := f.join(savepoint.LocalUser(0))
		f.give(p, 9)
		f.done(f.game().StartRun("run", "l1"))
		f.give(f.game(), 4)
		f.done(f.game().Save("x"))
		f.crash()
		f.has(f.account("a"), 3)
		f.has(f.account("b"), 2)
		f.has(f.account("c"), 7)
		p = f.join(savepoint.LocalUser(0))
		f.has(p, 9)
		f.done(f.game().Continue())
		f.has(f.game(), 4)
		f.done(f.game().EndRun(nil))
		f.fails(f.game().Load("run"), savepoint.ErrRunEnded)
		f.done(f.game().New("l"))
		f.give(f.game(), 1)
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.fails(f.game().Save("y"), savepoint.ErrStorageFailed)
		mend()
		release := f.stallDisk(isWrite)
		f.pass(3 * time.Hour)
		release()
		f.give(p, 10)
		f.done(p.Reset())
		f.restart()
		t.Log(f.slots(), f.files(""), f.diagnosed(event.NotInPlay), f.Events())
	})
	runUnopened(t, savepoint.Config{}, func(f *fixture) {
		f.Configure = func(c *savepoint.Config) { c.Storage = folder.PerUser("saves") }
		f.open()
		f.done(f.Runtime.SignIn(0, "ann"))
		p := f.join(savepoint.LocalUser(0))
		f.give(p, 3)
		f.done(p.Save())
		f.done(f.Runtime.SignIn(0, "bob"))
		f.has(p, 0)
		f.done(f.Runtime.SignOut(0))
		f.done(f.Runtime.SignIn(0, "ann"))
		f.has(p, 3)
		f.close()
	})
}
