package archive

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

const formatVersion = 1

// The folders of a series. Each object's name in one starts with the id of the backup that wrote it.
const (
	manifestDir = "backups"
	packDir     = "packs"
	indexDir    = "indexes"
	erasureDir  = "erasures"
	runningDir  = "running"
)

const idTime = "20060102t150405.000z"

var (
	// objectName also matches the file that a crash leaves of a Put into a Folder.
	objectName = regexp.MustCompile(`^(backups|packs|indexes|erasures|running)/(?:(\d{8}t\d{6}\.\d{3}z-[0-9a-f]{8})(?:-\d+|-damaged)?|\.[A-Z2-7]+\.tmp)$`)
	personName = regexp.MustCompile(`^(user_[a-z0-9_-]+)?$`)
)

func newID(now time.Time) string {
	var random [4]byte
	rand.Read(random[:])
	return fmt.Sprintf("%s-%x", now.UTC().Format(idTime), random)
}

// parseName returns an object's folder and its backup's id. The folder is empty
// for what is not ours, and the id for what a crash has left.
func parseName(name string) (dir, id string) {
	if match := objectName.FindStringSubmatch(name); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

// beganAt returns when the backup with an id began.
func beganAt(id string) time.Time {
	began, _ := time.Parse(idTime, id[:min(len(id), len(idTime))]) // a month 13 counts as long ago
	return began
}

// digest is the first half of a SHA-256.
type digest [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:])
}

// MarshalText implements encoding.TextMarshaler.
func (d digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return errors.New("a digest has the wrong length")
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// extent is some bytes of an object.
type extent struct {
	Object string `json:"object"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	Digest digest `json:"digest"`
}

// manifest is one backup.
type manifest struct {
	Format int `json:"format"`
	// Time is just after the backup's instant.
	Time time.Time `json:"time"`
	// Checked is when all that the backup rests on was last written or read.
	Checked  time.Time `json:"checked"`
	Records  int       `json:"records"`
	Bytes    int64     `json:"bytes"`
	Uploaded int64     `json:"uploaded"`
	// Objects has the size of each object that the backup needs.
	Objects  map[string]int64 `json:"objects"`
	Storages []storageIndex   `json:"storages"`
	Erasures *extent          `json:"erasures,omitempty"`
	// Witnesses tell which store the backup is of.
	Witnesses []witness `json:"witnesses,omitempty"`
	// Unreadable names the records that were damaged in the store.
	Unreadable []string `json:"unreadable,omitempty"`
	// Spoilt names the objects of earlier backups that have been found damaged.
	Spoilt []string `json:"spoilt,omitempty"`
}

// storageIndex says where the records of one storage are.
type storageIndex struct {
	// Person is the name of a person's folder, or empty.
	Person string `json:"person"`
	// Layers are oldest first, and each overrides those before it.
	Layers []layer `json:"layers"`
}

// layer is an index object.
type layer struct {
	Packs  []string `json:"packs"`
	Blocks []extent `json:"blocks"`
}

// encode returns a line of JSON and a line with its digest.
func (m *manifest) encode() ([]byte, error) {
	text, err := json.Marshal(m)
	return fmt.Appendf(text, "\n%x\n", [16]byte(digestOf(text))), err
}

func decodeManifest(data []byte) (*manifest, error) {
	text, sum, _ := bytes.Cut(data, []byte("\n"))
	var stated digest
	if stated.UnmarshalText(bytes.TrimSpace(sum)) != nil || stated != digestOf(text) {
		return nil, errors.New("it fails its checksum")
	}
	var m manifest
	err := json.Unmarshal(text, &m)
	if m.Format > formatVersion {
		return nil, errs.New(errs.NewerVersion, "it has format %d, and this build reads %d; use a newer build", m.Format, formatVersion)
	}
	if err != nil || !m.isSound() {
		return nil, errors.New("it is no manifest")
	}
	return &m, nil
}

// isSound checks all that becomes a path or the size of a read.
func (m *manifest) isSound() bool {
	for name := range m.Objects {
		if _, id := parseName(name); id == "" {
			return false
		}
	}
	for i, s := range m.Storages {
		if !personName.MatchString(s.Person) || (s.Person == "") != (i == 0) {
			return false
		}
		for _, l := range s.Layers {
			for _, block := range l.Blocks {
				if !m.holds(block) {
					return false
				}
			}
			if len(l.Blocks) == 0 {
				return false
			}
		}
	}
	return m.Format > 0 && len(m.Storages) > 0 && (m.Erasures == nil || m.holds(*m.Erasures))
}

// holds reports whether an extent lies within one of the backup's objects.
func (m *manifest) holds(e extent) bool {
	size, listed := m.Objects[e.Object]
	return listed && e.Offset >= 0 && e.Size >= 0 && e.Size <= size && e.Offset <= size-e.Size
}
