package savepoint

import (
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Backup copies all that is stored, as of one instant, into an empty store
// that is not open, and reads it back. Play and saving go on meanwhile. The
// backup holds every save that had ended before the call, and no half of a trade.
//
// A backup that was cut off cannot be opened, and resumes when Backup is given
// it again. A damaged record gives [ErrDamaged] once all the others are copied.
//
// With folder.PerUser, to must be one too; each person, signed in or not, is
// copied as of an instant of their own. Any other storage that keeps users
// apart cannot list them, and is [ErrInvalidInput].
func (rt *Runtime) Backup(ctx context.Context, to storage.Store) error {
	if err := rt.backup(ctx, to); err != nil {
		return fmt.Errorf("backing up: %w", err)
	}
	return nil
}

func (rt *Runtime) backup(ctx context.Context, to storage.Store) error {
	env, roster := rt.system.Env, rt.system.Roster
	if err := env.Err(); err != nil {
		return err
	} else if to == nil {
		return errs.New(errs.InvalidInput, "the destination is nil; give a store such as folder.New(dir)")
	}
	// Close waits for a snapshot, so it has to end the backup.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(roster.Root.Vault.Context(), func() { cancel(roster.Root.Vault.Err()) })()

	job := backup.Job{Namespace: env.Settings.Namespace, Legs: []backup.Leg{{From: roster.Root.Vault, To: to}}}
	if roster.PerUser != nil {
		from, isFolder := roster.PerUser.(*folder.PerUserStore)
		into, toFolder := to.(*folder.PerUserStore)
		if !isFolder || !toFolder {
			return errs.New(errs.InvalidInput, "the storage keeps users apart, and can be backed up whole only from one folder.PerUser to another")
		}
		dirs, err := folder.UserDirs(roster.Base, from.Dir())
		if err != nil {
			return err
		}
		for _, dir := range dirs {
			person, err := bare.Open(roster.Base, folder.New(dir), storage.Options{Namespace: job.Namespace, ReadOnly: true})
			if err != nil {
				return err
			}
			defer person.Close()
			job.Legs = append(job.Legs, backup.PersonLeg(person.Vault, dir, into.Dir()))
		}
	}
	result, err := backup.Copy(ctx, nil, job)
	return errors.Join(err, result.Err())
}
