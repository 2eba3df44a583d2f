package record

import (
	"errors"
	"hash/crc32"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// A section can be followed by patches, so that a save adds only what has changed.
// They are framed as a length, patchMark where a section has its encoding, and the patch.
const (
	patchMark      = 5
	patchFrameSize = sumSize + 1

	// mostPatches and the share of PatchRoom bound the work of a load.
	mostPatches = 256
	// MinPatched is the size of content below which a patch saves nothing.
	MinPatched = 256
)

// patches is what follows a section.
type patches struct {
	// frames only ever grows at its end, so a store can tell that its start is unchanged.
	frames  []byte
	dropped int // of the content, by the patches made since the load
	sum     uint32
	count   int32
}

// IsPatched reports whether the section has patches.
func (s *Section) IsPatched() bool { return s.patches.count > 0 }

// Patches returns how many it has.
func (s *Section) Patches() int { return int(s.patches.count) }

// PatchRoom returns how long the section's next patch may be. Patches take up to a
// third of what the section itself does, or more where that is tightly packed.
func (s *Section) PatchRoom() int {
	if s.size < MinPatched || s.patches.count == mostPatches {
		return 0
	}
	return max((len(s.stored)+len(s.shared))/3, s.size/16) - len(s.patches.frames) - patchFrameSize
}

// Patched returns the section with one more patch, or nil if it is time to encode
// the content anew. The two share memory, so only one of them may be patched again.
func (s *Section) Patched(patch []byte, dropped int) *Section {
	room, frames := s.PatchRoom(), s.patches.frames
	switch {
	case len(patch) == 0:
		return s
	case len(patch) > room || s.patches.dropped+dropped > s.Size()/3:
		return nil
	case s.IsPatched() && codec.IsBytewise(patch) != codec.IsBytewise(frames[patchFrameSize:]):
		return nil
	case s.Encoding == Bytes && !s.packed && s.ownSum() != le.Uint32(s.sum[:]):
		return nil // these are the game's own bytes, and it has written to them
	}
	if need := len(frames) + patchFrameSize + len(patch); need > cap(frames) {
		// A store writes all of a buffer that has moved, so it moves seldom.
		frames = append(make([]byte, 0, min(max(4*need, 1024), len(frames)+patchFrameSize+room)), frames...)
	}
	start := len(frames)
	frames = append(append(le.AppendUint32(frames, uint32(len(patch))), patchMark), patch...)
	next := *s
	next.patches = patches{frames, s.patches.dropped + dropped, crc32.Update(s.patches.sum, castagnoli, frames[start:]), s.patches.count + 1}
	return &next
}

// parse reads the patches at the start of data, if any, and returns what follows them.
func (p *patches) parse(data []byte) (rest []byte, err error) {
	for rest = data; len(rest) >= patchFrameSize && rest[sumSize] == patchMark; p.count++ {
		size := int(le.Uint32(rest))
		if size == 0 || size > len(rest)-patchFrameSize || p.count == mostPatches {
			return nil, errors.New("has patches that are cut off, or too many")
		}
		rest = rest[patchFrameSize+size:]
	}
	if end := len(data) - len(rest); end > 0 {
		p.frames, p.sum = data[:end:end], checksum(data[:end])
	}
	return rest, nil
}

// patchedContent is Content for a section that has patches.
func (s *Section) patchedContent(scratch []byte) ([]byte, error) {
	buffer := borrowScratch(s.size)
	defer returnScratch(buffer)
	content, err := s.unpack(*buffer)
	if err != nil {
		return nil, err
	}
	if s.packed {
		*buffer = content
	}
	each := make([][]byte, 0, s.patches.count)
	for rest := s.patches.frames; len(rest) > 0; {
		end := patchFrameSize + int(le.Uint32(rest))
		each, rest = append(each, rest[patchFrameSize:end]), rest[end:]
	}
	if cap(scratch) < s.Size() {
		scratch = make([]byte, 0, s.Size())
	}
	if content, err = codec.Apply(scratch[:0], content, each, s.Encoding == Rows); err != nil {
		return nil, errs.New(errs.Damaged, "the patches of part %.80q do not fit it", s.Name)
	}
	return content, nil
}

// ParseExport is Parse for a file from outside. An export has no patches, so a
// stranger cannot have any applied.
func ParseExport(data []byte, limit int64) (*Record, error) {
	parsed, err := Parse(data, limit)
	if err == nil && slices.ContainsFunc(parsed.Body.Sections, (*Section).IsPatched) {
		return nil, errs.New(errs.InvalidInput, "it is a record as a store holds it, and no export; export it with the tool")
	}
	return parsed, err
}

// Plain returns the body with its patches applied and no claim to a shape. It then
// holds nothing of earlier saves, and a load decodes all of it at once. That is the
// form in which a record leaves a store, or comes into one from outside.
func (b Body) Plain() (Body, error) {
	sections := make([]*Section, len(b.Sections))
	for i, s := range b.Sections {
		if sections[i] = s; s.IsPatched() || s.shape != 0 {
			content, err := s.Content(nil)
			if err != nil {
				return Body{}, err
			}
			sections[i] = Share(s.Label, content)
		}
	}
	return Body{Sections: sections, Limit: b.Limit}, nil
}
