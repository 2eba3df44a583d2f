package console

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Preparation says how a person's storage gets ready. The zero value is at once.
type Preparation struct {
	Takes time.Duration
	// Err, unless nil, is what it then fails with.
	Err error
}

// person is what the console knows of somebody, signed in or not.
type person struct {
	preparation       Preparation
	quota             int64
	prepared          int
	platformInterface bool
	otherFiles        []platform.SaveFile
}

// change edits a person, and returns the result.
func (c *Console) change(name string, edit func(*person)) person {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.people[name]
	edit(&p)
	c.people[name] = p
	return p
}

func (c *Console) person(name string) person { return c.change(name, func(*person) {}) }

// SetPreparation sets how a person's storage gets ready from now on.
func (c *Console) SetPreparation(name string, preparation Preparation) {
	c.change(name, func(p *person) { p.preparation = preparation })
}

// Prepared returns how often a person's storage was asked to get ready, and
// whether the last request allowed the platform's own dialogs.
func (c *Console) Prepared(name string) (times int, platformInterface bool) {
	p := c.person(name)
	return p.prepared, p.platformInterface
}

// SetQuota bounds the sum of the sizes of a person's records. Zero lifts the
// bound. A commit that adds nothing to the sum is always let through.
func (c *Console) SetQuota(name string, bytes int64) {
	c.change(name, func(p *person) { p.quota = bytes })
}

// Storage returns a store that keeps people apart, for one Config.Storage. Call
// it again for each runtime.
func (c *Console) Storage() storage.Store { return &machineStore{folder.PerUser(c.options.Dir), c} }

type machineStore struct {
	*folder.PerUserStore
	console *Console
}

func (s *machineStore) Open(ctx context.Context, options storage.Options) error {
	c := s.console
	c.mu.Lock()
	c.disk = vfs.From(ctx)
	c.namespaces[cmp.Or(options.Namespace, storage.DefaultNamespace)] = struct{}{}
	c.mu.Unlock()
	return s.PerUserStore.Open(ctx, options)
}

func (s *machineStore) ForUser(name string) storage.Store {
	return &userStore{s.PerUserStore.ForUser(name).(*folder.Store), s.console, name, make(chan struct{}, 1)}
}

type userStore struct {
	*folder.Store
	console *Console
	name    string
	// turn is held from measuring against the quota to committing. Waiting for a
	// channel, unlike a mutex, lets virtual time pass.
	turn chan struct{}
}

var _ storage.Preparer = (*userStore)(nil)

func (s *userStore) Prepare(ctx context.Context, platformInterface bool) error {
	preparation := s.console.change(s.name, func(p *person) {
		p.prepared++
		p.platformInterface = platformInterface
	}).preparation
	select {
	case <-time.After(preparation.Takes):
		return preparation.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *userStore) Commit(ctx context.Context, commits []storage.Commit) []error {
	quota := s.console.person(s.name).quota
	if quota <= 0 {
		return s.Store.Commit(ctx, commits)
	}
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	results := make([]error, len(commits))
	for i := range commits {
		if results[i] = s.fits(ctx, commits[i], quota); results[i] == nil {
			results[i] = s.Store.Commit(ctx, commits[i:i+1])[0]
		}
	}
	return results
}

func (s *userStore) fits(ctx context.Context, commit storage.Commit, quota int64) error {
	if !slices.ContainsFunc(commit.Writes, func(w storage.Write) bool { return !w.Delete }) {
		return nil
	}
	sizes, used, err := s.measure(ctx)
	if err != nil {
		return err
	}
	var growth int64
	for _, write := range commit.Writes {
		growth += int64(write.Size()) - sizes[write.Key]
	}
	if growth > 0 && used+growth > quota {
		return errs.New(errs.LowStorage, "the user has %d bytes of a quota of %d left, and the save needs %d; delete a save", max(quota-used, 0), quota, growth)
	}
	return nil
}

// measure counts a record that is no use as empty.
func (s *userStore) measure(ctx context.Context) (sizes map[storage.Key]int64, used int64, err error) {
	sizes = map[storage.Key]int64{}
	for _, space := range storage.Spaces() {
		for key, err := range s.List(ctx, space, "") {
			if err != nil {
				return nil, 0, err
			}
			record, err := s.Peek(ctx, key, 1)
			if errors.Is(err, errs.StorageFailed) {
				return nil, 0, err
			}
			sizes[key] = record.Size
			used += record.Size
		}
	}
	return sizes, used, nil
}

func (s *userStore) FreeBytes(ctx context.Context) (uint64, error) {
	free, err := s.Store.FreeBytes(ctx)
	quota := s.console.person(s.name).quota
	if err != nil || quota <= 0 {
		return free, err
	}
	_, used, err := s.measure(ctx)
	return min(free, uint64(max(quota-used, 0))), err
}
