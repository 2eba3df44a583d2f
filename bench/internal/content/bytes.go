package content

import "encoding/binary"

var le = binary.LittleEndian

// Random is one part of bytes, all of them new in each version.
func Random(size int) *Kind {
	return &Kind{parts: []part{newPart("data", func(data *[]byte, _ Step, d dice) {
		rest := resize(data, size)
		for ; len(rest) >= 8; rest = rest[8:] {
			le.PutUint64(rest, d.next())
		}
		for i := range rest {
			rest[i] = byte(d.next())
		}
	})}}
}

// Files deals the files out to the players. Each version is the file rotated
// to a new offset, and a stamp: it compresses as the file does, yet no two
// saves are alike, and no byte stays in its place.
func Files(files [][]byte) *Kind {
	return &Kind{parts: []part{newPart("data", func(data *[]byte, step Step, d dice) {
		file := files[step.Player%len(files)]
		out, cut := resize(data, len(file)+8), d.below(len(file))
		copy(out, file[cut:])
		copy(out[len(file)-cut:], file[:cut])
		le.PutUint64(out[len(file):], uint64(step.Player)<<32|uint64(step.Version))
	})}}
}

func resize(data *[]byte, size int) []byte {
	if len(*data) != size {
		*data = make([]byte, size)
	}
	return *data
}
