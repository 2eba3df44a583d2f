-- Every write is a procedure that commits by itself. It starts once its whole
-- request has arrived and ends before it answers, so no lock ever waits on a
-- client that has frozen or died. Locks are taken in one order: the lane,
-- claims by key, servers by id. "IS TRUE" round a test of the server keeps the
-- planner on the key's index, and off all of that server's claims.

-- Starts a transaction that behaves the same whatever the server's defaults.
CREATE OR REPLACE PROCEDURE savepoint_begin() LANGUAGE plpgsql AS $$
BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    IF current_setting('synchronous_commit') <> 'remote_apply' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    -- A commit that stops waiting for its standby says so only in a warning.
    SET LOCAL client_min_messages = warning;
    -- Calls that their clients gave up on must not pile up behind a lock.
    SET LOCAL lock_timeout = '10s';
    -- Plans are kept, and one made for an empty table must suit a full one.
    -- For the same reason keys are looked up one by one, never joined.
    SET LOCAL plan_cache_mode = force_generic_plan;
    SET LOCAL enable_seqscan = off;
    SET LOCAL jit = off;
END $$;

CREATE OR REPLACE FUNCTION savepoint_take_turn(me bigint, my_lane integer, my_turn bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO savepoint_lanes AS l VALUES (me, my_lane, my_turn)
    ON CONFLICT (server, lane) DO UPDATE SET turn = my_turn, refusals = NULL WHERE l.turn < my_turn;
    IF NOT FOUND THEN
        RAISE 'savepoint: dropped a call that arrived after its sender had given up';
    END IF;
END $$;

-- Locks keys, and takes those in needed from any other server whose lease is over.
CREATE OR REPLACE FUNCTION savepoint_lock(me bigint, keys text[], needed text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    lapsed bigint[];
BEGIN
    INSERT INTO savepoint_claims (key) SELECT DISTINCT k COLLATE "C" FROM unnest(keys) k ORDER BY 1
    ON CONFLICT (key) DO UPDATE SET epoch = 0 WHERE false;
    IF cardinality(needed) = 0 THEN
        RETURN;
    END IF;

    -- After a failover the leases that the database has are out of date.
    IF savepoint_calm() THEN
        RETURN;
    END IF;

    -- The lock puts this wholly before or wholly after a renewal.
    lapsed := ARRAY(
        SELECT id FROM savepoint_servers
        WHERE id = ANY (ARRAY(SELECT server FROM savepoint_claims WHERE key = ANY (needed)))
            AND id <> me AND expires <= clock_timestamp()
        ORDER BY id FOR NO KEY UPDATE);
    UPDATE savepoint_servers SET losses = losses + 1 WHERE id = ANY (lapsed);
    UPDATE savepoint_claims c SET server = 0, epoch = 0
    WHERE key = ANY (needed) AND server <> 0
        AND NOT EXISTS (SELECT FROM savepoint_servers WHERE id = c.server AND id <> ALL (lapsed));
END $$;

-- Removes the rows that were only locks.
CREATE OR REPLACE FUNCTION savepoint_tidy(keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM savepoint_claims WHERE key = ANY (keys) AND (server = 0) IS TRUE;
END $$;

-- The size of the pieces that a record is cut into.
CREATE OR REPLACE FUNCTION savepoint_piece(size integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN size <= 60000 THEN 3750 ELSE size END
$$;

-- Where a record's last piece starts. It is 0 for a deleted one too.
CREATE OR REPLACE FUNCTION savepoint_last_start(size integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT (size - 1) / savepoint_piece(size) * savepoint_piece(size)
$$;

-- Applies commits. The arrays have one element for each write: a size of -1
-- deletes, a base of -1 fits any version, and an epoch of 0 is a write without
-- a claim. refused lists the writes at fault by position, negated where the
-- fault is ownership. mailed names the accounts whose owners get a hint.
CREATE OR REPLACE PROCEDURE savepoint_commit(
    me bigint, my_lane integer, my_turn bigint,
    keys text[], commits integer[], versions bigint[], bases bigint[], epochs bigint[],
    starts integer[], sizes integer[], checksums integer[], bodies bytea, mailed text[],
    INOUT refused integer[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    unowned text[] := ARRAY(SELECT k FROM unnest(keys, epochs) w (k, e) WHERE e = 0);
    failed integer[];
    shrunk text[];
    shrunk_by integer[];
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_check_run(me);
    PERFORM savepoint_take_turn(me, my_lane, my_turn);
    PERFORM savepoint_lock(me, keys, unowned);

    SELECT coalesce(array_agg(CASE WHEN entitled THEN i ELSE -i END) FILTER (WHERE NOT (entitled AND based)), '{}'),
        coalesce(array_agg(commit_no) FILTER (WHERE NOT (entitled AND based)), '{}'),
        array_agg(key) FILTER (WHERE shrinks), array_agg(commit_no) FILTER (WHERE shrinks)
    INTO refused, failed, shrunk, shrunk_by
    FROM (
        SELECT w.i, w.key, w.commit_no,
            c.epoch = w.epoch AND c.server = CASE w.epoch WHEN 0 THEN 0 ELSE me END AS entitled,
            w.base IN (-1, coalesce(r.version, 0)) AS based,
            savepoint_last_start(w.size) < savepoint_last_start(r.size) AS shrinks
        FROM unnest(keys, commits, bases, epochs, sizes) WITH ORDINALITY w (key, commit_no, base, epoch, size, i)
        CROSS JOIN LATERAL (SELECT server, epoch FROM savepoint_claims WHERE key = w.key LIMIT 1) c
        LEFT JOIN LATERAL (SELECT version, size FROM savepoint_records WHERE key = w.key LIMIT 1) r ON true
    ) checked;

    DELETE FROM savepoint_pieces WHERE key = ANY (ARRAY(
        SELECT k FROM unnest(shrunk, shrunk_by) w (k, commit_no) WHERE commit_no <> ALL (failed)));

    INSERT INTO savepoint_records
    SELECT key, version, checksum, size, substring(bodies FROM start + 1 FOR least(size, savepoint_piece(size)))
    FROM unnest(keys, commits, versions, starts, sizes, checksums) w (key, commit_no, version, start, size, checksum)
    WHERE size >= 0 AND commit_no <> ALL (failed)
    ON CONFLICT (key) DO UPDATE
    SET version = excluded.version, checksum = excluded.checksum, size = excluded.size, data = excluded.data;

    INSERT INTO savepoint_pieces
    SELECT key, cut, substring(bodies FROM w.start + cut + 1 FOR least(size - cut, savepoint_piece(size)))
    FROM unnest(keys, commits, starts, sizes) w (key, commit_no, start, size),
        generate_series(savepoint_piece(size), size - 1, savepoint_piece(size)) cut
    WHERE commit_no <> ALL (failed)
    ON CONFLICT (key, start) DO UPDATE SET data = excluded.data;

    DELETE FROM savepoint_records WHERE key = ANY (ARRAY(
        SELECT k FROM unnest(keys, commits, sizes) w (k, commit_no, size) WHERE size < 0 AND commit_no <> ALL (failed)));

    PERFORM savepoint_tidy(unowned);
    UPDATE savepoint_lanes SET refusals = refused WHERE server = me AND lane = my_lane;
    COMMIT;

    -- Hints go afterwards: transactions that notify wait for each other's syncs.
    PERFORM pg_notify('savepoint_' || server, key) FROM savepoint_claims WHERE key = ANY (mailed);
    COMMIT;
END $$;

-- Returns what savepoint_commit answered in a turn. If it has not run, refused
-- is null and it never will. This always writes, so the answer is durable.
CREATE OR REPLACE PROCEDURE savepoint_settle(me bigint, my_lane integer, my_turn bigint, INOUT refused integer[] DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_check_run(me);
    INSERT INTO savepoint_lanes AS l VALUES (me, my_lane, my_turn)
    ON CONFLICT (server, lane) DO UPDATE
    SET turn = greatest(l.turn, my_turn), refusals = CASE WHEN l.turn >= my_turn THEN l.refusals END
    RETURNING refusals INTO refused;
    COMMIT;
END $$;
