package codec

import (
	"bytes"
	"math/big"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// The first release stored big integers with that library.
func TestBigIntegersAreStoredAsACBORLibraryStoresThem(t *testing.T) {
	for _, bits := range []uint{0, 5, 63, 64, 200} {
		for _, sign := range []int64{1, -1} {
			for _, beside := range []int64{-1, 0, 1} {
				n := new(big.Int).Lsh(big.NewInt(sign), bits)
				want, err := cbor.Marshal(n.Add(n, big.NewInt(beside)))
				if got, _ := marshalBigInt(n); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%v is stored as %x, want %x (%v)", n, got, want, err)
				}
				if back := new(big.Int); unmarshalBigInt(back, want) != nil || back.Cmp(n) != 0 {
					t.Errorf("%v came back as %v", n, back)
				}
			}
		}
	}
	for _, data := range []string{"", "\x61a", "\xc2\x01", "\xc2\x42a", "\x01\x01", "\xc4\x41a"} {
		if unmarshalBigInt(new(big.Int), []byte(data)) == nil {
			t.Errorf("%x was taken for an integer", data)
		}
	}
}
