package pages

import (
	"cmp"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// waiting is a letter that has not been applied yet.
type waiting struct {
	vault.Listed
	To subject
	// Contents is nil for a letter that is large, or cannot be read.
	Contents *shown
}

type mailPage struct {
	Done    *entry
	Letters []waiting
	More    bool
}

func (v *visit) mail() error {
	var page mailPage
	title, mailbox := "Waiting mail", ""
	if v.namesRecord() {
		h, err := v.about()
		if err != nil {
			return err
		}
		title, mailbox, page.Done = title+" for "+h.Name, h.key.Name, v.justDone(h)
	}
	heads, more, err := v.some(storage.Mail, mailbox)
	if err != nil {
		return err
	}
	heads = slices.DeleteFunc(heads, func(head vault.Listed) bool { return history.IsOrder(head.Key) })
	slices.SortFunc(heads, func(a, b vault.Listed) int { return cmp.Compare(a.Header.GetSavedAt(), b.Header.GetSavedAt()) })
	for _, head := range heads {
		letter := waiting{Listed: head, To: subjectAt(storage.Key{Space: storage.Accounts, Name: head.Key.Name}, head.Header)}
		if mailbox != "" && head.Err == nil && head.Size <= state.MaxTyped {
			letter.Contents, letter.Err = v.contentsOf(head.Key)
		}
		page.Letters = append(page.Letters, letter)
	}
	page.More = more
	return v.show("mail", title, page)
}

func (v *visit) contentsOf(letter storage.Key) (*shown, error) {
	parsed, err := v.read(letter)
	if err != nil {
		return nil, err
	}
	top, err := state.Browse(parsed.Body)
	if err != nil {
		return nil, err
	}
	parts, _, err := top.Page(nil, 1)
	if len(parts) == 0 {
		return nil, err
	}
	return new(summarise(parts[0])), nil
}
