package folder

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// logImage is the sealed log as a reader beside a writer sees it. It keeps no file
// open, which on Windows would stop the writer from removing it.
type logImage struct {
	// index is nil if there is no log.
	index *logIndex
	// heads are the starts of both copies of the first block, which every strike changes.
	heads []byte
}

// updateLog follows the reading of the journal, since at a Close records move from
// there to the log. A change counts as a retirement of the entries that have gone.
func (m *image) updateLog() error {
	fresh, err := m.readLog()
	if err != nil || fresh.index == m.log.index {
		return err
	}
	if m.onRetire != nil && m.log.index != nil {
		gone := map[storage.Key][]entry{}
		for key := range m.log.index.positions {
			if e := fresh.index.find(key); e == nil || e.id != m.log.index.find(key).id {
				gone[key] = nil
			}
		}
		m.onRetire(gone, true)
	}
	m.log = fresh
	m.epoch++
	return nil
}

func (m *image) readLog() (fresh logImage, err error) {
	path := m.layout.work(logName)
	file, err := m.fs.Open(path, vfs.Read)
	if err != nil {
		return fresh, vfs.IgnoreMissing(err)
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return fresh, err
	}
	fresh.heads = le.AppendUint64(nil, uint64(size))
	for _, at := range sides {
		head, _ := readWithin(file, size, logHeader{size: size}.offset(at, 0), logHeaderSize) // the index may do without this copy
		fresh.heads = append(fresh.heads, head...)
	}
	if bytes.Equal(fresh.heads, m.log.heads) {
		return m.log, nil
	}
	fresh.index, err = readLogIndex(file, path)
	return fresh, err
}

// judgeWithLog is judge for a reader's chain, whose first entry may have its data in
// the log still. If the log has gone meanwhile, the record looks odd, and is read again.
func (s *Store) judgeWithLog(key storage.Key, chain []entry, index *logIndex, v *survey) (verdict, error) {
	if len(chain) > 0 && chain[0].inLog {
		file, err := s.fs.Open(s.layout.work(logName), vfs.Read)
		if errors.Is(err, fs.ErrNotExist) {
			chain[0].ruined, chain[0].literals, err = true, [][]byte{nil}, nil
		} else if err == nil {
			err = errors.Join(index.readData(file, &chain[0]), file.Close())
		}
		if err != nil {
			return verdict{}, err
		}
	}
	return judge(key, chain, v), nil
}
