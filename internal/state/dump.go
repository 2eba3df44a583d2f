package state

import (
	"encoding/json"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// Dumped is a stored part or table, read without the game's types.
type Dumped struct {
	record.Label
	// Size is the length of the unpacked content.
	Size int64
	// JSON is the value; for a table, an object of its rows by id.
	JSON json.RawMessage
}

// Dump returns every part and table of a body, in stored order.
func Dump(body record.Body) ([]Dumped, error) {
	var all []Dumped
	var u unpacker
	err := eachStored(body.Sections, func(s stored) (err error) {
		dumped := Dumped{Label: s[0].Label}
		for _, section := range s {
			dumped.Size += int64(section.Size())
		}
		if s.isTable() {
			dumped.JSON, err = dumpTable(&u, s)
		} else {
			dumped.JSON, err = dumpPart(&u, s[0])
		}
		all = append(all, dumped)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func dumpPart(u *unpacker, s *record.Section) ([]byte, error) {
	content, err := u.unpack(s)
	switch {
	case err != nil:
		return nil, err
	case s.Encoding == record.Bytes:
		return codec.AppendJSONBytes(nil, "$bytes", content), nil
	case s.Encoding == record.Protobuf:
		return codec.AppendJSONBytes(nil, "$protobuf", content), nil
	}
	out, err := codec.AppendJSON(nil, content)
	return out, blameStored(err, s)
}

func dumpTable(u *unpacker, s stored) ([]byte, error) {
	out := []byte{'{'}
	err := s.eachRow(u.unpack, func(id string, value []byte) (err error) {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, err = codec.AppendJSON(codec.AppendJSONKey(out, id), value)
		return blameStored(err, s[0])
	})
	return append(out, '}'), err
}
