package saves

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// The versions that are not in history.
const (
	Current = "current"
	// Previous is a folder's other copy: an earlier save, or the loser of a fork.
	Previous = "previous"
)

// Version is a version of a record.
type Version struct {
	ID string `json:"version"`
	// Reason is why history keeps it.
	Reason string `json:"reason,omitempty"`
	Pinned bool   `json:"pinned,omitempty"`
	Summary
}

// Versions returns all that can be had of a record, newest first.
func (s *Store) Versions(ctx context.Context, key storage.Key) ([]Version, error) {
	var versions []Version
	for _, id := range []string{Current, Previous} {
		data, err := s.ReadVersion(ctx, key, id)
		var head record.Head
		if err == nil {
			head, _, err = record.ParseHead(data)
		}
		if !errors.Is(err, errs.NotFound) {
			versions = append(versions, Version{ID: id, Summary: summarise(head, err)})
		}
	}
	if key.Item != "" {
		return versions, nil
	}
	kept, err := s.Queue.Shelf.List(ctx, key)
	for _, version := range kept {
		versions = append(versions, Version{version.ID, string(version.Reason), version.Pinned, summarise(version.Head, version.Err)})
	}
	return versions, err
}

// ReadVersion returns the bytes of Current, Previous or a version in history.
func (s *Store) ReadVersion(ctx context.Context, key storage.Key, id string) ([]byte, error) {
	if id != Current && id != Previous {
		data, err := s.Queue.Shelf.Read(key, id)
		if errors.Is(err, errs.NotFound) {
			err = errs.New(errs.NotFound, `there is no version %q; "savepoint history" lists them`, id)
		}
		return data, err
	}
	stored, err := s.Read(ctx, key)
	switch {
	case id == Previous && errors.Is(err, errs.Damaged):
		return nil, errNoPrevious
	case errors.Is(err, errs.NotFound):
		return nil, errs.New(errs.NotFound, `it has no saved state, only history or mail; see "savepoint history"`)
	case id == Current || err != nil:
		return stored.Data, err
	}
	copies, err := s.Copies(ctx, key)
	for _, other := range copies {
		if other.Err == nil && !bytes.Equal(other.Data, stored.Data) {
			return other.Data, nil
		}
	}
	return nil, cmp.Or(err, errNoPrevious)
}

var errNoPrevious = errs.New(errs.NotFound, "it has no previous copy that can be read")

// Load returns a version that has passed every check.
func (s *Store) Load(ctx context.Context, key storage.Key, id string) (*record.Record, error) {
	data, err := s.ReadVersion(ctx, key, id)
	if err != nil {
		return nil, err
	}
	return parse(data, ruleOf(key).holds, bare.Limit)
}

// parse makes every check that needs none of the game's types. With no kind it takes any.
func parse(data []byte, kind messages.RecordKind, limit int64) (*record.Record, error) {
	parsed, err := record.Parse(data, limit)
	if err != nil {
		return nil, err
	}
	if found := parsed.Header.GetKind(); kind != messages.RecordKind_RECORD_KIND_UNSPECIFIED && found != kind {
		return nil, errs.New(errs.Damaged, "it holds a %s in place of a %s", kindName(found), kindName(kind))
	}
	if err := state.Verify(parsed.Body); err != nil {
		return nil, err
	}
	return parsed, nil
}

// LoadFile reads an export of at most limit bytes, packed or unpacked.
func LoadFile(path string, limit int64) (*record.Record, error) {
	data, err := readAtMost(path, limit+1)
	var parsed *record.Record
	switch {
	case err != nil:
	case !isExport(data):
		err = errs.New(errs.InvalidInput, "it is no exported save; for a file that ends in .sav, give the folder of saves and a record's name")
	case int64(len(data)) > limit:
		err = errs.New(errs.InvalidInput, "it has more than %d bytes; raise --max-size to read it", limit)
	default:
		if parsed, err = record.ParseExport(data, limit); err == nil {
			err = state.Verify(parsed.Body)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading %q: %w", path, err)
	}
	return parsed, nil
}

func isExport(start []byte) bool { return bytes.HasPrefix(start, []byte(record.Magic)) }

// CheckReplaceable reports whether an export is at path, and refuses anything else that is.
func CheckReplaceable(path string) (exists bool, err error) {
	start, err := readAtMost(path, int64(len(record.Magic)))
	switch {
	case errors.Is(err, errs.NotFound):
		return false, nil
	case errors.Is(err, errs.InvalidInput) || err == nil && !isExport(start):
		return true, errs.New(errs.NameCollision, "%q is no exported save, and is left as it is; give another file name", path)
	}
	return true, err
}

func readAtMost(path string, count int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errs.New(errs.NotFound, "there is no such file; check the path")
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errs.New(errs.InvalidInput, "it is no file; after a folder of saves, give a record's name")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, min(count, info.Size()))
	_, err = io.ReadFull(file, data)
	return data, err
}
