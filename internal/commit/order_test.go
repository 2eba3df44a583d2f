package commit

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
)

// A save can be parked behind a job that only wants its entry. The entry is free
// meanwhile, and nothing else would keep a release from dropping its state.
func TestReleaseWaitsForAnEarlierSaveThatIsParked(t *testing.T) {
	for name, release := range map[string]*Job{"leave": {Cause: event.Leave}, "discard": {Discard: true}} {
		t.Run(name, func(t *testing.T) {
			q, ann := &Queue{}, &Entry{}
			slotSave, save := &Job{}, &Job{Entry: ann, Cause: event.Request}
			release.Entry, ann.wanted = ann, slotSave
			q.open.add(save)
			q.open.add(release)
			if q.begin(save, time.Time{}, &afterwards{}) {
				t.Fatal("the save was not parked")
			}
			ann.wanted = nil // as when a second slot save has wanted it, and has begun
			if q.obstacle(release) != save {
				t.Error("the release can overtake the save")
			}
			if q.open.remove(save); q.obstacle(release) != nil {
				t.Error("the release waits for a save that has ended")
			}
		})
	}
}
