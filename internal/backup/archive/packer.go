package archive

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
)

// packSize is the most that a pack holds, unless it is one larger record. Tests lower it.
var packSize = 16 << 20

// packsAtOnce are in memory: one is filled while the others are uploaded.
const packsAtOnce = 3

// packer uploads the objects of one backup, and gathers records into packs.
type packer struct {
	series  Series
	id      string
	ctx     context.Context // ends when an upload fails
	uploads *errgroup.Group
	buffers chan []byte

	mu      sync.Mutex // held while waiting for a buffer, which holds the readers back
	sizes   map[string]int64
	filling string // the name of the pack that is in buffer, if any
	buffer  []byte
}

func newPacker(ctx context.Context, series Series, id string) *packer {
	p := &packer{series: series, id: id, buffers: make(chan []byte, packsAtOnce), sizes: map[string]int64{}}
	p.uploads, p.ctx = errgroup.WithContext(ctx)
	for range packsAtOnce {
		p.buffers <- nil
	}
	return p
}

// newName returns the name of a new object in a folder.
func (p *packer) newName(dir string) string {
	name := fmt.Sprintf("%s/%s-%d", dir, p.id, len(p.sizes))
	p.sizes[name] = 0
	return name
}

// add puts a record into a pack, and returns where it will be.
func (p *packer) add(data []byte, sum digest) (extent, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.buffer)+len(data) > packSize {
		p.flush()
	}
	if p.filling == "" {
		select {
		case p.buffer = <-p.buffers:
			p.filling = p.newName(packDir)
		case <-p.ctx.Done():
			return extent{}, context.Cause(p.ctx)
		}
	}
	// Growing step by step would leave several packs' worth of garbage.
	if needed := len(p.buffer) + len(data); needed > cap(p.buffer) && needed > packSize/16 {
		p.buffer = append(make([]byte, 0, max(needed, packSize)), p.buffer...)
	}
	at := extent{Object: p.filling, Offset: int64(len(p.buffer)), Size: int64(len(data)), Digest: sum}
	p.buffer = append(p.buffer, data...)
	return at, context.Cause(p.ctx)
}

// flush starts the upload of the pack that is being filled.
func (p *packer) flush() {
	if p.filling == "" {
		return
	}
	name, data := p.filling, p.buffer
	p.filling, p.buffer, p.sizes[name] = "", nil, int64(len(data))
	p.uploads.Go(func() error {
		defer func() { p.buffers <- data[:0] }()
		return p.series.put(p.ctx, name, data)
	})
}

// upload starts the upload of an object other than a pack.
func (p *packer) upload(name string, data []byte) {
	p.sizes[name] = int64(len(data))
	p.uploads.Go(func() error { return p.series.put(p.ctx, name, data) })
}
