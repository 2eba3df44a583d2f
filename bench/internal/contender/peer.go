package contender

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"sync"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint/bench/internal/content"
	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// engine is a store of values by key. Its methods are safe from any goroutine.
type engine interface {
	// commit returns once the entries are durable, and keeps none of their bytes.
	commit(ctx context.Context, entries []entry) error
	// read lends a key's value to use. A missing key is an error.
	read(ctx context.Context, key []byte, use func(value []byte) error) error
	Close() error
}

type entry struct{ key, value []byte }

type tuning struct {
	open func(context.Context, Setup) (engine, error)
	// lanes is how many commits run at once, and batch how many saves each takes.
	lanes, batch int
	// neverBatch says that even SaveAll gains nothing from larger commits.
	neverBatch bool
	// json has profiles stored by encoding/json, and not by Savepoint's codec.
	json bool
}

// maxBatchBytes closes a batch. Larger ones gain no speed, and Badger refuses them.
const maxBatchBytes = 8 << 20

// maxBatchEntries does the same for a batch of very small values.
const maxBatchEntries = 20_000

// peer is the code that a game server writes around an engine.
type peer struct {
	Setup
	tuning
	engine  engine
	players []player
	queue   chan *save
	running sync.WaitGroup
}

type player struct {
	key     []byte
	profile content.Profile
	unsaved content.Parts
}

// save is one player's entries, with buffers that are used again.
type save struct {
	entries []entry
	size    int
	values  [][]byte
	done    chan error
}

var (
	savePool    = sync.Pool{New: func() any { return &save{done: make(chan error, 1)} }}
	scratchPool = sync.Pool{New: func() any { return new(codec.Writer) }}
)

func openPeer(ctx context.Context, tuned tuning, setup Setup) (Contender, error) {
	opened, err := tuned.open(ctx, setup)
	if err != nil {
		return nil, err
	}
	p := &peer{Setup: setup, tuning: tuned, engine: opened, players: make([]player, setup.Players), queue: make(chan *save, setup.InFlight)}
	for range tuned.lanes {
		p.running.Go(func() { p.commitQueued(ctx) })
	}
	return p, nil
}

// keys yields the keys that hold some parts, each with all the parts that it holds.
func (p *peer) keys(who *player, parts content.Parts) iter.Seq2[[]byte, content.Parts] {
	return func(yield func([]byte, content.Parts) bool) {
		if !p.KeyPerPart {
			yield(who.key, p.Kind.All())
			return
		}
		for i := range parts.Each() {
			if !yield(append(who.key[:len(who.key):len(who.key)], 'a'+byte(i)), 1<<i) {
				return
			}
		}
	}
}

func (p *peer) Join(ctx context.Context, n int) error {
	who := &p.players[n]
	*who = player{key: []byte(accountKey(n)), profile: p.Kind.New()}
	if p.Fresh {
		return nil
	}
	for key, parts := range p.keys(who, p.Kind.All()) {
		if err := p.engine.read(ctx, key, func(value []byte) error { return p.decode(who, parts, value) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *peer) decode(who *player, parts content.Parts, value []byte) (err error) {
	if p.json {
		return who.profile.DecodeJSON(value)
	}
	if !p.Compress {
		return who.profile.Decode(value, parts)
	}
	scratch := scratchPool.Get().(*codec.Writer)
	defer scratchPool.Put(scratch)
	if scratch.Out, err = s2.Decode(scratch.Out, value); err != nil {
		return err
	}
	return who.profile.Decode(scratch.Out, parts)
}

func (*peer) Touch(int) error { return nil }

func (p *peer) Change(step content.Step) error {
	who := &p.players[step.Player]
	who.unsaved |= who.profile.Change(step)
	return nil
}

func (p *peer) Check(last content.Step) error { return p.players[last.Player].profile.Check(last) }

// encode returns a save from savePool. Plain bytes are not even copied.
func (p *peer) encode(who *player) (*save, error) {
	s, scratch := savePool.Get().(*save), scratchPool.Get().(*codec.Writer)
	defer scratchPool.Put(scratch)
	s.entries, s.size = s.entries[:0], 0
	for key, parts := range p.keys(who, who.unsaved) {
		if len(s.values) == len(s.entries) {
			s.values = append(s.values, nil)
		}
		own := &s.values[len(s.entries)]
		if !p.Compress {
			scratch.Out, *own = *own, scratch.Out
		}
		value, err := p.plain(who, scratch, parts)
		if err != nil {
			return nil, err
		}
		if p.Compress {
			*own = s2.Encode(*own, value)
			value = *own
		} else {
			scratch.Out, *own = *own, scratch.Out
		}
		s.entries, s.size = append(s.entries, entry{key, value}), s.size+len(value)
	}
	who.unsaved = 0
	return s, nil
}

// plain returns some parts before any compression.
func (p *peer) plain(who *player, w *codec.Writer, parts content.Parts) (value []byte, err error) {
	if !p.json {
		return who.profile.Encode(w, parts)
	}
	w.Out, err = who.profile.AppendJSON(w.Out[:0])
	return w.Out, err
}

func (p *peer) Save(ctx context.Context, n int) error {
	s, err := p.encode(&p.players[n])
	if err != nil {
		return err
	}
	defer savePool.Put(s)
	if p.InFlight == 1 { // there is nobody to share a sync with
		return p.engine.commit(ctx, s.entries)
	}
	p.queue <- s
	return <-s.done
}

// batch is saves that share a commit.
type batch struct {
	saves   []*save
	entries []entry
	size    int
}

func (b *batch) add(s *save) {
	b.saves, b.entries, b.size = append(b.saves, s), append(b.entries, s.entries...), b.size+s.size
}

func (b *batch) reset() { b.saves, b.entries, b.size = b.saves[:0], b.entries[:0], 0 }

// commitQueued is a group commit: it takes what is waiting, and waits for no timer.
func (p *peer) commitQueued(ctx context.Context) {
	var b batch
	for first := range p.queue {
		b.add(first)
		for waiting := true; waiting && len(b.saves) < p.batch && b.size < maxBatchBytes; {
			select {
			case next := <-p.queue:
				b.add(next)
			default:
				waiting = false
			}
		}
		err := p.engine.commit(ctx, b.entries)
		for _, s := range b.saves {
			s.done <- err
		}
		b.reset()
	}
}

func (p *peer) SaveAll(ctx context.Context) error { return p.saveAll(ctx, p.engine) }

func (p *peer) Fill(ctx context.Context) error {
	files, slow := p.engine.(filesEngine)
	if !slow {
		return p.SaveAll(ctx)
	}
	defer syncDisks()
	return p.saveAll(ctx, unsyncedFiles{files})
}

func (p *peer) saveAll(ctx context.Context, to engine) error {
	workers := max(p.lanes, runtime.GOMAXPROCS(0))
	var saving errgroup.Group
	for w := range workers {
		saving.Go(func() error {
			return p.saveRange(ctx, to, p.players[w*len(p.players)/workers:(w+1)*len(p.players)/workers])
		})
	}
	return saving.Wait()
}

func (p *peer) saveRange(ctx context.Context, to engine, players []player) error {
	var b batch
	for i := range players {
		s, err := p.encode(&players[i])
		if err != nil {
			return err
		}
		// Half of the limit leaves room for an engine's own bytes for each small entry.
		if b.add(s); b.size < maxBatchBytes/2 && len(b.entries) < maxBatchEntries && !p.neverBatch && i < len(players)-1 {
			continue
		}
		if err := to.commit(ctx, b.entries); err != nil {
			return err
		}
		for _, s := range b.saves {
			savePool.Put(s)
		}
		b.reset()
	}
	return nil
}

func (p *peer) Close(context.Context) error {
	close(p.queue)
	p.running.Wait()
	return p.engine.Close()
}

// closeAfter closes what an open has made so far, if it has failed.
func closeAfter(e engine, err error) (engine, error) {
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}
