package folder

import (
	"cmp"
	"context"

	"github.com/savepoint-runtime/savepoint/storage"
)

var _ storage.Loader = (*Store)(nil)

// Load implements storage.Loader. It writes each record straight to its first file, and
// in a game's folder to both. The journal would write it once more, and hold hundreds
// of megabytes until its fold.
func (s *Store) Load(ctx context.Context, records storage.Commit) error {
	if err := cmp.Or(s.writable(), ctx.Err()); err != nil {
		return failure(err, "saving in", s.dir)
	}
	if s.indexes.active.Load() { // they hear only of commits
		return s.Commit(ctx, []storage.Commit{records})[0]
	}
	var plain []storage.Write
	local := storage.Commit{ID: records.ID} // these need their ancestries
	for _, w := range records.Writes {
		if err := checkKey(w.Key); err != nil {
			return err
		} else if w.Key.Space == storage.Local {
			local.Writes = append(local.Writes, w)
		} else {
			plain = append(plain, w)
		}
	}
	s.countSaved(ctx, []storage.Commit{records})
	f := s.beginFlush(len(plain))
	defer f.close()
	failures := make([]error, len(plain))
	f.each(len(plain), func(i int) {
		w := &plain[i]
		first := state{stamp: stamp{sequence: 1, id: records.ID}, pieces: w.Data, size: int64(w.Size())}
		for at, path := range s.layout.paths(w.Key) {
			if side(at) == sideB && !s.traces.guards(w.Key) {
				break
			}
			file, err := f.open(path, false)
			if err == nil {
				err = f.fill(file, enclose(&first, storage.Absent))
			}
			failures[i] = cmp.Or(failures[i], failure(err, "saving", w.Key))
		}
	})
	if err := cmp.Or(cmp.Or(failures...), failure(f.sync(), "saving in", s.dir)); err != nil || len(local.Writes) == 0 {
		return err
	}
	return s.Commit(ctx, []storage.Commit{local})[0]
}
