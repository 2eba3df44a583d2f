-- What version 2 adds to the tables. It rewrites none of them.

-- One row that is never changed. A restore writes it anew, and so gives itself away.
CREATE TABLE savepoint_origin (made timestamptz NOT NULL);
INSERT INTO savepoint_origin VALUES (now());

-- One row. lineage is savepoint_lineage() as of the last server to enter, and
-- began is when it last changed. No claim is granted before calm_until, since
-- servers may still be playing on claims that the database has lost.
-- run is savepoint_run() as of the last server to enter. Servers that have yet to
-- enter it keep their claims until grace_until, since none could renew its lease
-- while the database was down.
CREATE TABLE savepoint_era (
    lineage     text NOT NULL,
    began       timestamptz NOT NULL,
    calm_until  timestamptz NOT NULL,
    run         text NOT NULL,
    grace_until timestamptz NOT NULL
);

-- Without this, PostgreSQL refuses to change a table that has no primary key, once
-- somebody publishes all tables for logical replication.
ALTER TABLE savepoint_schema REPLICA IDENTITY FULL;
ALTER TABLE savepoint_era REPLICA IDENTITY FULL;

-- The servers that wait for a key, which they get in the order of since. One
-- keeps its place by asking again before until.
CREATE TABLE savepoint_waiters (
    key    text COLLATE "C" NOT NULL,
    server bigint NOT NULL,
    since  timestamptz NOT NULL,
    until  timestamptz NOT NULL,
    PRIMARY KEY (key, server)
);

-- The size, checksum and data of a record are those of its base. Later saves may
-- be in a log of deltas, which counts while its tip has the record's version.
--
-- The log runs from newest to oldest, and is cut into pages of 3,750 bytes, counted
-- from its oldest end. What is left over is the tip's data. A save thus adds to the
-- front of one row, and PostgreSQL logs only that front. Rows are used again after
-- a new base, so they leave nothing for vacuum either.
CREATE TABLE savepoint_tips (
    key      text COLLATE "C" PRIMARY KEY,
    version  bigint NOT NULL,
    checksum integer NOT NULL, -- of the base and all the deltas
    size     integer NOT NULL, -- of the record
    length   integer NOT NULL, -- of the log
    data     bytea NOT NULL
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE savepoint_deltas (
    key  text COLLATE "C" NOT NULL,
    page integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (key, page)
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02);

ALTER TABLE savepoint_tips ALTER data SET STORAGE PLAIN;
ALTER TABLE savepoint_deltas ALTER data SET STORAGE PLAIN;

-- run is savepoint_run() as of when the server last entered. readable_by is the
-- oldest data version that can read what it writes.
ALTER TABLE savepoint_servers ADD run text, ADD name text, ADD readable_by bigint;

-- A brief claim is for one change, so others wait for it. Until heir_until, a
-- server that waits is asking the owner to let go.
ALTER TABLE savepoint_claims ADD since timestamptz, ADD brief boolean NOT NULL DEFAULT false, DROP heir;

DROP PROCEDURE IF EXISTS savepoint_enter(bigint, interval);
DROP PROCEDURE IF EXISTS savepoint_commit(
    bigint, integer, bigint, text[], integer[], bigint[], bigint[], bigint[], integer[], integer[], integer[], bytea, text[], integer[]);
