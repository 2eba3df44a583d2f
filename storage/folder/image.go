package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// image is the journal as read from its files. It can be brought up to date
// while a writer is at work.
type image struct {
	fs     vfs.FS
	layout layout
	files  [2]fileImage
	// withLog has update read the sealed log too. A writer opens that by itself.
	withLog bool
	log     logImage
	// lost says that the journal lacked groups which its witness had seen, when it was loaded.
	lost bool
	// epoch rises whenever entries that were read, or missed, leave the journal.
	epoch int
	// onRetire, unless nil, is told of them, and whether all were read.
	onRetire func(chains map[storage.Key][]entry, complete bool)
}

// fileImage is the current generation of one journal file.
type fileImage struct {
	exists     bool
	header     journalHeader // zero if there is no sound one
	oneHeader  bool          // the other place holds no sound header
	spoilt     bool          // and is not blank either
	generation uint64        // the header's, or that of groups whose header is lost
	size, end  int64
	last       groupHeader
	chains     map[storage.Key][]entry
	bodies     []uint64
	damage     error
}

func (f *fileImage) empty() bool { return f.end <= firstGroup }

// order returns the files' indexes, the earlier generation first.
func (m *image) order() (earlier, later int) {
	if m.files[0].generation > m.files[1].generation {
		return 1, 0
	}
	return 0, 1
}

// cutShort says that the earlier generation lacks groups that the later follows.
func (m *image) cutShort() bool {
	earlier, later := m.order()
	first, second := &m.files[earlier], &m.files[later]
	// With no groups under its older header, a file's spoilt one had retired them.
	if first.header.serial == 0 || second.empty() || first.spoilt && first.empty() {
		return false
	}
	if first.header.generation+1 != second.header.generation {
		return !first.empty()
	}
	return first.end < second.last.priorEnd
}

// damage returns what is wrong with the journal, and in which file.
func (m *image) damage() (index int, err error) {
	earlier, later := m.order()
	switch {
	case m.files[earlier].damage != nil:
		return earlier, m.files[earlier].damage
	case m.cutShort():
		return earlier, errors.New("its last groups are unreadable")
	}
	return later, m.files[later].damage
}

// trusted returns the files whose entries count, in order: none after damage.
func (m *image) trusted() []*fileImage {
	earlier, later := m.order()
	if index, err := m.damage(); err != nil && index == earlier {
		return []*fileImage{&m.files[earlier]}
	}
	return []*fileImage{&m.files[earlier], &m.files[later]}
}

func (m *image) chain(key storage.Key) (chain []entry) {
	if e := m.log.index.find(key); e != nil {
		chain = append(chain, *e)
	}
	for _, file := range m.trusted() {
		chain = append(chain, file.chains[key]...)
	}
	return chain
}

func exists(chain []entry) bool {
	last := &chain[0]
	for i := range chain {
		if chain[i].sequence >= last.sequence {
			last = &chain[i]
		}
	}
	return !last.deleted
}

// load reads the journal and looks for damage. Beside a live writer a sound
// journal can seem damaged for a moment, so damage counts only if it stays put.
func (m *image) load() error {
	before := m.readWitness()
	defer func() { m.lost = m.lacks(before) && bytes.Equal(before, m.readWitness()) }()
	for seen := [2]int64{-1, -1}; ; {
		epoch := m.epoch
		if err := m.update(true); err != nil {
			return err
		}
		index, damage := m.damage()
		now := [2]int64{int64(index), m.files[index].end}
		if damage == nil || now == seen && epoch == m.epoch {
			return nil
		}
		seen = now
	}
}

// update reads what is new. If thorough, it also looks past the last sound group.
func (m *image) update(thorough bool) error {
	for range 3 {
		for index := range m.files {
			if err := m.updateFile(index, thorough); err != nil {
				return err
			}
		}
		// The writer may have changed files between our reading one and the other.
		if !m.cutShort() {
			break
		}
	}
	if m.withLog {
		return m.updateLog()
	}
	return nil
}

func (m *image) updateFile(index int, thorough bool) error {
	f := &m.files[index]
	file, err := m.fs.Open(m.layout.journal(index), vfs.Read)
	if errors.Is(err, fs.ErrNotExist) {
		if f.exists {
			m.restart(f, fileImage{})
		}
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	reader := journalReader{file: file}
	if reader.size, err = file.Size(); err != nil {
		return err
	}
	fresh, err := reader.start()
	if errors.Is(err, errNewerFormat) {
		return errs.New(errs.NewerVersion, "the journal %q has a newer format; open and close the folder with the build that wrote it", m.layout.journal(index))
	} else if err != nil {
		return err
	}
	// A group whose write failed may have been seen, and then replaced.
	last, _, err := reader.header(f.last.offset)
	if err != nil {
		return err
	}
	if !f.exists || fresh.header != f.header || !f.empty() && last != f.last {
		m.restart(f, fresh)
	}
	f.size = reader.size
	if thorough {
		f.damage = nil
	}
	if err := m.readGroups(f, &reader, thorough); err != nil || !thorough || f.damage != nil {
		return err
	}
	return reader.findStrays(f)
}

func (m *image) restart(f *fileImage, fresh fileImage) {
	if m.onRetire != nil {
		m.onRetire(f.chains, f.exists && fresh.header.serial == f.header.serial+1 && fresh.header.retiredEnd == f.end)
	}
	*f = fresh
	m.epoch++
}

func (m *image) readGroups(f *fileImage, reader *journalReader, thorough bool) error {
	for f.header.serial != 0 {
		g, ok, err := reader.header(f.end)
		if !ok || g.salt != f.header.salt {
			return err
		}
		payload, ok, err := reader.payload(g)
		if !ok {
			return err
		}
		entries, flaw := parseEntries(payload)
		for i := 0; flaw == nil && i < len(entries); i++ {
			if flaw, err = m.readBody(&entries[i]); err != nil {
				return err
			}
		}
		if flaw != nil {
			if thorough {
				f.damage = fmt.Errorf("in the group at byte %d %w", g.offset, flaw)
			}
			return nil
		}
		for _, e := range entries {
			f.chains[e.key] = extend(f.chains[e.key], e)
			if e.body != 0 {
				f.bodies = append(f.bodies, e.body)
			}
		}
		f.last, f.end = g, g.end()
	}
	return nil
}

func (m *image) readBody(e *entry) (flaw, err error) {
	if e.body == 0 {
		return nil, nil
	}
	path := m.layout.numbered(bodyPrefix, e.body)
	data, err := vfs.ReadFile(m.fs, path)
	if vfs.IgnoreMissing(err) != nil {
		return nil, err
	}
	if int64(len(data)) != e.literalSize || checksum(data) != e.bodySum {
		return fmt.Errorf("the file %q is missing or damaged", path), nil
	}
	e.literals = [][]byte{data}
	return nil, nil
}

// journalReader reads the frames of one journal file.
type journalReader struct {
	file   vfs.File
	size   int64
	buffer []byte
}

// read returns nil for bytes past the end. The result lasts until the next read.
func (r *journalReader) read(offset, count int64) ([]byte, error) {
	if offset+count > r.size {
		return nil, nil
	}
	r.buffer = slices.Grow(r.buffer[:0], int(count))[:count]
	err := r.file.ReadAt(offset, r.buffer)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return r.buffer, err
}

// start returns the image of the file without its groups.
func (r *journalReader) start() (fileImage, error) {
	f := fileImage{exists: true, end: firstGroup, chains: map[storage.Key][]entry{}}
	for _, offset := range [...]int64{0, blockSize} {
		data, err := r.read(offset, journalHeaderSize)
		if err != nil {
			return f, err
		}
		switch header, flaw := parseJournalHeader(data); {
		case errors.Is(flaw, errNewerFormat):
			return f, flaw
		case flaw != nil:
			f.oneHeader, f.spoilt = true, f.spoilt || !bytes.Equal(data, zeros[:len(data)])
		case header.serial > f.header.serial:
			f.header, f.generation = header, header.generation
		}
	}
	return f, nil
}

func (r *journalReader) header(offset int64) (groupHeader, bool, error) {
	if offset < firstGroup {
		return groupHeader{}, false, nil
	}
	data, err := r.read(offset, groupHeaderSize)
	if err != nil {
		return groupHeader{}, false, err
	}
	g, ok := parseGroupHeader(data, offset, r.size)
	return g, ok, nil
}

func (r *journalReader) payload(g groupHeader) ([]byte, bool, error) {
	data, err := r.read(g.offset+groupHeaderSize, g.length)
	return data, err == nil && int64(len(data)) == g.length && checksum(data) == g.sum, err
}

// findStrays looks for groups that the reading did not reach. Only the last
// group can be torn, so a later one means damage, as does one whose generation
// has lost its header.
func (r *journalReader) findStrays(f *fileImage) error {
	const chunkSize = 256 * blockSize
	for start := f.end; start < r.size; start += chunkSize {
		chunk, err := r.read(start, min(chunkSize, r.size-start))
		if err != nil {
			return err
		}
		for at := 0; at < len(chunk); at += blockSize {
			switch g, ok := parseGroupHeader(chunk[at:], start+int64(at), r.size); {
			case !ok:
			case g.salt == f.header.salt && g.offset > f.end:
				f.damage = fmt.Errorf("the group at byte %d is unreadable, and others follow it", f.end)
				return nil
			case f.oneHeader && g.generation > f.header.generation:
				f.damage, f.generation = errBadHeader, g.generation
				return nil
			}
		}
	}
	return nil
}
