-- What version 2 adds to the tables. It rewrites none of them.

-- One row that is never changed. A restore writes it anew, and so gives itself away.
CREATE TABLE savepoint_origin (made timestamptz NOT NULL);
INSERT INTO savepoint_origin VALUES (now());

-- One row. lineage is savepoint_lineage() as of the last server to enter, and
-- began is when it last changed. No claim is granted before calm_until, since
-- servers may still be playing on claims that the database has lost.
CREATE TABLE savepoint_era (
    lineage    text NOT NULL,
    began      timestamptz NOT NULL,
    calm_until timestamptz NOT NULL
);

-- The servers that wait for a key, which they get in the order of since. One
-- keeps its place by asking again before until.
CREATE TABLE savepoint_waiters (
    key    text COLLATE "C" NOT NULL,
    server bigint NOT NULL,
    since  timestamptz NOT NULL,
    until  timestamptz NOT NULL,
    PRIMARY KEY (key, server)
);

-- run is savepoint_run() as of when the server last entered. readable_by is the
-- oldest data version that can read what it writes.
ALTER TABLE savepoint_servers ADD run text, ADD name text, ADD readable_by bigint;

-- A brief claim is for one change, so others wait for it. Until heir_until, a
-- server that waits is asking the owner to let go.
ALTER TABLE savepoint_claims ADD since timestamptz, ADD brief boolean NOT NULL DEFAULT false, DROP heir;

DROP PROCEDURE IF EXISTS savepoint_enter(bigint, interval);
