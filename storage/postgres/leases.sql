-- A database can go back in time: a replica that lagged is promoted, or a backup
-- is restored. So each server's row notes the run of the database that it
-- entered. In any other run it can do nothing until it has entered again.

-- tables changes when the tables are loaded from a dump, or the database is copied.
-- run changes whenever the database may have gone back, and at a mere restart too.
CREATE VIEW savepoint_now AS
SELECT tables, tables || '/' || extract(epoch FROM pg_postmaster_start_time()) AS run
FROM (SELECT concat_ws('/', d.oid, o.tableoid, o.xmin) FROM savepoint_origin o, pg_database d WHERE d.datname = current_database()) t (tables);

CREATE OR REPLACE FUNCTION savepoint_tables() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT tables FROM savepoint_now);
END $$;

CREATE OR REPLACE FUNCTION savepoint_run() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT run FROM savepoint_now);
END $$;

-- Changes at a promotion or a restore, and not at a restart. A log file's name
-- starts with its timeline. Where that cannot be had, every restart counts.
CREATE OR REPLACE FUNCTION savepoint_lineage() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN savepoint_tables() || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8);
EXCEPTION WHEN OTHERS THEN
    RETURN savepoint_run();
END $$;

CREATE OR REPLACE FUNCTION savepoint_calm() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT calm_until > clock_timestamp() FROM savepoint_era);
END $$;

CREATE OR REPLACE FUNCTION savepoint_check_run(me bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM savepoint_servers WHERE id = me AND run = (SELECT run FROM savepoint_now);
    IF NOT FOUND THEN
        RAISE 'savepoint: the database has restarted, failed over or been restored since this server entered it'
            USING ERRCODE = 'SP001';
    END IF;
END $$;

-- Extends a lease.
CREATE OR REPLACE PROCEDURE savepoint_renew(me bigint, lease interval, INOUT lost bigint DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_check_run(me);
    UPDATE savepoint_servers SET expires = clock_timestamp() + lease WHERE id = me RETURNING losses INTO lost;
    COMMIT;
END $$;

-- Ends a server: its claims are free, and none of its calls can run any more.
CREATE OR REPLACE PROCEDURE savepoint_leave(me bigint) LANGUAGE plpgsql AS $$
DECLARE
    freed text[];
    heirs bigint[];
BEGIN
    CALL savepoint_begin();
    DELETE FROM savepoint_servers WHERE id = me;

    CALL savepoint_begin();
    freed := ARRAY(SELECT key FROM savepoint_claims WHERE server = me ORDER BY key FOR UPDATE);
    DELETE FROM savepoint_claims WHERE key = ANY (freed);
    DELETE FROM savepoint_waiters WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM savepoint_waiters WHERE server = me FOR UPDATE SKIP LOCKED));
    heirs := savepoint_heirs(freed);
    COMMIT;

    PERFORM pg_notify('savepoint_' || id, 'free') FROM unnest(heirs) id;
    COMMIT;
END $$;

-- Makes a server's claims those that it believes it has, as far as that is safe,
-- and returns them. Only while the database is calm can it take back one that the
-- database has lost, since nobody else has been granted anything.
CREATE OR REPLACE FUNCTION savepoint_reclaim(
    me bigint, losses_known bigint, keys text[], epochs bigint[], sinces timestamptz[], briefs boolean[]
) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    let_go text[] := ARRAY(SELECT key FROM savepoint_claims WHERE server = me EXCEPT SELECT unnest(keys));
    may_take boolean;
    displaced bigint[] := '{}';
    held record;
BEGIN
    PERFORM savepoint_lock(me, keys || let_go, '{}');
    UPDATE savepoint_claims SET server = 0, epoch = 0 WHERE key = ANY (let_go) AND (server = me) IS TRUE;

    -- Losses that it has not heard of mean that some of its beliefs were wrong already.
    may_take := savepoint_calm() AND (SELECT losses <= losses_known FROM savepoint_servers WHERE id = me);
    FOR held IN
        SELECT w.*, c.server FROM unnest(keys, epochs, sinces, briefs) w (key, epoch, since, brief),
            LATERAL (SELECT server, since FROM savepoint_claims WHERE key = w.key LIMIT 1) c
        WHERE c.server = me AND c.since IS DISTINCT FROM w.since
            OR may_take AND c.server <> me AND (c.server = 0 OR c.since IS NULL OR c.since < w.since)
    LOOP
        UPDATE savepoint_claims SET server = me, epoch = held.epoch, since = held.since, brief = held.brief, heir_until = NULL
        WHERE key = held.key;
        IF held.server <> me AND held.server <> ALL (displaced) THEN
            displaced := displaced || held.server;
        END IF;
    END LOOP;

    PERFORM FROM savepoint_servers WHERE id = ANY (displaced || me) ORDER BY id FOR NO KEY UPDATE;
    -- A server that has yet to enter again finds out which claims are left when it does.
    UPDATE savepoint_servers SET losses = losses + 1 WHERE id = ANY (displaced) AND run = savepoint_run();
    PERFORM savepoint_tidy(keys || let_go);
    RETURN ARRAY(SELECT key FROM savepoint_claims WHERE server = me);
END $$;

-- Starts a lease, or takes it up again in another run of the database. A server
-- gives the run and lineage that it knew, which are empty at first. kept is null
-- if it has been forgotten. unseen is how long ago, by what the database has,
-- it last renewed its lease. Servers that have been dead for a month are cleared away.
CREATE OR REPLACE PROCEDURE savepoint_enter(
    me bigint, my_turn bigint, lease interval, my_name text, my_readable_by bigint,
    keys text[], epochs bigint[], sinces timestamptz[], briefs boolean[],
    INOUT my_run text, INOUT my_lineage text, INOUT my_losses bigint,
    INOUT tables text DEFAULT NULL, INOUT unseen interval DEFAULT NULL, INOUT kept text[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    dead bigint;
    lineage_now text;
BEGIN
    CALL savepoint_begin();
    -- A restore adds this constraint last.
    IF NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = 'savepoint_lanes'::regclass AND contype = 'f') THEN
        RAISE 'savepoint: the tables are not whole, as while a dump is being restored';
    END IF;
    unseen := (SELECT clock_timestamp() - (expires - lease) FROM savepoint_servers WHERE id = me);
    IF unseen IS NULL AND my_run = savepoint_run() THEN
        RETURN;
    END IF;

    lineage_now := savepoint_lineage();
    -- A mere restart brings grace. Anything more brings calm, below.
    UPDATE savepoint_era SET run = savepoint_run(),
        grace_until = CASE WHEN lineage = lineage_now THEN clock_timestamp() + lease ELSE '-infinity' END
    WHERE run <> savepoint_run();
    UPDATE savepoint_era SET lineage = lineage_now, began = clock_timestamp() WHERE lineage <> lineage_now;
    IF my_lineage NOT IN ('', lineage_now) OR FOUND AND EXISTS (SELECT FROM savepoint_servers) THEN
        UPDATE savepoint_era SET calm_until = began + lease WHERE calm_until < began + lease;
    END IF;
    INSERT INTO savepoint_servers (id, expires, name, readable_by)
    VALUES (me, clock_timestamp() + lease, my_name, my_readable_by) ON CONFLICT DO NOTHING;

    IF my_run = '' THEN
        FOREACH dead IN ARRAY ARRAY(SELECT id FROM savepoint_servers WHERE expires < now() - interval '30 days' LIMIT 10) LOOP
            CALL savepoint_leave(dead);
        END LOOP;
    END IF;

    CALL savepoint_begin();
    PERFORM savepoint_take_turn(me, 0, my_turn);
    kept := savepoint_reclaim(me, my_losses, keys, epochs, sinces, briefs);
    UPDATE savepoint_servers SET run = savepoint_run(), expires = clock_timestamp() + lease WHERE id = me
    RETURNING run, lineage_now, losses, savepoint_tables() INTO my_run, my_lineage, my_losses, tables;
    COMMIT;
END $$;
