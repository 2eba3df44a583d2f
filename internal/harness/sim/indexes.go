package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

const nicknames = "nickname"

var (
	// indexFunctions are those of the indexes that "set indexes on" gives the game.
	indexFunctions = map[string]func(*savepoint.State) (int, bool){
		"gold": func(s *savepoint.State) (int, bool) { return wallet.Peek(s).Gold, true },
		"xp":   func(s *savepoint.State) (int, bool) { return experience.Get(s), experience.Get(s) != 0 },
	}
	nickname = savepoint.NewUnique(nicknames)
)

func indexes() (all []savepoint.IndexKind) {
	for _, name := range slices.Sorted(maps.Keys(indexFunctions)) {
		all = append(all, savepoint.NewIndex(name, indexFunctions[name]))
	}
	return all
}

// claim spells a name differently for accounts whose keys end in an odd byte.
func (s *Session) claim(c *Step) *savepoint.Op {
	account, name := c.Arg("account"), fmt.Sprint("Name ", c.Int("count"))
	if account[len(account)-1]%2 == 1 {
		name = strings.ToUpper(name)
	}
	return nickname.Claim(s.rig.Runtime, account, name)
}

// CheckIndexes compares each index with one worked out afresh from the stored
// profiles, and checks that no name has two owners. The game must be at rest, on one folder.
func (s *Session) CheckIndexes() error {
	_, err := Ask(s, func(ctx context.Context) (none struct{}, err error) {
		stored := folder.New(s.options.dir())
		if err := stored.Open(vfs.With(ctx, s.rig.Disk), storage.Options{ReadOnly: true}); err != nil {
			return none, err
		}
		return none, errors.Join(s.compareIndexes(ctx, stored), checkNicknames(ctx, stored), stored.Close(ctx))
	})
	return err
}

func (s *Session) compareIndexes(ctx context.Context, stored storage.Reader) error {
	schemas, err := probe.SchemasOf(s.rig.Config)
	if err != nil {
		return err
	}
	profiles := schemas.Of(&messages.Header{Kind: messages.RecordKind_RECORD_KIND_PROFILE})
	for name, of := range indexFunctions {
		got, want := map[string]int{}, map[string]int{}
		for key, err := range stored.List(ctx, storage.Accounts, "") {
			found, failure := stored.Read(ctx, key)
			if err != nil || failure != nil && !vault.Unreadable(failure) {
				return errors.Join(err, failure)
			}
			// One that does not load has no entry.
			if root, parsed, err := profiles.Load(found.Data); err == nil {
				if value, has := of(probe.StateOf(live.Bare(root, false)).(*savepoint.State)); has {
					want[parsed.Header.GetName()] = value
				}
			}
		}
		top, err := savepoint.NewIndex(name, of).Top(ctx, s.rig.Runtime, 1000)
		for _, entry := range top {
			got[entry.Account] = entry.Value
		}
		if err != nil || len(top) != len(want) || !maps.Equal(got, want) {
			return errors.Join(fmt.Errorf("the index %q has %v, and the stored profiles give %v", name, top, want), err)
		}
	}
	return nil
}

func checkNicknames(ctx context.Context, stored storage.Reader) error {
	for key, err := range stored.List(ctx, storage.History, "") {
		if err != nil {
			return err
		} else if key.Item != names.UniquesItem {
			continue
		}
		values, err := unique.Listed(ctx, stored, key)
		var held unique.Held
		if err == nil {
			held, err = unique.Owner(ctx, stored, nicknames, values[nicknames])
		}
		if err != nil || names.Account(held.Account).Name != key.Name {
			return errors.Join(fmt.Errorf("%s has the name %q, whose owner is %q", key.Name, values[nicknames], held.Account), err)
		}
	}
	return nil
}
