package folder

import (
	"crypto/sha256"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	format "github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder/internal/lineage"
)

var (
	// keptName is that of a file which some machine has put by.
	keptName = regexp.MustCompile(`^(.+)@[0-9a-f]{16}-[0-9a-f]{16}\.sav$`)
	// alteredName is one of ours with something added, as a conflict copy's is.
	alteredName = regexp.MustCompile(`^(.+)(_[ab]|@[0-9a-f]{16}-[0-9a-f]{16})[^a-z0-9_]`)
)

// isKeptName is keptName.MatchString, which is too slow to ask at every look at a file.
func isKeptName(name string) bool {
	const digits = 16
	rest, ok := strings.CutSuffix(name, ".sav")
	mark := len(rest) - 2*digits - 2
	isHex := func(at int) bool { return strings.Trim(rest[at:at+digits], "0123456789abcdef") == "" }
	return ok && mark > 0 && rest[mark] == '@' && rest[mark+1+digits] == '-' && isHex(mark+1) && isHex(mark+2+digits)
}

// headSize holds nearly every ancestry and header, and costs one read.
const headSize = probeSize - envelopeSize

func hasAncestry(key storage.Key, data []byte) bool {
	return key.Space == storage.Local && lineage.Size(data) > 0
}

// scan lists the folder, and examines the records whose list of files has changed,
// or with thorough all of them.
func (l *locals) scan(thorough bool) error {
	s := l.store
	var inJournal map[storage.Key]bool
	var err error
	if s.follower != nil {
		inJournal, err = s.follower.within(scope{space: storage.Local})
	} else if err = s.checkFolder(); err == nil {
		inJournal = s.live.within(scope{space: storage.Local})
	}
	if err != nil {
		return err
	}
	entries, err := s.fs.ReadDir(s.layout.root)
	if vfs.IgnoreMissing(err) != nil {
		return err
	}
	known, others, owners := len(l.records), map[string][]string{}, make(map[string]string, len(entries))
	for key := range inJournal {
		l.record(key.Name)
	}
	for _, entry := range entries {
		name, seen := l.owners[entry.Name]
		// A file that is still arriving cannot be told from a stranger's.
		if !seen || name == "" && thorough && strings.Contains(entry.Name, ".sav") {
			if name, err = l.ownerOf(entry); err != nil && name == "" {
				continue // and the next scan reads it again
			}
		}
		if owners[entry.Name] = name; name == "" {
			continue
		}
		if stem, isCopy := cutSide(entry); !isCopy || stem != l.stem(l.record(name).key) {
			others[name] = append(others[name], entry.Name)
		}
		l.record(name)
	}
	l.owners = owners
	var due []*local
	for _, r := range l.sorted() {
		files := others[r.key.Name]
		slices.Sort(files)
		if !r.busy && (thorough || r.sources == nil || !slices.Equal(files, r.others)) {
			r.others, due = files, append(due, r)
		}
	}
	sideBySide(len(due), min(1+len(due)/64, syncWorkers), func(i int) {
		_, isLive := inJournal[due[i].key]
		l.examine(due[i], isLive)
	})
	if len(due) > 0 || known == 0 {
		l.decide()
	}
	l.scanned = true
	return nil
}

// ownerOf returns the name of the record that a file holds a version of, or "".
// With an error, it has had only the file's name to go by.
func (l *locals) ownerOf(entry vfs.Entry) (string, error) {
	namespace := l.store.layout.namespace
	ours := func(stem string) string {
		if of, name, ok := parseStem(stem); ok && of == namespace {
			return name
		}
		return ""
	}
	if entry.IsDir || strings.HasPrefix(entry.Name, namespace+workMark) || strings.HasSuffix(entry.Name, ".tmp") {
		return "", nil
	}
	if stem, isCopy := cutSide(entry); isCopy {
		if _, _, ok := parseStem(stem); ok {
			return ours(stem), nil
		}
	}
	if match := keptName.FindStringSubmatch(entry.Name); match != nil && ours(match[1]) != "" {
		return ours(match[1]), nil
	}
	// Any other name is a sync client's or a person's, and the file may know better.
	var byName, byAncestry string
	if match := alteredName.FindStringSubmatch(entry.Name); match != nil {
		byName = ours(match[1])
	}
	c, err := l.store.readFile(filepath.Join(l.store.layout.root, entry.Name), headSize)
	if err == nil && c.valid() {
		if ancestry, err := lineage.Parse(c.data); err == nil {
			byAncestry = ancestry.Stem
		}
	}
	if byName == "" || byAncestry != "" && strings.Contains(entry.Name, byAncestry) {
		return ours(byAncestry), err
	}
	return byName, err
}

// readFile reads the start of one file, or all of it.
func (s *Store) readFile(path string, bytes int) (c diskCopy, err error) {
	buffers := probeBuffers.Get().(*[2][probeSize]byte)
	defer probeBuffers.Put(buffers)
	var p probe
	defer p.close()
	if err = p.open(s.fs, path, buffers[0][:], &c); err == nil && c.valid() {
		err = p.load(&c, bytes)
	}
	return c, err
}

// examine finds a record's versions. If it cannot, those from before still count
// for the sides, and the record cannot be read.
func (l *locals) examine(r *local, inJournal bool) {
	sources, versions := r.sources, r.Versions
	r.sources, r.Versions, r.earlier = map[uint64]*source{}, nil, sources
	defer func() { r.earlier = nil }()
	if r.err = l.gather(r, inJournal); r.err == nil {
		r.err = l.compareHeads(r, sources)
	}
	if r.err != nil {
		r.sources, r.Versions = sources, versions
	}
	// A user's record is their profile, unless all that it is used for is to choose a named one.
	if _, isUser := names.UserKeyOf(r.key); isUser {
		r.Kind = lineage.Profile
		if heads := r.Heads(l.here); len(heads) > 0 && !slices.ContainsFunc(heads, func(v *lineage.Version) bool { return !v.IsChoice }) {
			r.Kind = lineage.Merged
		}
	}
}

func (l *locals) gather(r *local, inJournal bool) error {
	s := l.store
	d, v, err := l.surveyCopies(r.key, inJournal)
	if err != nil {
		return err
	}
	r.top, r.BothCopies = d.version(), v.copies[sideA].valid() && v.copies[sideB].valid() && !v.forked()
	r.highest = d.highest
	if d.unreadable != nil {
		r.top = storage.AnyVersion
	}
	for at, path := range s.layout.paths(r.key) {
		c := &v.copies[at]
		// The journal has deleted the record, and has yet to remove these for good.
		if r.missing[at] = !c.exists; !c.valid() || d.unfolded && d.deleted && d.size == 0 {
			continue
		}
		if found, err := l.addFile(r, path, c); err != nil {
			return err
		} else if found != nil {
			found.InCopies = true
		}
	}
	for _, name := range r.others {
		path := filepath.Join(s.layout.root, name)
		c, err := s.readFile(path, headSize)
		if err != nil {
			return err
		}
		if found, err := l.addFile(r, path, &c); err != nil {
			return err
		} else if found != nil && isKeptName(name) {
			found.PutBy, found.KeptHere = true, found.KeptHere || strings.HasPrefix(name, l.keptPrefix(r.key))
		} else if found != nil && strings.HasSuffix(name, ".sav") {
			found.Displaced = true
		}
	}
	if d.unfolded {
		if found := r.addHeld(&d.state); found != nil {
			found.InCopies = !found.Deleted
		}
	}
	for i := range d.rivals {
		if inJournal && len(d.rivals[i].pieces) > 0 && hasAncestry(r.key, d.rivals[i].pieces[0]) {
			r.addHeld(&d.rivals[i])
		}
	}
	if r.last != nil {
		r.addHeld(&r.last.state)
	}
	return nil
}

// surveyCopies returns a record's two copies, and what they and the journal come to.
func (l *locals) surveyCopies(key storage.Key, inJournal bool) (d verdict, v survey, err error) {
	s, q := l.store, query{bytes: headSize, limit: math.MaxInt64, both: true}
	if s.follower == nil {
		r := s.records.hold(key)
		defer r.release()
		if err = s.replay(r); err == nil && r.generation != 0 {
			d = r.verdict
		}
		q.skip = r.unsure
	} else if inJournal {
		d, err = s.follow(key, bothCopies)
	}
	if err == nil {
		v, err = s.survey(key, q)
	}
	if rivals := d.rivals; !d.unfolded {
		d = judgeFiles(key, &v)
		d.rivals = rivals
	}
	return d, v, err
}

// addFile returns nil for a file that holds no sound version.
func (l *locals) addFile(r *local, path string, c *diskCopy) (*source, error) {
	size := lineage.Size(c.data)
	if r.key == names.Ledger { // which is all header, and grows with each run
		size = int(min(c.length, largestAncestry+format.MaxHeaderSize))
	}
	if c.valid() && size > len(c.data) {
		var err error
		if *c, err = l.store.readFile(path, size); err != nil {
			return nil, err
		}
	}
	if !c.valid() {
		return nil, nil
	}
	found := r.add(c.stamp, c.length, c.data)
	if found != nil {
		found.paths = append(found.paths, path)
	}
	return found, nil
}

// addHeld adds a version that is in memory.
func (r *local) addHeld(held *state) *source {
	if held.deleted && held.size == 0 {
		return nil
	}
	start := join(held.pieces, min(held.size, headSize))
	found := r.add(held.stamp, held.size, join(held.pieces, min(held.size, int64(max(headSize, lineage.Size(start))))))
	if found != nil {
		found.pieces = held.pieces
	}
	return found
}

// add returns the source of the version that begins with start, or nil if its ancestry is damaged.
func (r *local) add(st stamp, size int64, start []byte) *source {
	id := uint64(st.id)
	if known := r.sources[id]; known != nil {
		return known
	}
	found := &source{state: state{stamp: st, size: size}, startSum: checksum(start)}
	// Most looks find what the last one did, and parsing is most of their cost.
	if earlier := r.earlier[id]; earlier != nil && earlier.parsed.Ancestry != nil && earlier.stamp == st && earlier.startSum == found.startSum {
		found.parsed = earlier.parsed
	} else if !parseVersion(&found.parsed, st, start) {
		return nil
	}
	v := found.parsed
	found.Version = &v
	r.Versions, r.sources[id] = append(r.Versions, &v), found
	return found
}

// parseVersion fills v in from its first bytes, and reports whether its ancestry is sound.
func parseVersion(v *lineage.Version, st stamp, start []byte) bool {
	var err error
	if v.ID = uint64(st.id); lineage.Size(start) == 0 {
		v.Ancestry = lineage.OfFirstFormat(st.sequence, v.ID)
	} else if v.Ancestry, err = lineage.Parse(start); err != nil {
		return false
	}
	describe(v, start[lineage.Size(start):])
	return true
}

// describe takes what sides are ranked by from a record's header, if it has one.
func describe(v *lineage.Version, start []byte) {
	head, _, _ := format.ParseHead(start)
	slot := head.Header.GetSlot()
	v.SavedAt, v.PlayTime, v.Counter, v.Owner = head.Header.GetSavedAt(), slot.GetPlayTime(), slot.GetCounter(), slot.GetProfileKey()
	v.IsChoice, v.PaidRuns, v.EndedRuns = len(head.Header.GetChoices()) > 0, head.Header.GetPaidRuns(), nil
	v.IsOwn, v.RunSaves = slot.GetOwn(), map[uint64]uint64{}
	if slot.GetRunSave() > 0 {
		v.Run = slot.GetPlaythrough()
		v.RunSaves[v.Run] = slot.GetRunSave()
	}
	for id, run := range head.Header.GetRuns() {
		if run.GetEnded() {
			v.EndedRuns = append(v.EndedRuns, id)
		} else {
			v.RunSaves[id] = run.GetNewestSave()
		}
	}
}

// compareHeads reads rival versions in full, unless it has before. One that turns
// out to be damaged is no rival.
func (l *locals) compareHeads(r *local, before map[uint64]*source) error {
	heads := r.Heads(l.here)
	for _, head := range heads {
		if len(heads) == 1 || head.Contents != [32]byte{} {
			continue
		}
		if known := before[head.ID]; known != nil && known.Contents != [32]byte{} {
			head.Contents, head.SavedAt = known.Contents, known.SavedAt
			continue
		}
		data, err := l.contents(r, head)
		if errors.Is(err, errs.Damaged) {
			r.forget(head)
			return l.compareHeads(r, before)
		} else if err != nil {
			return err
		}
		head.Contents = sha256.Sum256(data)
		describe(head, data)
	}
	return nil
}

func (r *local) forget(v *lineage.Version) {
	r.Versions = slices.DeleteFunc(slices.Clone(r.Versions), func(other *lineage.Version) bool { return other.ID == v.ID })
	delete(r.sources, v.ID)
}

// refresh examines one record, and the whole folder if somebody else has changed that.
func (l *locals) refresh(r *local) error {
	was, sources, hadFailed := r.top, r.sources, r.err != nil
	if l.scanned {
		l.examine(r, l.store.follower != nil)
	}
	isAlike := func(a, b *source) bool {
		return a.InCopies == b.InCopies && a.PutBy == b.PutBy && a.KeptHere == b.KeptHere
	}
	if !l.scanned || r.top != was || hadFailed || r.err != nil || !maps.EqualFunc(sources, r.sources, isAlike) {
		if err := l.scan(true); err != nil {
			return err
		}
	}
	return r.err
}
