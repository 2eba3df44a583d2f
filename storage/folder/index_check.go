package folder

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	accountsAtOnce = 256
	checkWorkers   = 8
	// headerPeek holds nearly every header.
	headerPeek = 2048
	// auditRest is how many times longer than it has worked a background audit rests.
	auditRest = 20
)

// open loads the indexes, if there are any. What the file says may be out of date
// in ways that it cannot know, as when somebody has copied accounts into the
// folder, so all are checked: a few before the first answer, and many behind the game.
func (x *indexes) open() error {
	s := x.store
	shards, err := s.fs.ReadDir(s.layout.spaceDir(storage.Accounts))
	x.beganEmpty = len(shards) == 0 && vfs.IgnoreMissing(err) == nil && s.log.Load() == nil && !s.leftOpen.Load()
	if err := x.withFile(x.load); err != nil || !x.active.Load() || x.store.follower != nil || x.isSmall() {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	x.stopAudit = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		sleep(ctx, x.store.limits.quiet) // the game has more urgent things to read first
		if err := x.audit(ctx, auditRest); err != nil && ctx.Err() == nil {
			x.report(err)
		}
	}()
	return nil
}

func sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

func (x *indexes) isSmall() (small bool) {
	x.locked(func() { small = !x.partial && x.table.Len() < x.store.limits.fewAccounts })
	return small
}

func (x *indexes) report(err error) {
	x.store.notify(storage.Notice{Kind: storage.UpkeepFailed, Err: failure(err, "keeping the indexes of", x.store.dir)})
}

// saw hears what a read gave, which after damage or a change from outside is not
// what the table has.
func (x *indexes) saw(key storage.Key, found storage.Record, err error) {
	version, ok := versionRead(found, err)
	if !ok || key.Space != storage.Accounts || !x.active.Load() {
		return
	}
	x.lock()
	defer x.unlock()
	if x.table.Version(key.Name) != version {
		x.unsure[key.Name] = true
	}
}

// doubt has an account read again before the next answer.
func (x *indexes) doubt(key storage.Key) {
	if key.Space == storage.Accounts && x.active.Load() {
		x.locked(func() { x.unsure[key.Name] = true })
	}
}

// versionRead returns the version that the table has for the result of a read.
// There is none if the storage has failed.
func versionRead(found storage.Record, err error) (version storage.Version, ok bool) {
	switch {
	case errors.Is(err, errs.NotFound):
		return storage.Absent, true
	case errors.Is(err, errs.Damaged), errors.Is(err, errs.NewerVersion), errors.Is(err, errs.InvalidInput):
		return storage.AnyVersion, true
	}
	return found.Version, err == nil
}

// catchUp reads again whatever the table may have wrong.
func (x *indexes) catchUp(ctx context.Context) error {
	select {
	case x.checking <- struct{}{}:
		defer func() { <-x.checking }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if x.store.follower != nil {
		if err := x.withFile(x.load); err != nil {
			return err
		}
	}
	if !x.active.Load() {
		return nil
	}
	if x.distrusted.Swap(false) {
		if err := x.audit(ctx, 0); err != nil {
			x.distrusted.Store(true)
			return err
		}
	}
	var keys []storage.Key
	var wasPartial bool
	x.locked(func() {
		for name := range x.unsure {
			keys = append(keys, storage.Key{Space: storage.Accounts, Name: name})
		}
		wasPartial, x.partial = x.partial, false
	})
	if wasPartial {
		if err := x.withFile(x.rewrite); err != nil {
			return err
		}
	}
	return x.check(ctx, keys, true, checkWorkers)
}

// audit checks every account that the table has, and then those that it lacks.
func (x *indexes) audit(ctx context.Context, rest int) error {
	thorough, began, workers := x.isSmall(), time.Now(), checkWorkers
	if rest > 0 {
		workers = 1 // more would take every processor from the saves, if only for moments
	}
	check := func(keys []storage.Key) error {
		if err := x.check(ctx, keys, thorough, workers); err != nil || rest == 0 {
			return err
		}
		sleep(ctx, min(time.Duration(rest)*time.Since(began), time.Second))
		began = time.Now()
		return nil
	}
	for cursor, more := 0, true; more; more = cursor != 0 {
		var keys []storage.Key
		x.locked(func() { keys, cursor = x.table.Accounts(cursor, accountsAtOnce) })
		if err := check(keys); err != nil {
			return err
		}
	}
	var lacking []storage.Key
	var listed int
	var failed error
	err := x.store.list(ctx, scope{space: storage.Accounts}, func(key storage.Key) bool {
		x.locked(func() {
			if x.table.Version(key.Name) == storage.Absent {
				lacking = append(lacking, key)
			}
		})
		if listed++; listed%(16*accountsAtOnce) == 0 {
			failed, lacking = check(lacking), nil
		}
		return failed == nil
	})
	if err = cmp.Or(err, failed); err != nil {
		return err
	}
	return x.check(ctx, lacking, thorough, workers)
}

// check has the table agree with some records. Unless it is thorough, it verifies
// only those that have changed.
func (x *indexes) check(ctx context.Context, keys []storage.Key, thorough bool, workers int) error {
	failures := make([]error, len(keys))
	sideBySide(len(keys), workers, func(i int) {
		for done := false; !done && failures[i] == nil; {
			if failures[i] = context.Cause(ctx); failures[i] == nil {
				done, failures[i] = x.checkOne(keys[i], thorough)
			}
		}
	})
	return cmp.Or(failures...)
}

// checkOne has to be called again if a commit may have overtaken its read.
func (x *indexes) checkOne(key storage.Key, thorough bool) (done bool, err error) {
	s := x.store
	if _, err := s.dropEnded(key); err != nil {
		return false, err
	}
	x.lock()
	before, deletes := x.table.Version(key.Name), x.deletes
	x.unlock()
	var found storage.Record
	if !thorough {
		found, err = s.read(key, s.query(headerPeek))
		account, _ := storage.IndexedIn(found.Data)
		thorough = found.Version != before && (before != storage.Absent || account == nil)
	}
	if thorough {
		found, err = s.read(key, s.query(whole))
	}
	version, ok := versionRead(found, err)
	if !ok {
		return false, err
	} else if version == storage.Absent && before != version {
		if err := s.checkFolder(); err != nil {
			return false, err
		}
	}
	account, values := storage.IndexedIn(found.Data)
	if names.Account(string(account)) != key {
		account, values = nil, nil // the files were copied from another account's
	}

	x.lock()
	defer x.unlock()
	switch r := x.recent[key.Name]; {
	case r != nil && r.flying:
		return true, nil // it stays as unsure as it was, and the commit's end has the last word
	case x.table.Version(key.Name) != before || before == storage.Absent && x.deletes != deletes:
		return false, nil
	case version == before:
	case version == storage.Absent:
		x.table.Delete(key.Name)
	case x.partial && !x.beganEmpty:
		// A first build takes no value from an older header. That may be of an index
		// which had this name, and another function, before it was dropped.
		x.table.Put(key.Name, version, account, nil)
	default:
		x.table.Put(key.Name, version, account, values)
	}
	if delete(x.unsure, key.Name); version != before && !x.partial && s.follower == nil {
		x.recentOf(key.Name)
	}
	return true, nil
}
