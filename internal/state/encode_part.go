package state

import (
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// content is a part's value, encoded.
type content struct {
	data     []byte
	encoding record.Encoding
}

func (c content) section(label record.Label, packing record.Packing) *record.Section {
	label.Encoding, packing.Share = c.encoding, c.encoding == record.Bytes
	return packing.Section(label, c.data)
}

// part encodes a value. The result holds until the writer is used again.
func (w *writer) part(def *definition, value unsafe.Pointer, carried *codec.Carried) (content, error) {
	if data, ok := def.plan.Bytes(value); ok {
		return content{data, record.Bytes}, def.blameValue(record.CheckSize(int64(len(data)), w.Limit), "")
	}
	if data, isMessage, err := def.plan.Message(value); isMessage {
		return content{data, record.Protobuf}, def.blameValue(err, "")
	}
	w.Out = w.Out[:0]
	err := w.Carrying(def.plan, value, carried)
	return content{w.Out, record.CBOR}, def.blameValue(err, "")
}

// comparesValues reports whether a part's patches come from its old and new values.
// Those of other parts come from the old and new bytes.
func (def *definition) comparesValues() bool { return def.plan.Plain() && !def.plan.IsBytes() }

func (def *definition) digest(value unsafe.Pointer) uint64 {
	if !def.comparesValues() {
		return 0
	}
	return def.plan.Digest(value)
}

// After a patch has failed, some saves try none: up to mostRests, and at least
// firstRests if nothing of the part was as before.
const firstRests, mostRests = 3, 31

// updatePart gives the part a patch if one is worth it, and otherwise a new section.
func (c *encoded) updatePart(w *writer, def *definition, label record.Label, value unsafe.Pointer, carried *codec.Carried) error {
	old := c.section
	tries := w.patching && c.rests == 0 && old != nil && old.PatchRoom() > 0 && c.carried == nil && carried == nil
	var section *record.Section
	var digest uint64
	if tries && def.comparesValues() {
		section, digest = c.patchByValue(w, def, value)
	} else if w.patching {
		digest = def.digest(value)
	}
	if section == nil {
		whole, err := w.part(def, value, carried)
		if err == nil {
			err = w.within(def, len(whole.data))
		}
		if err != nil {
			return err
		}
		var unlike bool
		if tries && !def.comparesValues() && whole.encoding == old.Encoding {
			section, unlike = w.patchByBytes(old, whole.data)
		}
		if section == nil {
			packing := record.Packing{Hasty: w.hasty}
			if len(whole.data) >= record.MinPatched {
				packing.Shape = w.shapeOf(def, carried)
			}
			section = whole.section(label, packing)
			w.size += section.Cost()
			if unlike {
				c.failures = max(c.failures, firstRests)
			}
			c.noteWhole(unlike || tries && old.Patches() < 2)
		}
	}
	if section.IsPatched() {
		c.failures /= 2
	}
	c.value, c.carried, c.section, c.cost, c.digest = value, carried, section, section.Cost(), digest
	if c.streak++; section.Size() < heavySize || section.Encoding == record.Bytes {
		c.streak = 0
	}
	return nil
}

// noteWhole lets a part that keeps changing all over rest from comparisons.
func (c *encoded) noteWhole(changedAllOver bool) {
	if changedAllOver {
		c.rests, c.failures = c.failures, min(2*c.failures+1, mostRests)
	} else if c.rests > 0 {
		c.rests--
	}
}

func (c *encoded) patchByValue(w *writer, def *definition, value unsafe.Pointer) (section *record.Section, digest uint64) {
	w.Begin(c.section.PatchRoom())
	before, digest := w.Values(def.plan, c.value, value)
	if w.GivenUp() || before != c.digest {
		return nil, digest
	}
	return c.section.Patched(w.Out, w.Dropped), digest
}

func (w *writer) patchByBytes(old *record.Section, data []byte) (patched *record.Section, unlike bool) {
	before, err := w.unpack(old)
	if err != nil || !codec.Alike(before, data) {
		return nil, true
	}
	p := &w.second // data may be in the first's buffer
	p.Begin(old.PatchRoom())
	if p.Bytes(before, data); p.GivenUp() {
		return nil, false
	}
	return old.Patched(p.Out, p.Dropped), false
}
