package state

import (
	"bytes"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// MaxTyped is the size of the largest stored value that a person can replace, or type.
const MaxTyped = 32 << 10

// CheckTypable returns why a person cannot type another value in the place of
// one, or nil. checked says that the game's types are at hand.
func CheckTypable(value codec.Stored, checked bool) error {
	switch form := value.Form(); {
	case value == nil, len(value) > MaxTyped:
		return errs.New(errs.InvalidInput, "it is too large to replace whole; change a value inside it")
	case form == codec.Graph, form == codec.Reference, form == codec.Opaque:
		return errs.New(errs.InvalidInput, "its kind, %s, cannot be typed", form)
	case !checked && !form.IsPlain():
		return errs.New(errs.InvalidInput, "its kind is %s, and without the game's code only a number, text, time or boolean can be replaced", form)
	}
	return nil
}

// PlanReplacement reads what a person has typed for the value at a path. With the
// game's layout, it takes any value that loads. With nil it takes only one of the
// same kind, which may still be out of the range of the game's type.
func PlanReplacement(l *Layout, body record.Body, path Path, typed string) (r Replacement, err error) {
	r.Path = path
	if r.From, err = ValueAt(body, path); err != nil {
		return r, err
	}
	if err := CheckTypable(r.From, l != nil); err != nil {
		return r, err
	}
	if r.To, err = r.From.Parse(typed, l == nil); err != nil {
		return r, err
	}
	if l == nil {
		err = checkSameKind(r.From, r.To)
	} else if r.To, err = r.outcome(l, body); err != nil {
		// Perhaps it is a float32, which holds few decimal fractions exactly.
		if r.To, _ = r.From.Parse(typed, true); r.To != nil {
			if rounded, failure := r.outcome(l, body); failure == nil {
				r.To, err = rounded, nil
			}
		}
	}
	if err == nil && len(r.To) > MaxTyped {
		err = errs.New(errs.InvalidInput, "the new value takes %d bytes, and the most is %d", len(r.To), MaxTyped)
	}
	return r, err
}

// Item is a value that is known only by its position: in a list, or among a part's shared values.
type Item struct {
	Path  Path
	Value codec.Stored
}

// ItemsAround returns the items that the value at a path lies within, outermost first.
func ItemsAround(body record.Body, path Path) (items []Item) {
	u, err := unitAt(body, path)
	if err != nil {
		return nil
	}
	holder := u.value.Value
	for steps := len(path) - len(u.rest) + 1; steps < len(path); steps++ {
		member, found := holder.Member(path[steps-1])
		if !found {
			break
		}
		if form := holder.Form(); form == codec.List || form == codec.Graph && member.Key != "$value" {
			items = append(items, Item{path[:steps], member.Value})
		}
		holder = member.Value
	}
	return items
}

// OfWholeItem returns the same change as a replacement of the item that the value lies
// within, if any. That fails once another item has moved into its position, even
// one that has an equal value. An item that is too large to carry is passed over.
func (r Replacement) OfWholeItem(body record.Body) Replacement {
	for _, item := range ItemsAround(body, r.Path) {
		if len(item.Value) <= MaxTyped {
			changed, _ := item.Value.With(r.Path[len(item.Path):], r.To) // r.From was found there
			return Replacement{Path: item.Path, From: item.Value, To: changed}
		}
	}
	return r
}

// ChangesNothing reports whether the value would be what it is.
func (r Replacement) ChangesNothing() bool { return bytes.Equal(r.From, r.To) }

func checkSameKind(from, to codec.Stored) error {
	if !sameShape(Branch{Value: from}, Branch{Value: to}) {
		return errs.New(errs.InvalidInput, "the value's kind is %s, and without the game's code it cannot become %s", kindOf(from), kindOf(to))
	}
	return nil
}

func kindOf(value codec.Stored) string {
	if name, _ := value.Variant(); name != "" {
		return name
	}
	return string(value.Form())
}
