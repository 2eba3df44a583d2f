// Package names checks what people type, and turns it into record names that
// are safe and distinct on every file system.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Limits, in characters.
const (
	MaxAccountKey  = 1024
	MaxWorldName   = 1024
	MaxSlotName    = 128
	MaxProfileName = 64
	MaxExportName  = 64
)

const (
	maxPlain  = 48
	maxStem   = 24
	hashBytes = 16
)

// Safe returns 1 to 57 of a-z, 0-9, "-" and "_" that stand for text and for
// no other text. Short text of a-z, 0-9 and "-" stays as it is; the rest
// becomes a readable stem, "_" and a hash. Callers add a prefix, which keeps
// the result clear of the names that Windows reserves.
func Safe(text string) string {
	if text != "" && len(text) <= maxPlain && !strings.ContainsFunc(text, notPlain) {
		return text
	}
	safe := make([]byte, 0, maxStem+1+2*hashBytes)
	for _, r := range text {
		if len(safe) == maxStem {
			break
		}
		switch {
		case 'A' <= r && r <= 'Z':
			r += 'a' - 'A'
		case notPlain(r):
			r = '-'
		}
		safe = append(safe, byte(r))
	}
	sum := sha256.Sum256([]byte(text))
	return string(hex.AppendEncode(append(safe, '_'), sum[:hashBytes]))
}

func notPlain(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-'
}

// Fold returns the form shared by names that differ only in case or Unicode
// normalisation.
func Fold(name string) string {
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}

// Check refuses text that is empty, over limit characters or not UTF-8.
func Check(what, text string, limit int) error {
	switch {
	case text == "":
		return errs.New(errs.InvalidInput, "the %s is empty; give 1 to %d characters", what, limit)
	case len(text) > limit*utf8.UTFMax || utf8.RuneCountInString(text) > limit:
		return errs.New(errs.InvalidInput, "the %s %.20q… is too long; give 1 to %d characters", what, text, limit)
	case !utf8.ValidString(text):
		return errs.New(errs.InvalidInput, "the %s %q is not valid UTF-8; encode binary ids as text", what, text)
	}
	return nil
}

var (
	fileName     = regexp.MustCompile(`^[\pL\pN_-]([\pL\pM\pN _-]*[\pL\pM\pN_-])?$`)
	windowsNames = regexp.MustCompile(`(?i)^(con|prn|aux|nul|(com|lpt)[0-9¹²³])$`)
	extension    = regexp.MustCompile(`^[a-z0-9]{1,16}$`)
	namespace    = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	recordWords  = regexp.MustCompile(`(?i)_(slot|profile|world|settings|ledger)(_|$)`)
)

// CheckFile refuses a name that cannot be an export's, or its folder's.
func CheckFile(what, name string) error {
	if err := Check(what, name, MaxExportName); err != nil {
		return err
	}
	if !fileName.MatchString(name) {
		return errs.New(errs.InvalidInput, `the %s %q may hold only letters, digits, "_", "-" and inner spaces`, what, name)
	}
	if windowsNames.MatchString(name) {
		return errs.New(errs.InvalidInput, "Windows reserves the %s %q; choose another", what, name)
	}
	return nil
}

// CheckIndex refuses a name that cannot be that of an Index or a Unique.
func CheckIndex(what, name string) error {
	if !namespace.MatchString(name) {
		return errs.New(errs.InvalidInput, `the %s's name, %.80q, must be 1 to 64 of A-Z, a-z, 0-9, "_" and "-"`, what, name)
	}
	return nil
}

// IsExtension reports whether text may be the extension of exports.
func IsExtension(text string) bool { return extension.MatchString(text) }

// Namespace joins a file prefix and an optional instance suffix. It refuses
// those whose files could pass for another prefix's.
func Namespace(prefix, instance string) (string, error) {
	if instance != "" {
		prefix += "-" + instance
	}
	if !namespace.MatchString(prefix) || recordWords.MatchString(prefix) {
		return "", errs.New(errs.InvalidInput,
			`FilePrefix with Instance, %q, must be 1 to 64 of A-Z, a-z, 0-9, "_" and "-", without "_slot", "_profile", "_world", "_settings" or "_ledger"`, prefix)
	}
	return prefix, nil
}
