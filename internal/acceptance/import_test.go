package acceptance

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

// forbidWrites fails the test if the disk is changed before allow is called.
func (f *fixture) forbidWrites() (allow func()) {
	f.pass(time.Minute)
	return f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool {
		if changesDisk(call) && call.Op != crashfs.FreeSpace {
			f.Errorf("the disk got %+v", call)
		}
		return false
	})
}

func TestEveryChangedByteAndTruncationOfAnExportIsRefused(t *testing.T) {
	run(t, importer(), func(f *fixture) {
		f.beginWithSave("one", 1)
		f.ok(f.game().Update(fillShared))
		f.done(f.game().Save("one", savepoint.WithThumbnail([]byte("picture"))))
		export := f.exported("one")
		allow := f.forbidWrites()
		for i := range export {
			f.fails(f.game().ImportBytes("two", export[:i]), savepoint.ErrDamaged)
			for _, bits := range []byte{1, 2, 4, 8, 16, 32, 64, 128, 255} {
				export[i] ^= bits
				f.fails(f.game().ImportBytes("two", export), savepoint.ErrDamaged)
				export[i] ^= bits
			}
		}
		f.fails(f.game().ImportBytes("two", append(export, 0)), savepoint.ErrDamaged)
		allow()
		f.done(f.game().ImportBytes("two", export))
	})
}

// cborList returns a list of count items.
func cborList(count int, item string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0x9a}, uint32(count)), strings.Repeat(item, count)...)
}

func forgedRows(count int) forgedSection {
	rows := codec.AppendMapHead(nil, count)
	for i := range count {
		rows = append(codec.AppendString(rows, fmt.Sprintf("%06d", i)), 0xa0)
	}
	return forgedSection{record.Rows, forgedPerLevel, "rows", "", rows}.packed()
}

func forgedLevels(count int) (sections []forgedSection) {
	for i := range count {
		sections = append(sections, forgedSection{record.Rows, forgedPerLevel, "rows", strconv.Itoa(i), []byte{0xa0}})
	}
	return sections
}

func TestHostileImportsAreRefusedInLittleMemoryAndNothingIsStored(t *testing.T) {
	const mebibyte = 1 << 20
	with := func(sections ...forgedSection) []byte { return forge(forgedHeader(), nil, sections...) }
	saying := func(change func(*messages.Header)) []byte { return forge(forgedHeader(change), nil) }
	value := func(name string, cbor ...[]byte) []byte {
		return with(forgedSection{encoding: record.CBOR, name: name, payload: slices.Concat(cbor...)}.packed())
	}
	message := func(wire []byte) []byte {
		return with(forgedSection{encoding: record.Protobuf, name: "message", payload: wire}.packed())
	}
	claiming := func(size uint64) forgedSection {
		return forgedSection{record.Bytes, forgedPacked, "blob", "", binary.AppendUvarint(nil, size)}
	}
	zeros := func(name string, size int) forgedSection {
		return forgedSection{encoding: record.Bytes, name: name, payload: make([]byte, size)}.packed()
	}
	tags, nested := map[string]string{}, []byte{}
	for i := range 50_000 {
		tags[strconv.Itoa(i)] = ""
	}
	for range 1000 {
		nested = protowire.AppendBytes([]byte{0x0a}, protowire.AppendBytes([]byte{0x32}, nested))
	}
	children := codec.AppendString([]byte{0xa1}, "Children")
	unmigrated := forgedHeader(func(h *messages.Header) { h.DataVersion = 0 })

	for want, files := range map[error]map[string][]byte{
		savepoint.ErrInvalidInput: {
			"too large":              make([]byte, mebibyte+1),
			"a huge thumbnail":       forge(forgedHeader(), make([]byte, mebibyte)),
			"a huge title":           saying(func(h *messages.Header) { h.Slot.Title = strings.Repeat("a", 65<<10) }),
			"a flood of tags":        saying(func(h *messages.Header) { h.Slot.Tags = tags }),
			"a profile, also cut":    forge(forgedHeader(func(h *messages.Header) { h.Kind = messages.RecordKind_RECORD_KIND_PROFILE }), []byte("ab"))[:61],
			"gigabytes claimed":      with(claiming(math.MaxUint32)),
			"the record limit":       with(claiming(256*mebibyte - 1024)),
			"unpacks past the limit": with(zeros("a", mebibyte), zeros("b", mebibyte)),
			"deep lists":             value("unknown", bytes.Repeat([]byte{0x81}, mebibyte)),
			"deep messages":          message(nested),
			"many empty structs":     value("tree", children, cborList(mebibyte, "\xa0")),
			"many empty strings":     value("words", cborList(mebibyte, "\x60")),
			"many empty messages":    message(bytes.Repeat([]byte{0x0a, 0}, mebibyte/2)),
			"many rows":              with(forgedRows(100_000)),
			"many large defaults":    with(forgedRows(10_000)),
			"many to migrate":        forge(unmigrated, nil, forgedRows(10_000)),
			"many levels":            with(forgedLevels(10_000)...),
		},
		savepoint.ErrDamaged: {
			"nothing":             nil,
			"a false size":        with(claiming(mebibyte)),
			"a false length":      value("words", cborList(9, "")),
			"one part twice":      with(zeros("a", 1), zeros("a", 1)),
			"newer, and damaged":  forge(forgedHeader(func(h *messages.Header) { h.DataVersion = 2 }), nil, claiming(9)),
			"a negative version":  saying(func(h *messages.Header) { h.DataVersion = -1 }),
			"a negative time":     saying(func(h *messages.Header) { h.Slot.PlayTime = -1 }),
			"a time that wraps":   saying(func(h *messages.Header) { h.Slot.PlayTime = math.MaxInt64 }),
			"a number that wraps": saying(func(h *messages.Header) { h.Slot.RunSave = math.MaxUint64 }),
			"a huge level":        saying(func(h *messages.Header) { h.Slot.Level = strings.Repeat("a", 1025) }),
		},
		savepoint.ErrNewerVersion: {
			"newer":                saying(func(h *messages.Header) { h.DataVersion = 2 }),
			"newer, yet readable?": saying(func(h *messages.Header) { h.DataVersion, h.ReadableBy = math.MaxInt64, new(int64) }),
		},
		savepoint.ErrMigrationFailed: {"another game's": value("gold", []byte{0x60})},
	} {
		run(t, importer(), func(f *fixture) {
			f.forbidWrites()
			for name, file := range files {
				f.Disk.Put(inExports("file.savepoint"), file)
				var fromBytes, fromFile error
				allocated := allocatedBy(func() {
					fromBytes, fromFile = f.wait(f.game().ImportBytes("slot", file)), f.wait(f.game().Import("slot", "file"))
				})
				// -short goes with the race detector, whose pools drop buffers at random.
				if !errors.Is(fromBytes, want) || !errors.Is(fromFile, want) || allocated/2 > 16*mebibyte && !testing.Short() {
					t.Errorf("%s: %d bytes allocated; got %v and %v, want %v", name, allocated/2, fromBytes, fromFile, want)
				}
			}
		})
	}
}

func TestAFileThatIsTooLargeIsNotRead(t *testing.T) {
	run(t, importer(), func(f *fixture) {
		f.Disk.Put(inExports("file.savepoint"), make([]byte, 1<<20+1))
		f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.Read })
		f.fails(f.game().Import("slot", "file"), savepoint.ErrInvalidInput)
	})
}

func TestASaveTooHeavyToImportStillLoads(t *testing.T) {
	run(t, importer(), func(f *fixture) {
		f.beginWithSave("one", 1)
		f.ok(f.game().Update(func(s *savepoint.State) error {
			sharedWords.Set(s, make([]string, 1<<20))
			return nil
		}))
		f.saveGold("one", 2)
		f.slotHolds("one", 2)
		f.fails(f.game().ImportBytes("two", f.exported("one")), savepoint.ErrInvalidInput)
		f.Config.Sharing.MaxImportSize = 0
		f.restart()
		f.done(f.game().ImportBytes("two", f.exported("one")))

		f.slotHolds("two", 2)
		f.done(f.game().Save("one", savepoint.WithTitle(strings.Repeat("a", 65<<10))))
		f.fails(f.game().Export("one", "file"), savepoint.ErrInvalidInput)
	})
}

func TestAForgedHeaderPoisonsNoLaterSave(t *testing.T) {
	run(t, savepoint.Config{Version: 1}, func(f *fixture) {
		f.beginWithSave("mine", 1)
		head, _, err := record.ParseHead(f.exported("mine"))
		f.ok(err)
		f.done(f.game().ImportBytes("theirs", forge(forgedHeader(func(h *messages.Header) {
			h.Name, h.Revision, h.Slot.Counter, h.Slot.ProfileKey = "../mine", math.MaxUint64, math.MaxUint64, "somebody"
			h.SavedAt, h.CreatedAt, h.KeptSavedAt = math.MaxInt64, math.MaxInt64, math.MaxInt64
			h.Slot.Playthrough, h.Runs = head.Header.GetSlot().GetPlaythrough(), map[uint64]*messages.Run{1: {Ended: true}}
		}), nil)))
		if info := f.infoOfSlot("theirs"); info.SavedAt.After(time.Now()) || info.ProfileKey != "" {
			t.Errorf("imported %+v", info)
		}
		f.done(f.game().Checkpoint())
		f.restart()
		f.slotsAre("@checkpoint", "theirs", "mine")

		f.slotHolds("theirs", 0)
		f.done(f.game().Checkpoint())
		if kept := f.versionsOfSlot("@checkpoint"); len(kept) != 1 || kept[0].Reason != "replaced" {
			t.Errorf("my checkpoint's history is %+v", kept)
		}
		f.game().SetAutosave(false)
		for amount := range 3 {
			f.pass(2 * time.Hour)
			f.saveGold("theirs", amount)
		}
		if kept := f.versionsOfSlot("theirs"); len(kept) != 3 {
			t.Errorf("the import's history is %+v", kept)
		}
	})
}

func TestAnImportIsCheckedAgainWhenItIsLoaded(t *testing.T) {
	run(t, savepoint.Config{Version: 2}, func(f *fixture) {
		f.beginWithSave("one", 1)
		f.done(f.game().ImportBytes("two", f.exported("one")))
		f.Config.Version = 1
		f.restart()
		f.fails(f.game().Load("two"), savepoint.ErrNewerVersion)
		f.close()
		rig.DropSpares(f.Disk, "")
		f.Disk.Damage(f.files("slot_two")[0], -1)
		f.open()
		f.fails(f.game().Load("two"), savepoint.ErrDamaged)
	})
}

// noise returns bytes that do not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// sharingStore holds many slots with one body, which it counts the bytes of.
type sharingStore struct {
	*memstore.Store
	body []byte
	read atomic.Int64
}

func (s *sharingStore) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	return s.Peek(ctx, key, math.MaxInt)
}

func (s *sharingStore) Peek(ctx context.Context, key storage.Key, n int) (storage.Record, error) {
	stored, err := s.Store.Read(ctx, key)
	if err == nil {
		stored.Data, stored.Size = s.body[:min(n, len(s.body))], int64(len(s.body))
		s.read.Add(int64(len(stored.Data)))
	}
	return stored, err
}

func TestListsReadNoBody(t *testing.T) {
	store := &sharingStore{Store: memstore.New(), body: forge(forgedHeader(), nil, forgedSection{encoding: record.Bytes, name: "blob", payload: noise(1 << 20)})}
	run(t, savepoint.Config{Storage: store, Version: 1, Sharing: savepoint.SharingConfig{InDocuments: "Game"}}, func(f *fixture) {
		f.beginWithSave("0", 1)
		for i := 1; i < 1000; i++ {
			f.done(f.game().Save(strconv.Itoa(i)))
		}
		f.done(f.game().Export("0", "file"))
		store.read.Store(0)
		if info := f.infoOfSlot("999"); info.Size < 1<<20 || store.read.Load() > 1000<<10 {
			t.Errorf("read %d bytes to list 1,000 slots like %+v", store.read.Load(), info)
		}
		if allocated := allocatedBy(func() { f.exportsAre("file") }); allocated > 1<<19 {
			t.Errorf("listing an export allocated %d bytes", allocated)
		}
	})
}

func TestContinuePassesOverAnImportUntilItIsLoaded(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		continues := func(amount int) {
			f.Helper()
			f.restart()
			f.done(f.game().Continue())
			f.has(f.game(), amount)
		}
		f.beginWithSave("friend", 7)
		theirs, err := f.game().ExportBytes(f.Context(), "friend")
		f.ok(err)
		f.done(f.game().Delete("friend"))
		f.beginWithSave("mine", 1)
		f.done(f.game().ImportBytes("gift", theirs))
		continues(1)
		f.done(f.game().Load("gift"))
		continues(7)

		// With nothing else to continue, an import will do.
		f.done(f.game().Delete("mine"))
		f.done(f.game().Delete("gift"))
		f.done(f.game().ImportBytes("only", theirs))
		f.game().SetAutosave(false)
		continues(7)
	})
}
