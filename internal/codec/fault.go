package codec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// fault is a problem at some field. Its path grows as the walk unwinds, so a
// walk that succeeds pays nothing for it.
type fault struct {
	sentinel error
	path     []string // innermost first
	cause    error
	// next is another fault of the same type. Only planning finds more than one.
	next *fault
}

const maxPathShown = 16

func (f *fault) in(step string) *fault {
	for each := f; each != nil; each = each.next {
		each.path = append(each.path, step)
	}
	return f
}

// and joins two lists of faults, either of which may be nil.
func (f *fault) and(more *fault) *fault {
	if f == nil {
		return more
	}
	f.next = f.next.and(more)
	return f
}

func (f *fault) Error() string {
	if f.next != nil {
		return f.alone().Error() + "\n" + f.next.Error()
	}
	if len(f.path) == 0 {
		return f.cause.Error()
	}
	path := slices.Clone(f.path)
	slices.Reverse(path)
	if len(path) > maxPathShown {
		path = append(path[:maxPathShown], "...")
	}
	return fmt.Sprintf("field %s: %v", strings.TrimPrefix(strings.Join(path, ""), "."), f.cause)
}

func (f *fault) alone() *fault { return &fault{sentinel: f.sentinel, path: f.path, cause: f.cause} }

func (f *fault) Unwrap() error { return f.cause }

// asError keeps a nil fault from becoming an error that is not nil.
func (f *fault) asError() error {
	if f == nil {
		return nil
	}
	return f
}

// Blame wraps an error of this package in its sentinel, and says what it is about.
func Blame(err error, subject string) error {
	f, ok := errors.AsType[*fault](err)
	if !ok {
		return fmt.Errorf("%s: %w", subject, err)
	}
	var all []error
	for ; f != nil; f = f.next {
		all = append(all, errs.New(f.sentinel, "%s: %w", subject, f.alone()))
	}
	return errors.Join(all...)
}

func refuse(format string, args ...any) *fault {
	return &fault{sentinel: errs.InvalidInput, cause: fmt.Errorf(format, args...)}
}

// needsMigration refuses a stored value that the type cannot take as it is.
func needsMigration(format string, args ...any) *fault {
	return &fault{sentinel: errs.MigrationFailed, cause: fmt.Errorf(format, args...)}
}

func pointsInside() *fault {
	return refuse("it points into another saved value, which a copy or a load would part it from; keep an index or id, or make the other value a pointer too")
}

func tooDeep() *fault {
	return refuse("it nests more than %d levels deep, or holds a cycle of slices or protobuf messages; link its levels by pointers or ids", MaxDepth)
}

func tooLarge() *fault {
	return refuse("it takes the record over its size limit; save less, or raise MaxRecordSize")
}

func malformed() *fault {
	return &fault{sentinel: errs.Damaged, cause: errors.New("its encoding is malformed")}
}

func misfit(stored string, t *Type) *fault {
	return needsMigration("the stored %s does not fit %s; convert it in a migration", stored, t.typ)
}

// guard runs a marshaller of the game's, whose panic is one more error.
func guard(sentinel error, t *Type, run func() error) (f *fault) {
	defer func() {
		if cause := recover(); cause != nil {
			f = &fault{sentinel: sentinel, cause: fmt.Errorf("the marshalling of %s panicked: %v", t.typ, cause)}
		}
	}()
	if err := run(); err != nil {
		return &fault{sentinel: sentinel, cause: fmt.Errorf("the marshalling of %s failed: %w", t.typ, err)}
	}
	return nil
}
