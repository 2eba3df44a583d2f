package storagetest

import (
	"fmt"
	"strings"

	"github.com/savepoint-runtime/savepoint/storage"
)

func emptyStoreHasNothing(s *subject) {
	s.wantAbsent(local("slot"))
	_, err := s.store.Peek(s.Context(), account("ann"), 10)
	s.wantError("Peek", err, storage.ErrNotFound)
	for _, space := range storage.Spaces() {
		s.wantList(s.store, space, "")
		s.wantList(s.store, space, "ann")
	}
}

func recordsOfAnySizeComeBack(s *subject) {
	versions := map[int]storage.Version{}
	for _, size := range []int{0, 1, 511, 4096, 70_000, 3 << 20} {
		versions[size] = s.commit(put(local(fmt.Sprint(size)), storage.Absent, noise(size)))
	}
	s.lasting(func() {
		for size, version := range versions {
			s.wantRecord(local(fmt.Sprint(size)), version, noise(size))
		}
	})
}

func peekGivesTheStart(s *subject) {
	data := noise(100_000)
	version := s.commit(put(local("long"), storage.Absent, data), put(local("short"), storage.Absent, data[:50]))
	s.lasting(func() {
		for name, size := range map[string]int{"long": len(data), "short": 50} {
			for _, n := range []int{0, 1, 50, 5000, 200_000} {
				record, err := s.store.Peek(s.Context(), local(name), n)
				s.must("Peek", err)
				if string(record.Data) != data[:min(n, size)] || record.Size != int64(size) || record.Version != version {
					s.Errorf("Peek(%s, %d) gave %d bytes, size %d, version %x", name, n, len(record.Data), record.Size, record.Version)
				}
			}
		}
	})
}

func keysAreKeptApart(s *subject) {
	names := []string{"a", "a_a", "a_b", "a-b", "a_b_c", "-", "_", "con", "nul", strings.Repeat("n", 120)}
	var writes []storage.Write
	lists := map[storage.Key][]storage.Key{}
	for _, space := range storage.Spaces() {
		items := []string{""}
		if space == storage.History || space == storage.Mail {
			items = []string{"a", "c", "b_c", strings.Repeat("i", 60)}
		}
		for _, name := range names {
			for _, item := range items {
				key := storage.Key{Space: space, Name: name, Item: item}
				writes = append(writes, put(key, storage.Absent, fmt.Sprint(len(writes))))
				for _, filter := range []storage.Key{{Space: space}, {Space: space, Name: name}} {
					lists[filter] = append(lists[filter], key)
				}
			}
		}
	}
	version := s.commit(writes...)
	s.lasting(func() {
		for i, write := range writes {
			s.wantRecord(write.Key, version, fmt.Sprint(i))
		}
		for filter, keys := range lists {
			s.wantList(s.store, filter.Space, filter.Name, keys...)
		}
	})
}

func listIsWholeAndCanBeLeft(s *subject) {
	var keys []storage.Key
	var writes []storage.Write
	for i := range 300 {
		keys = append(keys, account(fmt.Sprint("player", i)))
		writes = append(writes, put(keys[i], storage.Absent, "gold"))
	}
	version := s.commit(writes...)
	s.wantList(s.store, storage.Accounts, "", keys...)
	for key, err := range s.store.List(s.Context(), storage.Accounts, "") {
		s.must("List", err)
		s.wantRecord(key, version, "gold")
		s.commit(remove(key, version))
		break
	}
}

func dataThatWasReadNeverChanges(s *subject) {
	key := local("slot")
	version := s.commit(put(key, storage.Absent, "first"))
	kept, err := s.store.Read(s.Context(), key)
	s.must("Read", err)
	for _, data := range []string{"again", "later", "final"} {
		version = s.commit(put(key, version, data))
		s.wantRecord(key, version, data)
	}
	s.close()
	if string(kept.Data) != "first" {
		s.Errorf("data that was read as %q became %q", "first", kept.Data)
	}
}

func namespacesAreKeptApart(s *subject) {
	key := local("slot")
	version := s.commit(put(key, storage.Absent, "default"))
	for _, namespace := range []string{"Other-2", "save_2", strings.Repeat("n", 64)} {
		s.reopen(storage.Options{Namespace: namespace})
		s.wantAbsent(key)
		s.wantList(s.store, storage.Local, "")
		s.commit(put(key, storage.Absent, namespace))
	}
	s.reopen(storage.Options{Namespace: storage.DefaultNamespace})
	s.wantRecord(key, version, "default")
	s.wantList(s.store, storage.Local, "", key)
}

func readOnlyWritesNothing(s *subject) {
	key := local("slot")
	version := s.commit(put(key, storage.Absent, "kept"))
	s.reopen(storage.Options{ReadOnly: true})
	if s.try(newCommit(put(key, version, "changed"))) == nil {
		s.Error("a read-only store took a commit")
	}
	s.lasting(func() {
		s.wantRecord(key, version, "kept")
		s.wantList(s.store, storage.Local, "", key)
	})
}

func recordPastTheLimitIsNotRead(s *subject) {
	version := s.commit(put(local("fits"), storage.Absent, noise(1000)), put(local("large"), storage.Absent, noise(1001)))
	s.reopen(storage.Options{MaxRecordSize: 1000})
	s.wantRecord(local("fits"), version, noise(1000))
	_, err := s.store.Read(s.Context(), local("large"))
	s.wantError("Read", err, storage.ErrInvalidInput)
}

// The context that opened every subject has ended.
func openContextBoundsOnlyTheOpening(s *subject) {
	s.wantRecord(local("slot"), s.commit(put(local("slot"), storage.Absent, "gold")), "gold")
}
