package chaos

import (
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// mostLetters bounds one account's letters, since every subset of them is tried.
const mostLetters = 10

// letter is a parcel for an account, however often it was sent under one key.
type letter struct {
	item   sim.Item
	amount int
	key    string
	// paid is the sender's version that paid for it, if that is stored.
	paid mark
	// sent says that it was reported durable.
	sent bool
	// waived says that its effect may have been reset, erased or damaged.
	waived bool
}

// letterSet has a bit for each of a record's letters.
type letterSet uint

// mailBetween returns the letters that turn base into got.
func (r *record) mailBetween(base, got sim.Values) (letterSet, bool) {
	for set := range letterSet(1) << len(r.letters) {
		sum := base
		for i, l := range r.letters {
			if set>>i&1 == 1 {
				*sum.Of(l.item) += l.amount
			}
		}
		if sum == got {
			return set, true
		}
	}
	return 0, false
}

func (r *record) seeMail(arrived letterSet, v viewing) error {
	for i, l := range r.letters {
		var err error
		switch payer := l.paid.record; {
		case arrived>>i&1 == 1:
			if l.sent = l.sent || v.synced; payer != nil && !payer.damaged {
				err = l.paid.secure()
			}
			l.paid = mark{}
		case l.waived || !v.settled:
		case l.sent:
			err = fmt.Errorf("a letter of %d %s was durable, and never reached %v", l.amount, l.item, r.id)
		case payer != nil && !payer.damaged:
			err = l.paid.lose()
		}
		if err != nil {
			return fmt.Errorf("the letter of %d %s to %v: %w", l.amount, l.item, r.id, err)
		}
	}
	return nil
}

func (r *record) waiveMail() {
	for _, l := range r.letters {
		l.waived = true
	}
}

// mail follows a letter that is being sent. paid is zero unless a stored record paid for it.
func (j *judge) mail(c *sim.Step, paid mark) {
	to := j.account(c.Arg("account"))
	l := &letter{item: sim.Item(c.Arg("item")), amount: c.Int("amount"), key: c.Arg("key"), paid: paid, waived: to.damaged}
	for _, earlier := range to.letters {
		if c.Has("key") && earlier.key == l.key {
			l = earlier
		}
	}
	if !slices.Contains(to.letters, l) {
		if len(to.letters) == mostLetters {
			j.object(fmt.Errorf("the model follows at most %d letters to an account", mostLetters))
			return
		}
		to.letters = append(to.letters, l)
	}
	if !c.Has("holder") {
		j.onSuccess(c, func() { l.sent = true })
	}
}
