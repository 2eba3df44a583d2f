package archive

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/storage"
)

// blockEntries keeps a block near 80 KiB, which is all that finding one record reads of a layer.
const blockEntries = 2048

// entry says where a backup has a record.
type entry struct {
	key   storage.Key
	stamp storage.Stamp
	// extent has no Object in the entry of a record that was removed.
	extent
}

// index is the entries of the records that a storage has.
type index map[storage.Key]*entry

// blockOf spreads records by name alone, so that a record's history and mail are beside it.
func blockOf(name string, blocks int) int {
	return int(crc32.ChecksumIEEE([]byte(name)) % uint32(blocks))
}

// encodeLayer returns the layer that holds some entries, and its object.
func encodeLayer(object string, entries []*entry) (l layer, data []byte) {
	blocks := make([][]byte, len(entries)/blockEntries+1)
	packs := map[string]uint64{}
	for _, e := range entries {
		at := blockOf(e.key.Name, len(blocks))
		b := blocks[at]
		b = append(b, byte(e.key.Space))
		b = append(append(b, byte(len(e.key.Name))), e.key.Name...)
		b = append(append(b, byte(len(e.key.Item))), e.key.Item...)
		if e.Object != "" && packs[e.Object] == 0 {
			l.Packs = append(l.Packs, e.Object)
			packs[e.Object] = uint64(len(l.Packs))
		}
		if b = binary.AppendUvarint(b, packs[e.Object]); e.Object != "" {
			b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(e.Offset)), uint64(e.Size))
			b = append(binary.LittleEndian.AppendUint64(b, uint64(e.stamp)), e.Digest[:]...)
		}
		blocks[at] = b
	}
	for _, block := range blocks {
		packed := s2.EncodeBetter(nil, block)
		l.Blocks = append(l.Blocks, extent{Object: object, Offset: int64(len(data)), Size: int64(len(packed)), Digest: digestOf(packed)})
		data = append(data, packed...)
	}
	return l, data
}

var errBadEntry = errors.New("it holds a malformed entry")

// fields reads a block. Past its end it gives zeros, and is short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) bytes(count int) []byte {
	if count > len(f.rest) {
		f.rest, f.short = nil, true
		return make([]byte, count)
	}
	taken := f.rest[:count]
	f.rest = f.rest[count:]
	return taken
}

func (f *fields) text() string { return string(f.bytes(int(f.bytes(1)[0]))) }

func (f *fields) number() int64 {
	value, size := binary.Uvarint(f.rest)
	if size <= 0 || int64(value) < 0 {
		f.rest, f.short = nil, true
		return 0
	}
	f.rest = f.rest[size:]
	return int64(value)
}

func (l layer) decodeBlock(packed []byte) ([]entry, error) {
	block, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, 0, min(blockEntries+blockEntries/16, len(block)/32))
	for f := (fields{rest: block}); len(f.rest) > 0; {
		e := entry{key: storage.Key{Space: storage.Space(f.bytes(1)[0]), Name: f.text(), Item: f.text()}}
		pack := f.number()
		if pack > 0 {
			e.Offset, e.Size = f.number(), f.number()
			e.stamp, e.Digest = storage.Stamp(binary.LittleEndian.Uint64(f.bytes(8))), digest(f.bytes(len(e.Digest)))
		}
		if f.short || pack > int64(len(l.Packs)) {
			return nil, errBadEntry
		}
		if pack > 0 {
			e.Object = l.Packs[pack-1]
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// readIndex returns the entries of a storage, or unless name is empty those with that name.
func (s Series) readIndex(ctx context.Context, m *manifest, of storageIndex, name string) (index, error) {
	var layers [][][]entry
	count := 0
	for _, l := range of.Layers {
		wanted := l.Blocks
		if name != "" {
			wanted = wanted[blockOf(name, len(wanted)):][:1]
		}
		blocks, err := s.readBlocks(ctx, l, wanted)
		if err != nil {
			return nil, err
		}
		layers, count = append(layers, blocks), max(count, len(blocks)*blockEntries)
	}
	if name != "" {
		count = 0
	}
	found := make(index, count)
	for _, block := range slices.Concat(layers...) {
		for i := range block {
			switch e := &block[i]; {
			case name != "" && e.key.Name != name:
			case e.Object == "":
				delete(found, e.key)
			default:
				found[e.key] = e
			}
		}
	}
	for _, e := range found {
		if !m.holds(e.extent) {
			return nil, s.damage(of.Layers[0].Blocks[0].Object, errBadEntry)
		}
	}
	return found, nil
}

// readBlocks reads blocks that follow each other.
func (s Series) readBlocks(ctx context.Context, l layer, wanted []extent) ([][]entry, error) {
	span, err := s.getSpan(ctx, wanted[0], wanted[len(wanted)-1])
	if err != nil {
		return nil, err
	}
	blocks := make([][]entry, len(wanted))
	return blocks, bare.SideBySide(ctx, len(wanted), func(i int) error {
		packed, err := span.cut(wanted[i])
		if err == nil {
			blocks[i], err = l.decodeBlock(packed)
		}
		return s.damage(wanted[i].Object, err)
	})
}

// byPack returns the entries of each pack, in the order in which they lie there.
func (x index) byPack() map[string][]*entry {
	packs := map[string][]*entry{}
	for _, e := range x {
		packs[e.Object] = append(packs[e.Object], e)
	}
	for _, entries := range packs {
		slices.SortFunc(entries, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size)) })
	}
	return packs
}
