package folder

import (
	"context"
	"errors"
	"time"

	"github.com/savepoint-runtime/savepoint/storage"
)

// follower reads a folder that another process may be writing.
type follower struct {
	turn  chan struct{} // a mutex that may be held during I/O
	image image
}

const (
	maxLooks = 200
	// An oddity that lasts this many looks is no write in progress.
	steadyLooks = 4
	lookPause   = 2 * time.Millisecond
)

var errRestless = errors.New("the writer changes it faster than it can be read")

func (s *Store) openFollower() error {
	f := &follower{turn: make(chan struct{}, 1), image: image{fs: s.fs, layout: s.layout, withLog: true}}
	if err := f.image.load(); err != nil {
		return err
	}
	if index, damage := f.image.damage(); damage != nil {
		_ = s.reportDamage(index, damage)
	}
	s.reportLoss(&f.image)
	s.reportLogDamage(f.image.log.index)
	entries, _ := s.fs.ReadDir(s.layout.root) // a List gives the error
	s.reportOtherLogs(entries)
	s.reportMissingLog(entries)
	if err := s.checkEra(); err != nil {
		s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: err})
	}
	s.follower, s.traces = f, newTraces(s)
	s.reportOverwritten()
	return nil
}

func (f *follower) lock()   { f.turn <- struct{}{} }
func (f *follower) unlock() { <-f.turn }

func (f *follower) within(c scope) (map[storage.Key]bool, error) {
	f.lock()
	defer f.unlock()
	if err := f.image.update(false); err != nil {
		return nil, err
	}
	live := map[storage.Key]bool{}
	for _, file := range f.image.trusted() {
		for key := range file.chains {
			if c.holds(key) {
				live[key] = exists(f.image.chain(key))
			}
		}
	}
	f.image.log.index.list(c, live)
	return live, nil
}

// odd says that a verdict is not that of a healthy record. A write in progress
// can make one look so.
func (d *verdict) odd() bool {
	return d.unreadable != nil || d.recovered || len(d.rivals) > 0
}

// follow reads a record's files and then the journal. That misses nothing unless
// a generation retired in between.
func (s *Store) follow(key storage.Key, q query) (verdict, error) {
	f := s.follower
	var last [2]envelope
	steady := 0
	for range maxLooks {
		f.lock()
		epoch := f.image.epoch
		if len(f.image.chain(key)) > 0 {
			q = bothCopies
		}
		f.unlock()
		v, err := s.survey(key, q)
		if err != nil {
			return verdict{}, err
		}
		f.lock()
		err = f.image.update(false)
		chain, index, moved := f.image.chain(key), f.image.log.index, f.image.epoch != epoch
		f.unlock()
		if err != nil {
			return verdict{}, err
		}
		if moved || len(chain) > 0 && !q.both {
			continue
		}
		d, err := s.judgeWithLog(key, chain, index, &v)
		if err != nil {
			return verdict{}, err
		}
		if seen := [2]envelope{v.copies[sideA].envelope, v.copies[sideB].envelope}; seen != last {
			last, steady = seen, 0
		}
		if steady++; !d.odd() || steady == steadyLooks {
			if !d.unfolded && !d.deleted {
				d.deleted, err = s.dropEnded(key)
			}
			return d, err
		}
		time.Sleep(lookPause)
	}
	return verdict{}, errRestless
}

// capture reads every record, as of the journal's state at the end. The files
// of a record are read again whenever entries for it have retired since.
func (s *Store) capture(ctx context.Context, skip *unchanged) (map[storage.Key]*verdict, error) {
	c := capture{store: s, skip: skip, image: image{fs: s.fs, layout: s.layout, withLog: true}, surveys: map[storage.Key]*survey{}, due: map[storage.Key]bool{}, looks: map[storage.Key]int{}}
	if err := c.image.load(); err != nil {
		return nil, err
	}
	c.missed = true
	c.image.onRetire = func(chains map[storage.Key][]entry, complete bool) {
		c.missed = c.missed || !complete
		for key := range chains {
			c.due[key] = true
		}
	}
	for range maxLooks {
		if err := c.round(ctx); err != nil {
			return nil, err
		}
		if len(c.due) == 0 && !c.missed {
			if verdicts, err := c.judge(); err != nil || len(c.due) == 0 {
				return verdicts, err
			}
			time.Sleep(lookPause)
		}
	}
	return nil, errRestless
}

type capture struct {
	store   *Store
	skip    *unchanged
	image   image
	surveys map[storage.Key]*survey
	due     map[storage.Key]bool // records whose files must be read
	looks   map[storage.Key]int  // how often a record has looked odd
	missed  bool                 // entries retired unseen, so any file may have changed
}

func (c *capture) round(ctx context.Context) error {
	if c.missed {
		c.missed = false
		clear(c.surveys)
		c.skip.startOver(c.image.log.index, c.due)
		for _, space := range storage.Spaces() {
			if err := c.store.listFiles(ctx, scope{space: space}, func(key storage.Key) bool {
				c.due[key] = true
				return true
			}); err != nil {
				return err
			}
		}
	}
	due, count := c.due, 0
	c.due = map[storage.Key]bool{}
	for key := range due {
		var err error
		if delete(c.surveys, key); !c.skip.stands(key, c.image.log.index) {
			var v survey
			v, err = c.store.survey(key, bothCopies)
			c.surveys[key] = &v
		}
		if count++; err == nil && count%64 == 0 {
			if err = ctx.Err(); err == nil {
				err = c.image.update(false)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := c.image.update(false); err != nil {
		return err
	}
	return c.surveySkipped()
}

// judge returns the verdicts, and makes the records that look odd due again.
func (c *capture) judge() (map[storage.Key]*verdict, error) {
	withEntries := map[storage.Key]bool{}
	for _, space := range storage.Spaces() {
		c.image.log.index.list(scope{space: space}, withEntries)
	}
	for _, file := range c.image.trusted() {
		for key := range file.chains {
			withEntries[key] = true
		}
	}
	for key := range withEntries {
		if c.surveys[key] == nil && !c.skip.has(key) {
			c.surveys[key] = &survey{best: noSide}
		}
	}
	verdicts := make(map[storage.Key]*verdict, len(c.surveys))
	for key, v := range c.surveys {
		d, err := c.store.judgeWithLog(key, c.image.chain(key), c.image.log.index, v)
		if err != nil {
			return nil, err
		}
		if verdicts[key] = &d; d.odd() && c.looks[key] < steadyLooks {
			c.looks[key]++
			c.due[key] = true
		}
	}
	return verdicts, nil
}
