package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

var sweptKeys = [...]storage.Key{slot, ann, bob, arena, letter}

// world is the version of every swept record.
type world [len(sweptKeys)]storage.Version

func (w world) after(commit storage.Commit) (world, bool) {
	for _, write := range commit.Writes {
		i := slices.Index(sweptKeys[:], write.Key)
		if w[i] != write.Base {
			return w, false
		}
		if w[i] = commit.ID; write.Delete {
			w[i] = storage.Absent
		}
	}
	return w, true
}

type versionOf struct {
	key storage.Key
	id  storage.Version
}

// model knows the worlds that a crash may leave.
type model struct {
	allowed  []world
	scrubbed [][]byte  // what no file may hold
	pieces   *sync.Map // by versionOf
}

func newModel() model { return model{allowed: []world{{}}, pieces: &sync.Map{}} }

func (m model) piecesOf(key storage.Key, id storage.Version) [][]byte {
	stored, _ := m.pieces.Load(versionOf{key, id})
	pieces, _ := stored.([][]byte)
	return pieces
}

// with returns the model after commits, of which those not known to have landed
// or failed may have done either.
func (m model) with(commits []storage.Commit, landed map[storage.Version]bool) model {
	for _, commit := range commits {
		for _, write := range commit.Writes {
			m.pieces.Store(versionOf{write.Key, commit.ID}, write.Data)
		}
		did, known := landed[commit.ID]
		var next []world
		for _, w := range m.allowed {
			if !did {
				next = append(next, w)
			}
			if after, fits := w.after(commit); fits && (did || !known) {
				next = append(next, after)
			}
		}
		m.allowed = next
	}
	return m
}

// observe reads every record, and checks them against the model.
func (m model) observe(r *rig) (w world, err error) {
	for i, key := range sweptKeys {
		record, err := r.Read(context.Background(), key)
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return w, err
		}
		if !bytes.Equal(record.Data, bytes.Join(m.piecesOf(key, record.Version), nil)) || record.Forked {
			return w, fmt.Errorf("%v has the wrong data, or has forked (%v)", key, record.Forked)
		}
		listed := false
		for found, err := range r.List(context.Background(), key.Space, key.Name) {
			listed = listed || err == nil && found == key
		}
		if w[i] = record.Version; listed != (err == nil) {
			return w, fmt.Errorf("%v: listed is %v, but Read gives %w", key, listed, err)
		}
	}
	if !slices.Contains(m.allowed, w) {
		return w, fmt.Errorf("found %x, want one of %x", w, m.allowed)
	}
	return w, r.noticed(storage.JournalDamaged)
}

// check opens what a crash left.
func (m model) check(disk *crashfs.FS, readOnly bool) error {
	for _, data := range m.scrubbed {
		if path, _ := holder(disk, data); path != "" {
			return fmt.Errorf("%s holds scrubbed data", path)
		}
	}
	r, err := tryOpen(disk, testDir, storage.Options{ReadOnly: readOnly})
	if err != nil {
		return err
	}
	defer r.close()
	_, err = m.observe(r)
	return err
}
