package contender

import (
	"context"
	"fmt"
	"path/filepath"

	"go.etcd.io/bbolt"
)

type boltEngine struct{ *bbolt.DB }

var boltBucket = []byte("profiles")

func openBolt(_ context.Context, setup Setup) (engine, error) {
	db, err := bbolt.Open(filepath.Join(setup.Dir, "saves.db"), 0o600, &bbolt.Options{
		NoFreelistSync:  true, // the list is rebuilt at open, so nothing is lost
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: 4 * setup.Players * setup.Size,
	})
	return boltEngine{db}, err
}

func (e boltEngine) commit(_ context.Context, entries []entry) error {
	return e.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(boltBucket)
		for i := 0; err == nil && i < len(entries); i++ {
			err = bucket.Put(entries[i].key, entries[i].value)
		}
		return err
	})
}

func (e boltEngine) read(_ context.Context, key []byte, use func([]byte) error) error {
	return e.View(func(tx *bbolt.Tx) error {
		value := tx.Bucket(boltBucket).Get(key)
		if value == nil {
			return fmt.Errorf("%s is missing", key)
		}
		return use(value)
	})
}
