package pages

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Every change goes the same way. Its page works out a proposal from the request and
// shows it, with a field for the reason. When that form comes back, the page works the
// proposal out again, so nothing is kept between requests and nothing is taken on trust.

// proposal is a change that the visitor has yet to confirm.
type proposal struct {
	action messages.Action
	// carryOut makes the change, whose details it fills in, and answers the request.
	carryOut func(context.Context, *messages.Change) error

	Question, Button string
	// Notes say what follows from it, and Warnings what may go wrong.
	Notes, Warnings []string
	Differences     *differences
	Dangerous       bool
	// Carried are the fields that the form sends back as they are.
	Carried [][2]string
	// Regardless offers to go ahead even if the record has been saved again.
	Regardless bool
	Cancel     string

	Why string
	// Err is why the last try failed.
	Err error
}

// changeLimit is longer than an order takes to be given up.
const changeLimit = time.Minute

func (v *visit) confirmed() bool {
	return v.r.Method == http.MethodPost && v.r.PostForm.Has("confirm")
}

// propose shows a proposal, or carries it out if it has been confirmed.
func (v *visit) propose(h *heading, p *proposal) error {
	status := http.StatusOK
	if v.confirmed() {
		p.Why = v.r.PostForm.Get("why")
		if p.Err = v.carryOut(h, p); p.Err == nil || errors.Is(p.Err, errs.NotDurable) {
			return p.Err // a change that may stand is not offered again
		}
		if done, _ := v.leadOnIfDone(h); done {
			return nil // another server got the same form, and was quicker
		}
		status, _ = troubleOf(p.Err)
	}
	p.Carried = append(p.Carried, [2]string{"form", v.form})
	return v.showWith(status, "confirm", p.Question, p)
}

func (v *visit) carryOut(h *heading, p *proposal) error {
	change, err := history.NewChange(p.action, h.key, h.Name, v.frame.Visitor.Name, p.Why, v.now())
	if err != nil {
		return err
	}
	change.Details.Form = v.form
	change.Unchecked = v.game == nil && (p.action == messages.Action_ACTION_EDIT || p.action == messages.Action_ACTION_RESTORE)
	// A visitor who closes the tab must not leave an order in a mailbox.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.ctx), changeLimit)
	defer cancel()
	return p.carryOut(ctx, change)
}

// order has an edit or a restore made, and goes to the record's page.
func (v *visit) order(ctx context.Context, h *heading, o history.Order, pairs ...string) error {
	if err := v.Changer.Make(ctx, o); err != nil {
		return err
	}
	return v.redirect(h.Link("record", append(pairs, "done", o.GetId())...))
}

// carrySeen returns the fields that tell which save the visitor is looking at.
func carrySeen(header *messages.Header) [][2]string {
	return [][2]string{{"revision", strconv.FormatUint(header.GetRevision(), 10)}, {"saved", strconv.FormatInt(header.GetSavedAt(), 10)}}
}

// seen reads those fields back. Without them, it is the save of a record that has none.
func (v *visit) seen() *messages.SeenSave {
	revision, _ := strconv.ParseUint(v.r.PostForm.Get("revision"), 10, 64)
	savedAt, _ := strconv.ParseInt(v.r.PostForm.Get("saved"), 10, 64)
	return &messages.SeenSave{Revision: revision, SavedAt: savedAt}
}

// reach says when a change will take effect.
func (h *heading) reach() []string {
	notes := []string{"The version before the change is kept in history."}
	if h.Online != "" {
		notes = append(notes, "It is in use "+h.Online+". The change takes effect there at once, and nobody is disconnected.")
	}
	return notes
}

const uncheckedWarning = "This is unchecked. Without the game's code nothing can tell whether the game will load the result. If it does not, restore the version before."
