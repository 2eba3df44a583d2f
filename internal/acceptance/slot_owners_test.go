package acceptance

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

// These tests show that a save screen can tell whose slots it acts on.

func (f *fixture) ownersAre(save, load string) {
	f.Helper()
	got, err := f.game().SlotOwners(f.Context())
	f.ok(err)
	if want := (savepoint.SlotOwners{Save: save, Load: load}); got != want {
		f.Errorf("the owners are %+v, want %+v", got, want)
	}
}

func (f *fixture) wouldOverwrite(slot string, want bool) {
	f.Helper()
	got, err := f.game().WouldOverwrite(f.Context(), slot)
	f.ok(err)
	if got != want {
		f.Errorf("a save to %q would overwrite: %v, want %v", slot, got, want)
	}
}

func TestSlotOwnersFollowTheGameAndTheFirstPlayer(t *testing.T) {
	inHousehold(t, savepoint.Config{}, func(h *household) {
		h.ownersAre("", "")
		h.turnOf(h.bea)
		h.beginWithSave("Hers", 2)
		h.turnOf(h.ann)
		h.ownersAre(h.bea, h.ann)
		h.wouldOverwrite("HERS", true)

		h.beginWithSave("Mine", 1)
		h.ownersAre(h.ann, h.ann)
		h.wouldOverwrite("Hers", false)

		h.join(h.who(1, h.bea))
		h.done(h.first.Leave())
		h.ownersAre(h.ann, h.ann)
		h.done(h.game().OpenLevel("title"))
		h.ownersAre(h.ann, h.bea)
		h.wouldOverwrite("Mine", true)
		h.wouldOverwrite("Hers", false)
	})
}

func TestSharedSlotsHaveNoOwner(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.join(savepoint.LocalUser(0))
		f.beginWithSave("Café", 1)
		f.ownersAre("", "")
		f.wouldOverwrite("CAFE\u0301", true)
		f.wouldOverwrite("Cafe", false)
		_, err := f.game().WouldOverwrite(f.Context(), "@checkpoint")
		f.is(err, savepoint.ErrInvalidInput)
	})
}

func TestSlotOwnersFollowARekey(t *testing.T) {
	key := "guest:42"
	config := savepoint.Config{ProfileKeys: savepoint.ByProvider}
	config.Profiles.Provider = func(int, string) string { return key }
	run(t, config, func(f *fixture) {
		p := f.join(savepoint.LocalUser(0))
		f.give(p, 1)
		f.beginWithSave("One", 1)
		f.done(p.Leave())
		f.done(f.Runtime.Rekey(key, "steam:ann"))
		key = "steam:ann"
		f.join(savepoint.LocalUser(0))
		f.ownersAre(key, key)
		f.wouldOverwrite("One", true)
	})
}
