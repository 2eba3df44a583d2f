package storagetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
)

func wrongBaseRefusesTheWholeCommitAlone(s *subject) {
	old := s.commit(put(local("a"), 0, "old"), put(local("b"), 0, "old"), put(local("c"), 0, "old"), put(local("d"), 0, "old"))
	commits := []storage.Commit{
		newCommit(put(local("bystander"), storage.Absent, "new"), put(local("a"), old^1, "new")),
		newCommit(put(local("b"), storage.Absent, "new")),
		newCommit(remove(local("c"), old^1)),
		newCommit(put(local("missing"), old, "new")),
		newCommit(put(local("d"), old, "new")),
	}
	results := s.store.Commit(s.Context(), commits)
	if len(results) != len(commits) {
		s.Fatalf("%d commits gave %d results", len(commits), len(results))
	}
	for i, name := range []string{"a", "b", "c", "missing"} {
		s.wantRefused(results[i], storage.ErrConflict, local(name))
	}
	s.must("the neighbour of refused commits", results[4])
	s.lasting(func() {
		for _, name := range []string{"a", "b", "c"} {
			s.wantRecord(local(name), old, "old")
		}
		s.wantAbsent(local("bystander"))
		s.wantAbsent(local("missing"))
		s.wantRecord(local("d"), commits[4].ID, "new")
	})
}

func anyVersionReplacesWhatIsThere(s *subject) {
	key := account("ann")
	s.commit(remove(key, storage.AnyVersion))
	s.commit(put(key, storage.AnyVersion, "first"))
	version := s.commit(put(key, storage.AnyVersion, "second"))
	s.lasting(func() { s.wantRecord(key, version, "second") })
	s.commit(remove(key, storage.AnyVersion))
	s.wantAbsent(key)
}

func deletedRecordsStayGone(s *subject) {
	from, to := local("from"), local("to")
	s.commit(remove(from, storage.Absent))
	version := s.commit(put(from, storage.Absent, "first"))
	version = s.commit(put(from, version, "second"))
	version = s.commit(remove(from, version), put(to, storage.Absent, "second"))
	s.lasting(func() {
		s.wantAbsent(from)
		s.wantRecord(to, version, "second")
		s.wantList(s.store, storage.Local, "", to)
	})
	version = s.commit(put(from, storage.Absent, "anew"))
	s.lasting(func() { s.wantRecord(from, version, "anew") })
}

func unchangedPiecesAreKept(s *subject) {
	key := account("ann")
	a, b, c := []byte(noise(3000)), []byte(noise(2000)), []byte(noise(1000))
	write := storage.Write{Key: key}
	for _, pieces := range [][][]byte{{a, b}, {a, c}, {c, b, a}, {a[:10], a, a}} {
		write.Previous, write.Data = write.Data, pieces
		write.Base = s.commit(write)
	}
	s.lasting(func() { s.wantRecord(key, write.Base, string(a[:10])+string(a)+string(a)) })
}

func settleTellsWhatLanded(s *subject) {
	old := s.commit(put(local("a"), 0, "old"), put(local("b"), 0, "old"), put(local("c"), 0, "old"), put(local("d"), 0, "old"))
	answerLost := newCommit(put(local("a"), old, "new"), remove(local("b"), old))
	neverSent := newCommit(put(local("c"), old, "new"), remove(local("d"), old))
	s.must("Commit", s.try(answerLost))
	for range 2 {
		if !s.settle(answerLost) {
			s.Error("a commit that landed was settled as failed")
		}
		if s.settle(neverSent) {
			s.Error("a commit that was never sent was settled as landed")
		}
	}
	next := s.commit(put(local("c"), old, "next"))
	s.lasting(func() {
		s.wantRecord(local("a"), answerLost.ID, "new")
		s.wantAbsent(local("b"))
		s.wantRecord(local("c"), next, "next")
		s.wantRecord(local("d"), old, "old")
	})
}

func cancelledCommitSettlesTruthfully(s *subject) {
	versions := map[storage.Key]storage.Version{}
	for i := range 20 {
		key := account(fmt.Sprint(i))
		commit := newCommit(put(key, storage.Absent, "gold"))
		ctx, cancel := context.WithCancel(s.Context())
		go cancel()
		versions[key] = storage.Absent
		if s.store.Commit(ctx, []storage.Commit{commit})[0] == nil || s.settle(commit) {
			versions[key] = commit.ID
		}
	}
	s.lasting(func() {
		for key, version := range versions {
			s.wantRecord(key, version, "gold")
		}
	})
}

func (s *subject) settle(commit storage.Commit) bool {
	s.Helper()
	landed, err := s.store.Settle(s.Context(), commit)
	s.must("Settle", err)
	return landed
}

func concurrentCommitsAllLand(s *subject) {
	const callers, players, rounds = 8, 20, 5
	var versions [callers][players]storage.Version
	key := func(caller, player int) storage.Key { return account(fmt.Sprint(caller, "-", player)) }
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for round := range rounds {
				commits := make([]storage.Commit, players)
				for player := range commits {
					commits[player] = newCommit(put(key(caller, player), versions[caller][player], noise(100+round)))
					versions[caller][player] = commits[player].ID
				}
				if err := errors.Join(s.store.Commit(s.Context(), commits)...); err != nil {
					s.Errorf("Commit: %v", err)
					return
				}
				s.wantRecord(key(caller, round), versions[caller][round], noise(100+round))
			}
		})
	}
	running.Wait()
	s.lasting(func() {
		for caller := range callers {
			for player, version := range versions[caller] {
				s.wantRecord(key(caller, player), version, noise(100+rounds-1))
			}
		}
	})
}

func randomCommitsMatchAModel(s *subject) {
	random := rand.New(rand.NewPCG(1, 2))
	var model [6]struct {
		version storage.Version
		data    string
	}
	key := func(i int) storage.Key { return storage.Key{Space: storage.Space(1 + i%3), Name: fmt.Sprint("r", i)} }
	for step := 0; step < 120 && !s.Failed(); step++ {
		commit, next := newCommit(), model
		for _, i := range random.Perm(len(model))[:1+random.IntN(3)] {
			next[i].version, next[i].data = commit.ID, noise(random.IntN(1<<random.IntN(18)))
			write := put(key(i), model[i].version, next[i].data)
			if random.IntN(4) == 0 {
				write, next[i].version = remove(key(i), model[i].version), storage.Absent
			}
			commit.Writes = append(commit.Writes, write)
		}
		if random.IntN(8) == 0 {
			commit.Writes[0].Base ^= 1
			s.wantRefused(s.try(commit), storage.ErrConflict, commit.Writes[0].Key)
		} else {
			s.must("Commit", s.try(commit))
			model = next
		}
		if random.IntN(20) == 0 {
			s.reopen(storage.Options{})
		}
		for i, want := range model {
			s.wantRecord(key(i), want.version, want.data)
		}
	}
}
