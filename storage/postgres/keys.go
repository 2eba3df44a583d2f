package postgres

import (
	"regexp"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

// keyspace turns the keys of one namespace into the database's and back.
type keyspace string

var (
	validNamespace = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	spaceNames     = []string{
		storage.Local:    "local",
		storage.Accounts: "accounts",
		storage.Worlds:   "worlds",
		storage.History:  "history",
		storage.Mail:     "mail",
	}
)

func newKeyspace(namespace string) (keyspace, error) {
	if !validNamespace.MatchString(namespace) {
		return "", errs.New(errs.InvalidInput, `the namespace %q is not 1 to 64 of A-Z, a-z, 0-9, "_" and "-"`, namespace)
	}
	return keyspace(namespace), nil
}

// checkKey keeps a bad key from passing for another, or failing its whole batch.
func checkKey(key storage.Key) error {
	if !knownSpace(key.Space) || !names.IsPlain(key.Name, 120) || key.Item != "" && !names.IsPlain(key.Item, 60) {
		return errs.New(errs.InvalidInput, "%q in space %d is not a valid key; see storage.Key", key, key.Space)
	}
	return nil
}

func knownSpace(space storage.Space) bool { return space > 0 && int(space) < len(spaceNames) }

func (k keyspace) prefix(space storage.Space) string {
	return string(k) + "/" + spaceNames[space] + "/"
}

func (k keyspace) encode(key storage.Key) string {
	return string(k) + "/" + spaceNames[key.Space] + "/" + key.Name + "/" + key.Item
}

func (k keyspace) encodeAll(keys []storage.Key) []string {
	encoded := make([]string, len(keys))
	for i, key := range keys {
		encoded[i] = k.encode(key)
	}
	return encoded
}

func (k keyspace) decode(encoded string) storage.Key {
	space, rest, _ := strings.Cut(strings.TrimPrefix(encoded, string(k)+"/"), "/")
	name, item, _ := strings.Cut(rest, "/")
	return storage.Key{Space: storage.Space(max(slices.Index(spaceNames, space), 0)), Name: name, Item: item}
}

func (k keyspace) decodeAll(encoded []string) []storage.Key {
	keys := make([]storage.Key, len(encoded))
	for i, key := range encoded {
		keys[i] = k.decode(key)
	}
	return keys
}

// span is the keys strictly between two bounds.
type span struct{ after, before string }

// span returns the keys of a space, or of one name in it. "." and "0" are the
// characters on either side of "/".
func (k keyspace) span(space storage.Space, name string) span {
	prefix := strings.TrimSuffix(k.prefix(space)+name, "/")
	return span{prefix + ".", prefix + "0"}
}
