package actors

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/state"
)

// Receipts is the part of a profile that keeps a letter from being applied twice. It
// has idempotency keys, each until a time in Unix nanoseconds. In a folder that may
// be synced it also has the letters themselves, each with the time when it was last seen,
// since a sync can bring back the file of one that has been applied and deleted.
var Receipts = state.NewTable[int64]("savepoint.receipts", nil, state.Options{})

const (
	keysKept    = 7 * 24 * time.Hour
	lettersKept = 1000
	// letterMark starts the receipt of a letter, and no key's.
	letterMark = "="
)

// receiptBook keeps the receipts during one round of mail.
type receiptBook struct {
	now       int64
	mayReturn bool
}

// enter reports whether a letter is to be applied, and notes that it has been.
func (b receiptBook) enter(draft *state.Draft, item string) (isNew bool) {
	key, letter, keyed := strings.Cut(item, "-")
	if !keyed {
		letter = item
	}
	_, hasReturned := Receipts.Get(draft, letterMark+letter)
	if b.mayReturn {
		Receipts.Set(draft, letterMark+letter, b.now)
	}
	if hasReturned || !keyed {
		return !hasReturned
	}
	if until, _ := Receipts.Get(draft, key); until > b.now {
		return false
	}
	Receipts.Set(draft, key, b.now+int64(keysKept))
	return true
}

// tidy drops the keys that have expired, and all but the latest letters.
func (b receiptBook) tidy(draft *state.Draft) {
	type receipt struct {
		id string
		at int64
	}
	var letters []receipt
	for id, at := range Receipts.All(draft) {
		if strings.HasPrefix(id, letterMark) {
			letters = append(letters, receipt{id, at})
		} else if at <= b.now {
			Receipts.Delete(draft, id)
		}
	}
	kept := 0
	if b.mayReturn {
		kept = min(len(letters), lettersKept)
	}
	slices.SortFunc(letters, func(a, b receipt) int { return cmp.Or(cmp.Compare(b.at, a.at), cmp.Compare(b.id, a.id)) })
	for _, old := range letters[kept:] {
		Receipts.Delete(draft, old.id)
	}
}

// withReceipts returns root with the receipts of another state added.
func (r *liveRecord) withReceipts(root, from *state.Root) *state.Root {
	if len(r.kind.Mail) == 0 {
		return root
	}
	var kept, other state.Draft
	kept.Begin(root, true)
	other.Begin(from, false)
	for receipt, until := range Receipts.All(&other) {
		Receipts.Set(&kept, receipt, until)
	}
	return kept.End()
}
