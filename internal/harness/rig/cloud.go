package rig

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// Files is the contents of files, by path.
type Files map[string][]byte

// Backup returns the records' files in a disk's save folder.
func Backup(disk *crashfs.FS) Files {
	files := Files{}
	for _, path := range disk.Files(Dir) {
		if strings.HasSuffix(path, ".sav") {
			files[path], _ = disk.Get(path)
		}
	}
	return files
}

// CopyOver writes the files to a disk, and leaves its others alone.
func (files Files) CopyOver(disk *crashfs.FS) {
	for path, data := range files {
		disk.Put(path, data)
	}
}

// Cloud is a sync client between two disks. The zero value has never synced.
type Cloud struct {
	agreed    Files // as both disks had them after the last sync
	conflicts int
}

// Sync says how one round of syncing goes.
type Sync struct {
	// SecondWins says whose file is the newer, where both have changed it. Nil means the first's.
	SecondWins func(path string) bool
	// ConflictCopies keeps the file that loses under another name.
	ConflictCopies bool
	// Arrives, unless nil, says which files this round gets to.
	Arrives func(path string) bool
}

// Sync passes on what each disk has changed of the files "*.sav". A change beats a removal.
func (c *Cloud) Sync(first, second *crashfs.FS, how Sync) {
	ours, theirs, all := Backup(first), Backup(second), Files{}
	maps.Copy(all, c.agreed)
	maps.Copy(all, ours)
	maps.Copy(all, theirs)
	if c.agreed == nil {
		c.agreed = Files{}
	}
	agree := func(path string, data []byte) {
		for disk, has := range map[*crashfs.FS][]byte{first: ours[path], second: theirs[path]} {
			if data == nil {
				disk.Delete(path)
			} else if !bytes.Equal(has, data) {
				disk.Delete(path) // clients replace a file, and do not write into it
				disk.Put(path, data)
			}
		}
		c.agreed[path] = data
	}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		winner, loser, was := ours[path], theirs[path], c.agreed[path]
		switch {
		case how.Arrives != nil && !how.Arrives(path):
			continue
		case bytes.Equal(winner, loser) || bytes.Equal(loser, was):
		case bytes.Equal(winner, was) || winner == nil:
			winner = loser
		case loser != nil:
			if how.SecondWins != nil && how.SecondWins(path) {
				winner, loser = loser, winner
			}
			if c.conflicts++; how.ConflictCopies {
				agree(fmt.Sprintf("%s.sync-conflict-%d.sav", strings.TrimSuffix(path, ".sav"), c.conflicts), loser)
			}
		}
		agree(path, winner)
	}
}

var spareName = regexp.MustCompile(`@[0-9a-f]{16}-[0-9a-f]{16}\.sav$`)

// DropSpares leaves each version of the local records whose paths hold text in one
// file only, so that damage to that file has an effect. A record without its two
// copies, such as a deleted one, keeps what it has.
func DropSpares(disk *crashfs.FS, text string) {
	const idAt, idEnd = 24, 32
	files := Backup(disk)
	for path, data := range files {
		stem, isSecond := strings.CutSuffix(path, "_b.sav")
		first := files[stem+"_a.sav"]
		isRepeat := isSecond && min(len(first), len(data)) >= idEnd && bytes.Equal(first[idAt:idEnd], data[idAt:idEnd])
		stem = spareName.ReplaceAllString(path, "")
		isSpare := files[stem+"_a.sav"] != nil || files[stem+"_b.sav"] != nil
		isSpare = isSpare || strings.HasPrefix(filepath.Base(path), "spare-") // an account's or a world's
		if strings.Contains(path, text) && (isRepeat || isSpare) {
			disk.Delete(path)
		}
	}
}
