package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	// batchBytes bounds the memory of a call, unless one commit is larger.
	batchBytes = 8 << 20
	// maxCommitBytes keeps a commit within PostgreSQL's 1 GiB for a message.
	maxCommitBytes = 960 << 20
	// writeOverhead is the most that a write sends besides its data.
	writeOverhead = 512
)

// The epochs of writes that have no claim behind them.
const (
	notOwned  = 0
	claimGone = -1
)

// batch is the commits of one transaction, as savepoint_commit takes them.
type batch struct {
	keys, mailed                      []string
	commits, starts, sizes, checksums []int32
	versions, bases, epochs           []int64
	bodies                            []byte
}

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// commit fills in results, with as few transactions as batchBytes allows.
func (s *session) commit(ctx context.Context, commits []storage.Commit, results []error) {
	var members []int
	var total int
	var failed error
	flush := func() {
		if failed == nil {
			failed = s.send(ctx, commits, members, total, results)
		} else {
			s.lanes.remember(commits, members, nil)
		}
		if failed != nil {
			for _, i := range members {
				results[i] = failure("saving "+describe(commits[i]), failed)
			}
		}
		members, total = nil, 0
	}
	for i, commit := range commits {
		size, err := checkCommit(commit)
		if err != nil {
			results[i] = err
			s.lanes.remember(commits, []int{i}, nil)
			continue
		}
		if total > 0 && total+size > batchBytes {
			flush()
		}
		members, total = append(members, i), total+size
	}
	if total > 0 {
		flush()
	}
}

func checkCommit(commit storage.Commit) (size int, err error) {
	if commit.ID == storage.Absent || commit.ID == storage.AnyVersion {
		return 0, errs.New(errs.InvalidInput, "the commit of %s has a reserved id; give it a random one", describe(commit))
	}
	for _, write := range commit.Writes {
		if err := checkKey(write.Key); err != nil {
			return 0, err
		}
		size += write.Size() + writeOverhead
	}
	if size > maxCommitBytes {
		return 0, errs.New(errs.InvalidInput, "%s: %d bytes are more than PostgreSQL takes at once; save less together", describe(commit), size)
	}
	return size, nil
}

func describe(commit storage.Commit) string {
	switch len(commit.Writes) {
	case 0:
		return "nothing"
	case 1:
		return commit.Writes[0].Key.String()
	}
	return fmt.Sprintf("%v and %d more", commit.Writes[0].Key, len(commit.Writes)-1)
}

// send runs the members of commits in one transaction, and fills in the results
// of those refused. After an error it leaves what Settle needs.
func (s *session) send(ctx context.Context, commits []storage.Commit, members []int, size int, results []error) error {
	var sent *attempt
	var refused []int32
	call := func(ctx context.Context, conn *pgx.Conn) error {
		if sent != nil {
			s.lanes.free(sent.lane) // that call was turned away
		}
		buffer := bodyBuffers.Get().(*[]byte)
		b := batch{bodies: slices.Grow((*buffer)[:0], size)}
		for _, i := range members {
			s.addCommit(&b, int32(i), commits[i])
		}
		if size <= batchBytes {
			*buffer = b.bodies
			defer bodyBuffers.Put(buffer)
		}
		sent = s.lanes.take(b.commits)
		return conn.QueryRow(ctx, `CALL savepoint_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
			s.id, sent.lane, sent.turn, b.keys, b.commits, b.versions, b.bases, b.epochs,
			b.starts, b.sizes, b.checksums, b.bodies, b.mailed).Scan(&refused)
	}
	err := s.onceEntered(ctx, func() error { return s.data.use(ctx, s.timing.transfer(size), call) })
	if err != nil {
		if sent != nil {
			sent.over = stoppedByFullDisk(err)
		}
		s.lanes.remember(commits, members, sent)
		return err
	}
	s.lanes.free(sent.lane)
	if len(refused) > 0 {
		// If they come of a failover, the caller is to hear of that first.
		s.entering.Lock()
		defer s.entering.Unlock()
	}
	explainRefusals(commits, sent.commitOf, refused, results)
	return nil
}

func (s *session) addCommit(b *batch, number int32, commit storage.Commit) {
	for _, write := range commit.Writes {
		start, size := len(b.bodies), -1
		if !write.Delete {
			for _, piece := range write.Data {
				b.bodies = append(b.bodies, piece...)
			}
			size = len(b.bodies) - start
			if write.Key.Space == storage.Mail {
				b.mailed = append(b.mailed, s.keys.encode(storage.Key{Space: storage.Accounts, Name: write.Key.Name}))
			}
		}
		epoch := int64(notOwned)
		if write.Owned {
			epoch = s.claims.epoch(write.Key)
		}
		b.keys = append(b.keys, s.keys.encode(write.Key))
		b.commits = append(b.commits, number)
		b.versions = append(b.versions, int64(commit.ID))
		b.bases = append(b.bases, int64(write.Base))
		b.epochs = append(b.epochs, epoch)
		b.starts = append(b.starts, int32(start))
		b.sizes = append(b.sizes, int32(size))
		b.checksums = append(b.checksums, int32(crc32.Checksum(b.bodies[start:], castagnoli)))
	}
}

// explainRefusals turns savepoint_commit's answer into errors. Where a commit
// has both faults, the lost claims are the ones named.
func explainRefusals(commits []storage.Commit, commitOf, refused []int32, results []error) {
	slices.Sort(refused) // lost claims are negative, and come first
	refusals := map[int32]*storage.RefusedError{}
	for _, position := range refused {
		reason := storage.ErrConflict
		if position < 0 {
			reason, position = storage.ErrTakenOver, -position
		}
		number := commitOf[position-1]
		if refusals[number] == nil {
			refusals[number] = &storage.RefusedError{Reason: reason}
			results[number] = refusals[number]
		}
		if refusal := refusals[number]; errors.Is(refusal, reason) {
			first, _ := slices.BinarySearch(commitOf, number)
			refusal.Keys = append(refusal.Keys, commits[number].Writes[int(position)-1-first].Key)
		}
	}
}
