package record

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/savepoint-runtime/savepoint/messages"
)

// The numbers of the header's fields that Indexed reads.
const (
	nameField       = 2
	indexedField    = 60
	indexedSumField = 61
)

// SetIndexed puts into a header the index values that were worked out from a
// body. They are tied to its checksum, so whoever builds the header into a record
// with another body, as the tool may, makes them void without knowing of them.
func SetIndexed(h *messages.Header, values []byte, body Body) {
	h.Indexed, h.IndexedSum = values, sumOfList(body.Sections)
}

// Indexed returns the name and the index values in the start of a record, unless
// those are void. cut says that the start ends before the header does. Stores call
// it for every save, so it allocates nothing.
func Indexed(start []byte) (name, values []byte, cut bool) {
	if len(start) < preambleSize {
		return nil, nil, true
	}
	if string(start[:len(Magic)]) != Magic || le.Uint32(start[atVersion:]) > Version {
		return nil, nil, false
	}
	end := preambleSize + int(le.Uint32(start[atHeaderSize:]))
	if len(start) < end {
		return nil, nil, true
	}
	header := start[preambleSize:end]
	if checksum(header) != le.Uint32(start[atHeaderSum:]) {
		return nil, nil, false
	}
	var sum uint32
	for len(header) > 0 {
		number, kind, n := protowire.ConsumeTag(header)
		if n < 0 {
			return nil, nil, false
		}
		switch header = header[n:]; {
		case number == nameField && kind == protowire.BytesType:
			name, n = protowire.ConsumeBytes(header)
		case number == indexedField && kind == protowire.BytesType:
			values, n = protowire.ConsumeBytes(header)
		case number == indexedSumField && kind == protowire.Fixed32Type:
			sum, n = protowire.ConsumeFixed32(header)
		default:
			n = protowire.ConsumeFieldValue(number, kind, header)
		}
		if n < 0 {
			return nil, nil, false
		}
		header = header[n:]
	}
	if sum != le.Uint32(start[atSectionsSum:]) {
		values = nil
	}
	return name, values, false
}
