package savepoint

import (
	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
)

// Mail is a kind of letter, holding a T. A letter reaches an account wherever
// it plays, or at its next join, and is applied exactly once.
type Mail[T any] struct {
	contents *Part[T]
	apply    func(*State, T) error
}

// MailKind is a [*Mail], for Config.Mail.
type MailKind interface {
	// Name returns the name under which its letters are stored.
	Name() string
	letters() (contents Definition, apply func(letter, recipient *live.Scope) error)
}

// NewMail defines a kind of letter. apply runs as an Update of the recipient, on
// a goroutine of the runtime's. If it fails, the letter waits for the next join.
// A letter is stored as a part is, and takes the same options, such as [Variant].
func NewMail[T any](name string, apply func(recipient *State, letter T) error, opts ...PartOption) *Mail[T] {
	return &Mail[T]{NewPart[T](name, opts...), apply}
}

// Name returns the name under which the letters are stored.
func (m *Mail[T]) Name() string { return m.contents.Name() }

func (m *Mail[T]) letters() (Definition, func(letter, recipient *live.Scope) error) {
	return m.contents, func(letter, recipient *live.Scope) error {
		return m.apply(asState(recipient), m.contents.Get(asState(letter)))
	}
}

// MailOption is an option of a letter.
type MailOption func(*mailOptions)

type mailOptions struct{ key string }

// IdempotencyKey has an account take only one letter of this kind and key
// within seven days, however often it is sent.
func IdempotencyKey(key string) MailOption { return func(o *mailOptions) { o.key = key } }

// Send sends a letter. The Op ends when it is durable. A mailbox that holds
// 1,000 letters is [ErrOverloaded]. After a storage error the runtime goes on
// trying, so send it again only with an [IdempotencyKey].
func (m *Mail[T]) Send(rt *Runtime, account string, letter T, opts ...MailOption) *Op {
	envelope, err := m.envelope(rt, account, letter, opts)
	if err != nil {
		return ended(err)
	}
	return asOp(rt.system.Send(envelope))
}

// SendIn sends a letter from inside an Update or Transact. It is committed with
// that Update's changes, or not at all. A mailbox known to be full is [ErrOverloaded].
func (m *Mail[T]) SendIn(rt *Runtime, s *State, account string, letter T, opts ...MailOption) error {
	envelope, err := m.envelope(rt, account, letter, opts)
	if err != nil {
		return err
	}
	return rt.system.SendIn(s.scope, envelope)
}

func (m *Mail[T]) envelope(rt *Runtime, account string, letter T, opts []MailOption) (e actors.Letter, err error) {
	var o mailOptions
	for _, apply := range opts {
		apply(&o)
	}
	e = actors.Letter{Kind: rt.system.LettersCalled(m.Name()), To: account, Key: o.key}
	if e.Kind == nil || !e.Kind.Layout.Has(m.contents.part) {
		return e, errs.New(errs.InvalidInput, "mail %q is not in Config.Mail; add it", m.Name())
	}
	e.Contents, err = live.Detached(e.Kind.Layout.Defaults(), true, func(s *live.Scope) error {
		m.contents.Set(asState(s), letter)
		return nil
	})
	return e, err
}
