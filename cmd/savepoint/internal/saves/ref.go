package saves

import (
	"slices"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Kind is a kind of record, as it is typed.
type Kind string

// The kinds.
const (
	Slot     Kind = "slot"
	Profile  Kind = "profile"
	Account  Kind = "account"
	World    Kind = "world"
	Settings Kind = "settings"
	Ledger   Kind = "ledger"
	Letter   Kind = "letter"
	Kept     Kind = "version"
	// Stored is any record by its stored name, for one whose own cannot be read.
	Stored Kind = "record"
)

type kindRule struct {
	kind   Kind
	space  storage.Space
	prefix string // of the stored name
	holds  messages.RecordKind
	keyOf  func(name string) storage.Key // nil unless its header names it
}

// kindRules are in the order of a list.
var kindRules = []kindRule{
	{Slot, storage.Local, "slot_", messages.RecordKind_RECORD_KIND_SLOT, names.Slot},
	{Profile, storage.Local, "profile_", messages.RecordKind_RECORD_KIND_PROFILE, names.Local},
	{Account, storage.Accounts, "", messages.RecordKind_RECORD_KIND_PROFILE, names.Account},
	{World, storage.Worlds, "", messages.RecordKind_RECORD_KIND_WORLD, names.World},
	{Settings, storage.Local, names.Settings.Name, messages.RecordKind_RECORD_KIND_SETTINGS, nil},
	{Ledger, storage.Local, names.Ledger.Name, messages.RecordKind_RECORD_KIND_LEDGER, nil},
	{Letter, storage.Mail, "", messages.RecordKind_RECORD_KIND_LETTER, nil},
	{Kept, storage.History, "", messages.RecordKind_RECORD_KIND_UNSPECIFIED, nil},
}

func ruleOf(key storage.Key) kindRule {
	for _, rule := range kindRules {
		if rule.space == key.Space && strings.HasPrefix(key.Name, rule.prefix) {
			return rule
		}
	}
	return kindRule{kind: Stored}
}

func (k Kind) rank() int {
	return slices.IndexFunc(kindRules, func(rule kindRule) bool { return rule.kind == k })
}

// Ref names a record as people type it, such as slot:Day 12.
type Ref struct {
	Kind Kind
	Name string
}

// refOf names the record at key. header may be nil.
func refOf(key storage.Key, header *messages.Header) Ref {
	switch rule := ruleOf(key); {
	case key == names.Settings || key == names.Ledger:
		return Ref{Kind: rule.kind}
	case key.Item != "":
		return Ref{rule.kind, key.String()}
	case rule.keyOf != nil && header != nil && rule.keyOf(header.GetName()) == key:
		return Ref{rule.kind, header.GetName()}
	case rule.kind == Slot && rules.IsOwnSlot(key, header):
		stem, _ := names.SlotStem(key)
		return Ref{Slot, stem} // other profiles may have a slot of the same name
	case rule.keyOf != nil:
		// A short, plain name stands in the stored one as it is.
		if plain := key.Name[strings.LastIndex(key.Name, "_")+1:]; rule.keyOf(plain) == key {
			return Ref{rule.kind, plain}
		}
	}
	return Ref{Stored, key.Name}
}

// String quotes a name that would not survive being shown and typed.
func (r Ref) String() string {
	if r.Name == "" {
		return string(r.Kind)
	}
	if quoted := strconv.Quote(r.Name); quoted != `"`+r.Name+`"` || strings.TrimSpace(r.Name) != r.Name {
		return string(r.Kind) + ":" + quoted
	}
	return string(r.Kind) + ":" + r.Name
}

// MarshalText returns what String does, which any command takes.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// ParseRef reads what String writes. Without a known kind, all of text is the name.
func ParseRef(text string) Ref {
	kind, name, found := strings.Cut(text, ":")
	if !found || Kind(kind).rank() < 0 && Kind(kind) != Stored {
		return Ref{Name: text}
	}
	if unquoted, err := strconv.Unquote(name); err == nil && strings.HasPrefix(name, `"`) {
		name = unquoted
	}
	return Ref{Kind(kind), name}
}

// keys returns the records that the Ref could mean. Some may be no valid key.
func (r Ref) keys() (keys []storage.Key) {
	for _, rule := range kindRules {
		name, item, _ := strings.Cut(r.Name, "/")
		key := storage.Key{Space: rule.space, Name: name, Item: item}
		switch {
		case r.Kind == Stored || r.Kind == rule.kind && item != "" && rule.keyOf == nil:
		case r.Kind == "" && r.Name == rule.prefix && rule.keyOf == nil:
		case rule.keyOf != nil && (r.Kind == "" || r.Kind == rule.kind):
			key = rule.keyOf(r.Name)
		default:
			continue
		}
		// History goes by name alone, so a name must not pass for another space's.
		if (key.Item != "" || key.Space == homeOf(key.Name)) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// homeOf returns the space of the record that has a stored name.
func homeOf(name string) storage.Space {
	for _, sample := range []storage.Key{names.Account("x"), names.World("x")} {
		if strings.HasPrefix(name, strings.TrimSuffix(sample.Name, "x")) {
			return sample.Space
		}
	}
	return storage.Local
}
