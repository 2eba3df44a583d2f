package contender

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// filesEngine keeps a file for each key, and replaces it by an atomic rename.
type filesEngine struct{ dir string }

// subfolders spreads the files, since renames in one folder take turns.
const subfolders = 100

func openFiles(_ context.Context, setup Setup) (engine, error) {
	for i := 0; setup.Fresh && i < min(subfolders, setup.Players); i++ {
		if err := os.Mkdir(filepath.Join(setup.Dir, fmt.Sprintf("%02d", i)), 0o700); err != nil {
			return nil, err
		}
	}
	return filesEngine{setup.Dir}, SyncDir(setup.Dir)
}

func (e filesEngine) path(key []byte) string {
	return filepath.Join(e.dir, string(key[len(key)-2:]), string(bytes.ReplaceAll(key, []byte(":"), []byte("-"))))
}

func (e filesEngine) commit(_ context.Context, entries []entry) error {
	for _, entry := range entries {
		path := e.path(entry.key)
		f, err := os.Create(path + ".new")
		if err != nil {
			return err
		}
		_, err = f.Write(entry.value)
		if err := errors.Join(err, syncData(f), f.Close()); err != nil {
			return err
		}
		if err := os.Rename(f.Name(), path); err != nil {
			return err
		}
		if err := SyncDir(filepath.Dir(path)); err != nil {
			return err
		}
	}
	return nil
}

// unsyncedFiles fills a store before the clock starts.
type unsyncedFiles struct{ filesEngine }

func (e unsyncedFiles) commit(_ context.Context, entries []entry) (err error) {
	for _, entry := range entries {
		err = errors.Join(err, overwrite(e.path(entry.key), entry.value))
	}
	return err
}

// overwrite does not truncate first, which would have ext4 write the file at once.
func overwrite(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Truncate(int64(len(data))), f.Close())
}

func (e filesEngine) read(_ context.Context, key []byte, use func([]byte) error) error {
	value, err := os.ReadFile(e.path(key))
	if err != nil {
		return err
	}
	return use(value)
}

func (filesEngine) Close() error { return nil }

// SyncDir makes a folder's entries durable, where the system has a call for that.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
