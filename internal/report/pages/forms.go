package pages

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// A form can come back twice, or long after it was shown. So each carries a token,
// which the log keeps with its change, and the time at which its record was created.

// once returns a page whose form acts at most once, and only on the record that it was
// shown for. One that comes again leads to the page after, as it did the first time.
func once(serve func(*visit) error, after string) func(*visit) error {
	return func(v *visit) error {
		v.form = cmp.Or(fmt.Sprintf("%.40s", strings.ToValidUTF8(v.r.PostForm.Get("form"), "")), rand.Text())
		if len(v.r.PostForm) == 0 {
			return serve(v)
		}
		release, err := v.holdForm()
		if err != nil {
			return err
		}
		defer release()
		h, err := v.about()
		if err != nil {
			return err
		}
		if v.after = after; v.confirmed() {
			if done, err := v.leadOnIfDone(h); done || err != nil {
				return err
			}
		}
		if created, _ := strconv.ParseInt(v.r.PostForm.Get("created"), 10, 64); created != 0 && created != h.Header.GetCreatedAt() {
			return errs.New(errs.Conflict, "it has been erased, moved or replaced since you looked, so nothing was done; look again")
		}
		return serve(v)
	}
}

// leadOnIfDone goes to the page after, if the form has made its change already.
func (v *visit) leadOnIfDone(h *heading) (done bool, err error) {
	if v.after == "" {
		return false, nil
	}
	id, err := v.Shelf.MadeBy(v.ctx, h.key, v.form)
	if id == "" {
		return false, err
	}
	return true, v.redirect(h.Link(v.after, "done", id))
}

// holdForm waits for any other request with the same form, as a double click makes.
func (v *visit) holdForm() (release func(), err error) {
	done := make(chan struct{})
	for {
		other, held := v.formsInHand.LoadOrStore(v.form, done)
		if !held {
			return func() {
				v.formsInHand.Delete(v.form)
				close(done)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-v.ctx.Done():
			return nil, context.Cause(v.ctx)
		}
	}
}
