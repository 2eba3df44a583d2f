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

-- Notes that a turn has run, with nothing refused so far.
CREATE OR REPLACE FUNCTION savepoint_take_turn(me bigint, my_lane integer, my_turn bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO savepoint_lanes AS l VALUES (me, my_lane, my_turn, '{}')
    ON CONFLICT (server, lane) DO UPDATE SET turn = my_turn, refusals = '{}' WHERE l.turn < my_turn;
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
            AND NOT EXISTS (SELECT FROM savepoint_era e WHERE e.grace_until > clock_timestamp() AND e.run <> savepoint_servers.run)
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

-- Applies commits. The arrays have one element for each write: a size of -1
-- deletes, a base of -1 fits any version, and an epoch of 0 is a write without
-- a claim. refused lists the writes at fault by position, negated where the
-- fault is ownership. mailed names the accounts whose owners get a hint.
--
-- A write is a delta unless its element of logs is null. That is the length of the
-- log that it builds on, and totals has the size of the record that it makes.
-- The arrays of entries are as for savepoint_cells.
-- Servers of the first release give nothing after mailed.
CREATE OR REPLACE PROCEDURE savepoint_commit(
    me bigint, my_lane integer, my_turn bigint,
    keys text[], commits integer[], versions bigint[], bases bigint[], epochs bigint[],
    starts integer[], sizes integer[], checksums integer[], bodies bytea, mailed text[],
    INOUT refused integer[] DEFAULT NULL,
    logs integer[] DEFAULT NULL, totals integer[] DEFAULT NULL,
    entry_labels text[] DEFAULT NULL, entry_versions bigint[] DEFAULT NULL, entry_marks bytea[] DEFAULT NULL,
    entry_values bytea[] DEFAULT NULL, entry_accounts bytea[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    unowned text[] := '{}';
    failed integer[];
    former integer[];
    halved text[];
    halved_by integer[];
    has_bases boolean;
    has_deltas boolean;
    fills_pages boolean;
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_check_run(me);
    PERFORM savepoint_take_turn(me, my_lane, my_turn);
    IF 0 = ANY (epochs) THEN
        unowned := ARRAY(SELECT k FROM unnest(keys, epochs) w (k, e) WHERE e = 0);
    END IF;
    PERFORM savepoint_lock(me, keys, unowned);

    SELECT coalesce(array_agg(CASE WHEN entitled THEN i ELSE -i END) FILTER (WHERE NOT (entitled AND based)), '{}'),
        coalesce(array_agg(commit_no) FILTER (WHERE NOT (entitled AND based)), '{}'),
        array_agg(was ORDER BY i), array_agg(key) FILTER (WHERE halves), array_agg(commit_no) FILTER (WHERE halves),
        bool_or(log IS NULL), bool_or(log IS NOT NULL), bool_or(savepoint_pages(log + size) > savepoint_pages(log))
    INTO refused, failed, former, halved, halved_by, has_bases, has_deltas, fills_pages
    FROM (
        SELECT w.i, w.key, w.commit_no, w.log, w.size, r.size AS was,
            c.epoch = w.epoch AND c.server = CASE w.epoch WHEN 0 THEN 0 ELSE me END AS entitled,
            w.base IN (-1, coalesce(r.version, 0)) AND (w.log IS NULL OR w.log = coalesce(
                (SELECT length FROM savepoint_tips WHERE key = w.key AND version = r.version), 0)) AS based,
            w.log IS NULL AND w.size < r.size / 2 AS halves
        FROM unnest(keys, commits, bases, epochs, sizes, logs) WITH ORDINALITY w (key, commit_no, base, epoch, size, log, i)
        CROSS JOIN LATERAL (SELECT server, epoch FROM savepoint_claims WHERE key = w.key LIMIT 1) c
        LEFT JOIN LATERAL (SELECT version, size FROM savepoint_records WHERE key = w.key LIMIT 1) r ON true
        OFFSET 0
    ) checked;

    -- From here on, each step passes over the commits in failed.
    IF halved IS NOT NULL THEN -- deletes are among these
        PERFORM savepoint_clear(ARRAY(SELECT k FROM unnest(halved, halved_by) w (k, commit_no) WHERE commit_no <> ALL (failed)));
    END IF;
    IF has_bases THEN
        PERFORM savepoint_put_bases(keys, commits, versions, starts, sizes, checksums, logs, former, bodies, failed);
    END IF;
    IF fills_pages THEN
        PERFORM savepoint_put_pages(keys, commits, starts, sizes, logs, bodies, failed);
    END IF;
    IF has_deltas THEN
        PERFORM savepoint_put_tips(keys, commits, versions, starts, sizes, checksums, logs, totals, bodies, failed);
    END IF;
    IF -1 = ANY (sizes) THEN
        DELETE FROM savepoint_records WHERE key = ANY (ARRAY(
            SELECT k FROM unnest(keys, commits, sizes) w (k, commit_no, size) WHERE size < 0 AND commit_no <> ALL (failed)));
    END IF;
    PERFORM savepoint_index(keys, commits, sizes, failed, entry_labels, entry_versions, entry_marks, entry_values, entry_accounts);

    IF cardinality(unowned) > 0 THEN
        PERFORM savepoint_tidy(unowned);
    END IF;
    IF cardinality(refused) > 0 THEN
        UPDATE savepoint_lanes SET refusals = refused WHERE server = me AND lane = my_lane;
    END IF;
    COMMIT;

    -- Hints go afterwards: transactions that notify wait for each other's syncs.
    IF cardinality(mailed) > 0 THEN
        PERFORM pg_notify('savepoint_' || server, key) FROM savepoint_claims WHERE key = ANY (mailed);
        COMMIT;
    END IF;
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
