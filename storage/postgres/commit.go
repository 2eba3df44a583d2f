package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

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
	// logs and totals are null, or left out, for a write that is no delta.
	logs, totals []pgtype.Int4
	entries      entries
}

// plan is how a write is sent.
type plan struct {
	delta []byte // nil for a whole record, or a delete
	// log is the length of the log before it, and next the layout after it. For a
	// whole record, the checksum is filled in as it is sent.
	log  int32
	next layout
	// indexed is what the layout before it had.
	indexed storage.IndexValues
}

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// commit fills in results, with as few transactions as batchBytes allows.
func (s *session) commit(ctx context.Context, commits []storage.Commit, results []error) {
	var members []int
	var total int
	var failed error
	plans := make([][]plan, len(commits))
	flush := func() {
		if failed == nil {
			failed = s.send(ctx, commits, plans, members, total, results)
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
		plans[i] = make([]plan, len(commit.Writes))
		size, err := s.planCommit(commit, plans[i])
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

// planCommit checks a commit, fills in a plan for each write, and returns how much there is to send.
func (s *session) planCommit(commit storage.Commit, plans []plan) (sent int, err error) {
	if commit.ID == storage.Absent || commit.ID == storage.AnyVersion {
		return 0, errs.New(errs.InvalidInput, "the commit of %s has a reserved id; give it a random one", describe(commit))
	}
	var size int // as if all were whole, which each has to be now and then
	for i := range commit.Writes {
		write := &commit.Writes[i]
		if err := checkKey(write.Key); err != nil {
			return 0, err
		}
		whole := write.Size()
		plans[i] = s.planWrite(commit.ID, write, whole)
		size, sent = size+whole+writeOverhead, sent+cmp.Or(len(plans[i].delta), whole)+writeOverhead
	}
	if size > maxCommitBytes {
		return 0, errs.New(errs.InvalidInput, "%s: %d bytes are more than PostgreSQL takes at once; save less together", describe(commit), size)
	}
	return sent, nil
}

// planWrite gives deltas to owned records alone, since the claim remembers their layout.
func (s *session) planWrite(id storage.Version, write *storage.Write, size int) plan {
	if !write.Owned || write.Delete || len(write.Data) == 0 || !takesDeltas(write.Data[0]) {
		return plan{}
	}
	was := s.claims.layout(write.Key)
	p := plan{delta: was.deltaFor(write, size), log: was.log, next: layout{version: id, size: int32(size), base: int32(size)}}
	if p.delta != nil {
		p.next.base, p.next.log, p.next.sum = was.base, was.log+int32(len(p.delta)), crc32.Update(was.sum, castagnoli, p.delta)
	}
	if was.version == write.Base {
		p.indexed = was.indexed
	}
	return p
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
func (s *session) send(ctx context.Context, commits []storage.Commit, plans [][]plan, members []int, size int, results []error) error {
	var sent *attempt
	var refused []int32
	call := func(ctx context.Context, conn *pgx.Conn) error {
		if sent != nil {
			s.lanes.free(sent.lane) // that call was turned away
		}
		buffer := bodyBuffers.Get().(*[]byte)
		b := batch{bodies: slices.Grow((*buffer)[:0], size), entries: entries{accounts: make([][]byte, 0, len(members))}}
		for _, i := range members {
			s.addCommit(&b, int32(i), commits[i], plans[i])
		}
		b.entries.finish()
		if size <= batchBytes {
			*buffer = b.bodies
			defer bodyBuffers.Put(buffer)
		}
		sent = s.lanes.take(b.commits)
		return conn.QueryRow(ctx, `CALL savepoint_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, logs => $14, totals => $15,
			entry_labels => $16, entry_versions => $17, entry_marks => $18, entry_values => $19, entry_accounts => $20)`,
			s.id, sent.lane, sent.turn, b.keys, b.commits, b.versions, b.bases, b.epochs,
			b.starts, b.sizes, b.checksums, b.bodies, b.mailed, b.logs, b.totals,
			b.entries.labels, b.entries.versions, b.entries.marks, b.entries.values, b.entries.accounts).Scan(&refused)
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
	for _, i := range members {
		for j, write := range commits[i].Writes {
			if results[i] != nil {
				plans[i][j].next = layout{} // the layout itself may be at fault, so the next try is whole
			}
			if write.Owned {
				s.claims.setLayout(write.Key, plans[i][j].next)
			}
		}
	}
	return nil
}

func (s *session) addCommit(b *batch, number int32, commit storage.Commit, plans []plan) {
	for i, write := range commit.Writes {
		start, size, plan := len(b.bodies), -1, &plans[i]
		switch {
		case plan.delta != nil:
			b.bodies, size = append(b.bodies, plan.delta...), len(plan.delta)
			nulls := make([]pgtype.Int4, len(b.keys)-len(b.logs))
			b.logs = append(append(b.logs, nulls...), pgtype.Int4{Int32: plan.log, Valid: true})
			b.totals = append(append(b.totals, nulls...), pgtype.Int4{Int32: plan.next.size, Valid: true})
		case !write.Delete:
			for _, piece := range write.Data {
				b.bodies = append(b.bodies, piece...)
			}
			size, plan.next.sum = len(b.bodies)-start, crc32.Checksum(b.bodies[start:], castagnoli)
			if write.Key.Space == storage.Mail {
				for _, space := range []storage.Space{storage.Accounts, storage.Worlds} {
					b.mailed = append(b.mailed, s.keys.encode(storage.Key{Space: space, Name: write.Key.Name}))
				}
			}
		}
		epoch := int64(notOwned)
		if write.Owned {
			epoch = s.claims.epoch(write.Key)
		}
		b.keys = append(b.keys, s.keys.encode(write.Key))
		plan.next.indexed = b.entries.addWrite(&write, plan.indexed)
		b.commits = append(b.commits, number)
		b.versions = append(b.versions, int64(commit.ID))
		b.bases = append(b.bases, int64(write.Base))
		b.epochs = append(b.epochs, epoch)
		b.starts = append(b.starts, int32(start))
		b.sizes = append(b.sizes, int32(size))
		b.checksums = append(b.checksums, int32(plan.next.sum))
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
