package history

import (
	"context"
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A backup's copy of an account lacks the effects of the letters that waited in that
// backup. So its restore puts back those that have been delivered since, in the same commit.
//
// The versions from before that restore may have their effects. So each letter notes
// where those versions end, and a restore of one of them takes it out again.

// LettersIn returns the letters that wait for a record in a backup, by their items,
// and how many more cannot be read.
func LettersIn(ctx context.Context, backup storage.Reader, key storage.Key) (letters map[string][]byte, unreadable int, err error) {
	var keys []storage.Key
	for letter, err := range backup.List(ctx, storage.Mail, key.Name) {
		if err != nil {
			return nil, 0, err
		} else if !IsOrder(letter) {
			keys = append(keys, letter)
		}
	}
	letters = map[string][]byte{}
	for _, letter := range keys {
		stored, err := backup.Read(ctx, letter)
		if err == nil {
			_, err = record.Parse(stored.Data, 0)
		}
		switch {
		case err == nil:
			letters[letter.Item] = stored.Data
		case vault.Unusable(err):
			unreadable++
		default:
			return nil, 0, err
		}
	}
	return letters, unreadable, nil
}

// LastRevision returns the highest revision that a record is known to have had. A restore
// counts on from there, also after damage, so that revisions tell which versions came before it.
func (s *Shelf) LastRevision(key storage.Key) (revision uint64) {
	for _, header := range s.knownHeaders(key, s.soundHeader(key)) {
		revision = max(revision, header.GetRevision())
	}
	return revision
}

// RestoreMail returns the writes to a mailbox that go with the restore of a version over
// the revision replaced. letters are what LettersIn gave, or none for a version from history.
// No letter may be delivered before the commit.
func (s *Shelf) RestoreMail(ctx context.Context, key storage.Key, version *messages.Header, replaced uint64, letters map[string][]byte) (writes []storage.Write, err error) {
	waiting, err := s.Vault.HeadsIn(ctx, storage.Mail, key.Name, nil)
	if err != nil {
		return nil, err
	}
	delivered := maps.Clone(letters)
	for _, head := range waiting {
		switch {
		case head.Err != nil && !vault.Unreadable(head.Err):
			return nil, head.Err
		case letters[head.Key.Item] != nil:
			delete(delivered, head.Key.Item)
		case head.Header != nil && head.Header.PutBackAfter != nil && version.GetRevision() <= head.Header.GetPutBackAfter():
			writes = append(writes, Remove(head.Key)...)
		}
	}
	for _, item := range slices.Sorted(maps.Keys(delivered)) {
		letter, err := record.Parse(delivered[item], s.Limit)
		if err != nil {
			return nil, err
		}
		letter.Header.PutBackAfter = &replaced
		pieces, err := record.Build(letter.Header, nil, letter.Body, s.Limit)
		if err != nil {
			return nil, err
		}
		writes = append(writes, Put(storage.Key{Space: storage.Mail, Name: key.Name, Item: item}, pieces...))
	}
	return writes, nil
}
