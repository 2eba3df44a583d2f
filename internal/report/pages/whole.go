package pages

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/backup/dump"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// This file has what an editor does to a record as a whole.

func (v *visit) restore() error {
	h, err := v.about()
	if err != nil {
		return err
	}
	wait := v.readAhead(h)
	old, err := v.version(h, v.query.Get("version"))
	if wait(); err != nil {
		return err
	}
	if err := errors.Join(history.CheckChangeable(h.key, h.Header), history.CheckChangeable(h.key, old.Header)); err != nil {
		return err
	}
	if err := v.Shelf.CheckRestorable(v.ctx, h.key, old.Header); err != nil {
		return err
	}
	if v.game != nil {
		v.game.Save(v.ctx, h.key) // or the page would not show all that is undone
	}
	now, err := v.storedBody(h)
	if err != nil {
		return err
	}
	p := &proposal{
		action: messages.Action_ACTION_RESTORE, Button: "Restore it", Cancel: h.Link("history"),
		Question: "Go back to what was saved on " + stamp(old.SavedAt()) + "?", Notes: h.reach(),
		Differences: compareBodies(now, old.Body, differencesPerPage), Carried: carrySeen(h.Header), Regardless: h.Online != "",
	}
	if partners := v.Shelf.PartnersSince(h.key, old.Header); len(partners) > 0 {
		p.Warnings = append(p.Warnings, "These changed together with it since then, as in a trade, and do not go back, so an item may exist twice: "+strings.Join(partners, ", ")+".")
	}
	letters, err := v.lettersOf(h, old, p)
	if err != nil {
		return err
	}
	if v.game == nil {
		p.Warnings = append(p.Warnings, uncheckedWarning)
	}
	p.carryOut = func(ctx context.Context, change *messages.Change) error {
		if change.Details.Source, change.Details.Letters = old.Source, letters; !v.r.PostForm.Has("regardless") {
			change.Details.Seen = v.seen()
		}
		return v.order(ctx, h, history.Order{Change: change, Version: old.Record})
	}
	return v.propose(h, p)
}

// lettersOf returns the letters that go back with a backup's copy, and has the proposal tell of them.
func (v *visit) lettersOf(h *heading, old *version, p *proposal) (map[string][]byte, error) {
	if old.backup == nil {
		return nil, nil
	}
	letters, unreadable, err := history.LettersIn(v.ctx, old.backup, h.key)
	if len(letters) > 0 {
		p.Notes = append(p.Notes, "The backup has "+count(len(letters), "letter")+" waiting for it. Any that has been delivered since comes again.")
	}
	if unreadable > 0 {
		p.Warnings = append(p.Warnings, "The backup has "+count(unreadable, "letter")+" that cannot be read. Any that has been delivered since is lost.")
	}
	if h.Header != nil && h.Header.GetCreatedAt() != old.Header.GetCreatedAt() {
		p.Warnings = append(p.Warnings, "It was created at another time than the one that it replaces, so it may be somebody else's who had this key before.")
	}
	return letters, err
}

// remains words what is held for a record besides itself, and reports whether anything at all is.
func (v *visit) remains(h *heading) (words string, anything bool, err error) {
	items, itemsErr := v.Shelf.Vault.List(v.ctx, storage.History, h.key.Name)
	letters, lettersErr := v.Shelf.Vault.List(v.ctx, storage.Mail, h.key.Name)
	slots, slotsErr := history.SlotsByAccount(v.ctx, v.Shelf.Vault)
	if owned := len(slots[h.key]); owned > 0 {
		words = count(owned, "slot") + ", "
	}
	anything = h.Header != nil || h.Err != nil || len(items)+len(letters)+len(slots[h.key]) > 0
	versions := slices.DeleteFunc(items, func(key storage.Key) bool { return !history.IsVersion(key) })
	return words + count(len(versions), "earlier version") + " and " + count(len(letters), "waiting letter"), anything, errors.Join(itemsErr, lettersErr, slotsErr)
}

func (v *visit) erase() error {
	h, err := v.about()
	if err != nil {
		return err
	}
	remains, anything, err := v.remains(h)
	switch {
	case err != nil:
		return err
	case h.isLocal():
		return errs.New(errs.InvalidInput, "only an account or a world is erased here; the game and the savepoint command delete slots")
	case h.Online != "":
		return errs.New(errs.InUse, "it is in use %s, and can be erased only once it has been left", h.Online)
	case !anything:
		return errs.New(errs.NotFound, "nothing is held for it")
	}
	return v.propose(h, &proposal{
		action: messages.Action_ACTION_ERASE, Question: "Erase this " + h.Kind() + " for good?", Button: "Erase it for good",
		Dangerous: true, Cancel: h.Link("record"), Carried: carrySeen(h.Header),
		Warnings: []string{fmt.Sprintf("This removes the %s, with %s. It cannot be undone.", h.Kind(), remains)},
		Notes:    []string{"Its values leave the admin log. Its name stays there, with who did what and why, so keep personal details out of the reason."},
		carryOut: func(ctx context.Context, change *messages.Change) error {
			change.Details.Seen = v.seen()
			if err := v.Changer.Erase(ctx, change); err != nil {
				return err
			}
			return v.redirect(link("log"))
		},
	})
}

func (v *visit) export() error {
	h, err := v.about()
	if err != nil {
		return err
	}
	remains, anything, err := v.remains(h)
	if err != nil {
		return err
	} else if !anything {
		return errs.New(errs.NotFound, "nothing is held for it")
	}
	return v.propose(h, &proposal{
		action: messages.Action_ACTION_EXPORT, Question: "Export this " + h.Kind() + "?", Button: "Download it", Cancel: h.Link("record"),
		Notes: []string{fmt.Sprintf("The file has the %s, with %s, as JSON Lines. Nothing changes, and the log says who took it.", h.Kind(), remains)},
		carryOut: func(ctx context.Context, change *messages.Change) error {
			if v.game != nil {
				v.game.Save(ctx, h.key)
			}
			var file bytes.Buffer
			lines := json.NewEncoder(&file)
			if err := dump.Held(ctx, v.Shelf.Vault, h.key, func(line *dump.Line) error { return lines.Encode(line) }); err != nil {
				return err
			}
			if err := v.Changer.Note(ctx, change); err != nil {
				return err
			}
			v.w.Header().Set("Content-Type", "application/jsonl")
			v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": h.key.Name + ".jsonl"}))
			_, _ = file.WriteTo(v.w) // the visitor has gone
			return nil
		},
	})
}
