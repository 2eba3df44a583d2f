package folder

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// side is one of a record's two files.
type side int8

const (
	noSide side = iota - 1
	sideA
	sideB
)

var (
	sides    = [...]side{sideA, sideB}
	suffixes = [...]string{sideA: "_a.sav", sideB: "_b.sav"}
)

// other returns the side to write while s is kept.
func (s side) other() side {
	if s == sideA {
		return sideB
	}
	return sideA
}

// The files that a namespace has besides its records are <namespace>@<name>.
const (
	workMark      = "@"
	lockName      = "lock"
	journalPrefix = "journal-"
	bodyPrefix    = "body-"
	tempPrefix    = "temp-"
	draftPrefix   = "draft-"
	damagedPrefix = "damaged-"
	doubtPrefix   = "doubt-"
	witnessName   = "witness"
	logStem       = "sealed"
	// logName ends as the records' files do, so that whatever copies those copies it.
	logName = logStem + ".sav"
	// So do the files that must be in every copy to tell what has become of it.
	logWitnessName = "has-log.sav"
	eraName        = "era.sav"
	eraPrefix      = "era-"
)

const (
	personPrefix = "user_"
	separator    = string(filepath.Separator)
)

var spaceDirs = [...]string{storage.Accounts: "accounts", storage.Worlds: "worlds", storage.History: "history", storage.Mail: "mail"}

func isSpace(space storage.Space) bool  { return storage.Local <= space && space <= storage.Mail }
func hasItems(space storage.Space) bool { return space == storage.History || space == storage.Mail }
func isSpread(space storage.Space) bool { return space == storage.Accounts || hasItems(space) }

// layout knows where a namespace's files are.
type layout struct{ root, namespace string }

func (l layout) work(name string) string {
	return filepath.Join(l.root, l.namespace+workMark+name)
}

func (l layout) numbered(prefix string, number uint64) string {
	return l.work(fmt.Sprintf("%s%016x", prefix, number))
}

func (l layout) journal(index int) string { return l.work(fmt.Sprint(journalPrefix, index)) }

func (l layout) spaceDir(space storage.Space) string {
	return filepath.Join(l.root, spaceDirs[space])
}

// dir returns the folder of a record's files.
func (l layout) dir(key storage.Key) string {
	if key.Space == storage.Local {
		return l.root
	}
	return string(l.appendDir(make([]byte, 0, usualPath), key))
}

// usualPath is room on the stack for most paths. Every join makes two.
const usualPath = 256

func (l layout) appendDir(path []byte, key storage.Key) []byte {
	path = append(path, strings.TrimSuffix(l.root, separator)...)
	if key.Space != storage.Local {
		path = append(append(path, separator...), spaceDirs[key.Space]...)
	}
	if isSpread(key.Space) {
		path = hex.AppendEncode(append(path, separator...), []byte{byte(checksum([]byte(key.Name)))})
	}
	if hasItems(key.Space) {
		path = append(append(path, separator...), joinStem(l.namespace, key.Name)...)
	}
	return path
}

// paths returns a record's files.
func (l layout) paths(key storage.Key) [2]string {
	stem := key.Item
	if stem == "" {
		stem = joinStem(l.namespace, key.Name)
	}
	path := append(append(l.appendDir(make([]byte, 0, usualPath), key), separator...), stem...)
	var both [2]string
	for at, suffix := range suffixes {
		both[at] = string(append(path, suffix...))
	}
	return both
}

// joinStem puts "_" between a namespace and a name, or "+" where that could be
// read as another pair. The runtime's own names never need it.
func joinStem(namespace, name string) string {
	stem := namespace + "_" + name
	if got, _ := splitStem(stem); got == namespace {
		return stem
	}
	return namespace + "+" + name
}

// splitStem cuts at "+", or else before the first word that starts one of the
// runtime's names, or else at the first "_".
func splitStem(stem string) (namespace, name string) {
	if namespace, name, found := strings.Cut(stem, "+"); found {
		return namespace, name
	}
	for rest, found := stem, true; found; {
		_, rest, found = strings.Cut(rest, "_")
		switch word, _, _ := strings.Cut(rest, "_"); word {
		case "slot", "profile", "world", "settings", "ledger":
			return stem[:len(stem)-len(rest)-1], rest
		}
	}
	namespace, name, _ = strings.Cut(stem, "_")
	return namespace, name
}

// parseStem undoes joinStem, and refuses anything else.
func parseStem(stem string) (namespace, name string, ok bool) {
	namespace, name = splitStem(stem)
	return namespace, name, isNamespace(namespace) && names.IsPlain(name, maxName) && joinStem(namespace, name) == stem
}

func cutSide(entry vfs.Entry) (stem string, ok bool) {
	for _, suffix := range suffixes {
		if stem, ok := strings.CutSuffix(entry.Name, suffix); ok {
			return stem, !entry.IsDir
		}
	}
	return "", false
}

const (
	maxNamespace = 64
	maxName      = 120
	maxItem      = 60
)

func isNamespace(text string) bool {
	lower := strings.ToLower(text)
	return len(lower) == len(text) && names.IsPlain(lower, maxNamespace)
}

func checkKey(key storage.Key) error {
	itemFits := key.Item == ""
	if hasItems(key.Space) {
		itemFits = names.IsPlain(key.Item, maxItem)
	}
	if !isSpace(key.Space) || !names.IsPlain(key.Name, maxName) || !itemFits {
		return errs.New(errs.InvalidInput, "%.200q in space %d is not a record's key; see storage.Key", key, key.Space)
	}
	return nil
}

// walk visits the entries that stand for a space's names, files or folders, until
// visit returns false. It gives each the folder that it was found in.
func walk(fsys vfs.FS, root string, space storage.Space, visit func(dir string, entries []vfs.Entry) bool) error {
	dir := layout{root: root}.spaceDir(space)
	entries, err := fsys.ReadDir(dir)
	if err != nil {
		return vfs.IgnoreMissing(err)
	}
	if !isSpread(space) {
		visit(dir, entries)
		return nil
	}
	for _, shard := range entries {
		if number, err := hex.DecodeString(shard.Name); err != nil || len(number) != 1 || !shard.IsDir {
			continue
		}
		shardDir := filepath.Join(dir, shard.Name)
		entries, err := fsys.ReadDir(shardDir)
		if vfs.IgnoreMissing(err) != nil {
			return err
		}
		if !visit(shardDir, entries) {
			break
		}
	}
	return nil
}

// parseEntry reads an entry that walk found.
func parseEntry(space storage.Space, entry vfs.Entry) (namespace, name string, ok bool) {
	stem, ok := entry.Name, entry.IsDir
	if !hasItems(space) {
		stem, ok = cutSide(entry)
	}
	if !ok {
		return "", "", false
	}
	return parseStem(stem)
}

// Namespaces returns, sorted, the namespaces that have records or a journal in dir.
func Namespaces(ctx context.Context, dir string) ([]string, error) {
	found := map[string]bool{}
	for _, space := range storage.Spaces() {
		err := walk(vfs.From(ctx), dir, space, func(_ string, entries []vfs.Entry) bool {
			for _, entry := range entries {
				namespace, _, ok := strings.Cut(entry.Name, workMark+journalPrefix)
				if !ok {
					namespace, ok = strings.CutSuffix(entry.Name, workMark+logName)
				}
				if !ok { // which may be all that is left of a journal
					namespace, ok = strings.CutSuffix(entry.Name, workMark+witnessName)
				}
				if !ok {
					namespace, _, ok = parseEntry(space, entry)
				}
				if match := keptName.FindStringSubmatch(entry.Name); !ok && match != nil {
					namespace, _, ok = parseStem(match[1])
				}
				if ok && isNamespace(namespace) {
					found[namespace] = true
				}
			}
			return true
		})
		if err != nil {
			return nil, failure(err, "listing", dir)
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// UserDirs returns, sorted, the folders that PerUser(dir) has made for people.
// New opens each as a store.
func UserDirs(ctx context.Context, dir string) ([]string, error) {
	entries, err := vfs.From(ctx).ReadDir(dir)
	var dirs []string
	for _, entry := range entries {
		if person, ok := strings.CutPrefix(entry.Name, personPrefix); ok && entry.IsDir && names.IsPlain(person, maxName) {
			dirs = append(dirs, filepath.Join(dir, entry.Name))
		}
	}
	slices.Sort(dirs)
	return dirs, failure(vfs.IgnoreMissing(err), "listing", dir)
}
