package acceptance

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestStatsAndHealthShowAStalledDisk(t *testing.T) {
	run(t, savepoint.Config{Profiles: savepoint.ProfileConfig{Autosave: -1}}, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		release := f.stallDisk(isWrite)
		save := p.Save()
		f.pass(9 * time.Second)
		f.ok(f.Runtime.Health())
		f.pass(2 * time.Second)
		f.is(f.Runtime.Health(), savepoint.ErrStorageFailed)
		if s := f.Runtime.Stats(); s.QueueDepth != 1 || s.OldestUnsaved != 11*time.Second || s.Commits != 0 || s.Profiles != 1 {
			f.Fatalf("while stalled: %+v", s)
		}

		release()
		f.done(save)
		f.ok(f.Runtime.Health())
		s := f.Runtime.Stats()
		if s.QueueDepth != 0 || s.OldestUnsaved != 0 || s.Commits != 1 || s.Records != 1 || s.Bytes == 0 || s.LatencyTotal != 11*time.Second {
			f.Fatalf("afterwards: %+v", s)
		}
		for _, bucket := range s.Latency {
			if (bucket.Commits == 1) != (bucket.UpTo >= 11*time.Second) {
				f.Errorf("a commit of 11 s gives %+v", bucket)
			}
		}
		f.close()
		f.is(f.Runtime.Health(), savepoint.ErrClosed)
	})
}

func TestHealthFailsForAsLongAsAFailedSaveIsOwed(t *testing.T) {
	for name, save := range map[string]func(*fixture) *savepoint.Op{
		"profile": func(f *fixture) *savepoint.Op { return f.account("ann").Save() },
		"slot": func(f *fixture) *savepoint.Op {
			f.done(f.game().New("field"))
			return f.game().Save("one")
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, savepoint.Config{}, func(f *fixture) {
				mend := f.failDisk(crashfs.ErrFull, isWrite)
				f.fails(save(f), savepoint.ErrLowStorage)
				f.is(f.Runtime.Health(), savepoint.ErrLowStorage)
				mend()
				f.pass(time.Minute)
				f.ok(f.Runtime.Health())
			})
		})
	}
}

func TestOneOversizedProfileIsCountedAndFailsHealth(t *testing.T) {
	diary := savepoint.NewPart[string]("diary")
	run(t, savepoint.Config{Profile: savepoint.Schema{diary}, MaxRecordSize: 1 << 10}, func(f *fixture) {
		p := f.account("ann")
		f.ok(p.Update(func(s *savepoint.State) error {
			for range 100 {
				*diary.Edit(s) += rand.Text()
			}
			return nil
		}))
		f.fails(p.Save(), savepoint.ErrInvalidInput)
		f.is(f.Runtime.Health(), savepoint.ErrInvalidInput)
		if failures := f.Runtime.Stats().Failures; failures["invalid_input"] != 1 {
			f.Fatalf("failures: %v", failures)
		}
	})
}
