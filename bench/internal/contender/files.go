package contender

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// filesEngine keeps a file for each key, and replaces it by an atomic rename.
type filesEngine struct{ dir string }

func openFiles(_ context.Context, setup Setup) (engine, error) { return filesEngine{setup.Dir}, nil }

func (e filesEngine) path(key []byte) string {
	return filepath.Join(e.dir, string(bytes.ReplaceAll(key, []byte(":"), []byte("-"))))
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
	}
	return SyncDir(e.dir)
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
