package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Save is an entry in the console's list of saves.
type Save struct {
	Key storage.Key
	// SaveInfo is zero if no answerer knew the file.
	platform.SaveInfo
}

// Answerer implements platform.SaveLister.
func (c *Console) Answerer() platform.Answerer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answerer
}

// SetAnswerer implements platform.SaveLister.
func (c *Console) SetAnswerer(answerer platform.Answerer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answerer = answerer
}

// AddFile lists, among a person's saves, a file that no store wrote. It is kept
// in memory.
func (c *Console) AddFile(name, file string, data []byte) {
	c.change(name, func(p *person) {
		p.otherFiles = append(p.otherFiles, platform.SaveFile{Key: storage.Key{Name: file}, Data: bytes.Clone(data)})
	})
}

// Saves returns a person's list of saves as the console would show it, ordered
// by file name. It covers the runtimes that have run on this Console.
func (c *Console) Saves(ctx context.Context, name string) ([]Save, error) {
	c.mu.Lock()
	disk, namespaces, answerer := c.disk, slices.Sorted(maps.Keys(c.namespaces)), c.answerer
	files := slices.Clone(c.people[name].otherFiles)
	c.mu.Unlock()
	for _, namespace := range namespaces {
		found, err := readFiles(vfs.With(ctx, disk), folder.PerUser(c.options.Dir).ForUser(name), namespace)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	saves := make([]Save, len(files))
	for i, file := range files {
		if saves[i].Key = file.Key; answerer != nil {
			saves[i].SaveInfo, _ = answerer.Describe(file)
		}
	}
	slices.SortStableFunc(saves, func(a, b Save) int { return cmp.Compare(a.Key.Name, b.Key.Name) })
	return saves, nil
}

func readFiles(ctx context.Context, store storage.Store, namespace string) (files []platform.SaveFile, err error) {
	err = store.Open(ctx, storage.Options{Namespace: namespace, ReadOnly: true})
	if errors.Is(err, errs.NotFound) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close(ctx)) }()
	for _, space := range []storage.Space{storage.Local, storage.Accounts} {
		for key, err := range store.List(ctx, space, "") {
			if err != nil {
				return nil, err
			}
			if record, err := store.Read(ctx, key); !errors.Is(err, errs.NotFound) {
				files = append(files, platform.SaveFile{Namespace: namespace, Key: key, Data: record.Data})
			}
		}
	}
	return files, nil
}
