// Package backup copies whole stores, each as of one instant.
//
// A destination holds a mark from before its first record until it has been
// read back. No runtime opens a marked store, and only a marked one is ever
// overwritten: that is how a copy resumes.
package backup

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Mark is the record that an unfinished copy holds.
var Mark = storage.Key{Space: storage.Local, Name: "unfinished-copy"}

// ErrUnfinished refuses a store that holds the Mark.
var ErrUnfinished = errs.New(errs.Damaged, "the store is a copy or backup that was cut off, so it lacks records; run that copy again to finish it")

// Job is the copy of one namespace.
type Job struct {
	Namespace string
	// Legs start with the storage that belongs to no person, which holds the
	// Mark for all. Its run ledger is thus never ahead of a person's slots.
	Legs []Leg
}

// Leg is the copy of one storage.
type Leg struct {
	// Name is that of a person's folder, and otherwise empty.
	Name string
	From Source
	// To is not open.
	To storage.Store
	// Finish, unless nil, changes the copy once it has been read back, while it is still marked.
	Finish func(*bare.Store) error
}

// NewLeg returns the leg from a storage to its place in a store. If it is a
// person's, which has a name, that store must be a folder.
func NewLeg(name string, from Source, to storage.Store) (Leg, error) {
	if name != "" {
		located, ok := to.(storage.Located)
		if !ok {
			return Leg{}, errs.New(errs.InvalidInput, "the saves keep users apart, and a database cannot; give a folder")
		}
		to = folder.New(filepath.Join(located.Dir(), name))
	}
	return Leg{Name: name, From: from, To: to}, nil
}

// NameOf names a record in reports, as its files are named. person is a Leg's Name.
func NameOf(person, namespace string, key storage.Key) string {
	return path.Join(person, namespace+"_"+key.String())
}

// Progress is told when a stage begins, and returns what to call, from any
// goroutine, after each of its steps.
type Progress func(stage string, steps int) (step func())

// Silent is a Progress that shows nothing.
func Silent(string, int) func() { return func() {} }

// Result is what a copy did.
type Result struct {
	Records int   `json:"records"`
	Bytes   int64 `json:"bytes"`
	// Resumed counts the records that an earlier try had copied.
	Resumed int `json:"resumed"`
	// Damaged names the records that could not be read. They are damaged in the
	// copy too, so that nobody's progress is taken for a new player's.
	Damaged []string `json:"damaged,omitempty"`
}

// Err returns ErrDamaged if a record could not be read.
func (r Result) Err() error {
	if len(r.Damaged) == 0 {
		return nil
	}
	return errs.New(errs.Damaged, "the copy is finished, but %d of its records, such as %s, could not be read and are damaged in it too; keep the original, and run \"savepoint repair\" on it",
		len(r.Damaged), r.Damaged[0])
}

// Copy runs the jobs, and reads back what they wrote. progress may be nil.
func Copy(ctx context.Context, progress Progress, jobs ...Job) (result Result, err error) {
	if progress == nil {
		progress = Silent
	}
	var all, markers []*transfer
	defer func() {
		for _, t := range all {
			if t.to != nil {
				err = errors.Join(err, t.to.Close())
			}
		}
	}()
	// Nothing is written until every destination has been found fit.
	for _, job := range jobs {
		var resuming bool
		for i, leg := range job.Legs {
			t := &transfer{Leg: leg, namespace: job.Namespace, progress: progress, result: &result}
			all = append(all, t)
			if err := t.open(ctx); err != nil {
				return result, err
			}
			if i == 0 {
				markers = append(markers, t)
				if resuming, err = t.to.Exists(ctx, Mark); err != nil {
					return result, err
				}
			}
			if err := t.check(ctx, resuming); err != nil {
				return result, err
			}
		}
	}
	for _, t := range markers {
		if err := t.mark(); err != nil {
			return result, err
		}
	}
	for _, t := range all {
		if err := t.run(ctx); err != nil {
			return result, fmt.Errorf("%w; the copy is unfinished, and resumes when it is run again", err)
		}
	}
	for _, t := range markers {
		if err := t.to.Queue.Write(history.Remove(Mark)...); err != nil {
			return result, err
		}
	}
	slices.Sort(result.Damaged)
	return result, nil
}

func (t *transfer) open(ctx context.Context) (err error) {
	if t.to, err = bare.Open(ctx, t.To, storage.Options{Namespace: t.namespace, Copying: true}); err != nil {
		return fmt.Errorf("opening the destination: %w", err)
	}
	return nil
}

func (t *transfer) check(ctx context.Context, resuming bool) error {
	if err := t.From.Check(ctx); err != nil {
		return err
	}
	held := false
	for _, space := range storage.Spaces() {
		if err := t.to.Each(ctx, space, "", func(storage.Key) bool {
			held = true
			return false
		}); err != nil {
			return err
		}
	}
	if held && !resuming {
		return errs.New(errs.InvalidInput, "the destination already holds saves with the prefix %q, and a copy never overwrites; give an empty folder or database", t.namespace)
	}
	return nil
}

func (t *transfer) mark() error {
	pieces, err := record.Build(&messages.Header{}, nil, record.Body{}, 0)
	if err != nil {
		return err
	}
	return t.to.Queue.Write(history.Put(Mark, pieces...))
}
