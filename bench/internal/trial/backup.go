package trial

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// backups recovers a store, backs it up, changes 1% of it and backs it up again,
// each as the savepoint command does. The recovery also serves to fill the store.
func (r *run) backups(ctx context.Context) error {
	seed, place := archive.Folder(filepath.Join(r.Dir, "seed")), archive.Folder(filepath.Join(r.Dir, "backups"))
	dir, accounts := filepath.Join(r.Dir, "saves"), madeUp{memstore.New(), r}
	newStore := func() storage.Store {
		if r.setup.URL != "" {
			return postgres.New(r.setup.URL)
		}
		return folder.New(dir)
	}
	var first, next archive.Info
	backUpInto := func(made *archive.Info) func() error {
		return func() (err error) {
			// The command begins by finding the store's prefixes.
			if r.setup.URL != "" {
				_, err = postgres.Namespaces(ctx, r.setup.URL)
			} else {
				_, err = folder.Namespaces(ctx, dir)
			}
			if err == nil {
				*made, err = backUp(ctx, newStore(), place)
			}
			return err
		}
	}
	err := inTurn(
		func() error {
			_, err := backUp(ctx, accounts, seed)
			return err
		},
		r.metered(workload.RecoveryTime, workload.RecoveryMemory, func() error {
			opened, err := archive.OpenAt(ctx, seed, "", time.Time{})
			if err == nil {
				_, err = archive.Recover(ctx, opened, newStore, archive.RecoverOptions{})
			}
			return err
		}),
		r.metered(workload.BackupTime, workload.BackupMemory, backUpInto(&first)),
		func() error { return accounts.changeSome(ctx, newStore()) },
		r.metered(workload.NextBackupTime, workload.NextBackupMemory, backUpInto(&next)),
		func() error { return accounts.checkNewest(ctx, place) },
	)
	r.figures[workload.NextBackupUpload] = 100 * float64(next.Uploaded) / float64(first.Uploaded)
	r.figures[workload.NextBackupShare] = 100 * r.figures[workload.NextBackupTime] / r.figures[workload.BackupTime]
	return err
}

// metered returns a step that notes the time and the peak memory of a phase.
func (r *run) metered(span, memory workload.Figure, do func() error) func() error {
	return func() error {
		time.Sleep(100 * time.Millisecond) // a backup reads files that were written just before it again next time
		debug.FreeOSMemory()
		meter, used := r.startMeter(), Figures{}
		took, err := r.timed(string(span), do)
		meter.stop(used, 1)
		r.figures[span], r.figures[memory] = ms(took), used[workload.PeakMemory]
		return err
	}
}

func backUp(ctx context.Context, store storage.Store, place archive.Place) (archive.Info, error) {
	from, err := bare.Open(ctx, store, storage.Options{ReadOnly: true})
	if err != nil {
		return archive.Info{}, err
	}
	defer from.Close()
	options := archive.TakeOptions{Now: time.Now, Progress: backup.Silent, CheckAfter: archive.DefaultCheckAfter}
	return archive.Series{Place: place, Prefix: storage.DefaultNamespace}.Take(ctx, []backup.Storage{{Vault: from.Vault}}, options)
}

// madeUp is a store whose snapshot makes each account up as it is read, and so takes
// no memory. They are random bytes, since a backup does not look into a record.
type madeUp struct {
	storage.Store
	run *run
}

func madeUpKey(player int) storage.Key { return names.Account("player-" + strconv.Itoa(player)) }

func (m madeUp) contents(player int) []byte {
	data := make([]byte, m.run.Row.Size)
	var seed [32]byte
	copy(seed[:], fmt.Sprint(player, " ", m.run.versions[player]))
	_, _ = rand.NewChaCha8(seed).Read(data) // it never fails
	return data
}

func (m madeUp) Snapshot(_ context.Context, read func(storage.Reader) error) error { return read(m) }

func (m madeUp) Read(_ context.Context, key storage.Key) (storage.Record, error) {
	player, err := strconv.Atoi(key.Name[strings.LastIndex(key.Name, "-")+1:])
	return storage.Record{Data: m.contents(player)}, err
}

func (m madeUp) List(_ context.Context, space storage.Space, _ string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		for player := range m.run.versions {
			if space != storage.Accounts || !yield(madeUpKey(player), nil) {
				return
			}
		}
	}
}

// changeSome saves every hundredth account anew in a store.
func (m madeUp) changeSome(ctx context.Context, store storage.Store) error {
	to, err := bare.Open(ctx, store, storage.Options{})
	if err != nil {
		return err
	}
	var writes []storage.Write
	for player := 0; player < len(m.run.versions); player += 100 {
		m.run.versions[player]++
		writes = append(writes, history.Put(madeUpKey(player), m.contents(player)))
	}
	for some := range slices.Chunk(writes, 1000) {
		if err := to.Queue.Write(some...); err != nil {
			return err
		}
	}
	return to.Close()
}

// checkNewest compares the newest backup with every account that has changed, and as many that have not.
func (m madeUp) checkNewest(ctx context.Context, place archive.Place) error {
	opened, err := archive.OpenAt(ctx, place, "", time.Time{})
	if err != nil {
		return err
	} else if opened[0].Records != len(m.run.versions) {
		return fmt.Errorf("the backup has %d records", opened[0].Records)
	}
	kept := opened[0].Store("")
	for player := 0; player < len(m.run.versions); player += 50 {
		if stored, err := kept.Read(ctx, madeUpKey(player)); err != nil {
			return err
		} else if !bytes.Equal(stored.Data, m.contents(player)) {
			return fmt.Errorf("the backup has another version of player %d", player)
		}
	}
	return nil
}
