package folder

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// scope is what a List asks for.
type scope struct {
	space storage.Space
	name  string
}

func (c scope) holds(key storage.Key) bool {
	return key.Space == c.space && (c.name == "" || key.Name == c.name)
}

// List implements storage.Reader.
func (s *Store) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		if err := s.list(ctx, scope{space, name}, func(key storage.Key) bool { return yield(key, nil) }); err != nil {
			yield(storage.Key{}, failure(err, "listing", s.dir))
		}
	}
}

// list looks at the journal and the log before the files, since records move that way.
func (s *Store) list(ctx context.Context, c scope, yield func(storage.Key) bool) error {
	var live map[storage.Key]bool
	err := s.usable()
	if err == nil {
		err = s.checkFolder()
	}
	switch {
	case err != nil:
	case !isSpace(c.space) || c.name != "" && !names.IsPlain(c.name, maxName):
		err = errs.New(errs.InvalidInput, "%.200q in space %d is not a record's name; see storage.Key", c.name, c.space)
	case c.space == storage.Local:
		return s.locals.list(c, yield)
	case s.follower != nil:
		live, err = s.follower.within(c)
	default:
		live = s.live.within(c)
		var index *logIndex
		_, index, err = s.logIndex()
		index.list(c, live)
	}
	if err != nil {
		return err
	}
	for key, exists := range live {
		if exists && !yield(key) {
			return nil
		}
	}
	return s.listFiles(ctx, c, func(key storage.Key) bool {
		_, isLive := live[key]
		return isLive || yield(key)
	})
}

// listFiles leaves out the records whose files have only come back after their delete.
func (s *Store) listFiles(ctx context.Context, c scope, yield func(storage.Key) bool) error {
	var failed error
	err := s.walkFiles(ctx, c, func(key storage.Key) bool {
		var ended bool
		ended, failed = s.dropEnded(key)
		return failed == nil && (ended || yield(key))
	})
	return cmp.Or(failed, err)
}

func (s *Store) walkFiles(ctx context.Context, c scope, yield func(storage.Key) bool) error {
	if c.name != "" {
		_, err := s.listName(storage.Key{Space: c.space, Name: c.name}, yield)
		return err
	}
	var failed error
	err := walk(s.fs, s.layout.root, c.space, func(dir string, entries []vfs.Entry) bool {
		seen, more := map[string]bool{}, true
		for _, entry := range entries {
			namespace, name, ok := parseEntry(c.space, entry)
			if !ok || namespace != s.options.Namespace || seen[name] {
				continue
			}
			seen[name] = true
			// A file that was put in the wrong subfolder cannot be read, so it is not listed.
			switch key := (storage.Key{Space: c.space, Name: name}); s.layout.dir(key) {
			case dir:
				more = yield(key)
			case filepath.Join(dir, entry.Name):
				more, failed = s.listName(key, yield)
			}
			if !more {
				return false
			}
		}
		failed = ctx.Err()
		return failed == nil
	})
	if failed != nil {
		return failed
	}
	return err
}

// listName yields the records with one name, and reports whether to go on.
func (s *Store) listName(key storage.Key, yield func(storage.Key) bool) (bool, error) {
	if !hasItems(key.Space) {
		v, err := s.survey(key, s.query(0))
		return err == nil && (!v.copies[sideA].exists && !v.copies[sideB].exists || yield(key)), err
	}
	entries, err := s.fs.ReadDir(s.layout.dir(key))
	if vfs.IgnoreMissing(err) != nil {
		return false, err
	}
	seen := map[string]bool{}
	for _, entry := range entries {
		if item, ok := cutSide(entry); ok && names.IsPlain(item, maxItem) && !seen[item] {
			seen[item], key.Item = true, item
			if !yield(key) {
				return false, nil
			}
		}
	}
	return true, nil
}
