package codec

import "unsafe"

// enum writes a number or string by its text, so that it keeps its meaning when
// the game renumbers the type. A value that its text would not bring back, such
// as one that has no name, is written as itself.
func (w *Writer) enum(t *Type, p unsafe.Pointer) *fault {
	text, err := t.marshal(p)
	again := t.New()
	if err != nil || t.unmarshal(again, text) != nil || !t.elem.Equal(p, again) {
		return w.value(t.elem, p, MaxDepth)
	}
	if t.elem.kind == kindString {
		w.Out = appendHead(w.Out, majorTag, tagText)
	}
	w.Out = AppendString(w.Out, string(text))
	return nil
}

func (r *Reader) enum(t *Type, p unsafe.Pointer, it item) *fault {
	switch {
	case it.isTag(tagText):
		text, err := r.text()
		if err != nil {
			return err
		}
		return r.marshalled(t, p, text)
	case it.isString() && t.elem.kind != kindString:
		return r.marshalled(t, p, r.take(it))
	}
	return r.content(t.elem, p, it, MaxDepth)
}

// holdsByteEnums reports whether the type is a slice or array that was stored as
// a byte string while its elements were stored as numbers.
func (t *Type) holdsByteEnums() bool {
	return (t.kind == kindSlice || t.kind == kindArray) && t.elem.kind == kindEnum && t.elem.elem.kind == kindUint && t.elem.size == 1
}
