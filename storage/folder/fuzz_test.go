package folder

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/internal/delta"
)

func FuzzRecordFile(f *testing.F) {
	original := twoCopies(f)
	sound, _ := original.Get(paths(slot)[sideB])
	f.Add(sound, false)
	f.Add(sound[:envelopeSize], true)
	f.Fuzz(func(t *testing.T, file []byte, reseal bool) {
		if reseal && len(file) >= envelopeSize {
			file = append(seal(bytes.Clone(file[:envelopeSize-4])), file[envelopeSize:]...)
		}
		disk := original.Clone()
		disk.Put(paths(slot)[sideB], file)
		r := open(t, disk)
		for _, bytesWanted := range []int{3, whole} {
			record, err := r.readInUse(slot, bytesWanted)
			if err != nil && !errors.Is(err, storage.ErrNewerVersion) {
				t.Fatalf("the sound copy was not used: %v", err)
			}
			if !slices.Contains([]string{"", "old", "older"}, string(record.Data)) && !bytes.Contains(file[envelopeSize:], record.Data) {
				t.Fatalf("read %q, which no file holds", record.Data)
			}
		}
	})
}

// FuzzJournal tries its input as a whole file and, to get past the checksums, as
// the entries of a sound group.
func FuzzJournal(f *testing.F) {
	original := twoCopies(f)
	stored := open(f, original.Clone()).want(slot, "newer").Version
	change := entry{key: slot, stamp: stamp{3, 7, stored}, spans: []delta.Span{{Offset: 1, Length: 3}, {Offset: delta.Literal, Length: 2}}, literals: [][]byte{[]byte("up")}, literalSize: 2}
	removal := entry{key: letter, stamp: stamp{1, 7, 0}, deleted: true}
	framed := func(payload []byte) []byte {
		file := append(journalHeader{serial: 1, generation: 1, salt: 5}.block(), zeros[:blockSize]...)
		header := groupHeader{checksum(payload), 5, 1, firstGroup, int64(len(payload)), 0}
		return append(append(file, header.appendTo(nil)...), payload...)
	}
	f.Add(removal.appendTo(change.appendTo(nil)), true)
	f.Add(framed(change.appendTo(nil)), false)
	f.Fuzz(func(t *testing.T, file []byte, frame bool) {
		if frame {
			file = framed(file)
		}
		disk := original.Clone()
		disk.Put(filepath.Join(testDir, "save@journal-0"), file)
		var seen [2]storage.Record
		for i, readOnly := range []bool{true, false} {
			r, err := tryOpen(disk, testDir, storage.Options{ReadOnly: readOnly})
			if errors.Is(err, storage.ErrNewerVersion) {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			seen[i], _ = r.Read(t.Context(), slot)
			r.close()
		}
		if !bytes.Equal(seen[0].Data, seen[1].Data) {
			t.Fatalf("a reader found %q, and a writer %q", seen[0].Data, seen[1].Data)
		}
	})
}
