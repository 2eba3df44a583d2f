package names

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	slotPrefix    = "slot_"
	profilePrefix = "profile_"
	accountPrefix = profilePrefix + "id_"
	namedPrefix   = "profile_"
	worldPrefix   = "world_"
)

// The records of which a storage has one.
var (
	Settings = storage.Key{Space: storage.Local, Name: "settings"}
	Ledger   = storage.Key{Space: storage.Local, Name: "ledger"}
)

var hashedStem = regexp.MustCompile(`^[a-z0-9-]{0,24}_[0-9a-f]{32}$`)

// Slot returns the record of a slot. Its stem leads there too, which is all
// that is known of a slot whose header cannot be read.
func Slot(name string) storage.Key {
	if name = Fold(name); !hashedStem.MatchString(name) {
		name = Safe(name)
	}
	return storage.Key{Space: storage.Local, Name: slotPrefix + name}
}

// OwnSlot returns the record of a profile's own slot of a name. No valid name
// holds the byte between the two, so no other slot has this record.
func OwnSlot(name, profileKey string) storage.Key {
	return storage.Key{Space: storage.Local, Name: slotPrefix + Safe(Fold(name)+"\xff"+profileKey)}
}

// IsHashedStem reports whether a slot's name has the form of a record's stem.
func IsHashedStem(name string) bool { return hashedStem.MatchString(Fold(name)) }

// SlotName returns the name that a slot is shown under: that in its header, or
// for a file that was renamed by hand or cannot be read, its stem.
func SlotName(key storage.Key, inHeader, profileKey string) string {
	if Check("", inHeader, MaxSlotName) == nil && (Slot(inHeader) == key || OwnSlot(inHeader, profileKey) == key) {
		return inHeader
	}
	stem, _ := SlotStem(key)
	return stem
}

// SlotID returns what leads to a slot whoever asks. That is its name, unless other
// profiles may have a slot of that name too.
func SlotID(key storage.Key, inHeader string) string {
	if Slot(inHeader) != key {
		inHeader = ""
	}
	return SlotName(key, inHeader, "")
}

// DamagedSlotName returns the name of a slot that cannot be read. That is its stem, unless
// it is a profile's own slot, and the stem begins with the name as that profile would type it.
func DamagedSlotName(key storage.Key, profileKey string) string {
	stem, _ := SlotStem(key)
	for end := 1; end < len(stem); end++ {
		if OwnSlot(stem[:end], profileKey) == key {
			return stem[:end]
		}
	}
	return stem
}

// SlotStem returns the safe form of a slot's name, if key is a slot's.
func SlotStem(key storage.Key) (string, bool) {
	stem, ok := strings.CutPrefix(key.Name, slotPrefix)
	return stem, ok && key.Space == storage.Local
}

// Account returns the record of an account's profile.
func Account(key string) storage.Key {
	return storage.Key{Space: storage.Accounts, Name: accountPrefix + Safe(key)}
}

// Owner returns the account or world whose history and mail are under a record's name,
// or else the zero key.
func Owner(recordName string) storage.Key {
	switch {
	case strings.HasPrefix(recordName, accountPrefix):
		return storage.Key{Space: storage.Accounts, Name: recordName}
	case strings.HasPrefix(recordName, worldPrefix):
		return storage.Key{Space: storage.Worlds, Name: recordName}
	}
	return storage.Key{}
}

// AccountKey returns the key of the account whose record this is. That is the one
// in its header, unless the files were copied from another account's.
func AccountKey(record storage.Key, inHeader string) (string, error) {
	for _, key := range [...]string{inHeader, strings.TrimPrefix(record.Name, accountPrefix)} {
		if Account(key) == record {
			return key, nil
		}
	}
	return "", errs.New(errs.InvalidInput, "its header has another account's key")
}

// MendingTurn is no record. The server that has claimed it mends the indexes.
var MendingTurn = storage.Key{Space: storage.History, Name: "indexes", Item: "turn"}

// ErasedMark returns the record which says that an account has been erased. Its
// name is a hash, so that not even the account's key is left.
func ErasedMark(account storage.Key) storage.Key {
	sum := sha256.Sum256([]byte(account.Name))
	return storage.Key{Space: storage.History, Name: "erased_" + hex.EncodeToString(sum[:hashBytes]), Item: markItem}
}

const markItem = "mark"

// IsErasedMark reports whether a record is one that ErasedMark gives.
func IsErasedMark(key storage.Key) bool { return key.Space == storage.History && key.Item == markItem }

// MovedNote returns the record which says that the account that was created at a time has left a record.
func MovedNote(recordName string, createdAt int64) storage.Key {
	key := ErasedMark(storage.Key{Name: recordName})
	key.Item = "moved-" + AccountHash("", recordName, createdAt)
	return key
}

// Forwarding returns the record which says where the account in a record has been moved to.
func Forwarding(recordName string) storage.Key {
	key := ErasedMark(storage.Key{Name: recordName})
	key.Item = forwardingItem
	return key
}

// World returns the record of a world.
func World(name string) storage.Key {
	return storage.Key{Space: storage.Worlds, Name: worldPrefix + Safe(name)}
}

// OwnerName returns the key of the account, or the name of the world, that a record is.
// That is the one in its header, unless its files were copied from another record's. Then
// only the record's own name can tell, and ok is false if that is a hash.
func OwnerName(key storage.Key, inHeader string) (name string, ok bool) {
	recordOf, prefix := Account, accountPrefix
	if key.Space == storage.Worlds {
		recordOf, prefix = World, worldPrefix
	}
	if recordOf(inHeader) == key {
		return inHeader, true
	}
	name = strings.TrimPrefix(key.Name, prefix)
	return name, recordOf(name) == key
}

// Local returns the record of a user's, guest's or named profile.
func Local(profileKey string) storage.Key {
	return storage.Key{Space: storage.Local, Name: profilePrefix + profileKey}
}

// ProfileKeyOf undoes Local.
func ProfileKeyOf(key storage.Key) (string, bool) {
	profileKey, ok := strings.CutPrefix(key.Name, profilePrefix)
	return profileKey, ok && key.Space == storage.Local
}

// IsLocal reports whether a key can be that of a slot, a local profile or the
// settings. History goes by name alone, so an account's name must not pass for one.
func IsLocal(key storage.Key) bool {
	_, isSlot := SlotStem(key)
	_, isProfile := ProfileKeyOf(key)
	return isSlot || key == Settings || isProfile && !strings.HasPrefix(key.Name, accountPrefix)
}

// UserKey returns the profile key of the platform user at a place.
func UserKey(place int) string { return "player" + strconv.Itoa(place) }

var userKey = regexp.MustCompile(`^player[0-9]{1,3}$`)

// UserKeyOf returns the profile key of a record, if it is a platform user's.
func UserKeyOf(key storage.Key) (string, bool) {
	profileKey, ok := strings.CutPrefix(key.Name, profilePrefix)
	return profileKey, ok && userKey.MatchString(profileKey)
}

// GuestKey returns the profile key of the guest at a position, from 0, among
// the local players.
func GuestKey(position int) string { return "guest" + strconv.Itoa(position) }

var guestKey = regexp.MustCompile(`^guest[0-9]$`)

// SlotAccount returns the account that a slot's profile key names. A key that a local
// profile can have names none, since nothing tells whose such a slot is.
func SlotAccount(profileKey string) (account storage.Key, ok bool) {
	if profileKey == "" || userKey.MatchString(profileKey) || guestKey.MatchString(profileKey) || IsNamedKey(profileKey) {
		return account, false
	}
	return Account(profileKey), true
}

// NewNamedKey returns a random key for a named profile.
func NewNamedKey() string {
	var random [4]byte
	rand.Read(random[:])
	return namedPrefix + hex.EncodeToString(random[:])
}

var namedKey = regexp.MustCompile(`^` + namedPrefix + `[0-9a-f]{8}$`)

// IsNamedKey reports whether text has the form of a named profile's key.
func IsNamedKey(text string) bool { return namedKey.MatchString(text) }

// NamedKeyOf returns the profile key of a record, if it is a named profile.
func NamedKeyOf(key storage.Key) (string, bool) {
	profileKey, ok := strings.CutPrefix(key.Name, profilePrefix)
	return profileKey, ok && IsNamedKey(profileKey)
}

// UniquesItem is that of the record, among an account's history, that lists its unique values.
const UniquesItem = "uniques"

// IsUniqueList reports whether a record is such a list.
func IsUniqueList(key storage.Key) bool {
	return key.Space == storage.History && key.Item == UniquesItem
}

const forwardingItem = "forwarding"

// IsForwarding reports whether a record is one that Forwarding names.
func IsForwarding(key storage.Key) bool {
	return key.Space == storage.History && key.Item == forwardingItem
}
