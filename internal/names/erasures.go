package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Erasures is the name in History under which erased accounts leave their traces.
const Erasures = "erasures"

// Erasure is the trace of an erased account, by which a recovery from an older
// backup knows to erase it again. All of it is in the Item of an empty record.
type Erasure struct {
	// Salt has 16 hex digits, and Hash is what ErasureHash gives with it.
	Salt, Hash string
	UnixMilli  int64
	// Account is what AccountHash gives. It is empty if the account was too damaged to tell.
	Account string
}

// ErasureHash returns the hash by which a trace names an account. It is made from the
// account's ErasedMark, so that a recovery can tell which marks belong to traces.
func ErasureHash(salt string, mark storage.Key) string {
	sum := sha256.Sum256([]byte(salt + mark.Name))
	return hex.EncodeToString(sum[:8])
}

// AccountHash tells apart the accounts that have had one name, as guests who are
// given the same key do, by the time of creation in their headers.
func AccountHash(salt, name string, createdAt int64) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s%s %d", salt, name, createdAt))
	return hex.EncodeToString(sum[:5])
}

// IsOf reports whether a trace that has a name's hash is of the account that was created under it at a time.
func (e Erasure) IsOf(name string, createdAt int64) bool {
	return e.Account == "" || e.Account == AccountHash(e.Salt, name, createdAt)
}

// Time returns when the account was erased.
func (e Erasure) Time() time.Time { return time.UnixMilli(e.UnixMilli).UTC() }

// Key returns the record that is the trace.
func (e Erasure) Key() storage.Key {
	item := fmt.Sprintf("%s-%s-%d", e.Salt, e.Hash, max(e.UnixMilli, 0))
	if e.Account != "" {
		item += "-" + e.Account
	}
	return storage.Key{Space: storage.History, Name: Erasures, Item: item}
}

var erasureItem = regexp.MustCompile(`^([0-9a-f]{16})-([0-9a-f]{16})-([0-9]{1,18})(?:-([0-9a-f]{10}))?$`)

// ParseErasure reads the Item of a trace.
func ParseErasure(item string) (Erasure, bool) {
	match := erasureItem.FindStringSubmatch(item)
	if match == nil {
		return Erasure{}, false
	}
	at, _ := strconv.ParseInt(match[3], 10, 64) // 18 digits always fit
	return Erasure{Salt: match[1], Hash: match[2], UnixMilli: at, Account: match[4]}, true
}
