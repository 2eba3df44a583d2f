package history

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/storage"
)

// LettersLost returns a warning for each letter that waited for a record in a backup, and
// waits no longer. The backup's copy lacks their effects, so restoring it loses them.
func (s *Shelf) LettersLost(ctx context.Context, key storage.Key, backup storage.Reader) (warnings []string, err error) {
	waiting, err := s.Vault.List(ctx, storage.Mail, key.Name)
	if err != nil {
		return nil, err
	}
	var lost []storage.Key
	for letter, err := range backup.List(ctx, storage.Mail, key.Name) {
		if err != nil {
			return nil, err
		} else if !IsOrder(letter) && !slices.Contains(waiting, letter) {
			lost = append(lost, letter)
		}
	}
	const most = 20
	for _, letter := range lost[:min(len(lost), most)] {
		warnings = append(warnings, "A letter that was waiting in the backup has been delivered since. The restore undoes it, so send it again: "+s.describeLetter(ctx, backup, letter))
	}
	slices.Sort(warnings)
	if len(lost) > most {
		warnings = append(warnings, fmt.Sprintf("So it is with %d more letters.", len(lost)-most))
	}
	return warnings, nil
}

// describeLetter gives a letter's time and kind, and the start of its contents.
func (s *Shelf) describeLetter(ctx context.Context, from storage.Reader, key storage.Key) string {
	const unreadable = "it cannot be read"
	stored, err := from.Read(ctx, key)
	if err != nil {
		return unreadable
	}
	letter, err := record.Parse(stored.Data, s.Limit)
	if err != nil {
		return unreadable
	}
	words := fmt.Sprintf("sent at %s, of kind %q", time.Unix(0, letter.Header.GetSavedAt()).UTC().Format(time.RFC3339), letter.Header.GetLabel())
	if top, err := state.Browse(letter.Body); err == nil {
		if parts, _, _ := top.Page(nil, 1); len(parts) > 0 && parts[0].Value != nil {
			words += fmt.Sprintf(", with %.300s", parts[0].Value.JSON())
		}
	}
	return words
}
