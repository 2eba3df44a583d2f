package archive_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// counted is a store that counts the records which backups read.
type counted struct {
	storage.Store
	reads *atomic.Int64
}

type countedView struct {
	storage.Reader
	reads *atomic.Int64
}

func (c counted) Changes(ctx context.Context, known func(storage.Key) storage.Stamp, take func(storage.Reader, []storage.Stamped) error) error {
	return c.Store.(storage.Tracker).Changes(ctx, known, func(view storage.Reader, records []storage.Stamped) error {
		return take(countedView{view, c.reads}, records)
	})
}

func (c countedView) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	c.reads.Add(1)
	return c.Reader.Read(ctx, key)
}

// awaitStamps returns once all that has been written is old enough to have a stamp.
func awaitStamps(t *testing.T) {
	path, stamper := filepath.Join(t.TempDir(), "now"), vfs.NewStamper(vfs.From(t.Context()))
	defer stamper.Close()
	check(t, os.WriteFile(path, nil, 0o600))
	for stamper.Stamp(path) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestABackupReadsAndUploadsOnlyWhatHasChanged(t *testing.T) {
	for _, way := range []string{"in the game", "beside the game", "of a closed folder", "on PostgreSQL"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			dir, place, reads := t.TempDir(), folderSite(t), new(atomic.Int64)
			newStore := func() storage.Store { return folder.New(dir) }
			if way == "on PostgreSQL" {
				url := pgtest.Database(t)
				newStore = func() storage.Store { return postgres.New(url) }
			}
			// A copy leaves every record in its own file, where a save may leave it in the journal.
			filler := newSaves(t, memstore.New(), 300)
			_, err := backup.Copy(t.Context(), nil, backup.Job{Legs: []backup.Leg{{From: backup.Storage{Vault: filler.Vault}, To: newStore()}}})
			check(t, err)
			backUpAfter := func(changes int) (archive.Info, contents) {
				game := newSaves(t, counted{newStore(), reads}, 0)
				defer game.Close()
				for n := range changes {
					game.change(n, 1)
				}
				want, from := game.contents(), game.Store
				if way == "of a closed folder" {
					check(t, game.Close())
				}
				if way == "of a closed folder" || way == "beside the game" {
					from, err = bare.Open(t.Context(), counted{newStore(), reads}, storage.Options{ReadOnly: true})
					check(t, err)
					defer from.Close()
				}
				awaitStamps(t)
				reads.Store(0)
				filler.Store = from
				return filler.backUp(place), want
			}
			first, _ := backUpAfter(0)
			second, want := backUpAfter(3)
			if reads.Load() != 3 || second.Uploaded > first.Uploaded*3/100 {
				t.Errorf("after 1%% changed it read %d records, and uploaded %d bytes to the first's %d", reads.Load(), second.Uploaded, first.Uploaded)
			}
			expect(t, "the second backup", recovered(t, place, newest), want)
		})
	}
}

func TestThePlaceStaysBoundedAndEveryKeptBackupWhole(t *testing.T) {
	t.Parallel()
	s, place := newSaves(t, memstore.New(), 64), folderSite(t)
	var last archive.Info
	var was contents
	for round := range 60 {
		s.change(round*7%62, 2)
		check(t, s.Queue.Write(history.Remove(account(round*11%64))...))
		made := s.backUp(place)
		check(t, s.thin(place, 2))
		if round%10 == 9 {
			expect(t, "the newest backup", recovered(t, place, newest), s.contents())
			expect(t, "the one before", recovered(t, place, last.Time), was)
		}
		last, was = made, s.contents()
	}
	objects, bytes := place.objects(t)
	if indexes := strings.Count(strings.Join(objects, " "), "indexes/"); bytes > 2*last.Bytes || indexes > 17 {
		t.Errorf("the place has %d bytes and %d indexes for a store of %d bytes", bytes, indexes, last.Bytes)
	}
}

func TestAnErasedAccountsBytesLeaveThePlace(t *testing.T) {
	s, place := newSaves(t, memstore.New(), 4), folderSite(t)
	secret := s.contents()[account(0)]
	s.backUp(place)
	s.erase(0)
	s.backUp(place)
	s.pass(31 * 24 * time.Hour)
	s.backUp(place)
	check(t, s.thin(place, 1))
	objects, _ := place.objects(t)
	for _, object := range objects {
		if data, err := os.ReadFile(filepath.Join(place.dir, object)); err != nil || strings.Contains(string(data), secret) {
			t.Errorf("%s still has the account: %v", object, err)
		}
	}
	expect(t, "the newest backup", recovered(t, place, newest), s.contents())
}

func TestARecordThatIsDamagedInTheStoreKeepsItsLastGoodCopy(t *testing.T) {
	s, place := newSaves(t, memstore.New(), 2), folderSite(t)
	want := s.contents()
	s.backUp(place)
	check(t, s.Queue.Write(history.Put(account(0), backup.Unreadable)))
	for range 2 {
		if made := s.backUp(place); !errors.Is(made.UnreadableErr(), errs.Damaged) {
			t.Errorf("the backup reports %v", made.Unreadable)
		}
		check(t, s.thin(place, 1))
	}
	want[storage.Key{Space: storage.History, Name: account(0).Name, Item: "fork-backup"}] = want[account(0)]
	want[account(0)] = string(backup.Unreadable)
	expect(t, "the newest backup", recovered(t, place, newest), want)
}

func TestWithTheNewestErasuresLostAnOlderListAppliesAndItsTimeIsGiven(t *testing.T) {
	s, place := newSaves(t, memstore.New(), 3), folderSite(t)
	first := s.backUp(place)
	s.erase(0)
	second := s.backUp(place)
	s.erase(1)
	s.backUp(place)
	lists, _ := filepath.Glob(filepath.Join(place.dir, "*", "erasures", "*"))
	check(t, os.Remove(lists[1]))
	opened, err := archive.OpenAt(t.Context(), place, "", first.Time)
	check(t, err)
	if o := opened[0]; o.Skipped == nil || !o.ErasuresUntil.After(first.Time) || o.ErasuresUntil.After(second.Time) {
		t.Errorf("erasures are said to be known until %v, with %v", o.ErasuresUntil, o.Skipped)
	}
	if got := recovered(t, place, first.Time); got[account(0)] != "" || got[account(1)] == "" {
		t.Error("the older list was not applied")
	}
}

func TestANewerFormatIsNeitherBuiltOnNorThinned(t *testing.T) {
	s, place := newSaves(t, memstore.New(), 1), folderSite(t)
	s.backUp(place)
	text := `{"format":2,"objects":"elsewhere"}`
	sum := sha256.Sum256([]byte(text))
	check(t, place.Put(t.Context(), "save/backups/20300101t000000.000z-00000000", fmt.Appendf(nil, "%s\n%x\n", text, sum[:16])))
	if _, err := s.try(place, 0); !errors.Is(err, errs.NewerVersion) || !errors.Is(s.thin(place, 1), errs.NewerVersion) {
		t.Errorf("the backup gives %v", err)
	}
}

// This reader uses only what docs/backups.md says.
func TestTheFormatIsAsDocumented(t *testing.T) {
	s, place := newSaves(t, memstore.New(), 5), folderSite(t)
	var small []storage.Write
	for n := range 2100 {
		small = append(small, history.Put(storage.Key{Space: storage.Mail, Name: fmt.Sprint(n), Item: "a"}, []byte{1}))
	}
	check(t, s.Queue.Write(small...))
	s.backUp(place)
	s.change(0, 1)
	s.erase(1)
	made := s.backUp(place)

	read := func(object string) []byte {
		data, err := os.ReadFile(filepath.Join(place.dir, "save", object))
		check(t, err)
		return data
	}
	type extent struct {
		Object       string
		Offset, Size int
	}
	var manifest struct {
		Storages []struct {
			Layers []struct {
				Packs  []string
				Blocks []extent
			}
		}
	}
	line, _, _ := bytes.Cut(read("backups/"+strings.TrimPrefix(made.ID, "save/")), []byte("\n"))
	check(t, json.Unmarshal(line, &manifest))
	got := contents{}
	for _, layer := range manifest.Storages[0].Layers {
		for number, at := range layer.Blocks {
			block, err := s2.Decode(nil, read(at.Object)[at.Offset:][:at.Size])
			check(t, err)
			for in := bytes.NewBuffer(block); in.Len() > 0; {
				text := func() string { return string(in.Next(int(in.Next(1)[0]))) }
				key := storage.Key{Space: storage.Space(in.Next(1)[0]), Name: text(), Item: text()}
				if int(crc32.ChecksumIEEE([]byte(key.Name)))%len(layer.Blocks) != number {
					t.Fatalf("%v is in block %d", key, number)
				}
				delete(got, key)
				if pack, _ := binary.ReadUvarint(in); pack > 0 {
					offset, _ := binary.ReadUvarint(in)
					size, _ := binary.ReadUvarint(in)
					data := read(layer.Packs[pack-1])[offset:][:size]
					if sum := sha256.Sum256(data); bytes.Equal(in.Next(24)[8:], sum[:16]) {
						got[key] = string(data)
					}
				}
			}
		}
	}
	expect(t, "a reader of the format", got, s.contents())
}
