package record

import (
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Record is a parsed record.
type Record struct {
	Header    *messages.Header
	Thumbnail []byte
	Body      Body
}

// Body is a record's sections in stored form. The zero value is empty.
type Body struct {
	// Sections is never changed.
	Sections []*Section
	// Limit is the size limit that the body was held to, or 0. It also bounds
	// what decoding makes of it.
	Limit int64
}

// Raw returns a body of one section of bytes, which may alias data.
func Raw(name string, data []byte) Body {
	return Body{Sections: []*Section{Share(Label{Name: name, Encoding: Bytes}, data)}}
}

// Parse verifies every checksum and the framing of a whole record, and unpacks
// nothing. The result aliases data. The limit is as for Build.
func Parse(data []byte, limit int64) (*Record, error) {
	head, need, err := ParseHead(data)
	switch {
	case err != nil:
		return nil, err
	case need > 0:
		return nil, damaged("it is cut off before the end of its header")
	case head.Size != int64(len(data)):
		return nil, errs.New(errs.Damaged, "it has %d bytes and should have %d", len(data), head.Size)
	}
	start := preambleSize + int(le.Uint32(data[atHeaderSize:])) + len(head.Thumbnail)
	rest, count := data[start:], int(le.Uint32(data[atSections:]))
	if count > len(rest)/minFrameSize {
		return nil, damaged("it is too short for its sections")
	}
	if err := CheckSize(int64(start+count*sectionCost), limit); err != nil {
		return nil, err
	}

	sections, list := make([]Section, count), make([]*Section, count)
	unpacked, previous := int64(start), Label{}
	for i := range sections {
		section := &sections[i]
		if rest, err = section.parse(rest, previous, le.Uint32(data[atVersion:])); err != nil {
			return nil, errs.New(errs.Damaged, "section %d of %d %w", i+1, count, err)
		}
		unpacked += section.Cost()
		list[i], previous = section, section.Label
	}
	if len(rest) > 0 || sumOfList(list) != le.Uint32(data[atSectionsSum:]) {
		return nil, damaged("its sections are not those that were saved, in their order")
	}
	if err := CheckSize(unpacked, limit); err != nil {
		return nil, err
	}
	return &Record{Header: head.Header, Thumbnail: head.Thumbnail, Body: Body{Sections: list, Limit: limit}}, nil
}

// Pieces returns data, which the record was parsed from, in pieces as Build gives them.
func (r *Record) Pieces(data []byte) [][]byte {
	pieces, end := make([][]byte, 1, 1+countPieces(r.Body.Sections)), len(data)
	for _, section := range r.Body.Sections {
		pieces, end = section.appendPieces(pieces), end-section.StoredSize()
	}
	pieces[0] = data[:end:end]
	return pieces
}

// CheckSize refuses an unpacked size past a limit that is not zero.
func CheckSize(unpacked, limit int64) error {
	if limit > 0 && unpacked > limit {
		return errs.New(errs.InvalidInput, "it is over the limit of %d bytes unpacked; save less, or raise MaxRecordSize", limit)
	}
	return nil
}
