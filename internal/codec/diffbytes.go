package codec

import "bytes"

// An anchor is a stretch of one encoding that is looked for in another, nearby. It is
// long enough to be more than a field's name, which recurs.
const anchorSize, nearby = 32, 256

// Alike reports whether a patch between two encodings is worth a try. A try that
// fails searches them several times over, and this looks at a small part.
func Alike(before, after []byte) bool {
	const samples = 6
	reach := max(len(before), len(after)) - min(len(before), len(after)) + max(nearby, len(after)/64)
	for i := range samples {
		at := (2*i + 1) * max(0, len(after)-anchorSize) / (2 * samples)
		anchor, around := after[at:min(at+anchorSize, len(after))], before[max(0, at-reach):min(at+reach+anchorSize, len(before))]
		if bytes.HasPrefix(before[min(at, len(before)):], anchor) || bytes.Contains(around, anchor) {
			return true
		}
	}
	return false
}

// Bytes writes the patch between two encodings of any kind, or nothing if they
// are equal. It is for what Values cannot compare.
func (p *Patcher) Bytes(before, after []byte) {
	p.byteSteps(before, after)
	p.encloseAny(0, stepBytes)
}

func (p *Patcher) byteSteps(before, after []byte) {
	for !p.GivenUp() {
		same := commonPrefix(before, after)
		if before, after = before[same:], after[same:]; len(before)+len(after) == 0 {
			return
		}
		removed, inserted := rejoin(before, after, p.most-len(p.Out))
		if inserted > p.most {
			p.failed = true
			return
		}
		if p.keep(same); removed > 0 {
			p.Out = appendStep(p.Out, stepDrop, removed)
		}
		if inserted > 0 {
			p.Out = append(appendStep(p.Out, stepInsert, inserted), after[:inserted]...)
		}
		before, after, p.Dropped = before[removed:], after[inserted:], p.Dropped+removed
	}
}

// rejoin returns how much to leave out of two encodings that start differently, so
// that they go on alike. It looks no further than most bytes into after.
func rejoin(before, after []byte, most int) (removed, inserted int) {
	// Far out, where a search is dear and a patch is hardly worth it, the steps are longer.
	for skip := 4; skip <= max(most, nearby) && skip+anchorSize <= len(after); skip *= 2 + 2*min(skip/(4*nearby), 1) {
		anchor, at := after[skip:skip+anchorSize], skip
		if at > len(before) || !bytes.HasPrefix(before[at:], anchor) {
			reach := max(0, len(before)-len(after)) + 4*skip + nearby
			at = bytes.Index(before[:min(len(before), reach)], anchor)
		}
		if at >= 0 {
			before, after = before[:at], after[:skip]
			break
		}
	}
	removed, inserted = len(before), len(after)
	for removed > 0 && inserted > 0 && before[removed-1] == after[inserted-1] {
		removed, inserted = removed-1, inserted-1
	}
	return removed, inserted
}

// commonPrefix returns how many bytes at the start of a and b are equal.
func commonPrefix(a, b []byte) int {
	n, end := 0, min(len(a), len(b))
	for _, block := range [...]int{256, 16, 1} {
		for n+block <= end && string(a[n:n+block]) == string(b[n:n+block]) {
			n += block
		}
	}
	return n
}
