package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// ListNamed returns a storage's named profiles, in the order they were made.
func (r *Roster) ListNamed(home *seats.Home) ([]rules.Named, error) {
	ctx := home.Vault.Context()
	keys, err := home.Vault.List(ctx, storage.Local, "")
	if err != nil {
		return nil, err
	}
	heads, err := home.Vault.Heads(ctx, slices.DeleteFunc(keys, func(key storage.Key) bool {
		_, named := names.NamedKeyOf(key)
		return !named
	}))
	slices.SortFunc(heads, func(a, b vault.Listed) int {
		return cmp.Or(cmp.Compare(a.Header.GetCreatedAt(), b.Header.GetCreatedAt()),
			cmp.Compare(a.Header.GetLabel(), b.Header.GetLabel()), cmp.Compare(a.Key.Name, b.Key.Name))
	})
	named := make([]rules.Named, len(heads))
	for i, head := range heads {
		key, _ := names.NamedKeyOf(head.Key)
		named[i] = rules.Named{Key: key, Name: cmp.Or(head.Header.GetLabel(), key), InUse: home.HolderOf(head.Key) != nil, Err: head.Err}
		if head.Err == nil {
			named[i].SavedAt, named[i].Err = time.Unix(0, head.Header.GetSavedAt()), r.Env.Profile.Check(head.Header)
		}
	}
	return named, err
}

// newNamed returns the write that makes a profile. Revision 0 says that it has
// never been played.
func (r *Roster) newNamed(key, name string) (write storage.Write, err error) {
	header := rules.NextHeader(nil, key, "", r.Env.Clock.Now())
	header.Label, header.Revision = name, 0
	r.Env.Profile.Stamp(header, nil)
	write.Key = names.Local(key)
	write.Data, err = record.Build(header, nil, record.Body{}, r.Env.Profile.Limit)
	return write, err
}

// Create is the coordinator's step that makes a named profile.
func (r *Roster) Create(errand Errand, key, name string) error {
	existing, err := r.ListNamed(errand.Home)
	if err = cmp.Or(err, r.Env.Settings.Profiles.CheckRoom(existing)); err != nil {
		return err
	}
	write, err := r.newNamed(key, name)
	if err != nil {
		return err
	}
	return errand.Home.Queue.Write(write)
}

// Rename is the coordinator's step that changes a named profile's name.
func (r *Roster) Rename(errand Errand, key, name string) error {
	return r.visit(errand, key, true, &messages.RelabelRecord{Label: name})
}

// Delete is the coordinator's step that deletes a named profile.
func (r *Roster) Delete(errand Errand, key string) error {
	return r.visit(errand, key, false, &messages.EraseRecord{})
}

func (r *Roster) visit(errand Errand, key string, shared bool, request seats.Request) error {
	if err := checkExists(errand.Home, key); err != nil {
		return err
	}
	op, at := &Op{}, r.address(errand, key)
	live := errand.Home.Find(at.Key) != nil
	if errand.Home.Visit(at, shared, request, op); live {
		return r.awaitSeat(errand.Home, op)
	}
	return op.Result()
}

// awaitSeat is a step's wait for a live profile, which may itself wait for Poll.
func (r *Roster) awaitSeat(home *seats.Home, op *Op) error {
	close(r.seatWait(home))
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.seatWaits, home)
	}()
	return op.Result()
}

// seatWait returns a channel that is closed once a step in home is in awaitSeat.
func (r *Roster) seatWait(home *seats.Home) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seatWaits[home] == nil {
		r.seatWaits[home] = make(chan struct{})
	}
	return r.seatWaits[home]
}

// List returns the named profiles of a place, after what was asked before. What
// waits for Poll is not waited for: the caller may be the goroutine that polls.
func (r *Roster) List(ctx context.Context, place int) ([]rules.Named, error) {
	if err := cmp.Or(r.Env.Err(), CheckPlace(place)); err != nil {
		return nil, err
	}
	var named []rules.Named
	op := r.Ask(place, "list the profiles", "", &messages.ListProfiles{}, &named)
	hooksWait, seatWait := r.Env.Hooks.Waiting(), (<-chan struct{})(nil)
	for home, err := r.HomeAt(place); err == nil && op.IsOpen() && ctx.Err() == nil; {
		select {
		case <-op.Done():
		case <-ctx.Done():
		case <-hooksWait:
			hooksWait, seatWait = nil, r.seatWait(home)
		case <-seatWait:
			return r.ListNamed(home)
		}
	}
	if err := op.Wait(ctx); err != nil {
		return nil, err
	}
	return named, nil
}

// choice is a platform user's record, which names their chosen profile. Parts
// in it, from a time when it was their profile, stay as they are.
type choice struct {
	roster  *Roster
	home    *seats.Home
	user    string
	stored  record.Record
	damaged bool
}

func (r *Roster) readChoice(home *seats.Home, user string, overwriteDamaged bool) (*choice, error) {
	c := &choice{roster: r, home: home, user: user}
	stored, err := home.Vault.Read(home.Vault.Context(), names.Local(user))
	var parsed *record.Record
	if err == nil {
		parsed, err = record.Parse(stored.Data, r.Env.Profile.Limit)
	}
	switch {
	case err == nil:
		c.stored = *parsed
		home.ReportCopies(home.Record(event.Profile, user), stored, parsed.Header)
	case errors.Is(err, errs.Damaged) && overwriteDamaged:
		c.damaged = true
	case !errors.Is(err, errs.NotFound):
		return nil, fmt.Errorf("reading which profile %q chose: %w", user, err)
	}
	return c, nil
}

func (c *choice) key() string { return c.stored.Header.GetChosenProfile() }

// store commits the choice of key, together with other writes.
func (c *choice) store(key string, with ...storage.Write) error {
	if key == c.key() {
		return nil
	}
	env, at, was := c.roster.Env, names.Local(c.user), c.stored.Header
	if c.damaged {
		if err := c.home.Queue.Shelf.Keep(at, rules.BeforeReset); err != nil {
			return err
		}
	}
	header := rules.NextHeader(was, c.user, "", env.Clock.Now())
	header.ChosenProfile = key
	if env.Profile.Stamp(header, nil); was != nil {
		header.DataVersion, header.ReadableBy = was.GetDataVersion(), was.ReadableBy
	}
	pieces, err := record.Build(header, nil, c.stored.Body, env.Profile.Limit)
	if err == nil {
		err = c.home.Queue.Write(append(with, history.Put(at, pieces...))...)
	}
	if err != nil {
		return fmt.Errorf("storing which profile %q chose: %w", c.user, err)
	}
	return nil
}
