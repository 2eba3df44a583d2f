package crashfs

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestContentsBehaveAsBytesDoAndLeaveTheirClonesAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var got, other contents
	var want, wantOther []byte
	for step := range 5000 {
		switch random.IntN(4) {
		case 0:
			size := random.IntN(4 * SectorSize)
			got.resize(size)
			want = resized(want, size)
		case 1:
			offset := random.IntN(len(want) + 1)
			data := bytes.Repeat([]byte{byte(step % 3)}, random.IntN(len(want)-offset+1))
			got.write(offset, data)
			copy(want[offset:], data)
		case 2:
			other, wantOther = got.clone(), bytes.Clone(want)
		case 3:
			index := random.IntN(5)
			got.take(other, index)
			if start := index * SectorSize; start < min(len(want), len(wantOther)) {
				copy(want[start:], wantOther[start:min(start+SectorSize, len(wantOther))])
			}
		}
		for c, want := range map[*contents][]byte{&got: want, &other: wantOther} {
			buffer := make([]byte, 5*SectorSize)
			if !bytes.Equal(buffer[:c.read(0, buffer)], want) {
				t.Fatalf("the contents are wrong after step %d", step)
			}
		}
	}
}
