package pages

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// typing is the form in which a value is typed, for an edit or a letter.
type typing struct {
	Question string
	// Kinds are those of letter, to choose from.
	Kinds []tab
	Path  string
	Form  codec.Form
	// Now is what the value is. A letter has none.
	Now   *shown
	Typed string
	// Was tells which value the visitor has seen.
	Was    string
	Cancel string
	Err    error
}

// Lines returns the height of the field, or 0 for one line.
func (t *typing) Lines() int {
	if t.Form.IsPlain() {
		return 0
	}
	return min(max(strings.Count(t.Typed, "\n")+2, 4), 24)
}

// fingerprint covers the item that a value lies within, since another may take its position.
func fingerprint(value codec.Stored, around []state.Item) string {
	if len(around) > 0 {
		value = around[0].Value
	}
	sum := sha256.Sum256(value)
	return hex.EncodeToString(sum[:16])
}

// typedValue returns what the visitor has typed. On its way through the question it
// is in base64, since a browser changes the line breaks in a hidden field.
func (v *visit) typedValue() string {
	if carried, err := base64.StdEncoding.DecodeString(v.r.PostForm.Get("typed")); v.confirmed() && err == nil {
		return string(carried)
	}
	return strings.ReplaceAll(v.r.PostForm.Get("value"), "\r\n", "\n") // a browser sends each line break as both
}

// askValue shows the form until a value has been typed that fits, and then what propose makes of it.
func (v *visit) askValue(h *heading, form *typing, l *state.Layout, body record.Body, path state.Path, propose func(state.Replacement) (*proposal, error)) error {
	old, err := state.ValueAt(body, path)
	if err == nil {
		err = state.CheckTypable(old, l != nil)
	}
	if err != nil {
		return err
	}
	form.Path, form.Form, form.Typed, form.Was = short(path.String()), old.Form(), old.Typed(), fingerprint(old, state.ItemsAround(body, path))
	if v.r.Method != http.MethodPost {
		return v.show("typing", form.Question, form)
	}
	form.Typed = v.typedValue()
	replacement, err := state.PlanReplacement(l, body, path, form.Typed)
	if v.r.PostForm.Get("was") != form.Was {
		err = state.ErrChanged
	}
	var p *proposal
	if err == nil {
		p, err = propose(replacement)
	}
	if form.Err = err; err != nil {
		status, _ := troubleOf(err)
		return v.showWith(status, "typing", form.Question, form)
	}
	p.Cancel = form.Cancel
	p.Carried = append(p.Carried, [2]string{"was", form.Was}, [2]string{"typed", base64.StdEncoding.EncodeToString([]byte(form.Typed))})
	return v.propose(h, p)
}

func (v *visit) edit() error {
	h, err := v.about()
	if err != nil {
		return err
	}
	path, err := state.ParsePath(v.query.Get("path"))
	if err = errors.Join(err, history.CheckChangeable(h.key, h.Header)); err != nil {
		return err
	}
	layout, body, err := v.editable(h, path)
	if err != nil {
		return err
	}
	old, err := state.ValueAt(body, path)
	if err != nil {
		return err
	}
	// Afterwards the visitor comes back to where the value is. In a large table that is its row.
	var place []string
	if h.Size > smallRecord && len(path) > 1 {
		place = []string{"path", path[:len(path)-1].String(), "from", path[len(path)-1]}
	}
	form := &typing{Question: "Change a value", Now: new(summarise(state.Branch{Value: old})), Cancel: h.Link("record", place...)}
	return v.askValue(h, form, layout, body, path, func(r state.Replacement) (*proposal, error) {
		if r.ChangesNothing() {
			return nil, errs.New(errs.InvalidInput, "that is the value that it has already")
		}
		p := &proposal{
			action: messages.Action_ACTION_EDIT, Question: "Make this change?", Button: "Change it", Notes: h.reach(),
			Differences: compareBranches(path, state.Branch{Value: r.From}, state.Branch{Value: r.To}, differencesPerPage),
			carryOut: func(ctx context.Context, change *messages.Change) error {
				whole := r.OfWholeItem(body)
				change.Details.Path, change.Details.From, change.Details.To = whole.Path, whole.From, whole.To
				return v.order(ctx, h, history.Order{Change: change}, place...)
			},
		}
		if items := state.ItemsAround(body, path); len(items) > 0 {
			item := items[len(items)-1]
			p.Notes = append(p.Notes, "It is in "+short(item.Path.String())+", which is "+summarise(state.Branch{Value: item.Value}).Text+".")
		}
		if layout == nil {
			p.Warnings = []string{uncheckedWarning}
		}
		return p, nil
	})
}

// editable returns the part or row at a path as an edit will find it, and the
// game's layout if there is one.
func (v *visit) editable(h *heading, path state.Path) (*state.Layout, record.Body, error) {
	now, err := v.presentOf(h, path)
	switch {
	case err != nil || v.game == nil:
		return nil, now.Body, err
	case now.Unloadable != nil:
		return nil, now.Body, errs.New(errs.InvalidInput, "the game cannot load it as it is, so restore a version first: %w", now.Unloadable)
	}
	layout := v.game.Types(h.key).Layout
	body, err := layout.Resave(now.Body, path)
	return layout, body, err
}

func (v *visit) letter() error {
	h, err := v.about()
	switch {
	case err != nil:
		return err
	case v.game == nil:
		return errs.New(errs.InvalidInput, "a letter cannot be written without the game's code; use the pages that the game serves")
	case h.key.Space != storage.Accounts || len(v.game.LetterKinds()) == 0:
		return errs.New(errs.InvalidInput, "only an account takes letters, and only of the kinds in Config.Mail")
	}
	if err := v.Shelf.CheckNotMoved(v.ctx, h.key); err != nil {
		return err
	}
	kinds := v.game.LetterKinds()
	kind := kinds[max(slices.Index(kinds, v.query.Get("kind")), 0)]
	form := &typing{Question: "Send a letter", Cancel: h.Link("mail")}
	for _, other := range kinds {
		form.Kinds = append(form.Kinds, tab{other, h.Link("letter", "kind", other), other == kind})
	}
	path := state.Path{codec.MarkKey(kind)}
	layout, blank, err := v.game.BlankLetter(path)
	if err != nil {
		return err
	}
	return v.askValue(h, form, layout, blank, path, func(r state.Replacement) (*proposal, error) {
		return v.letterProposal(h, r), nil
	})
}

func (v *visit) letterProposal(h *heading, r state.Replacement) *proposal {
	p := &proposal{
		action: messages.Action_ACTION_LETTER, Question: "Send this letter?", Button: "Send it",
		Differences: added(r.Path, state.Branch{Value: r.To}),
		Notes:       []string{"It is applied once: now if the player is online, and otherwise at their next join. It cannot be called back."},
	}
	if h.Header == nil && h.Err == nil && h.Online == "" {
		p.Warnings = []string{"No account has this key yet. The letter waits for whoever first joins under it."}
	}
	p.carryOut = func(ctx context.Context, change *messages.Change) error {
		change.Details.Path, change.Details.To = r.Path, r.To
		if err := v.game.Send(ctx, change); err != nil {
			return err
		}
		return v.redirect(h.Link("mail", "done", change.GetId()))
	}
	return p
}
