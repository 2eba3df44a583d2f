package folder

import (
	"fmt"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestNoPowerCutWhileSettingAJournalAsideReplaysPastTheDamage(t *testing.T) {
	r := open(t, crashfs.New())
	for i := range 3 {
		r.commit(r.put(ann, fmt.Sprint("ann ", i)), r.put(bob, fmt.Sprint("bob ", i)))
		if i == 1 {
			r.must(r.pass(t.Context(), turnOver))
		}
	}
	damaged := r.disk.PowerCut(crashfs.DropAll)
	damaged.Damage(holder(damaged, []byte("bob 1")))
	for call, cut := 1, true; cut; call++ {
		disk := damaged.Clone()
		disk.StopAt(call)
		opened, _ := tryOpen(disk, testDir, storage.Options{})
		cut = disk.Stopped()
		for seed := range uint64(24) {
			after := openWith(t, disk.PowerCut(seed), testDir, storage.Options{ReadOnly: true})
			after.want(ann, "ann 0")
			after.want(bob, "bob 0")
		}
		opened.close()
	}
}
