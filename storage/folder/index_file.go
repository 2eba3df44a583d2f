package folder

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/indextable"
)

// The file of the indexes is a whole table, and then changes to it. It is right
// about every account but those that it has noted, and an account is noted durably
// before its record changes. If that cannot be done, the file is removed.

const (
	indexesName = "indexes"
	// A block is the magic, a checksum of the rest, the file's salt, a length and
	// that many bytes. Each starts a sector, so that a torn one harms no other.
	blockMagic  = "SPI1"
	blockHeader = 24

	noteChange   = 1 // the account's record may differ from the table
	settleChange = 2 // all that the table has of the account follows, and is right
)

// indexFile is what is known of the file.
type indexFile struct {
	salt     uint64 // 0: there is no file, or none to add to
	tableEnd int64
	end      int64
	settled  int // accounts among the changes, each of which slows the next load
	// named says that the file's name is durable, and condemned that a file which
	// is out of date may still be there.
	named, condemned bool
	// noted is the accounts that the file has noted. Only a reader keeps it.
	noted map[string]bool
}

// indexChanges is the contents of a block after the first.
type indexChanges struct {
	data    []byte
	settled int
}

func (c *indexChanges) note(name string) {
	c.data = append(append(c.data, noteChange, byte(len(name))), name...)
}

func (c *indexChanges) settle(table *indextable.Table, name string) {
	c.data = table.AppendAccount(append(append(c.data, settleChange, byte(len(name))), name...), name)
	c.settled++
}

func block(salt uint64, contents []byte) [][]byte {
	header := append(make([]byte, 0, blockHeader), blockMagic+"\x00\x00\x00\x00"...)
	header = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(header, salt), uint64(len(contents)))
	binary.LittleEndian.PutUint32(header[4:], checksumOf([][]byte{header[8:], contents}))
	return [][]byte{header, contents, make([]byte, framedSize(contents)-int64(blockHeader+len(contents)))}
}

func framedSize(contents []byte) int64 {
	return int64(blockHeader+len(contents)+blockSize-1) / blockSize * blockSize
}

// parseBlock returns the contents of the block at an offset, or nil if it is not valid.
func parseBlock(data []byte, offset int64, salt uint64) []byte {
	data = data[min(offset, int64(len(data))):]
	if len(data) < blockHeader || !bytes.HasPrefix(data, []byte(blockMagic)) || binary.LittleEndian.Uint64(data[8:]) != salt {
		return nil
	}
	length := binary.LittleEndian.Uint64(data[16:])
	if length > uint64(len(data)-blockHeader) || checksum(data[8:blockHeader+length]) != binary.LittleEndian.Uint32(data[4:]) {
		return nil
	}
	return data[blockHeader : blockHeader+length]
}

func (x *indexes) path() string { return x.store.layout.work(indexesName) }

// withFile runs use, which may call the methods below, while nobody else does.
func (x *indexes) withFile(use func() error) error {
	x.writing <- struct{}{}
	defer func() { <-x.writing }()
	return use()
}

func saltOf(file vfs.File) (uint64, error) {
	var header [blockHeader]byte
	if err := file.ReadAt(0, header[:]); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return binary.LittleEndian.Uint64(header[8:]), nil
}

// load takes in the file, or in a reader what has been added since the last call.
// A file that cannot be used counts as none, and the game then builds its indexes again.
func (x *indexes) load() error {
	err := x.read()
	if err == nil {
		return nil
	}
	isMissing := errors.Is(err, fs.ErrNotExist)
	if !isMissing && !errors.Is(err, errs.Damaged) && x.store.follower != nil {
		return err
	}
	x.file = indexFile{}
	x.active.Store(false)
	x.locked(func() { x.table, x.recent, x.unsure = indextable.New(), map[string]*recent{}, map[string]bool{} })
	if isMissing || x.store.follower != nil {
		return nil
	}
	return x.discard(err)
}

var errIndexFile = errs.New(errs.Damaged, "the file of the indexes is damaged, so they are built again")

func (x *indexes) read() error {
	file, err := x.store.fs.Open(x.path(), vfs.Read)
	if err != nil {
		return err
	}
	defer file.Close()
	salt, err := saltOf(file)
	size, sizeErr := file.Size()
	if err = cmp.Or(err, sizeErr); err != nil {
		return err
	}
	f := &x.file
	if salt != f.salt || size < f.end {
		*f = indexFile{salt: salt, noted: map[string]bool{}}
	}
	data := make([]byte, size-f.end)
	if err := file.ReadAt(f.end, data); err != nil {
		return err
	}

	x.lock()
	defer x.unlock()
	var offset int64
	if f.end == 0 {
		contents := parseBlock(data, 0, salt)
		table, err := indextable.Decode(contents)
		if err != nil {
			return errIndexFile
		}
		x.table, offset, f.tableEnd = table, framedSize(contents), framedSize(contents)
		if table.Len() < x.store.limits.fewAccounts {
			x.distrusted.Store(true)
		}
	}
	for contents := parseBlock(data, offset, salt); contents != nil; contents = parseBlock(data, offset, salt) {
		if err := x.replay(contents); err != nil {
			return errIndexFile
		}
		offset += framedSize(contents)
	}
	// A crash can tear only the last block.
	for later := offset + blockSize; later < int64(len(data)); later += blockSize {
		if parseBlock(data, later, salt) != nil {
			return errIndexFile
		}
	}
	f.end += offset
	for name := range f.noted {
		if x.unsure[name] = true; x.store.follower == nil {
			x.recentOf(name)
		}
	}
	if x.active.Store(true); x.store.follower == nil {
		f.noted = nil
	}
	return nil
}

func (x *indexes) replay(changes []byte) (err error) {
	for len(changes) > 0 && err == nil {
		if len(changes) < 2 || len(changes) < 2+int(changes[1]) {
			return errIndexFile
		}
		kind, name := changes[0], string(changes[2:2+int(changes[1])])
		if changes = changes[2+len(name):]; kind == noteChange {
			x.file.noted[name] = true
			continue
		}
		delete(x.file.noted, name)
		x.file.settled++
		changes, err = x.table.DecodeAccount(changes, name)
	}
	return err
}

// isSettled reports whether the table is sure of a recent account. It needs the lock.
func (x *indexes) isSettled(name string, r *recent) bool { return !r.flying && !x.unsure[name] }

// note names the accounts that commits are waiting to write. Now and then it
// also settles those that have not been written for a while, so that few have to
// be read after a crash.
func (x *indexes) note() error {
	var changes indexChanges
	var noted []*recent
	x.locked(func() {
		if x.arrivals >= x.store.limits.recentAccounts {
			x.thin(&changes, false)
		}
		for _, name := range x.unnoted {
			if r := x.recent[name]; r != nil && !r.noted {
				changes.note(name)
				noted = append(noted, r)
			}
		}
		x.unnoted = nil
	})
	if err := x.append(changes); err != nil {
		return err
	}
	x.locked(func() {
		for _, r := range noted {
			r.noted = true
		}
	})
	return nil
}

// thin needs the lock.
func (x *indexes) thin(changes *indexChanges, all bool) {
	for name, r := range x.recent {
		if x.isSettled(name, r) && (all || !r.touched) {
			changes.settle(x.table, name)
			delete(x.recent, name)
		}
		r.touched = false
	}
	x.arrivals = 0
}

// append makes changes durable, or else sees to it that there is no file.
func (x *indexes) append(changes indexChanges) error {
	const slack = 4 << 20
	f := &x.file
	var accounts int
	x.locked(func() { accounts = x.table.Len() })
	switch {
	case f.condemned:
		return x.discard(nil)
	case f.salt == 0 || len(changes.data) == 0:
		return nil
	case !x.store.holdsLock():
		f.condemned = true
		return errDisplaced
	case f.settled+changes.settled > accounts/4+x.store.limits.recentAccounts || f.end > 2*f.tableEnd+slack:
		return x.rewrite()
	}
	file, err := x.store.fs.Open(x.path(), vfs.Update)
	if errors.Is(err, fs.ErrNotExist) {
		return x.rewrite()
	} else if err != nil {
		return x.discard(err)
	}
	salt, err := saltOf(file)
	size, sizeErr := file.Size()
	if err = cmp.Or(err, sizeErr); err == nil && (salt != f.salt || size < f.end) {
		_ = file.Close() // somebody has replaced it, and nothing was written
		return x.rewrite()
	}
	if err == nil {
		err = vfs.WriteDurably(file, f.end, slices.Concat(block(f.salt, changes.data)...))
	}
	if err = errors.Join(err, file.Close()); err == nil && !f.named {
		err = x.store.fs.SyncDir(x.store.layout.root) // a killed process may have put it there
	}
	if err != nil {
		return x.discard(err)
	}
	f.end, f.settled, f.named = f.end+framedSize(changes.data), f.settled+changes.settled, true
	return nil
}

// rewrite replaces the file with the table as it is, or else sees to it that there is none.
func (x *indexes) rewrite() error {
	s := x.store
	var table *indextable.Table
	var changes indexChanges
	x.locked(func() {
		if !x.partial && len(x.table.Indexes()) > 0 {
			table = x.table.Clone() // so that saves go on while it is encoded
		}
		for name := range x.unsure {
			x.recentOf(name)
		}
		for name, r := range x.recent {
			if x.isSettled(name, r) {
				delete(x.recent, name)
			} else {
				changes.note(name)
			}
		}
		x.arrivals = 0
	})
	if !s.holdsLock() {
		x.file.condemned = true
		return errDisplaced
	} else if table == nil {
		return x.discard(nil)
	}
	salt, temp, contents := rand.Uint64()|1, s.layout.numbered(tempPrefix, rand.Uint64()), table.AppendTo(nil)
	f := s.beginFlush(1)
	defer f.close()
	err := f.create(temp, append(block(salt, contents), block(salt, changes.data)...))
	if err == nil {
		err = f.sync()
	}
	if err == nil {
		err = s.fs.Rename(temp, x.path())
	}
	if err == nil {
		err = s.fs.SyncDir(s.layout.root)
	}
	if err != nil {
		_ = s.fs.Remove(temp) // or else the next Open does
		return x.discard(err)
	}
	x.file = indexFile{salt: salt, tableEnd: framedSize(contents), end: framedSize(contents) + framedSize(changes.data), named: true}
	return nil
}

// discard removes the file, which takes no room, and reports why unless cause is
// nil. The indexes go on in memory, and Close tries to store them again.
func (x *indexes) discard(cause error) error {
	if cause != nil {
		x.report(cause)
	}
	err := errDisplaced
	if x.store.holdsLock() {
		err = x.store.removeDurably(x.path())
	}
	x.file = indexFile{condemned: err != nil}
	return err
}

// scrub leaves nothing of deleted accounts in the file.
func (x *indexes) scrub() error {
	if !x.active.Load() {
		return nil
	}
	return x.withFile(x.rewrite)
}

// close leaves a file that the next Open can load quickly, and that notes no account.
func (x *indexes) close() {
	if !x.active.Load() {
		return
	}
	err := x.withFile(func() error {
		var changes indexChanges
		var isQuicker bool
		x.locked(func() {
			if isQuicker = x.file.settled+len(x.recent) > x.table.Len()/32; !isQuicker {
				x.thin(&changes, true)
			}
		})
		if isQuicker || x.file.salt == 0 {
			return x.rewrite()
		}
		return x.append(changes)
	})
	if err != nil {
		x.report(err)
	}
}

// heard follows each of the store's notices.
func (x *indexes) heard(notice storage.Notice) {
	if notice.Kind == storage.JournalDamaged || notice.Kind == storage.Retaken {
		x.distrusted.Store(true) // saves may be gone, or somebody else's have come
	}
}
