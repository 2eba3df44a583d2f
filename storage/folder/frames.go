package folder

const (
	journalMagic = "SAVEPJ\r\n"
	groupMagic   = "SPGR"

	// blockSize keeps a write out of the sectors that hold acknowledged data.
	blockSize         = 4096
	firstGroup        = 2 * blockSize // after the two places of the header
	journalHeaderSize = 52
	groupHeaderSize   = 52
)

func roundUp(size int64) int64 { return (size + blockSize - 1) &^ (blockSize - 1) }

// journalHeader starts a generation in one of the two journal files.
type journalHeader struct {
	serial     uint64 // counts the file's headers, from 1, which take its two places in turn
	generation uint64
	salt       uint64 // random, so that nothing older in the file can pass as a group
	retiredEnd int64  // where the groups of the file's last generation ended
}

func (h journalHeader) offset() int64 { return int64((h.serial+1)%2) * blockSize }

func (h journalHeader) block() []byte {
	header := appendPreamble(make([]byte, 0, blockSize), journalMagic)
	return seal(appendWords(header, h.serial, h.generation, h.salt, uint64(h.retiredEnd)))[:blockSize]
}

func parseJournalHeader(data []byte) (journalHeader, error) {
	if err := checkHeader(data, journalMagic, journalHeaderSize); err != nil {
		return journalHeader{}, err
	}
	return journalHeader{le.Uint64(data[16:]), le.Uint64(data[24:]), le.Uint64(data[32:]), int64(le.Uint64(data[40:]))}, nil
}

// groupHeader starts the entries that shared one sync.
type groupHeader struct {
	sum            uint32
	salt           uint64
	generation     uint64
	offset, length int64
	priorEnd       int64 // where the groups of the generation before ended
}

func (g groupHeader) end() int64 { return roundUp(g.offset + groupHeaderSize + g.length) }

func (g groupHeader) appendTo(empty []byte) []byte {
	header := le.AppendUint32(append(empty, groupMagic...), g.sum)
	return seal(appendWords(header, g.salt, g.generation, uint64(g.offset), uint64(g.length), uint64(g.priorEnd)))
}

// parseGroupHeader reads what was found at an offset of a file of some size.
func parseGroupHeader(data []byte, offset, size int64) (groupHeader, bool) {
	if !isSealed(data, groupHeaderSize) || string(data[:len(groupMagic)]) != groupMagic {
		return groupHeader{}, false
	}
	g := groupHeader{
		le.Uint32(data[4:]), le.Uint64(data[8:]), le.Uint64(data[16:]),
		int64(le.Uint64(data[24:])), int64(le.Uint64(data[32:])), int64(le.Uint64(data[40:])),
	}
	return g, g.offset == offset && g.length >= 0 && g.length <= size-offset-groupHeaderSize
}
