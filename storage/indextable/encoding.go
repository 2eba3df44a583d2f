package indextable

import (
	"encoding/binary"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A table is stored column by column, with each order as it is, so that loading
// it sorts nothing and allocates little. The store adds the checksums.

var (
	le           = binary.LittleEndian
	errMalformed = errs.New(errs.Damaged, "the stored indexes are malformed")
)

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// appendTexts appends all the lengths, and then all the bytes.
func appendTexts[T ~string](data []byte, texts []T) []byte {
	for _, text := range texts {
		data = binary.AppendUvarint(data, uint64(len(text)))
	}
	for _, text := range texts {
		data = append(data, text...)
	}
	return data
}

// AppendTo appends the whole table, as Decode takes it.
func (t *Table) AppendTo(data []byte) []byte {
	data = slices.Grow(data, len(t.accounts.rows)*(40+16*len(t.indexes)))
	data = appendTexts(binary.AppendUvarint(data, uint64(len(t.accounts.rows))), t.accounts.rows)
	for _, version := range t.accounts.versions {
		data = le.AppendUint64(data, uint64(version))
	}
	for _, x := range t.indexes {
		data = appendText(appendText(data, x.Name), string(x.Type))
		data = append(binary.AppendUvarint(data, uint64(x.Version)), 0)
		if x.Whole {
			data[len(data)-1] = 1
		}
		for _, m := range x.marks {
			data = append(data, byte(m&^skipped))
		}
		data = appendTexts(data, x.texts)
		for _, head := range x.heads {
			data = le.AppendUint64(data, head)
		}
		for at := range x.runs {
			for _, i := range x.sorted(at) {
				data = le.AppendUint32(data, i.number)
			}
		}
	}
	return data
}

// input is bytes that are being decoded. After a fault it gives zeros.
type input struct {
	rest   []byte
	failed bool
}

func (in *input) take(n uint64) []byte {
	if in.failed = in.failed || n > uint64(len(in.rest)); in.failed {
		return nil
	}
	taken := in.rest[:n:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *input) number() uint64 {
	number, n := binary.Uvarint(in.rest)
	if in.failed = in.failed || n <= 0; in.failed {
		return 0
	}
	in.rest = in.rest[n:]
	return number
}

func (in *input) text() []byte { return in.take(in.number()) }

// takeTexts undoes appendTexts. The texts share one allocation.
func takeTexts[T ~string](in *input, count int) []T {
	lengths, total := *in, uint64(0)
	for range count {
		total += min(in.number(), uint64(len(lengths.rest))+1)
	}
	all := T(in.take(total))
	if in.failed {
		return nil
	}
	texts := make([]T, count)
	for i := range texts {
		length := lengths.number()
		texts[i], all = all[:length], all[length:]
	}
	return texts
}

func takeWords[T ~uint64](in *input, count int) []T {
	data := in.take(8 * uint64(count))
	words := make([]T, len(data)/8)
	for i := range words {
		words[i] = T(le.Uint64(data[8*i:]))
	}
	return words
}

// Decode returns the table that AppendTo gave, or ErrDamaged. It keeps none of data.
func Decode(data []byte) (*Table, error) {
	in, t := &input{rest: data}, &Table{}
	a, count := &t.accounts, int(min(in.number(), uint64(len(data))))
	a.rows = takeTexts[row](in, count)
	a.versions = takeWords[storage.Version](in, count)
	for number, r := range a.rows {
		if r == "" {
			a.free = append(a.free, uint32(number))
		} else if len(r) < rowPrefix || rowPrefix+int(r[0]) > len(r) || int(r[1]) > len(r) {
			return nil, errMalformed
		}
	}
	for len(in.rest) > 0 && !in.failed {
		t.indexes = append(t.indexes, decodeIndex(in, a))
	}
	if in.failed {
		return nil, errMalformed
	}
	a.rehash()
	return t, nil
}

func decodeIndex(in *input, a *accounts) *index {
	x := &index{accounts: a, marks: make([]mark, len(a.rows))}
	x.Name, x.Type = string(in.text()), storage.IndexType(in.text())
	x.Version, x.Whole = int64(in.number()), in.number() == 1
	ordered := 0
	for number, b := range in.take(uint64(len(a.rows))) {
		x.marks[number] = mark(b)
		if x.tally(mark(b), +1); mark(b)&hasValue != 0 {
			ordered++
		}
		in.failed = in.failed || a.rows[number] == "" && mark(b) != vacant
	}
	if x.Type.IsText() {
		x.texts = takeTexts[string](in, len(a.rows))
	} else {
		x.heads = takeWords[uint64](in, len(a.rows))
	}
	for numbers := range slices.Chunk(in.take(4*uint64(ordered)), 4*runLength/2) {
		run := make([]item, len(numbers)/4)
		for i := range run {
			number := le.Uint32(numbers[4*i:])
			if in.failed = in.failed || int(number) >= len(a.rows) || x.marks[number]&hasValue == 0; in.failed {
				return x
			}
			run[i] = x.itemOf(number)
		}
		x.runs, x.lasts = append(x.runs, sortedRun(run)), append(x.lasts, run[len(run)-1])
	}
	return x
}

// AppendAccount appends all that the table has of one account, or that it has nothing.
func (t *Table) AppendAccount(data []byte, name string) []byte {
	number, found := t.accounts.find(name)
	if !found {
		return binary.AppendUvarint(data, uint64(storage.Absent))
	}
	data = binary.AppendUvarint(data, uint64(t.accounts.versions[number]))
	data = appendText(data, t.accounts.rows[number].account())
	for _, x := range t.indexes {
		if data = append(data, byte(x.marks[number]&^skipped)); x.marks[number]&hasValue != 0 {
			data = appendText(data, string(x.entryOf(number).Value))
		}
	}
	return data
}

// DecodeAccount takes in what AppendAccount gave, for a table with the same
// indexes, and returns the bytes that follow it.
func (t *Table) DecodeAccount(data []byte, name string) (rest []byte, err error) {
	in := &input{rest: data}
	if version := storage.Version(in.number()); version == storage.Absent {
		t.Delete(name)
	} else {
		number := t.admit(name, in.text())
		t.accounts.versions[number] = version
		for _, x := range t.indexes {
			var encoded []byte
			m := mark(in.number())
			if m&hasValue != 0 {
				encoded = in.text()
			}
			x.set(number, encoded, m&^hasValue)
		}
	}
	if in.failed {
		return nil, errMalformed
	}
	return in.rest, nil
}
