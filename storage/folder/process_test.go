package folder

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	childDir = "SAVEPOINT_TEST_CHILD_DIR"
	traders  = 6
)

func pair(trader int) [2]storage.Key {
	return [2]storage.Key{{Space: storage.Accounts, Name: fmt.Sprint("left", trader)}, {Space: storage.Accounts, Name: fmt.Sprint("right", trader)}}
}

// trade raises both records of a pair in one commit, for good. The last trader
// saves large records one at a time instead.
func trade(r *rig, trader int) {
	fixed := noise(1000 + 4000*(trader/(traders-1)))
	var writes [2]storage.Write
	for i, key := range pair(trader) {
		writes[i] = r.put(key, "")
	}
	for round := uint64(1); ; round++ {
		for i := range writes {
			writes[i].Previous, writes[i].Data = writes[i].Data, [][]byte{le.AppendUint64(nil, round), fixed}
			if trader%2 == 1 {
				writes[i].Previous = nil
			}
		}
		id := newID()
		commits := []storage.Commit{{ID: id, Writes: writes[:]}}
		if trader == traders-1 {
			commits = []storage.Commit{{ID: id, Writes: writes[:1]}, {ID: id, Writes: writes[1:]}}
		}
		if err := errors.Join(r.Commit(context.Background(), commits)...); err != nil {
			panic(err)
		}
		writes[0].Base, writes[1].Base = id, id
		fmt.Println(trader, round)
	}
}

func wantRounds(ctx context.Context, from storage.Reader, acknowledged [traders]uint64, whole bool) error {
	for trader, least := range acknowledged {
		var data [2][]byte
		for i, key := range pair(trader) {
			record, err := from.Read(ctx, key)
			if data[i] = record.Data; least > 0 && (err != nil || le.Uint64(record.Data) < least || record.Forked) {
				return errors.Join(fmt.Errorf("%v is behind round %d, or forked (%v)", key, least, record.Forked), err)
			}
		}
		if whole && trader < traders-1 && !bytes.Equal(data[0], data[1]) {
			return fmt.Errorf("half a commit of trader %d shows", trader)
		}
	}
	return nil
}

func TestKilledProcessLosesNoAcknowledgedSave(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		r := openWith(t, nil, dir, storage.Options{})
		var running sync.WaitGroup
		for trader := range traders {
			running.Go(func() { trade(r, trader) })
		}
		running.Wait()
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir, "GORACE=halt_on_error=1"), os.Stderr
	output, err := child.StdoutPipe()
	if err = errors.Join(err, child.Start()); err != nil {
		t.Fatal(err)
	}
	const killAt = 3000
	var acknowledged [traders]uint64
	reader, saves := openWith(t, nil, dir, storage.Options{ReadOnly: true}), 0
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var trader int
		var round uint64
		if _, err := fmt.Sscan(lines.Text(), &trader, &round); err != nil {
			t.Fatalf("the child said %q", lines.Text())
		}
		acknowledged[trader] = round
		if saves++; saves%200 == 0 && saves <= killAt {
			reader.must(wantRounds(t.Context(), reader, acknowledged, false))
			reader.must(reader.Snapshot(t.Context(), func(view storage.Reader) error { return wantRounds(t.Context(), view, acknowledged, true) }))
		}
		if saves == killAt {
			if _, err := tryOpen(nil, dir, storage.Options{}); !errors.Is(err, storage.ErrInUse) {
				t.Errorf("a second writer got %v", err)
			}
			reader.must(child.Process.Kill())
		}
	}
	if err := child.Wait(); saves < killAt {
		t.Fatalf("the child ended after %d saves: %v", saves, err)
	}
	r := openWith(t, nil, dir, storage.Options{})
	r.must(errors.Join(wantRounds(t.Context(), r, acknowledged, true), r.noticed(storage.JournalDamaged), reader.noticed(storage.JournalDamaged)))
}
