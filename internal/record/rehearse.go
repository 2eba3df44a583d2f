package record

import (
	"bytes"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/messages"
)

// Rehearse builds and reads a small record, and throws it away. Protocol Buffers sets
// its types up at their first use, and a browser compiles each function at its first call.
// That takes it longer than a frame, and is better done while the game loads than in its first save.
func Rehearse() {
	header := proto.CloneOf(&messages.Header{Slot: &messages.SlotHeader{Counter: 1}})
	body := Body{Sections: []*Section{Pack(Label{Name: "part", Encoding: Bytes}, make([]byte, minPacked))}}
	pieces, _ := Build(header, nil, body, 0)
	_, _ = Parse(bytes.Join(pieces, nil), 0)
}
