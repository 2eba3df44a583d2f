package contender

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/mattn/go-sqlite3"
)

type sqliteEngine struct {
	*sql.DB
	// writing spares writers SQLite's own lock, for which they would sleep and retry.
	writing     sync.Mutex
	upsert, get *sql.Stmt
}

// HasSQLite reports whether this build has SQLite, which takes cgo.
func HasSQLite() bool {
	conn, err := new(sqlite3.SQLiteDriver).Open(":memory:")
	return err == nil && conn.Close() == nil
}

func openSQLite(ctx context.Context, setup Setup) (engine, error) {
	// Large pages suit large values, and small ones would each dirty a whole one.
	pageSize := 4 << 10
	if setup.Size >= 32<<10 && !setup.KeyPerPart {
		pageSize = 16 << 10
	}
	if setup.Size >= 512<<10 {
		pageSize = 64 << 10
	}
	db, err := sql.Open("sqlite3", "file:"+url.PathEscape(filepath.Join(setup.Dir, "saves.db"))+"?_synchronous=FULL&_cache_size=-262144&_mutex=no")
	if err != nil {
		return nil, err
	}
	connections := runtime.GOMAXPROCS(0)
	if setup.Fresh {
		connections = 1 // the writer keeps its cache, and the settings below
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	e := &sqliteEngine{DB: db}
	_, err = db.ExecContext(ctx, fmt.Sprintf(`
		PRAGMA page_size = %d; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = %d; PRAGMA fullfsync = ON;
		CREATE TABLE IF NOT EXISTS saves (key BLOB PRIMARY KEY, data BLOB NOT NULL)`, pageSize, 64<<20/pageSize))
	if err == nil {
		e.upsert, err = db.PrepareContext(ctx, `INSERT INTO saves VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET data = excluded.data`)
	}
	if err == nil {
		e.get, err = db.PrepareContext(ctx, `SELECT data FROM saves WHERE key = ?`)
	}
	return closeAfter(e, err)
}

// commit and read pass on no context, for which the driver would start a goroutine each call.
func (e *sqliteEngine) commit(_ context.Context, entries []entry) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	if len(entries) == 1 {
		_, err := e.upsert.Exec(entries[0].key, entries[0].value)
		return err
	}
	tx, err := e.Begin()
	if err != nil {
		return err
	}
	upsert := tx.Stmt(e.upsert)
	for _, entry := range entries {
		if _, err := upsert.Exec(entry.key, entry.value); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

func (e *sqliteEngine) read(_ context.Context, key []byte, use func([]byte) error) error {
	var value []byte
	if err := e.get.QueryRow(key).Scan(&value); err != nil {
		return err
	}
	return use(value)
}
