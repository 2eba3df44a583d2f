package contender

import (
	"context"
	"errors"
	"os"
)

const (
	logLanes = 4
	// logDirect is the size from which a value is not worth gathering with others.
	logDirect = 32 << 10
)

// logEngine is the disk's limit, and no store: it overwrites rings that were
// written beforehand, so a sync has no metadata to write. It has no index or
// checksum, and cannot be read.
type logEngine struct{ idle chan *ring }

type ring struct {
	file       *os.File
	next, size int64
	gathered   []byte
}

func openLog(_ context.Context, setup Setup) (engine, error) {
	e := logEngine{make(chan *ring, logLanes)}
	size := int64(min(max(setup.Players*setup.Size, 1<<20), 32<<20))
	zeros := make([]byte, 4<<10) // larger writes get larger cache pages, which a small write dirties whole
	if setup.InFlight > 1 {
		zeros = make([]byte, 1<<20)
	}
	for range min(logLanes, setup.InFlight) {
		f, err := os.CreateTemp(setup.Dir, "log")
		if err != nil {
			return closeAfter(e, err)
		}
		r := &ring{file: f, size: size}
		e.idle <- r
		for written := int64(0); err == nil && written < size; written += int64(len(zeros)) {
			err = r.write(zeros)
		}
		if err := errors.Join(err, f.Sync()); err != nil {
			return closeAfter(e, err)
		}
	}
	return closeAfter(e, SyncDir(setup.Dir))
}

func (r *ring) write(data []byte) error {
	if r.next+int64(len(data)) > r.size {
		r.next = 0
	}
	n, err := r.file.WriteAt(data, r.next)
	r.next += int64(n)
	return err
}

func (e logEngine) commit(_ context.Context, entries []entry) error {
	r := <-e.idle
	defer func() { e.idle <- r }()
	r.gathered = r.gathered[:0]
	for _, entry := range entries {
		if len(entry.value) < logDirect {
			r.gathered = append(r.gathered, entry.value...)
		} else if err := r.write(entry.value); err != nil {
			return err
		}
	}
	return errors.Join(r.write(r.gathered), syncData(r.file))
}

func (logEngine) read(context.Context, []byte, func([]byte) error) error {
	return errors.New("the bare log cannot be read")
}

func (e logEngine) Close() (err error) {
	close(e.idle)
	for r := range e.idle {
		err = errors.Join(err, r.file.Close())
	}
	return err
}
