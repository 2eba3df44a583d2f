package acceptance

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

type sharedTree struct {
	Name     string
	Weight   float32
	Seen     time.Time
	Counts   map[string]int16
	Cells    [2]uint8
	Children []sharedTree
	Next     *sharedTree
}

var (
	sharedPart    = savepoint.NewPart[sharedTree]("tree")
	sharedRows    = savepoint.NewTable[sharedTree]("rows", savepoint.PerLevel(), savepoint.Default(sharedTree{Children: make([]sharedTree, 200)}))
	sharedBlob    = savepoint.NewPart[[]byte]("blob")
	sharedWords   = savepoint.NewPart[[]string]("words")
	sharedMessage = savepoint.NewPart[*structpb.ListValue]("message")
)

// importer is a game with a part of every kind, whose imports may have 1 MiB.
func importer() savepoint.Config {
	return savepoint.Config{
		Game:    savepoint.Schema{gold, sharedPart, sharedRows, sharedBlob, sharedWords, sharedMessage, rpgPart},
		Sharing: savepoint.SharingConfig{MaxImportSize: 1 << 20},
		Version: 1,
		Migrations: []savepoint.Migration{{To: 1, Game: func(old *savepoint.OldRecord) error {
			for id := range sharedRows.All(old.State) {
				sharedRows.Edit(old.State, id).Weight++
			}
			sharedPart.Edit(old.State).Name += "!"
			return old.Rename("coins", "gold")
		}}},
	}
}

// forgedSection is a section as docs/format.md gives it, without its checksum.
type forgedSection struct {
	encoding    record.Encoding
	flags       byte
	name, level string
	payload     []byte
}

const forgedPacked, forgedPerLevel = 1, 2

func (s forgedSection) packed() forgedSection {
	s.flags, s.payload = s.flags|forgedPacked, s2.Encode(nil, s.payload)
	return s
}

// forge seals anything into a file whose checksums are all right.
func forge(header, thumbnail []byte, sections ...forgedSection) []byte {
	le, table := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	sealed := func(out, data []byte) []byte { return le.AppendUint32(out, crc32.Checksum(data, table)) }
	var body, sums []byte
	for _, s := range sections {
		frame := protowire.AppendString(protowire.AppendString([]byte{byte(s.encoding), s.flags}, s.name), s.level)
		frame = protowire.AppendBytes(frame, s.payload)
		body, sums = append(sealed(body, frame), frame...), sealed(sums, frame)
	}
	file := le.AppendUint32([]byte(record.Magic), record.Version)
	file = le.AppendUint64(sealed(file, file), uint64(52+len(header)+len(thumbnail)+len(body)))
	file = sealed(le.AppendUint32(file, uint32(len(header))), header)
	file = sealed(le.AppendUint32(file, uint32(len(thumbnail))), thumbnail)
	file = sealed(le.AppendUint32(file, uint32(len(sections))), sums)
	return slices.Concat(sealed(file, file), header, thumbnail, body)
}

// forgedHeader returns a slot's header at importer's version, after any changes.
func forgedHeader(changes ...func(*messages.Header)) []byte {
	header := &messages.Header{Kind: messages.RecordKind_RECORD_KIND_SLOT, Revision: 1, DataVersion: 1, Slot: &messages.SlotHeader{}}
	for _, change := range changes {
		change(header)
	}
	data, err := proto.Marshal(header)
	if err != nil {
		panic(err)
	}
	return data
}

// The fuzzer's sections are set off by a mark and not by lengths, so that it can
// insert and remove bytes anywhere. One in the flags asks for valid packing.
const fuzzedMark, fuzzedPack = "\xfe\xfd", 0x80

func (s forgedSection) fuzzed() []byte {
	return slices.Concat([]byte(fuzzedMark), []byte{byte(s.encoding), s.flags}, []byte(s.name+"|"+s.level+"|"), s.payload)
}

func fuzzedSections(body []byte) (sections []forgedSection) {
	for piece := range bytes.SplitSeq(body, []byte(fuzzedMark)) {
		if fields := bytes.SplitN(piece[min(2, len(piece)):], []byte("|"), 3); len(fields) == 3 {
			s := forgedSection{record.Encoding(piece[0]), piece[1] &^ fuzzedPack, string(fields[0]), string(fields[1]), fields[2]}
			if piece[1]&fuzzedPack != 0 {
				s = s.packed()
			}
			sections = append(sections, s)
		}
	}
	return sections
}

func allocatedBy(run func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	run()
	metrics.Read(sample)
	return sample[0].Value.Uint64() - before
}

// fillShared gives each of importer's parts a value.
func fillShared(s *savepoint.State) error {
	tree := sharedTree{
		Name: "oak", Weight: 1.5, Seen: time.Unix(1, 2).In(time.FixedZone("X", 90)), Counts: map[string]int16{"a": -300},
		Children: []sharedTree{{}}, Next: &sharedTree{Cells: [2]uint8{1, 2}},
	}
	list, err := structpb.NewList([]any{1, "two", []any{true}, map[string]any{"k": nil}})
	gold.Set(s, 7)
	sharedPart.Set(s, tree)
	sharedRows.Set(s, "a", tree)
	sharedRows.Set(s, "b", sharedTree{})
	sharedBlob.Set(s, bytes.Repeat([]byte("ab"), 40))
	sharedWords.Set(s, []string{"x", "\xff"})
	sharedMessage.Set(s, list)
	formParty(rpgPart.Edit(s))
	return err
}

// FuzzImport seals each changed save again, so that it gets past the checksums.
// What is refused leaves nothing behind; what is taken loads, and saves again.
func FuzzImport(f *testing.F) {
	ctx, machine := f.Context(), rig.New(importer())
	machine.Config.Storage, machine.Config.Slots.AutosaveEvery = memstore.New(), -1
	if err := machine.Open(ctx); err != nil {
		f.Fatal(err)
	}
	defer machine.Kill()
	game := machine.Runtime.Game()
	if err := errors.Join(game.New("cave").Wait(ctx), game.Update(fillShared), game.Save("own").Wait(ctx)); err != nil {
		f.Fatal(err)
	}
	addImportSeeds(f, game)

	refusals := []error{
		savepoint.ErrDamaged, savepoint.ErrInvalidInput, savepoint.ErrNewerVersion, savepoint.ErrMigrationFailed, savepoint.ErrOlderCopy,
	}
	f.Fuzz(func(t *testing.T, header, body []byte) {
		fix, file := &fixture{t, machine}, forge(header, nil, fuzzedSections(body)...)
		var err error
		allocated := allocatedBy(func() {
			if err = fix.wait(game.ImportBytes("theirs", file)); err == nil {
				fix.done(game.Load("theirs"))
			}
		})
		if allocated > 64<<20 {
			t.Errorf("%d bytes took %d of memory", len(file), allocated)
		}
		if err == nil {
			fix.done(game.Save("theirs"))
			fix.done(game.Continue())
			fix.done(game.New(""))
			fix.done(game.Delete("theirs"))
		} else if !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
			t.Errorf("refused with %v", err)
		}
		fix.slotsAre("own")
	})
}

func addImportSeeds(f *testing.F, game *savepoint.Game) {
	f.Helper()
	export, err := game.ExportBytes(f.Context(), "own")
	if err != nil {
		f.Fatal(err)
	}
	parsed, err := record.Parse(export, 0)
	if err != nil {
		f.Fatal(err)
	}
	inCave := func(h *messages.Header) { h.Slot.Level, h.Slot.Tags = "cave", map[string]string{"k": "v"} }
	olderRun := func(h *messages.Header) { h.DataVersion, h.Slot.RunSave, h.Slot.PlayTime = 0, 3, 5 }
	var whole []byte
	for _, section := range parsed.Body.Sections {
		s := forgedSection{encoding: section.Encoding, name: section.Name, level: section.Level}
		if s.payload, err = section.Content(nil); err != nil {
			f.Fatal(err)
		}
		if section.PerLevel {
			s.flags = forgedPerLevel
		}
		f.Add(forgedHeader(inCave), s.fuzzed())
		f.Add(forgedHeader(inCave), s.packed().fuzzed())
		s.flags |= fuzzedPack
		whole = append(whole, s.fuzzed()...)
	}
	f.Add(forgedHeader(inCave), whole)
	f.Add(forgedHeader(inCave, olderRun), bytes.Replace(whole, []byte("gold"), []byte("coins"), 1))
}
