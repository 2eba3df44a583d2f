package postgres

import (
	"bytes"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/storage"
)

// entries is the index values of some records, as savepoint_index and savepoint_mend
// take them: a grid with a row for each index and data version, and a column for each record.
type entries struct {
	rows     []entryRow
	accounts [][]byte

	// finish makes these from the rows. values has them one after another.
	labels        []string
	versions      []int64
	marks, values [][]byte
}

type entryRow struct {
	storage.IndexID
	version int64
	marks   []byte
	values  [][]byte
}

// The marks of a cell. A repeated value was also sent with the record's last version.
const (
	cellEmpty byte = iota
	cellGiven
	cellRepeated
)

// add takes the values of the next record, which may be none. last may be nil.
func (e *entries) add(account []byte, values, last storage.IndexValues) {
	if account == nil {
		account = []byte{} // which is not null
	}
	column, version := len(e.accounts), values.Version()
	e.accounts = append(e.accounts, account)
	for index, value := range values.All() {
		row := e.rowOf(index, version)
		row.widen(column + 1)
		row.marks[column], row.values[column] = cellGiven, value
		if before, sent := last.Of(index); sent && last.Version() == version && (before == nil) == (value == nil) && bytes.Equal(before, value) {
			row.marks[column] = cellRepeated
		}
	}
}

func (e *entries) rowOf(index storage.IndexID, version int64) *entryRow {
	for i := range e.rows {
		if row := &e.rows[i]; row.IndexID == index && row.version == version {
			return row
		}
	}
	// Were the caller's strings kept, they would have to be allocated for every value.
	own := storage.IndexID{Name: strings.Clone(index.Name), Type: storage.IndexType(strings.Clone(string(index.Type)))}
	e.rows = append(e.rows, entryRow{own, version, make([]byte, 0, cap(e.accounts)), make([][]byte, 0, cap(e.accounts))})
	return &e.rows[len(e.rows)-1]
}

func (r *entryRow) widen(columns int) {
	for len(r.marks) < columns {
		r.marks, r.values = append(r.marks, cellEmpty), append(r.values, nil)
	}
}

// addWrite is add for the values in a write, which it returns.
func (e *entries) addWrite(write *storage.Write, last storage.IndexValues) (values storage.IndexValues) {
	var account []byte
	if write.Key.Space == storage.Accounts && !write.Delete {
		account, values = storage.IndexedIn(write.Data...)
	}
	e.add(account, values, last)
	return values
}

func (e *entries) finish() {
	e.values = slices.Grow(e.values, len(e.rows)*len(e.accounts))
	for _, row := range e.rows {
		row.widen(len(e.accounts))
		e.labels, e.versions = append(e.labels, row.Name+" "+string(row.Type)), append(e.versions, row.version)
		e.marks, e.values = append(e.marks, row.marks), append(e.values, row.values...)
	}
	if len(e.rows) == 0 {
		e.accounts = nil
	}
}
