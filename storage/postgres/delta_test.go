package postgres

import (
	"bytes"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// editPieces returns a record that differs from another in some of all the ways that it can.
func editPieces(dice *rand.Rand, pieces [][]byte) [][]byte {
	fresh := func() []byte {
		piece := make([]byte, dice.IntN(1<<dice.IntN(11)))
		for i := range piece {
			piece[i] = byte(dice.IntN(1 + dice.IntN(2)*255))
		}
		return piece
	}
	pieces = slices.Clone(pieces)
	for range dice.IntN(4) {
		at := dice.IntN(len(pieces))
		many := min(dice.IntN(1<<dice.IntN(6)), len(pieces)-at-1)
		switch piece := pieces[at]; dice.IntN(6) {
		case 0:
			for range 1 + dice.IntN(1<<dice.IntN(6)) {
				pieces = slices.Insert(pieces, at, fresh())
			}
		case 1:
			pieces = slices.Delete(pieces, at, at+many)
		case 2:
			cut := dice.IntN(len(piece) + 1)
			pieces[at] = slices.Concat(piece[:cut], fresh(), piece[cut+dice.IntN(len(piece)-cut+1):])
		case 3:
			pieces[at] = piece[:len(piece)/2] // the same address, and another length
		case 4:
			slices.Reverse(pieces[at : at+many])
		default:
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

func TestAnyEditsReplayAsTheWholeRecord(t *testing.T) {
	made := 0
	defer func() {
		if made < 2000 {
			t.Errorf("only %d of 4,000 edits gave a delta", made)
		}
	}()
	for seed := range uint64(100) {
		dice := rand.New(rand.NewPCG(seed, 0))
		pieces := editPieces(dice, [][]byte{[]byte("header"), make([]byte, 5000)})
		base := slices.Concat(pieces...)
		baseSum := crc32.Checksum(base, castagnoli)
		log, sum, size := []byte(nil), baseSum, len(base)
		for range 40 {
			next := editPieces(dice, pieces)
			delta := makeDelta(pieces, next, size, math.MaxInt)
			if delta == nil {
				continue // it has a piece twice, and would take more from the base than that has
			}
			if makeDelta(pieces, next, size, len(delta)-1) != nil || makeDelta(pieces, next, size+1, math.MaxInt) != nil {
				t.Fatalf("seed %d: a delta past its room, or on a base of another size", seed)
			}
			made++
			want := slices.Concat(next...)
			pieces, size, log, sum = next, len(want), slices.Concat(delta, log), crc32.Update(sum, castagnoli, delta)
			if got, ok := replay(base, log, baseSum, sum, size); !ok || !bytes.Equal(got, want) {
				t.Fatalf("seed %d: the log gives another record", seed)
			}
			if got, ok := firstPiece(log, math.MaxInt32); !ok || !bytes.Equal(got, next[0]) {
				t.Fatalf("seed %d: the log starts with another piece", seed)
			}
		}
	}
}

func TestDeltaFollowsTheChangeHoweverFarPiecesHaveMoved(t *testing.T) {
	old := slices.Collect(slices.Chunk(make([]byte, 1_000_000), 100))
	fresh := slices.Delete(slices.Clone(old), 2000, 3000)
	fresh = slices.Insert(fresh, 7000, []byte("patch"))
	if makeDelta(old, fresh, 1_000_000, 150) == nil {
		t.Error("it takes more than 150 bytes")
	}
}

// FuzzLog gives a log the checksum that it needs, so that its steps are reached.
func FuzzLog(f *testing.F) {
	base := []byte("the base of a record")
	delta := makeDelta([][]byte{base[:4], base[4:]}, [][]byte{[]byte("a "), base[4:]}, len(base), 100)
	f.Add(delta, uint16(18))
	f.Add([]byte{6, 0, 0, 0, 99, 3}, uint16(49))
	f.Fuzz(func(t *testing.T, log []byte, size uint16) {
		data, ok := replay(base, log, 0, crc32.Checksum(log, castagnoli), int(size))
		if ok && (len(data) != int(size) || len(data) > len(base)+len(log)) {
			t.Errorf("%d bytes, for a size of %d", len(data), size)
		}
		firstPiece(log, int(size))
	})
}
