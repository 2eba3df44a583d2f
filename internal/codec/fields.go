package codec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

const orMarkIt = "or mark it as not saved with the tag `savepoint:\"-\"`"

// embeddedMark starts the stored name of an embedded pointer. It lets a later
// build that has no such pointer look inside for its own fields.
const embeddedMark = "*"

func (p *planner) structure(t *Type) *fault {
	t.kind, t.byName, t.dropped = kindStruct, map[string]int{}, p.dropped
	if isLock(t.typ) {
		return refuse("%s means nothing outside the running program; keep it elsewhere, %s", t.typ, orMarkIt)
	}
	faults := p.addFields(t, t.typ, 0, "").and(t.checkEarlierNames())
	t.flat = true
	for _, f := range t.fields {
		t.flat = t.flat && f.flat
		t.least += int64(len(AppendString(nil, f.name))) + 1 + f.least
	}
	for _, f := range t.unsaved {
		t.flat = t.flat && f.flat
	}
	return faults
}

// checkEarlierNames refuses a was tag that names another field. No save tells
// which of the two it means by that name.
func (t *Type) checkEarlierNames() (faults *fault) {
	for i, f := range t.fields {
		for _, was := range f.was {
			if other, live := t.byName[was]; live && other != i {
				faults = faults.and(refuse("it has the tag was=%s, but %s is stored under that name, and would get its old value; give %[2]s another stored name, such as `savepoint:\"%[1]s2\"`",
					was, t.fields[other].goName).in("." + f.goName))
			}
		}
	}
	return faults
}

// addFields adds the fields of typ, which is t's own type or embedded in it.
func (p *planner) addFields(t *Type, typ reflect.Type, offset uintptr, prefix string) (faults *fault) {
	for declared := range typ.Fields() {
		f := field{goName: prefix + declared.Name, offset: offset + declared.Offset}
		if p.private {
			f.Type, _ = p.plan(declared.Type) // plain data always has a plan
			t.unsaved = append(t.unsaved, f)
			continue
		}
		if declared.Name == "_" || declared.Tag.Get("savepoint") == "-" {
			f.Type = copyPlan(declared.Type)
			t.unsaved = append(t.unsaved, f)
			continue
		}
		name, err := storedName(declared)
		promoted := err == nil && name == "" && declared.Anonymous
		if promoted && isOrdinaryStruct(declared.Type) {
			faults = faults.and(p.addFields(t, declared.Type, f.offset, f.goName+"."))
			if typ == t.typ {
				f.Type, _ = p.plan(declared.Type) // its faults have just been named
				t.embeds = append(t.embeds, f)
			}
			continue
		}
		if err == nil {
			f.name, f.was = cmp.Or(name, declared.Name), earlierNames(declared)
			f.embedded = promoted && declared.Type.Kind() == reflect.Pointer && isOrdinaryStruct(declared.Type.Elem())
			err = p.addField(t, f, declared)
		}
		faults = faults.and(err.in("." + f.goName))
	}
	return faults
}

func (p *planner) addField(t *Type, f field, declared reflect.StructField) (err *fault) {
	_, tagged := declared.Tag.Lookup("savepoint")
	if !declared.IsExported() && (p.basic || !tagged && !p.Unexported) {
		return refuse("it is unexported, so it would be lost; give the part the option Unexported(), export the field, %s", orMarkIt)
	}
	if other, taken := t.byName[f.name]; taken {
		return refuse("it is stored as %q, and so is %s; give one of them another name or tag", f.name, t.fields[other].goName)
	}
	for _, other := range t.fields {
		if i := slices.IndexFunc(f.was, func(was string) bool { return slices.Contains(other.was, was) }); i >= 0 {
			return refuse("it has the tag was=%s, and so has %s; keep it on one, and copy the value in a migration", f.was[i], other.goName)
		}
	}
	f.Type, err = p.plan(declared.Type)
	f.label = string(AppendString(nil, f.name))
	if f.embedded {
		f.label = string(AppendString(nil, embeddedMark+f.name))
	}
	for i := range min(len(f.label), 8) {
		f.start, f.mask = f.start|uint64(f.label[i])<<(8*i), f.mask|0xff<<(8*i)
	}
	t.byName[f.name] = len(t.fields)
	t.fields = append(t.fields, f)
	return err
}

// storedName returns the name that a field's tags give it, if any. Options
// such as omitempty are ignored: a zero that is left out would load as the default.
func storedName(f reflect.StructField) (string, *fault) {
	for _, key := range []string{"savepoint", "cbor", "json"} {
		tag := f.Tag.Get(key)
		if tag == "-" {
			return "", refuse("its tag `%s:\"-\"` hides it; to save it, name it with a tag such as `savepoint:%q`, %s", key, f.Name, orMarkIt)
		}
		name, _, _ := strings.Cut(tag, ",")
		if key == "savepoint" && strings.HasPrefix(name, "was=") {
			return "", refuse("its tag lacks the stored name that comes first; write `savepoint:\"%s,%s\"`", f.Name, tag)
		}
		if name != "" {
			return name, nil
		}
	}
	return "", nil
}

// earlierNames returns the names in a field's was options.
func earlierNames(f reflect.StructField) (names []string) {
	for option := range strings.SplitSeq(f.Tag.Get("savepoint"), ",") {
		if name, found := strings.CutPrefix(option, "was="); found {
			names = append(names, name)
		}
	}
	return names
}

func isOrdinaryStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !t.ConvertibleTo(timeType) && !isMessage(t) && !isLock(t) && marshallerOf(t) == nil
}

func isLock(t reflect.Type) bool { return t.PkgPath() == "sync" }

// declaredName returns the field's name in the struct that declares it.
func (f *field) declaredName() string { return f.goName[strings.LastIndexByte(f.goName, '.')+1:] }
