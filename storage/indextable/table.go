// Package indextable keeps a store's indexes in memory. A store with one writer
// becomes a storage.Indexer by telling a Table of each write that lands, and
// passing the interface's calls on to it.
package indextable

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Table is the indexes of one namespace. It has to know of every account, also of
// those with no values. It takes no lock, and its queries change it too, so its
// owner makes one call at a time.
type Table struct {
	accounts accounts
	indexes  []*index
	// prefetched keeps the compiler from dropping the loads of Prefetch.
	prefetched int
}

// index is one index. Its slices go by the accounts' numbers.
type index struct {
	storage.Index
	accounts *accounts
	marks    []mark
	heads    []uint64 // the values, if they are numbers
	texts    []string // the values, if they are strings
	order
	// stale counts the accounts whose entries wait to be mended, and unknown those
	// that have never had one. The next search for them goes on from cursor.
	stale, unknown, cursor int
}

// mark says how an account's entry stands.
type mark uint8

const (
	known    mark = 1 << iota // it has been worked out at some time
	fresh                     // it agrees with the record
	hasValue                  // it is in the order
	mended                    // it is not in the record's header
	skipped                   // the running build cannot mend it; this is never stored
	// vacant is the mark of a number that no account has.
	vacant = known | fresh
)

func (m mark) isDue() bool { return m&(fresh|skipped) == 0 }

// New returns a table with no accounts and no indexes.
func New() *Table {
	t := &Table{}
	t.accounts.rehash()
	return t
}

// Clone returns a table that shares nothing that either changes.
func (t *Table) Clone() *Table {
	a := t.accounts
	clone := &Table{accounts: accounts{slices.Clone(a.rows), slices.Clone(a.versions), slices.Clone(a.free), slices.Clone(a.slots)}}
	for _, x := range t.indexes {
		y := *x
		y.accounts, y.marks, y.heads, y.texts = &clone.accounts, slices.Clone(x.marks), slices.Clone(x.heads), slices.Clone(x.texts)
		y.order = order{runs: slices.Clone(x.runs), lasts: slices.Clone(x.lasts)}
		for i, run := range x.runs {
			y.runs[i].items = slices.Clone(run.items)
		}
		clone.indexes = append(clone.indexes, &y)
	}
	return clone
}

// Len returns the number of accounts.
func (t *Table) Len() int { return t.accounts.count() }

// Version returns the version of an account's record that the table last heard of.
func (t *Table) Version(name string) storage.Version {
	if number, found := t.accounts.find(name); found {
		return t.accounts.versions[number]
	}
	return storage.Absent
}

// Accounts returns the keys of up to n accounts, from a cursor that starts at 0.
// The next cursor is 0 at the end.
func (t *Table) Accounts(cursor, n int) (keys []storage.Key, next int) {
	for ; cursor < len(t.accounts.rows); cursor++ {
		if len(keys) == n {
			return keys, cursor
		}
		if r := t.accounts.rows[cursor]; r != "" {
			keys = append(keys, r.key())
		}
	}
	return keys, 0
}

// Apply takes in a write that has landed, in any space.
func (t *Table) Apply(version storage.Version, write *storage.Write) {
	if write.Key.Space == storage.Accounts {
		t.ApplyAll([]Landed{LandedOf(version, write)})
	}
}

// Put takes in an account's record, with what storage.IndexedIn gave for it.
// One that cannot be read has AnyVersion.
func (t *Table) Put(name string, version storage.Version, account []byte, values storage.IndexValues) {
	number := t.admit(name, account)
	t.accounts.versions[number] = version
	for _, x := range t.indexes {
		encoded, isKnown := values.Of(x.IndexID)
		switch {
		case !isKnown:
			x.setMark(number, x.marks[number]&^(fresh|mended|skipped))
		case values.Version() != x.Version:
			x.set(number, encoded, known)
		default:
			x.set(number, encoded, known|fresh)
		}
	}
}

// admit returns the number of an account, which it adds if need be. Without a
// key, one that is there keeps the key that it has.
func (t *Table) admit(name string, account []byte) uint32 {
	number, found := t.accounts.find(name)
	if !found {
		number = t.accounts.add(newRow(name, string(account)))
		for _, x := range t.indexes {
			x.grow()
			x.setMark(number, 0)
		}
	} else if len(account) > 0 && t.accounts.rows[number].account() != string(account) {
		t.eachWithValue(number, (*index).withdraw)
		t.accounts.rows[number] = newRow(name, string(account))
		t.eachWithValue(number, (*index).insert)
	}
	return number
}

func (t *Table) eachWithValue(number uint32, do func(*index, uint32)) {
	for _, x := range t.indexes {
		if x.marks[number]&hasValue != 0 {
			do(x, number)
		}
	}
}

// Delete removes an account, if it is there.
func (t *Table) Delete(name string) {
	if number, found := t.accounts.find(name); found {
		for _, x := range t.indexes {
			x.set(number, nil, vacant)
		}
		t.accounts.remove(number)
	}
}

// grow gives every number a place in the index's slices.
func (x *index) grow() {
	for len(x.marks) < len(x.accounts.rows) {
		if x.marks = append(x.marks, vacant); x.Type.IsText() {
			x.texts = append(x.texts, "")
		} else {
			x.heads = append(x.heads, 0)
		}
	}
}

func (x *index) parse(encoded storage.IndexValue) value {
	if x.Type.IsText() {
		return value{encoded.Uint(), string(encoded)}
	}
	return value{head: encoded.Uint()}
}

func (x *index) valueOf(number uint32) value {
	if x.Type.IsText() {
		return x.parse(storage.IndexValue(x.texts[number]))
	}
	return value{head: x.heads[number]}
}

func (x *index) entryOf(number uint32) storage.IndexEntry {
	entry := storage.IndexEntry{Account: x.accounts.rows[number].account()}
	if x.Type.IsText() {
		entry.Value = storage.IndexValue(x.texts[number])
	} else {
		entry.Value = storage.UintValue(x.heads[number])
	}
	return entry
}

// set gives an account a value, or with nil none.
func (x *index) set(number uint32, encoded []byte, m mark) {
	if encoded != nil {
		m |= hasValue
	}
	old, isText := x.marks[number], x.Type.IsText()
	x.setMark(number, m)
	var head uint64
	if !isText {
		head = storage.IndexValue(encoded).Uint()
	}
	if old&hasValue == m&hasValue && (isText && x.texts[number] == string(encoded) || !isText && x.heads[number] == head) {
		return
	}
	if old&hasValue != 0 {
		x.withdraw(number)
	}
	if isText {
		x.texts[number] = string(encoded)
	} else {
		x.heads[number] = head
	}
	if encoded != nil {
		x.insert(number)
	}
}

func (x *index) setMark(number uint32, m mark) {
	x.tally(x.marks[number], -1)
	x.tally(m, +1)
	x.marks[number] = m
}

func (x *index) tally(m mark, by int) {
	if m.isDue() {
		x.stale += by
	}
	if m&known == 0 {
		x.unknown += by
	}
}

func (t *Table) index(id storage.IndexID) *index {
	for _, x := range t.indexes {
		if x.IndexID == id {
			return x
		}
	}
	return nil
}

// Indexes lists the indexes, in the order in which they were first declared.
func (t *Table) Indexes() (all []storage.Index) {
	for _, x := range t.indexes {
		all = append(all, x.Index)
	}
	return all
}

// Declare makes the indexes that do not exist yet, as [storage.Indexer] describes.
// It reports whether that changed anything.
func (t *Table) Declare(version int64, ids ...storage.IndexID) (changed bool) {
	for _, id := range ids {
		x := t.index(id)
		var voided mark
		switch {
		case x == nil:
			x, voided = &index{Index: storage.Index{IndexID: id}, accounts: &t.accounts}, vacant
			x.grow()
			t.indexes = append(t.indexes, x)
		case version != x.Version:
			voided = fresh | mended | skipped
		default:
			continue
		}
		x.Version, changed = version, true
		for number, r := range t.accounts.rows {
			if r != "" {
				x.setMark(uint32(number), x.marks[number]&^voided)
			}
		}
	}
	return changed
}

// Drop removes an index.
func (t *Table) Drop(id storage.IndexID) {
	t.indexes = slices.DeleteFunc(t.indexes, func(x *index) bool { return x.IndexID == id })
}

// Stale returns up to n accounts whose entries need mending. It also reports
// whether this call has ended the index's first build.
func (t *Table) Stale(id storage.IndexID, n int) (keys []storage.Key, becameWhole bool) {
	x := t.index(id)
	if x == nil {
		return nil, false
	}
	for len(keys) < min(n, x.stale) {
		if x.cursor %= len(x.marks); x.marks[x.cursor].isDue() {
			keys = append(keys, t.accounts.rows[x.cursor].key())
		}
		x.cursor++
	}
	becameWhole = !x.Whole && x.unknown == 0
	x.Whole = x.Whole || becameWhole
	return keys, becameWhole
}

// Mend sets an account's stale entries.
func (t *Table) Mend(m storage.Mend) {
	number, found := t.accounts.find(m.Key.Name)
	if !found {
		return
	}
	stored := t.accounts.versions[number]
	isCurrent := m.Carried || m.Version == stored || m.Version == storage.AnyVersion || stored == storage.AnyVersion
	for _, x := range t.indexes {
		encoded, isKnown := m.Values.Of(x.IndexID)
		if !isKnown || x.marks[number]&fresh != 0 && !m.Carried {
			continue
		}
		if m.Skip {
			if isCurrent {
				x.setMark(number, x.marks[number]|known|skipped)
			}
			continue
		}
		t.admit(m.Key.Name, []byte(m.Account))
		if isCurrent && m.Values.Version() == x.Version {
			x.set(number, encoded, known|fresh|mended)
		} else {
			x.set(number, encoded, known)
		}
	}
}

// Reopen makes Stale return the entries that were skipped again. Call it when the
// store is opened; a table from Decode does not need it.
func (t *Table) Reopen() {
	for _, x := range t.indexes {
		for number, m := range x.marks {
			x.setMark(uint32(number), m&^skipped)
		}
	}
}

// Mended returns the mended entries among n accounts, from a cursor as for Accounts.
func (t *Table) Mended(id storage.IndexID, cursor, n int) (found []storage.Mend, next int) {
	x := t.index(id)
	if x == nil {
		return nil, 0
	}
	for next = cursor; next < min(cursor+n, len(x.marks)); next++ {
		if m := x.marks[next]; m&mended != 0 {
			entry := x.entryOf(uint32(next))
			found = append(found, storage.Mend{
				Key: t.accounts.rows[next].key(), Version: t.accounts.versions[next], Account: entry.Account,
				Values: storage.NewIndexValues(x.Version).With(id, entry.Value, m&hasValue != 0),
			})
		}
	}
	if next >= len(x.marks) {
		next = 0
	}
	return found, next
}
