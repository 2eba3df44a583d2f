-- Every write is a procedure that commits by itself. It starts once its whole
-- request has arrived and ends before it answers, so no lock ever waits on a
-- client that has frozen or died. Locks are taken in one order: the lane,
-- claims by key, servers by id. "IS TRUE" round a test of the server keeps the
-- planner on the key's index, and off all of that server's claims.

-- Starts a transaction that behaves the same whatever the server's defaults.
CREATE PROCEDURE savepoint_begin() LANGUAGE plpgsql AS $$
BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    IF current_setting('synchronous_commit') <> 'remote_apply' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    -- Calls that their clients gave up on must not pile up behind a lock.
    SET LOCAL lock_timeout = '10s';
    -- Plans are kept, and one made for an empty table must suit a full one.
    -- For the same reason keys are looked up one by one, never joined.
    SET LOCAL plan_cache_mode = force_generic_plan;
    SET LOCAL enable_seqscan = off;
    SET LOCAL jit = off;
END $$;

CREATE FUNCTION savepoint_take_turn(me bigint, my_lane integer, my_turn bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO savepoint_lanes AS l VALUES (me, my_lane, my_turn)
    ON CONFLICT (server, lane) DO UPDATE SET turn = my_turn, refusals = NULL WHERE l.turn < my_turn;
    IF NOT FOUND THEN
        RAISE 'savepoint: dropped a call that arrived after its sender had given up';
    END IF;
END $$;

-- Locks keys, and takes those in needed from any other server whose lease is over.
CREATE FUNCTION savepoint_lock(me bigint, keys text[], needed text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    lapsed bigint[];
BEGIN
    INSERT INTO savepoint_claims (key) SELECT DISTINCT k COLLATE "C" FROM unnest(keys) k ORDER BY 1
    ON CONFLICT (key) DO UPDATE SET epoch = 0 WHERE false;
    IF cardinality(needed) = 0 THEN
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
CREATE FUNCTION savepoint_tidy(keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM savepoint_claims
    WHERE key = ANY (keys) AND (server = 0 AND (heir_until > clock_timestamp()) IS NOT TRUE) IS TRUE;
END $$;

-- The size of the pieces that a record is cut into.
CREATE FUNCTION savepoint_piece(size integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN size <= 60000 THEN 3750 ELSE size END
$$;

-- Where a record's last piece starts. It is 0 for a deleted one too.
CREATE FUNCTION savepoint_last_start(size integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT (size - 1) / savepoint_piece(size) * savepoint_piece(size)
$$;

-- Applies commits. The arrays have one element for each write: a size of -1
-- deletes, a base of -1 fits any version, and an epoch of 0 is a write without
-- a claim. refused lists the writes at fault by position, negated where the
-- fault is ownership. mailed names the accounts whose owners get a hint.
CREATE PROCEDURE savepoint_commit(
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
CREATE PROCEDURE savepoint_settle(me bigint, my_lane integer, my_turn bigint, INOUT refused integer[] DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
    CALL savepoint_begin();
    INSERT INTO savepoint_lanes AS l VALUES (me, my_lane, my_turn)
    ON CONFLICT (server, lane) DO UPDATE
    SET turn = greatest(l.turn, my_turn), refusals = CASE WHEN l.turn >= my_turn THEN l.refusals END
    RETURNING refusals INTO refused;
    COMMIT;
END $$;

-- Gives up released, then takes what it can of claimed, with the turn as epoch.
-- For the rest of asked it becomes the heir, for a second unless it asks again.
CREATE PROCEDURE savepoint_exchange(
    me bigint, my_turn bigint, released text[], claimed text[], asked text[],
    INOUT granted text[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    heirs bigint[];
    owners bigint[];
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_take_turn(me, 0, my_turn);
    PERFORM savepoint_lock(me, released || claimed, claimed);

    UPDATE savepoint_claims SET heir = NULL, heir_until = NULL
    WHERE key = ANY (released || claimed) AND heir IS NOT NULL
        AND (heir_until <= clock_timestamp() AND heir <> me OR heir = me AND key = ANY (released));

    WITH freed AS (
        UPDATE savepoint_claims SET server = 0, epoch = 0
        WHERE key = ANY (released) AND (server = me) IS TRUE RETURNING heir)
    SELECT array_agg(DISTINCT heir) INTO heirs FROM freed WHERE heir IS NOT NULL;

    WITH taken AS (
        UPDATE savepoint_claims SET server = me, epoch = my_turn, heir = NULL, heir_until = NULL
        WHERE key = ANY (claimed) AND (server = me OR server = 0 AND coalesce(heir, me) = me) IS TRUE RETURNING key)
    SELECT array_agg(key) INTO granted FROM taken;

    owners := ARRAY(SELECT DISTINCT server FROM savepoint_claims WHERE key = ANY (asked) AND server <> me AND heir IS NULL);
    UPDATE savepoint_claims SET heir = me, heir_until = clock_timestamp() + interval '1 second'
    WHERE key = ANY (asked) AND server <> me AND coalesce(heir, me) = me;

    PERFORM savepoint_tidy(released);
    COMMIT;

    PERFORM pg_notify('savepoint_' || id, 'free') FROM unnest(heirs) id;
    PERFORM pg_notify('savepoint_' || id, 'wanted') FROM unnest(owners) id;
    COMMIT;
END $$;

-- Extends a lease. lost is null if there is no such server any more.
CREATE PROCEDURE savepoint_renew(me bigint, lease interval, INOUT lost bigint DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    CALL savepoint_begin();
    UPDATE savepoint_servers SET expires = clock_timestamp() + lease WHERE id = me RETURNING losses INTO lost;
    COMMIT;
END $$;

-- Ends a server: its claims are free, and none of its calls can run any more.
CREATE PROCEDURE savepoint_leave(me bigint) LANGUAGE plpgsql AS $$
DECLARE
    heirs bigint[];
BEGIN
    CALL savepoint_begin();
    DELETE FROM savepoint_servers WHERE id = me;

    CALL savepoint_begin();
    heirs := ARRAY(SELECT DISTINCT heir FROM savepoint_claims WHERE server = me AND heir IS NOT NULL);
    DELETE FROM savepoint_claims WHERE key = ANY (ARRAY(
        SELECT key FROM savepoint_claims WHERE server = me ORDER BY key FOR UPDATE));
    COMMIT;

    PERFORM pg_notify('savepoint_' || id, 'free') FROM unnest(heirs) id;
    COMMIT;
END $$;

-- Starts a lease, and clears away servers that have been dead for a month.
CREATE PROCEDURE savepoint_enter(me bigint, lease interval) LANGUAGE plpgsql AS $$
DECLARE
    dead bigint;
BEGIN
    CALL savepoint_begin();
    FOREACH dead IN ARRAY ARRAY(SELECT id FROM savepoint_servers WHERE expires < now() - interval '30 days' LIMIT 10) LOOP
        CALL savepoint_leave(dead);
    END LOOP;

    CALL savepoint_begin();
    INSERT INTO savepoint_servers VALUES (me, clock_timestamp() + lease);
    COMMIT;
END $$;
