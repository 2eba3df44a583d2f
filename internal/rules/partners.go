package rules

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/savepoint-runtime/savepoint/messages"
)

// A record's partners are the records that were in a group commit with it. They
// are remembered so that a restore or a fallback can say who else is affected.

const (
	// MostPartners bounds the partners that a group, a list or an event names.
	MostPartners = 100
	// PartnerBytes is how much of its earlier partners a header carries from
	// save to save. With more, they move to a list in the record's history.
	PartnerBytes = 320
)

// Partners is the stored form of partners, newest first. It stays packed in
// memory, since as a message each they made trades a third slower.
type Partners []byte

// all yields each partner's name, with the last revision that was committed with it.
func (p Partners) all() iter.Seq2[[]byte, uint64] {
	return func(yield func([]byte, uint64) bool) {
		for {
			revision, size := binary.Uvarint(p)
			if size <= 0 {
				return
			}
			name, nameSize := protowire.ConsumeBytes(p[size:])
			if nameSize < 0 || !yield(name, revision) {
				return
			}
			p = p[size+nameSize:]
		}
	}
}

func (p Partners) add(name []byte, revision uint64) Partners {
	return protowire.AppendBytes(binary.AppendUvarint(p, revision), name)
}

// Names returns the partners' names.
func (p Partners) Names() (names []string) {
	for name := range p.all() {
		names = append(names, string(name))
	}
	return names
}

// Besides returns the newest partners whose names are not in a sorted list.
func (p Partners) Besides(sorted []string) Partners {
	if len(sorted) == 0 {
		return p
	}
	rest, count := make(Partners, 0, len(p)), 0
	for name, revision := range p.all() {
		if _, found := slices.BinarySearch(sorted, string(name)); !found && count < MostPartners {
			rest, count = rest.add(name, revision), count+1
		}
	}
	return rest
}

// PartnersOf returns all the partners that a header names. The result may be
// the header's own bytes, and is not to be changed.
func PartnersOf(header *messages.Header) Partners {
	with, earlier := header.GetCommittedWith(), header.GetPartners()
	if len(with) == 0 {
		return earlier
	}
	const usualSize = 32
	all := make(Partners, 0, len(with)*usualSize+len(earlier))
	for _, name := range with {
		all = all.add([]byte(name), header.GetRevision())
	}
	return append(all, earlier...)
}

// PartnersSince returns, each once, the newest partners that headers name from
// after a version of their record.
func PartnersSince(version *messages.Header, headers ...*messages.Header) (since Partners) {
	type partner struct {
		name     []byte
		revision uint64
	}
	found := make([]partner, 0, 2*MostPartners)
	for _, header := range headers {
		for name, revision := range PartnersOf(header).all() {
			if header.GetCreatedAt() != version.GetCreatedAt() {
				// Revisions start again where a record that could not be read was
				// replaced. These cannot be compared, so they count, as the oldest.
				found = append(found, partner{name, 1})
			} else if revision > version.GetRevision() {
				found = append(found, partner{name, revision})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b partner) int { return cmp.Compare(b.revision, a.revision) })
	seen := make(map[string]bool, MostPartners)
	for _, p := range found {
		if !seen[string(p.name)] && len(seen) < MostPartners {
			seen[string(p.name)] = true
			since = since.add(p.name, p.revision)
		}
	}
	return since
}
