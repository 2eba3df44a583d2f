package history

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// prune removes the versions that have to make room for one just taken in.
// Timed versions make room only for a timed one, and the others for the others.
func (s *Shelf) prune(key storage.Key, reason rules.Reason, taken storage.Key) error {
	versions, err := s.List(s.Vault.Context(), key)
	if err != nil {
		return err
	}
	timed := reason == rules.KeptByTime
	var rivals []*messages.Header
	keys, at := map[*messages.Header]storage.Key{}, 0
	for _, version := range versions {
		// Without its header there is no telling what a version is worth.
		if version.Pinned || version.Header == nil || version.Reason == rules.LostFork || timed != (version.Reason == rules.KeptByTime) {
			continue
		}
		if version.Key == taken {
			at = len(rivals)
		}
		rivals, keys[version.Header] = append(rivals, version.Header), version.Key
	}
	if len(rivals) == 0 {
		return nil
	}
	var surplus []*messages.Header
	if timed {
		// Versions that seem newer than the one just taken in are from before the
		// record was rewound, or began again. They count as the oldest.
		surplus = s.Rules.ThinTimed(slices.Concat(rivals[at:], rivals[:at]))
	} else {
		surplus = rules.ThinUntimed(slices.Concat(rivals[at:at+1], rivals[:at], rivals[at+1:]))
	}
	var deletes []storage.Write
	for _, header := range surplus {
		deletes = append(deletes, Remove(keys[header])...)
	}
	if len(deletes) == 0 {
		return nil
	}
	return s.Write(deletes...)
}
