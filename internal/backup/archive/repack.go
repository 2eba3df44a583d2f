package archive

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	// One backup moves about this share of the store out of packs that are mostly stale.
	movedShare = 200
	// More small packs than this are gathered too, or each backup would add one for good.
	mostSmallPacks = 16
	// erasedLinger is how long backups build on a pack that may hold an erased account.
	erasedLinger = 30 * 24 * time.Hour
)

// chooseLeaving returns the records to upload again though they may not have
// changed, so that in time no backup needs the packs that they are in.
func (r *run) chooseLeaving(before index, erasures erasureList) map[storage.Key]bool {
	live, total := map[string]int64{}, int64(0)
	for _, e := range before {
		live[e.Object] += e.Size
		total += e.Size
	}
	// An erasure does not say which packs hold the account's old versions, so all
	// with stale bytes that are older than it are suspect.
	var suspectBefore time.Time
	for item := range erasures {
		if e, ok := names.ParseErasure(item); ok && e.Time().After(suspectBefore) {
			suspectBefore = e.Time()
		}
	}
	if oldEnough := r.Now().Add(-erasedLinger); oldEnough.Before(suspectBefore) {
		suspectBefore = oldEnough
	}
	isSmall := func(pack string) bool { return r.base.Objects[pack] < int64(packSize/16) }
	small := 0
	for pack := range live {
		if isSmall(pack) {
			small++
		}
	}

	moved, budget := map[string]int64{}, total/movedShare+1 // how many bytes leave each pack
	for _, pack := range slices.SortedFunc(maps.Keys(live), func(a, b string) int { return cmp.Compare(live[a], live[b]) }) {
		_, id := parseName(pack)
		switch size := r.base.Objects[pack]; {
		case r.isLost(pack), live[pack] < size && beganAt(id).Before(suspectBefore):
			moved[pack] = size + 1
		case budget > 0 && (live[pack] < size/2 || small > mostSmallPacks && isSmall(pack)):
			moved[pack] = budget
			budget -= live[pack]
		}
	}
	leaving := map[storage.Key]bool{}
	if len(moved) > 0 {
		for key, e := range before {
			if moved[e.Object] > 0 {
				leaving[key] = true
				moved[e.Object] -= e.Size
			}
		}
	}
	return leaving
}
