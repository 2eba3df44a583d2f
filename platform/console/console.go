// Package console simulates a games console: users who come and go, a storage
// for each that must be prepared and has a quota, lifecycle moments, and a list
// of saves. Games can be tested on it without a development kit.
//
//	box := console.New(console.Options{Dir: "saves"})
//	box.SignIn(0, "ada")
//	rt, err := savepoint.Open(ctx, savepoint.Config{Platform: box, Storage: box.Storage()})
package console

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/platform"
)

// Options describe a console.
type Options struct {
	// Dir holds the saves, laid out as by folder.PerUser.
	Dir string
	// PrimaryPlace is where the user who started the game sits.
	PrimaryPlace int
	// NoFiles keeps players from reaching files, as on most consoles.
	NoFiles bool
}

// Console is a simulated console. It outlives the runtimes that run on it, and
// its methods are safe from any goroutine.
type Console struct {
	options Options

	// reporting keeps sign-ins and sign-outs in order, and guards the fields below it.
	reporting sync.Mutex
	users     map[int]string
	listeners []*platform.Listener

	mu       sync.Mutex
	people   map[string]person
	answerer platform.Answerer
	// disk and namespaces are learnt from the stores that have been opened.
	disk       vfs.FS
	namespaces map[string]struct{}
}

var _ interface {
	platform.Platform
	platform.SaveLister
} = (*Console)(nil)

// New returns a console where nobody is signed in.
func New(options Options) *Console {
	return &Console{options: options, users: map[int]string{}, people: map[string]person{}, namespaces: map[string]struct{}{}}
}

// PrimaryPlace implements platform.Platform.
func (c *Console) PrimaryPlace() int { return c.options.PrimaryPlace }

// HasFiles implements platform.Platform.
func (c *Console) HasFiles() bool { return !c.options.NoFiles }

// Watch implements platform.Source.
func (c *Console) Watch(listener platform.Listener) (stop func()) {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	c.listeners = append(c.listeners, &listener)
	for _, place := range slices.Sorted(maps.Keys(c.users)) {
		listener.SignedIn(place, c.users[place])
	}
	return func() {
		c.reporting.Lock()
		defer c.reporting.Unlock()
		c.listeners = slices.DeleteFunc(c.listeners, func(l *platform.Listener) bool { return l == &listener })
	}
}

// Users returns who is signed in, by place.
func (c *Console) Users() map[int]string {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	return maps.Clone(c.users)
}

// SignIn puts a person at a place. Whoever was there is signed out without
// warning, and so is the person at any other place.
func (c *Console) SignIn(place int, person string) {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	if there, taken := c.users[place]; taken && there == person {
		return
	}
	c.signOut(place)
	for at, there := range c.users {
		if there == person {
			c.signOut(at)
		}
	}
	c.users[place] = person
	for _, listener := range c.listeners {
		(*listener).SignedIn(place, person)
	}
}

// SignOut empties a place without warning.
func (c *Console) SignOut(place int) {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	c.signOut(place)
}

func (c *Console) signOut(place int) {
	if _, taken := c.users[place]; !taken {
		return
	}
	delete(c.users, place)
	for _, listener := range c.listeners {
		(*listener).SignedOut(place)
	}
}

// WarnAndSignOut gives the game time to save, then empties a place whatever
// came of that. It returns the result of the saving.
func (c *Console) WarnAndSignOut(ctx context.Context, place int) error {
	if _, taken := c.Users()[place]; !taken {
		return nil
	}
	defer c.SignOut(place)
	return c.tell(func(l platform.Listener) error { return l.SigningOut(ctx, place) })
}

// Report tells the game of a moment, and waits as long as the game does.
func (c *Console) Report(ctx context.Context, moment platform.Moment) error {
	return c.tell(func(l platform.Listener) error { return l.Moment(ctx, moment) })
}

// tell holds no lock while a listener waits.
func (c *Console) tell(wait func(platform.Listener) error) (err error) {
	c.reporting.Lock()
	listeners := slices.Clone(c.listeners)
	c.reporting.Unlock()
	for _, listener := range listeners {
		err = errors.Join(err, wait(*listener))
	}
	return err
}
