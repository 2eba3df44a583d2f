package rules

import (
	"cmp"
	"slices"

	"github.com/savepoint-runtime/savepoint/messages"
)

// A record's partners are the records that were in a group commit with it. They
// are remembered so that a restore or a fallback can say who else is affected.

const (
	// MostPartners bounds the partners that a header, a list or an event names.
	MostPartners = 100
	// PartnersInHeader is how many earlier partners a header carries from save
	// to save. With more, they move to a list in the record's history.
	PartnersInHeader = 16
)

// PartnersOf returns all the partners that a header names, newest first. The
// result may be the header's own list, and is not to be changed.
func PartnersOf(header *messages.Header) []*messages.Partner {
	with, earlier := header.GetCommittedWith(), header.GetPartners()
	if len(with) == 0 {
		return earlier
	}
	all := make([]*messages.Partner, 0, len(with)+len(earlier))
	for _, name := range with {
		all = append(all, &messages.Partner{Name: name, Revision: header.GetRevision()})
	}
	all = append(all, earlier...)
	return all[:min(len(all), MostPartners)]
}

// PartnersBesides leaves out the partners whose names are in a sorted list.
func PartnersBesides(partners []*messages.Partner, sorted []string) []*messages.Partner {
	if len(sorted) == 0 {
		return partners
	}
	return slices.DeleteFunc(slices.Clone(partners), func(partner *messages.Partner) bool {
		_, found := slices.BinarySearch(sorted, partner.GetName())
		return found
	})
}

// PartnersSince returns, newest first and each once, the partners that headers
// name from after a version of their record.
func PartnersSince(version *messages.Header, headers ...*messages.Header) (since []*messages.Partner) {
	var ours, others []*messages.Partner
	for _, header := range headers {
		if header.GetCreatedAt() == version.GetCreatedAt() {
			ours = append(ours, PartnersOf(header)...)
		} else {
			// Revisions start again where a record that could not be read was
			// replaced. These cannot be compared, so all of them count.
			others = append(others, PartnersOf(header)...)
		}
	}
	ours = slices.DeleteFunc(ours, func(partner *messages.Partner) bool { return partner.GetRevision() <= version.GetRevision() })
	slices.SortStableFunc(ours, func(a, b *messages.Partner) int { return cmp.Compare(b.GetRevision(), a.GetRevision()) })
	seen := make(map[string]bool, len(ours))
	for _, partner := range append(ours, others...) {
		if !seen[partner.GetName()] && len(since) < MostPartners {
			seen[partner.GetName()] = true
			since = append(since, partner)
		}
	}
	return since
}
