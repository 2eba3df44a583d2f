package archive_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/backup/s3"
	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/harness/s3test"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a place whose objects are the files in dir.
type site struct {
	archive.Place
	dir string
}

// onEachPlace runs a test with a maker of empty folders, and one of empty prefixes in a bucket.
func onEachPlace(t *testing.T, test func(t *testing.T, newSite func() site)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) {
		t.Parallel()
		test(t, func() site { return folderSite(t) })
	})
	t.Run("S3", func(t *testing.T) {
		t.Parallel()
		server, count := s3test.New(t), 0
		test(t, func() site {
			count++
			place, err := s3.New(fmt.Sprintf("s3://%s/%d", s3test.Bucket, count), s3.Options{
				Endpoint: server.URL, Region: s3test.Region, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey,
			})
			check(t, err)
			return site{place, filepath.Join(server.Dir, fmt.Sprint(count))}
		})
	})
}

func folderSite(t *testing.T) site {
	dir := t.TempDir()
	return site{archive.Folder(dir), dir}
}

// stride samples the steps of a sweep under -short.
func stride() int {
	if testing.Short() {
		return 7
	}
	return 1
}

// files gives the same objects without the server, for what a test only checks.
func (s site) files() site { return site{archive.Folder(s.dir), s.dir} }

func (s site) read(t *testing.T, object string) []byte {
	data, err := os.ReadFile(filepath.Join(s.dir, object))
	check(t, err)
	return data
}

func (s site) copyTo(t *testing.T, other site) site {
	objects, _ := s.files().objects(t)
	for _, object := range objects {
		check(t, other.Put(t.Context(), object, s.read(t, object)))
	}
	return other
}

func (s site) objects(t *testing.T) (sorted []string, bytes int64) {
	sizes, err := s.List(t.Context(), "")
	check(t, err)
	for _, size := range sizes {
		bytes += size
	}
	return slices.Sorted(maps.Keys(sizes)), bytes
}

// contents is what a store holds.
type contents map[storage.Key]string

// saves is a store, with a clock that moves a second whenever it is read.
type saves struct {
	*bare.Store
	t     *testing.T
	clock atomic.Int64
}

func newSaves(t *testing.T, store storage.Store, accounts int) *saves {
	opened, err := bare.Open(t.Context(), store, storage.Options{})
	check(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	s := &saves{Store: opened, t: t}
	s.clock.Store(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC).Unix())
	s.change(0, accounts)
	return s
}

func (s *saves) now() time.Time          { return time.Unix(s.clock.Add(1), 0) }
func (s *saves) pass(some time.Duration) { s.clock.Add(int64(some / time.Second)) }

func account(n int) storage.Key { return names.Account(fmt.Sprint("player", n)) }

// change gives some accounts 4 KiB of new contents.
func (s *saves) change(first, count int) {
	var writes []storage.Write
	for n := first; n < first+count; n++ {
		data := make([]byte, 4<<10)
		for i := range data {
			data[i] = byte(rand.Uint32())
		}
		writes = append(writes, history.Put(account(n), data))
	}
	if count > 0 {
		check(s.t, s.Queue.Write(writes...))
	}
}

func (s *saves) erase(n int) {
	check(s.t, errors.Join(s.Queue.Shelf.PurgeErased(account(n), history.Remove(account(n)), s.now())))
}

func (s *saves) contents() contents {
	keys, err := s.AllKeys(s.t.Context())
	check(s.t, err)
	all := contents{}
	for _, key := range keys {
		stored, err := s.Read(s.t.Context(), key)
		check(s.t, err)
		all[key] = string(stored.Data)
	}
	return all
}

func series(place archive.Place) archive.Series {
	return archive.Series{Place: place, Prefix: storage.DefaultNamespace}
}

func (s *saves) try(place archive.Place, checkAfter time.Duration) (archive.Info, error) {
	options := archive.TakeOptions{Now: s.now, Progress: backup.Silent, CheckAfter: checkAfter}
	return series(place).Take(s.t.Context(), []backup.Storage{{Vault: s.Vault}}, options)
}

func (s *saves) backUp(place archive.Place) archive.Info {
	s.t.Helper()
	made, err := s.try(place, archive.DefaultCheckAfter)
	check(s.t, err)
	return made
}

// thin keeps only the newest backups.
func (s *saves) thin(place archive.Place, last int) error {
	_, err := series(place).Thin(s.t.Context(), rules.KeepBackups{Last: last}, s.now())
	return err
}

func recoverInto(ctx context.Context, place archive.Place, at time.Time, to storage.Store, salvage bool) (archive.Recovered, error) {
	backups, err := archive.OpenAt(ctx, place, "", at)
	if err != nil {
		return archive.Recovered{}, err
	}
	return archive.Recover(ctx, backups, func() storage.Store { return to }, archive.RecoverOptions{Salvage: salvage})
}

// recovered returns what the last backup at a time gives, or with the zero time the newest.
func recovered(t *testing.T, place archive.Place, at time.Time) contents {
	t.Helper()
	to := memstore.New()
	_, err := recoverInto(t.Context(), place, at, to, false)
	check(t, err)
	return newSaves(t, to, 0).contents()
}

var newest time.Time

func expect(t *testing.T, what string, got, want contents) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("%s: the %d records differ from the %d that were backed up", what, len(got), len(want))
	}
}

// stepped is a place that hands each of its calls, with its number from 0, to a function.
type stepped struct {
	archive.Place
	calls atomic.Int64
	each  func(step int, call func() error) error
}

func (s *stepped) step(call func() error) error { return s.each(int(s.calls.Add(1))-1, call) }

func (s *stepped) Put(ctx context.Context, name string, data []byte) error {
	return s.step(func() error { return s.Place.Put(ctx, name, data) })
}

func (s *stepped) Delete(ctx context.Context, name string) error {
	return s.step(func() error { return s.Place.Delete(ctx, name) })
}

func (s *stepped) Get(ctx context.Context, name string, offset, length int64) (data []byte, err error) {
	err = s.step(func() (err error) {
		data, err = s.Place.Get(ctx, name, offset, length)
		return err
	})
	return data, err
}

func (s *stepped) List(ctx context.Context, folder string) (sizes map[string]int64, err error) {
	err = s.step(func() (err error) {
		sizes, err = s.Place.List(ctx, folder)
		return err
	})
	return sizes, err
}

var errCut = errors.New("cut off")

// cutAt returns a place on which one call is carried out and not answered, and no later one arrives.
func cutAt(place archive.Place, at int) *stepped {
	return &stepped{Place: place, each: func(step int, call func() error) error {
		if step < at {
			return call()
		} else if step == at {
			_ = call()
		}
		return errCut
	}}
}
