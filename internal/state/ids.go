package state

import (
	"encoding/binary"
	"math"
	"strings"
	"unsafe"
)

// idList is a node's sorted ids, packed into one immutable string. That leaves
// the collector nothing to follow, and a search mostly compares integers that
// lie side by side. All but the prefix and the ids are 32-bit words:
//
//	count, length of the shared prefix, a hint for each id, the prefix, the bounds of the ids, the ids
//
// A hint is the three bytes that follow the prefix, and how many there are.
type idList string

const wordSize, wordsBeforeHints, hintBytes = 4, 2, 3

func packIDs(items []item) idList {
	if len(items) == 0 {
		return ""
	}
	first, last, shared := items[0].id, items[len(items)-1].id, 0
	for shared < len(first) && first[shared] == last[shared] {
		shared++
	}
	hintsEnd := wordSize * (wordsBeforeHints + len(items))
	bounds := hintsEnd + shared
	start := bounds + wordSize*(len(items)+1)
	size := start
	for _, it := range items {
		size += len(it.id)
	}
	if size > math.MaxUint32 {
		panic("savepoint: a table's ids are gigabytes long")
	}

	packed := make([]byte, start, size)
	put := func(at, word int) { binary.LittleEndian.PutUint32(packed[at:], uint32(word)) }
	put(0, len(items))
	put(wordSize, shared)
	copy(packed[hintsEnd:], first[:shared])
	put(bounds, start)
	for i, it := range items {
		packed = append(packed, it.id...)
		put(wordSize*(wordsBeforeHints+i), hintOf(it.id[shared:]))
		put(bounds+wordSize*(i+1), len(packed))
	}
	return idList(unsafe.String(&packed[0], size))
}

// hintOf never orders two strings the wrong way round. It ties different ones
// only if both have more than hintBytes.
func hintOf(s string) int {
	hint := 0
	for i := range hintBytes {
		if hint <<= 8; i < len(s) {
			hint |= int(s[i])
		}
	}
	return hint<<8 | min(len(s), hintBytes+1)
}

func (l idList) word(i int) int {
	w := l[i*wordSize:][:wordSize]
	return int(uint32(w[0]) | uint32(w[1])<<8 | uint32(w[2])<<16 | uint32(w[3])<<24)
}

func (l idList) afterHints() idList { return l[wordSize*(wordsBeforeHints+l.word(0)):] }

func (l idList) at(i int) string {
	bounds := l.afterHints()[l.word(1):]
	return string(l[bounds.word(i):bounds.word(i+1)])
}

// search returns how many ids are no greater than id, and whether one is id.
func (l idList) search(id string) (n int, found bool) {
	if l == "" {
		return 0, false
	}
	count, prefix := l.word(0), string(l.afterHints()[:l.word(1)])
	switch {
	case strings.HasPrefix(id, prefix):
	case id < prefix:
		return 0, false
	default:
		return count, false
	}

	// A binary search by sign bits: its branches could not be predicted.
	hint, low := hintOf(id[len(prefix):]), 0
	for left := count; left > 1; left -= left / 2 {
		low += left / 2 & ((l.word(wordsBeforeHints+low+left/2-1) - hint) >> 63)
	}
	low -= (l.word(wordsBeforeHints+low) - hint) >> 63
	high := low
	for high < count && l.word(wordsBeforeHints+high) == hint {
		high++
	}
	if low < high && len(id)-len(prefix) <= hintBytes {
		return high, true
	}
	for low < high {
		middle := (low + high) / 2
		switch strings.Compare(l.at(middle), id) {
		case 0:
			return middle + 1, true
		case -1:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}
