package history

import (
	"bytes"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// PartnersItem is an item in a record's history that is no version. It is a
// header alone, and lists the partners for which the record's own had no room.
const PartnersItem = "partners"

func partnersKey(key storage.Key) storage.Key {
	return storage.Key{Space: storage.History, Name: key.Name, Item: PartnersItem}
}

// ListPartners returns the write that adds the partners in a record's stored
// header to its list. After a failure, which it reports, it returns none, and
// the header has to go on carrying them.
func (s *Shelf) ListPartners(key storage.Key, stored *messages.Header) []storage.Write {
	old, err := s.Vault.Head(s.Vault.Context(), partnersKey(key), false)
	if err != nil && !vault.Unusable(err) {
		s.report(key, err)
		return nil
	}
	list := &messages.Header{CreatedAt: stored.GetCreatedAt()}
	list.Partners = rules.PartnersSince(list, stored, old.Header)
	pieces, err := record.Build(list, nil, record.Body{}, s.Limit)
	if err != nil {
		s.report(key, err)
		return nil
	}
	return []storage.Write{Put(partnersKey(key), pieces...)}
}

// PartnersSince names, newest first, the records that changed together with the
// one at key after a version of it. It can be asked before or after that version
// is restored. What cannot be read is left out, since it must not stop a restore.
func (s *Shelf) PartnersSince(key storage.Key, version *messages.Header) []string {
	return rules.PartnersSince(version, s.knownHeaders(key, s.soundHeader(key))...).Names()
}

// PartnersAtFallback is PartnersSince for the copy that was loaded in place of
// a damaged one. If not even the header of that one is left, it adds the loaded
// copy's own group, which is the best guess at the next.
func (s *Shelf) PartnersAtFallback(key storage.Key, loaded *messages.Header) []string {
	headers := s.knownHeaders(key, nil)
	if !slices.ContainsFunc(headers, func(h *messages.Header) bool { return h.GetRevision() > loaded.GetRevision() }) {
		headers = append(headers, &messages.Header{CommittedWith: loaded.GetCommittedWith()})
	}
	return rules.PartnersSince(loaded, headers...).Names()
}

// soundHeader returns a record's header, or nil if another copy may have a later one.
func (s *Shelf) soundHeader(key storage.Key) (header *messages.Header) {
	ctx := s.Vault.Context()
	_ = s.Vault.Reading(ctx, func(store storage.Reader) error {
		start, err := store.Peek(ctx, key, 4<<10)
		if err == nil && !start.Recovered && !start.Forked {
			head, _, _ := record.ParseHead(start.Data)
			header = head.Header
		}
		return err
	})
	return header
}

// knownHeaders returns the headers of a record, of its versions and of its list of
// partners. Those that cannot be read are nil. Unless it is given the record's own,
// it reads each copy whole.
func (s *Shelf) knownHeaders(key storage.Key, own *messages.Header) []*messages.Header {
	ctx, headers := s.Vault.Context(), []*messages.Header{own}
	var copies []storage.Copy
	if own == nil {
		copies, _ = s.Vault.Copies(ctx, key)
	}
	for _, found := range copies {
		// A damaged copy comes with whatever its store wraps round it.
		if start := bytes.Index(found.Data, []byte(record.Magic)); start >= 0 {
			head, _, _ := record.ParseHead(found.Data[start:])
			headers = append(headers, head.Header)
		}
	}
	heads, _ := s.Vault.HeadsIn(ctx, storage.History, key.Name, nil)
	for _, head := range heads {
		headers = append(headers, head.Header)
	}
	return headers
}
