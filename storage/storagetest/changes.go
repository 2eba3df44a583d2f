package storagetest

import (
	"github.com/savepoint-runtime/savepoint/storage"
)

func stampsChangeWithTheirRecords(s *subject) {
	tracker := optional[storage.Tracker](s)
	stamps, contents := map[storage.Key]storage.Stamp{}, map[storage.Key]string{}
	// follow keeps a copy as a backup does, reading only what has another stamp.
	follow := func(want map[storage.Key]string) {
		var last []storage.Stamped
		known := func(key storage.Key) storage.Stamp { return stamps[key] }
		s.must("Changes", tracker.Changes(s.Context(), known, func(view storage.Reader, records []storage.Stamped) error {
			last = records
			for _, r := range records {
				if r.Stamp == storage.NoStamp || r.Stamp != stamps[r.Key] {
					stored, err := view.Read(s.Context(), r.Key)
					s.must("Read", err)
					stamps[r.Key], contents[r.Key] = r.Stamp, string(stored.Data)
				}
			}
			return nil
		}))
		if len(last) != len(want) {
			s.Errorf("Changes gave %v, want the keys of %v", last, want)
		}
		for _, r := range last {
			if contents[r.Key] != want[r.Key] {
				s.Errorf("by its stamp %v still holds %q, want %q", r.Key, contents[r.Key], want[r.Key])
			}
		}
	}
	want := map[storage.Key]string{
		local("slot"): "one", account("ann"): "one", account("bob"): "one", {Space: storage.Worlds, Name: "hub"}: "one",
		{Space: storage.History, Name: "ann", Item: "old"}: "one", {Space: storage.Mail, Name: "ann", Item: "letter"}: "one",
	}
	for key, data := range want {
		s.commit(put(key, storage.Absent, data))
	}
	follow(want)
	s.commit(put(account("ann"), storage.AnyVersion, "two"), remove(account("bob"), storage.AnyVersion))
	want[account("ann")] = "two"
	delete(want, account("bob"))
	s.lasting(func() { follow(want) })
}

func loadedRecordsAreLikeAnyOthers(s *subject) {
	loader := optional[storage.Loader](s)
	records := newCommit(put(local("slot"), storage.Absent, "gold"), put(account("ann"), storage.Absent, "gold"),
		put(storage.Key{Space: storage.Mail, Name: "ann", Item: "letter"}, storage.Absent, "gold"))
	s.must("Load", loader.Load(s.Context(), records))
	s.lasting(func() {
		for _, w := range records.Writes {
			s.wantRecord(w.Key, records.ID, "gold")
		}
	})
	s.wantRecord(account("ann"), s.commit(put(account("ann"), records.ID, "more")), "more")
}
