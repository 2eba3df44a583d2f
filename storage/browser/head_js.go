package browser

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/storage"
)

// head is what the store knows of a record without reading it. It is stored as
// its own checksum, the version, the size, the record's checksum and its start.
type head struct {
	version storage.Version
	size    int
	sum     uint32
	start   []byte
	damaged bool
}

const (
	headFields = 4 + 8 + 8 + 4
	// startSize holds nearly every record's header, so a list of slots reads nothing.
	startSize = 1024
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

func headOf(version storage.Version, write storage.Write) *head {
	h := &head{version: version, size: write.Size(), start: make([]byte, 0, startSize)}
	(&pieces{later: write.Data}).next(&h.start)
	for _, piece := range write.Data {
		h.sum = pause.Checksum(h.sum, castagnoli, piece)
	}
	return h
}

func (h *head) encode() []byte {
	row := le.AppendUint64(make([]byte, 4, headFields+len(h.start)), uint64(h.version))
	row = append(le.AppendUint32(le.AppendUint64(row, uint64(h.size)), h.sum), h.start...)
	le.PutUint32(row, crc32.Checksum(row[4:], castagnoli))
	return row
}

func decodeHead(row []byte) *head {
	if len(row) < headFields || le.Uint32(row) != crc32.Checksum(row[4:], castagnoli) {
		return &head{version: storage.AnyVersion, damaged: true} // so that only a write over any version replaces it
	}
	return &head{version: storage.Version(le.Uint64(row[4:])), size: int(le.Uint64(row[12:])), sum: le.Uint32(row[20:]), start: row[headFields:]}
}

func (h *head) isPast(limit int64) bool { return limit > 0 && int64(h.size) > limit }

// pieces is what is left to be copied of a record.
type pieces struct {
	first []byte
	later [][]byte
}

// next fills chunk up to its capacity, and reports whether there was anything left.
func (p *pieces) next(chunk *[]byte) bool {
	out := (*chunk)[:0]
	for len(out) < cap(out) && len(p.first)+len(p.later) > 0 {
		if len(p.first) == 0 {
			p.first, p.later = p.later[0], p.later[1:]
		}
		n := min(len(p.first), cap(out)-len(out))
		out, p.first = append(out, p.first[:n]...), p.first[n:]
	}
	*chunk = out
	return len(out) > 0
}
