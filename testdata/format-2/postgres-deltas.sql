--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: savepoint_above(integer, bytea, bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_above(index_id integer, own_value bytea, own_account bytea) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    m savepoint_milestones;
    counted bigint;
BEGIN
    SELECT * INTO m FROM savepoint_milestones
    WHERE index = index_id AND above IS NOT NULL AND NOT savepoint_is_above(own_value, own_account, value, account)
    ORDER BY value, account DESC LIMIT 1;
    IF NOT FOUND THEN
        counted := (SELECT count(*) FROM savepoint_entries WHERE index = index_id AND value > own_value);
    ELSE
        counted := m.above + savepoint_passed(m.id);
    END IF;
    IF m.value > own_value THEN
        counted := counted + (SELECT count(*) FROM savepoint_entries WHERE index = index_id AND value = m.value AND account >= m.account)
            + (SELECT count(*) FROM savepoint_entries WHERE index = index_id AND value < m.value AND value > own_value);
    END IF;
    RETURN counted + (SELECT count(*) FROM savepoint_entries WHERE index = index_id AND value = own_value
        AND account >= CASE WHEN m.value = own_value THEN m.account ELSE '' END AND account < own_account);
END $$;


--
-- Name: savepoint_account_order(bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_account_order(account bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE WHEN length(account) <= 1024 THEN account
        ELSE substring(account FOR 1024) || substring(sha256(account) FOR 16) END
$$;


--
-- Name: savepoint_begin(); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_begin()
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: savepoint_calm(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_calm() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (SELECT calm_until > clock_timestamp() FROM savepoint_era);
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: savepoint_entries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_entries (
    version bigint DEFAULT '-1'::integer NOT NULL,
    index integer NOT NULL,
    stale boolean DEFAULT true NOT NULL,
    behind boolean DEFAULT false NOT NULL,
    mended boolean DEFAULT false NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    value bytea,
    account bytea,
    long_account bytea,
    skipped bigint DEFAULT 0 NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_insert_scale_factor='0.01');

ALTER TABLE ONLY public.savepoint_entries REPLICA IDENTITY FULL;


--
-- Name: savepoint_cells(integer, bigint, integer, integer[], text[], bigint[], bytea[], bytea[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_cells(index_id integer, wanted bigint, r integer, columns integer[], keys text[], versions bigint[], encoded bytea[], accounts bytea[]) RETURNS SETOF public.savepoint_entries
    LANGUAGE sql STABLE
    AS $$
    SELECT versions[r], index_id, false, versions[r] <> wanted, false, keys[w] COLLATE "C", encoded[(r - 1) * cardinality(keys) + w],
        savepoint_account_order(accounts[w]), CASE WHEN length(accounts[w]) > 1024 THEN accounts[w] END, 0::bigint
    FROM unnest(columns) w
$$;


--
-- Name: savepoint_check_run(bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_check_run(me bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM FROM savepoint_servers WHERE id = me AND run = (SELECT run FROM savepoint_now);
    IF NOT FOUND THEN
        RAISE 'savepoint: the database has restarted, failed over or been restored since this server entered it'
            USING ERRCODE = 'SP001';
    END IF;
END $$;


--
-- Name: savepoint_clear(text[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_clear(keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM savepoint_pieces WHERE key = ANY (keys);
    DELETE FROM savepoint_tips WHERE key = ANY (keys);
    DELETE FROM savepoint_deltas WHERE key = ANY (keys);
END $$;


--
-- Name: savepoint_commit(bigint, integer, bigint, text[], integer[], bigint[], bigint[], bigint[], integer[], integer[], integer[], bytea, text[], integer[], integer[], integer[], text[], bigint[], bytea[], bytea[], bytea[]); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_commit(IN me bigint, IN my_lane integer, IN my_turn bigint, IN keys text[], IN commits integer[], IN versions bigint[], IN bases bigint[], IN epochs bigint[], IN starts integer[], IN sizes integer[], IN checksums integer[], IN bodies bytea, IN mailed text[], INOUT refused integer[] DEFAULT NULL::integer[], IN logs integer[] DEFAULT NULL::integer[], IN totals integer[] DEFAULT NULL::integer[], IN entry_labels text[] DEFAULT NULL::text[], IN entry_versions bigint[] DEFAULT NULL::bigint[], IN entry_marks bytea[] DEFAULT NULL::bytea[], IN entry_values bytea[] DEFAULT NULL::bytea[], IN entry_accounts bytea[] DEFAULT NULL::bytea[])
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: savepoint_declare(bigint, text, text[], text[], bigint); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_declare(IN me bigint, IN space text, IN names text[], IN types text[], IN wanted bigint)
    LANGUAGE plpgsql
    AS $$
DECLARE
    ids integer[];
BEGIN
    CALL savepoint_begin();
    PERFORM pg_advisory_xact_lock(savepoint_index_lock());
    WITH declared AS (
        INSERT INTO savepoint_indexes AS x (namespace, name, type, version)
        SELECT space, n, t, wanted FROM unnest(names, types) w (n, t)
        ON CONFLICT (namespace, name, type) DO UPDATE SET round = x.round + 1 RETURNING id
    )
    SELECT array_agg(id) INTO ids FROM declared;
    DELETE FROM savepoint_declarers WHERE index = ANY (ids) AND (server = me OR savepoint_is_gone(server));
    INSERT INTO savepoint_declarers SELECT unnest(ids), me, wanted;
    UPDATE savepoint_indexes x SET version = d.highest, built_to = ''
    FROM (SELECT index, max(version) AS highest FROM savepoint_declarers WHERE index = ANY (ids) GROUP BY index) d
    WHERE x.id = d.index AND x.version <> d.highest;
    COMMIT;
END $$;


--
-- Name: savepoint_drop(text, text, text); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_drop(IN space text, IN index_name text, IN index_type text)
    LANGUAGE plpgsql
    AS $$
BEGIN
    CALL savepoint_begin();
    PERFORM pg_advisory_xact_lock(savepoint_index_lock());
    DELETE FROM savepoint_indexes WHERE namespace = space AND name = index_name AND type = index_type;
    CALL savepoint_begin();
    SET LOCAL enable_seqscan = on;
    DELETE FROM savepoint_entries WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM savepoint_entries WHERE index NOT IN (SELECT id FROM savepoint_indexes) FOR UPDATE SKIP LOCKED));
    COMMIT;
END $$;


--
-- Name: savepoint_enter(bigint, bigint, interval, text, bigint, text[], bigint[], timestamp with time zone[], boolean[], text, text, bigint, text, interval, text[]); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_enter(IN me bigint, IN my_turn bigint, IN lease interval, IN my_name text, IN my_readable_by bigint, IN keys text[], IN epochs bigint[], IN sinces timestamp with time zone[], IN briefs boolean[], INOUT my_run text, INOUT my_lineage text, INOUT my_losses bigint, INOUT tables text DEFAULT NULL::text, INOUT unseen interval DEFAULT NULL::interval, INOUT kept text[] DEFAULT NULL::text[])
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: savepoint_exchange(bigint, bigint, text[], text[], text[], text[]); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_exchange(IN me bigint, IN my_turn bigint, IN released text[], IN claimed text[], IN asked text[], INOUT granted text[] DEFAULT NULL::text[])
    LANGUAGE plpgsql
    AS $$
DECLARE
    granted_at timestamptz;
    in_use text[];
BEGIN
    CALL savepoint_exchange_claims(me, my_turn, released, claimed, asked, '{}', granted, granted_at, in_use);
END $$;


--
-- Name: savepoint_exchange_claims(bigint, bigint, text[], text[], text[], text[], text[], timestamp with time zone, text[]); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_exchange_claims(IN me bigint, IN my_turn bigint, IN released text[], IN claimed text[], IN asked text[], IN borrowed text[], INOUT granted text[] DEFAULT NULL::text[], INOUT granted_at timestamp with time zone DEFAULT NULL::timestamp with time zone, INOUT in_use text[] DEFAULT NULL::text[])
    LANGUAGE plpgsql
    AS $$
DECLARE
    calm boolean;
    awaited text[];
    heirs bigint[];
    owners bigint[];
    hints text[];
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_check_run(me);
    PERFORM savepoint_take_turn(me, 0, my_turn);
    PERFORM savepoint_lock(me, released || claimed, claimed);
    granted := '{}';
    granted_at := clock_timestamp();

    WITH gone AS (
        DELETE FROM savepoint_waiters WHERE key = ANY (released || claimed)
            AND CASE server WHEN me THEN key = ANY (released) ELSE until <= granted_at END RETURNING key)
    UPDATE savepoint_claims SET heir_until = NULL WHERE key = ANY (ARRAY(SELECT key FROM gone));

    IF cardinality(released) > 0 THEN
        UPDATE savepoint_claims SET server = 0, epoch = 0 WHERE key = ANY (released) AND (server = me) IS TRUE;
        heirs := savepoint_heirs(released);
    END IF;

    IF cardinality(claimed) > 0 THEN
        calm := savepoint_calm();
        WITH taken AS (
            UPDATE savepoint_claims c SET server = me, epoch = my_turn, since = granted_at, brief = key = ANY (borrowed), heir_until = NULL
            WHERE key = ANY (claimed) AND (server = me OR server = 0 AND NOT calm AND me = coalesce((
                SELECT server FROM savepoint_waiters WHERE key = c.key ORDER BY since LIMIT 1), me)) IS TRUE
            RETURNING key)
        SELECT coalesce(array_agg(key), '{}') INTO granted FROM taken;

        IF cardinality(granted) < cardinality(claimed) THEN
            in_use := ARRAY(SELECT key FROM savepoint_claims
                WHERE key = ANY (claimed) AND (server NOT IN (0, me) AND NOT brief AND NOT calm) IS TRUE);
            awaited := ARRAY((SELECT unnest(claimed) EXCEPT SELECT unnest(in_use) UNION SELECT unnest(asked)) EXCEPT SELECT unnest(granted));
            -- A place that has most of its time left is not renewed, since each exchange would do that for all who wait.
            INSERT INTO savepoint_waiters AS w SELECT k, me, granted_at, granted_at + interval '1 second' FROM unnest(awaited) k
            ON CONFLICT (key, server) DO UPDATE SET until = excluded.until WHERE w.until < granted_at + interval '900 ms';

            -- The hint names the claim, which spares its owner a query. A server of the
            -- first release has no name, and knows only the bare word.
            SELECT array_agg(server), array_agg(CASE WHEN (SELECT name FROM savepoint_servers WHERE id = c.server) IS NULL
                THEN 'wanted' ELSE concat_ws(' ', 'wanted', epoch, key) END)
            INTO owners, hints FROM savepoint_claims c WHERE key = ANY (asked) AND (server NOT IN (0, me) AND heir_until IS NULL) IS TRUE;
            UPDATE savepoint_claims SET heir_until = granted_at + interval '1 second'
            WHERE key = ANY (asked) AND server <> me AND (heir_until >= granted_at + interval '900 ms') IS NOT TRUE;
        END IF;
        DELETE FROM savepoint_waiters WHERE key = ANY (ARRAY(SELECT unnest(claimed) EXCEPT SELECT unnest(awaited))) AND server = me;
    END IF;

    IF cardinality(released || awaited) > 0 THEN
        PERFORM savepoint_tidy(released || awaited);
    END IF;

    -- Only a grant has to be durable, and it makes all before it so. If a crash takes
    -- a release, its server lets go again as it enters; one that waits asks again.
    IF cardinality(granted) = 0 THEN
        SET LOCAL synchronous_commit = off;
    ELSIF cardinality(heirs) > 0 OR owners IS NOT NULL THEN
        COMMIT; -- transactions that notify wait for each other's syncs
    END IF;
    IF cardinality(heirs) > 0 OR owners IS NOT NULL THEN
        PERFORM pg_notify('savepoint_' || id, hint) FROM (SELECT unnest(heirs), 'free' UNION ALL SELECT * FROM unnest(owners, hints)) h (id, hint);
    END IF;
    COMMIT;
END $$;


--
-- Name: savepoint_fetch(text[], integer[], integer[], integer); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_fetch(keys text[], lengths integer[], limits integer[], most_base integer) RETURNS TABLE(asked bigint, at_version bigint, record_size integer, base_length integer, base_sum integer, base bytea, log_length integer, log_sum integer, log bytea)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET work_mem TO '1GB'
    AS $$
BEGIN
    RETURN QUERY SELECT w.i, r.version, coalesce(t.size, r.size), r.size, r.checksum,
        CASE WHEN n.too_long OR w.length < t.size OR n.of_base > most_base THEN NULL
            WHEN n.of_base <= savepoint_piece(r.size) THEN substring(r.data FOR least(octet_length(r.data), n.of_base))
            ELSE substring(r.data || (SELECT coalesce(string_agg(data, '' ORDER BY start), '')
                FROM savepoint_pieces WHERE key = w.key AND start < n.of_base) FOR n.of_base) END,
        coalesce(t.length, 0), coalesce(t.checksum, 0),
        CASE WHEN t.size IS NOT NULL AND w.length > 0 AND NOT n.too_long THEN t.data || (
            SELECT coalesce(string_agg(data, '' ORDER BY page DESC), '') FROM savepoint_deltas
            WHERE key = w.key AND page < savepoint_pages(t.length)
                AND page >= CASE WHEN w.length < t.size THEN (t.length - w.length - 9) / 3750 ELSE 0 END) END
    FROM unnest(keys, lengths, limits) WITH ORDINALITY w (key, length, most, i)
    CROSS JOIN LATERAL (SELECT version, size, checksum, data FROM savepoint_records WHERE key = w.key LIMIT 1) r
    LEFT JOIN LATERAL (SELECT size, length, checksum, data FROM savepoint_tips WHERE key = w.key AND version = r.version LIMIT 1) t ON true
    CROSS JOIN LATERAL (SELECT least(coalesce(t.size, r.size), w.length) > w.most,
        CASE WHEN t.size IS NULL THEN least(r.size, w.length) ELSE r.size END) n (too_long, of_base);
END $$;


--
-- Name: savepoint_find(integer, integer, bytea, bytea, bytea, bytea, bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_find(index_id integer, direction integer, last_value bytea, last_account bytea, low bytea, below bytea, most bigint) RETURNS SETOF public.savepoint_entries
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    highest bytea;
BEGIN
    IF last_value IS NOT NULL AND direction = 2 THEN
        RETURN QUERY SELECT * FROM savepoint_entries
            WHERE index = index_id AND value = last_value AND account < last_account ORDER BY account DESC LIMIT most;
    ELSIF last_value IS NOT NULL THEN
        RETURN QUERY SELECT * FROM savepoint_entries
            WHERE index = index_id AND value = last_value AND account > last_account ORDER BY account LIMIT most;
    END IF;
    IF direction = 0 THEN
        RETURN QUERY SELECT * FROM savepoint_entries
            WHERE index = index_id AND value >= low AND value < below ORDER BY value DESC, account LIMIT most;
    ELSIF direction = 2 THEN
        RETURN QUERY SELECT * FROM savepoint_entries
            WHERE index = index_id AND value >= low AND value < below ORDER BY value, account DESC LIMIT most;
    ELSE
        -- The database's index has this order only within one value. The page's highest
        -- value may be that of a million accounts, so those below it are sorted apart.
        SELECT value INTO highest FROM (
            SELECT value FROM savepoint_entries WHERE index = index_id AND value >= low AND value < below ORDER BY value LIMIT most
        ) page ORDER BY value DESC LIMIT 1;
        RETURN QUERY SELECT * FROM savepoint_entries
            WHERE index = index_id AND value >= low AND value < highest ORDER BY value, account;
        RETURN QUERY SELECT * FROM savepoint_entries WHERE index = index_id AND value = highest ORDER BY account LIMIT most;
    END IF;
END $$;


--
-- Name: savepoint_heirs(text[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_heirs(freed text[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT server FROM unnest(freed) k, LATERAL (
        SELECT server FROM savepoint_waiters WHERE key = k AND until > clock_timestamp() ORDER BY since LIMIT 1) heir);
END $$;


--
-- Name: savepoint_index(text[], integer[], integer[], integer[], text[], bigint[], bytea[], bytea[], bytea[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_index(keys text[], commits integer[], sizes integer[], failed integer[], labels text[], versions bigint[], marks bytea[], encoded bytea[], accounts bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET enable_bitmapscan TO 'off'
    AS $$
DECLARE
    x savepoint_indexes;
    own integer[]; -- the rows of an index
    r integer;
    own_marks bytea;
    given integer[]; -- the columns that may change their entries
    changed integer;
    trusts_repeats boolean;
    has_all boolean;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(savepoint_index_lock());
    FOR x IN SELECT * FROM savepoint_indexes WHERE namespace = split_part(keys[1], '/', 1) LOOP
        IF own IS NULL AND -1 = ANY (sizes) THEN
            DELETE FROM savepoint_entries USING unnest(keys, commits, sizes) w (k, c, size) WHERE key = k AND size < 0 AND c <> ALL (failed);
        END IF;
        own := coalesce(array_positions(labels, x.name || ' ' || x.type), '{}');
        has_all := false;
        FOREACH r IN ARRAY own LOOP
            own_marks := marks[r];
            has_all := has_all OR position(decode('00', 'hex') IN own_marks) = 0;
            -- A repeated value is in its entry already, unless the index is being built or is of another version.
            trusts_repeats := versions[r] = x.version AND x.built_to IS NULL;
            CONTINUE WHEN trusts_repeats AND position(decode('01', 'hex') IN own_marks) = 0;
            given := ARRAY(SELECT w FROM generate_series(1, cardinality(keys)) w
                WHERE get_byte(own_marks, w - 1) BETWEEN 1 AND CASE WHEN trusts_repeats THEN 1 ELSE 2 END AND commits[w] <> ALL (failed));

            UPDATE savepoint_entries e
            SET version = n.version, stale = false, behind = n.behind, mended = false, skipped = 0,
                value = n.value, account = n.account, long_account = n.long_account
            FROM savepoint_cells(x.id, x.version, r, given, keys, versions, encoded, accounts) n
            WHERE e.key = n.key AND e.index = x.id
                AND (e.value IS DISTINCT FROM n.value OR e.version <> n.version OR e.behind <> n.behind OR e.stale OR e.mended);
            GET DIAGNOSTICS changed = ROW_COUNT;
            CONTINUE WHEN changed = cardinality(given);
            INSERT INTO savepoint_entries SELECT * FROM savepoint_cells(x.id, x.version, r, given, keys, versions, encoded, accounts) n
            WHERE NOT EXISTS (SELECT FROM savepoint_entries WHERE key = n.key AND index = x.id);
        END LOOP;
        CONTINUE WHEN has_all;

        PERFORM savepoint_outdate(x.id, array_agg(keys[w]), 0) FROM generate_subscripts(keys, 1) w
        WHERE sizes[w] >= 0 AND starts_with(keys[w], x.namespace || '/accounts/') AND commits[w] <> ALL (failed)
            AND NOT EXISTS (SELECT FROM unnest(own) o WHERE get_byte(marks[o], w - 1) > 0)
        HAVING count(*) > 0;
    END LOOP;
END $$;


--
-- Name: savepoint_index_lock(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_index_lock() RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT x'73617665696e6478'::bigint
$$;


--
-- Name: savepoint_is_above(bytea, bytea, bytea, bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_is_above(value bytea, account bytea, other_value bytea, other_account bytea) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT value >= other_value AND (value <> other_value OR account < other_account)
$$;


--
-- Name: savepoint_is_gone(bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_is_gone(server bigint) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT NOT EXISTS (SELECT FROM savepoint_servers s, savepoint_era e
        WHERE s.id = server AND greatest(s.expires, CASE WHEN s.run <> e.run THEN e.grace_until END) > clock_timestamp())
$$;


--
-- Name: savepoint_last_start(integer); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_last_start(size integer) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT (size - 1) / savepoint_piece(size) * savepoint_piece(size)
$$;


--
-- Name: savepoint_leave(bigint); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_leave(IN me bigint)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: savepoint_lineage(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_lineage() RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN savepoint_tables() || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8);
EXCEPTION WHEN OTHERS THEN
    RETURN savepoint_run();
END $$;


--
-- Name: savepoint_lock(bigint, text[], text[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_lock(me bigint, keys text[], needed text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: savepoint_mend(text[], bigint[], boolean[], boolean[], text[], bigint[], bytea[], bytea[], bytea[]); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_mend(IN keys text[], IN read bigint[], IN skips boolean[], IN carried boolean[], IN labels text[], IN versions bigint[], IN marks bytea[], IN encoded bytea[], IN accounts bytea[])
    LANGUAGE plpgsql
    AS $$
DECLARE
    x record;
    as_read boolean[]; -- by column; null where the record has gone
    same boolean;
    replaces boolean;
    given integer[];
BEGIN
    CALL savepoint_begin();
    SET LOCAL enable_bitmapscan = off;
    PERFORM savepoint_lock(0, keys, '{}');
    PERFORM pg_advisory_xact_lock_shared(savepoint_index_lock());
    as_read := ARRAY(SELECT (SELECT carried[w] OR read[w] IN (-1, version) FROM savepoint_records WHERE key = keys[w]) FROM generate_subscripts(keys, 1) w ORDER BY w);
    FOR x IN SELECT i.*, r FROM generate_subscripts(labels, 1) r
        JOIN savepoint_indexes i ON i.namespace = split_part(keys[1], '/', 1) AND labels[r] = i.name || ' ' || i.type
    LOOP
        -- The entry of a record that has been written since takes the value, and stays stale.
        FOR same, replaces, given IN SELECT as_read[w], carried[w], array_agg(w) FROM generate_subscripts(keys, 1) w
            WHERE get_byte(marks[x.r], w - 1) > 0 AND NOT skips[w] AND as_read[w] IS NOT NULL GROUP BY 1, 2
        LOOP
            UPDATE savepoint_entries e
            SET version = n.version, stale = NOT same, behind = n.behind, mended = same, skipped = 0,
                value = n.value, account = n.account, long_account = n.long_account
            FROM savepoint_cells(x.id, x.version, x.r, given, keys, versions, encoded, accounts) n
            WHERE e.key = n.key AND e.index = x.id AND (replaces OR e.stale OR NOT n.behind AND (e.behind OR e.version <> n.version));
            INSERT INTO savepoint_entries SELECT version, index, NOT same, behind, same, key, value, account, long_account
            FROM savepoint_cells(x.id, x.version, x.r, given, keys, versions, encoded, accounts) n
            WHERE NOT EXISTS (SELECT FROM savepoint_entries WHERE key = n.key AND index = x.id);
        END LOOP;

        PERFORM savepoint_outdate(x.id, array_agg(keys[w]), x.round) FROM generate_subscripts(keys, 1) w
        WHERE get_byte(marks[x.r], w - 1) > 0 AND skips[w] AND as_read[w] AND versions[x.r] = x.version AND NOT EXISTS (
            SELECT FROM savepoint_entries WHERE key = keys[w] AND index = x.id AND NOT (stale OR behind) AND version = x.version)
        HAVING count(*) > 0;
    END LOOP;
    PERFORM savepoint_tidy(keys);
    COMMIT;
END $$;


--
-- Name: savepoint_number(text, bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_number(type text, value bytea) RETURNS numeric
    LANGUAGE plpgsql IMMUTABLE STRICT
    SET extra_float_digits TO '1'
    AS $$
DECLARE
    bits bigint := ('x' || encode(value, 'hex'))::bit(64)::bigint;
    sign integer := CASE WHEN bits < 0 THEN 1 ELSE -1 END;
    exponent integer;
    fraction bigint;
    number float8;
BEGIN
    IF starts_with(type, 'int') THEN
        RETURN bits # (1::bigint << 63);
    ELSIF starts_with(type, 'uint') THEN
        RETURN bits + CASE WHEN bits < 0 THEN 18446744073709551616 ELSE 0 END;
    END IF;
    bits := CASE sign WHEN 1 THEN bits ELSE ~bits END;
    exponent := (bits >> 52) & 2047;
    fraction := bits & ((1::bigint << 52) - 1);
    number := sign * CASE exponent
        WHEN 2047 THEN 'Infinity'::float8
        WHEN 0 THEN fraction * power(2::float8, -1074)
        ELSE (fraction + (1::bigint << 52)) * power(2::float8, exponent - 1075) END;
    RETURN CASE type WHEN 'float32' THEN number::real::text ELSE number::text END;
END $$;


--
-- Name: savepoint_outdate(integer, text[], bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_outdate(index_id integer, keys text[], skipped_in bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE savepoint_entries e SET stale = true, mended = false, skipped = skipped_in
    FROM unnest(keys) k WHERE e.key = k AND e.index = index_id AND (NOT e.stale OR e.skipped <> skipped_in);
    INSERT INTO savepoint_entries (index, key, skipped)
    SELECT index_id, k, skipped_in FROM unnest(keys) k WHERE NOT EXISTS (SELECT FROM savepoint_entries WHERE key = k AND index = index_id);
END $$;


--
-- Name: savepoint_owners(text[], bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_owners(keys text[], me bigint) RETURNS TABLE(asked bigint, here boolean, server_name text, oldest_reader bigint, briefly boolean)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY SELECT w.i, s.id = me, coalesce(s.name, ''), coalesce(s.readable_by, 0), c.brief
    FROM unnest(keys) WITH ORDINALITY w (key, i),
        LATERAL (SELECT server, brief FROM savepoint_claims WHERE key = w.key LIMIT 1) c,
        LATERAL (SELECT id, name, readable_by FROM savepoint_servers WHERE id = c.server AND expires > now() LIMIT 1) s;
END $$;


--
-- Name: savepoint_pages(integer); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_pages(length integer) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT (length - 1) / 3750
$$;


--
-- Name: savepoint_pass(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_pass() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    index_id integer;
    steps bytea[];
BEGIN
    IF NOT EXISTS (SELECT FROM moved) THEN
        RETURN NULL;
    ELSIF TG_OP = 'UPDATE' THEN
        -- Comparing every entry with every milestone took a quarter of the time of its update.
        -- So entries are first added up by the nearest milestone's value at or below theirs.
        -- Only one that has that very value keeps its account; the rest are above all who have it.
        FOR index_id, steps IN SELECT index, array_agg(value ORDER BY value) FROM savepoint_milestones
            WHERE index = ANY (ARRAY(SELECT DISTINCT index FROM moved)) GROUP BY index
        LOOP
            INSERT INTO savepoint_passings
            SELECT m.id, sum(e.change)
            FROM (
                SELECT step, CASE WHEN value = steps[step] THEN account END AS account, sum(change) AS change
                FROM (SELECT value, account, 1 AS change, width_bucket(value, steps) AS step FROM moved WHERE index = index_id
                    UNION ALL SELECT value, account, -1, width_bucket(value, steps) FROM former WHERE index = index_id OFFSET 0) stepped
                WHERE step > 0 GROUP BY 1, 2) e
            JOIN savepoint_milestones m ON m.index = index_id AND savepoint_is_above(steps[step], e.account, m.value, m.account) IS NOT FALSE
            GROUP BY m.id HAVING sum(e.change) <> 0;
        END LOOP;
    ELSE
        INSERT INTO savepoint_passings
        SELECT m.id, count(*) * CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END
        FROM moved e JOIN savepoint_milestones m ON m.index = e.index AND savepoint_is_above(e.value, e.account, m.value, m.account)
        GROUP BY m.id;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: savepoint_passed(bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_passed(milestone_id bigint) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(sum(change), 0)::bigint FROM savepoint_passings WHERE milestone = milestone_id
$$;


--
-- Name: savepoint_piece(integer); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_piece(size integer) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE WHEN size <= 60000 THEN 3750 ELSE size END
$$;


--
-- Name: savepoint_put_bases(text[], integer[], bigint[], integer[], integer[], integer[], integer[], integer[], bytea, integer[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_put_bases(keys text[], commits integer[], versions bigint[], starts integer[], sizes integer[], checksums integer[], logs integer[], former integer[], bodies bytea, failed integer[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO savepoint_records
    SELECT key, version, checksum, size, substring(bodies FROM start + 1 FOR least(size, savepoint_piece(size)))
    FROM unnest(keys, commits, versions, starts, sizes, checksums, logs) w (key, commit_no, version, start, size, checksum, log)
    WHERE size >= 0 AND log IS NULL AND commit_no <> ALL (failed)
    ON CONFLICT (key) DO UPDATE
    SET version = excluded.version, checksum = excluded.checksum, size = excluded.size, data = excluded.data;

    -- A piece that is no longer needed is emptied, and keeps its place. Were it
    -- deleted, a record whose size wavers would make the table grow.
    INSERT INTO savepoint_pieces
    SELECT key, cut, substring(bodies FROM w.start + cut + 1
        FOR CASE WHEN cut <= savepoint_last_start(size) THEN least(size - cut, 3750) ELSE 0 END)
    FROM unnest(keys, commits, starts, sizes, logs, former) w (key, commit_no, start, size, log, was),
        generate_series(3750, greatest(savepoint_last_start(size), CASE WHEN size >= was / 2 THEN savepoint_last_start(was) END), 3750) cut
    WHERE size >= 0 AND log IS NULL AND commit_no <> ALL (failed)
    ON CONFLICT (key, start) DO UPDATE SET data = excluded.data;
END $$;


--
-- Name: savepoint_put_pages(text[], integer[], integer[], integer[], integer[], bytea, integer[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_put_pages(keys text[], commits integer[], starts integer[], sizes integer[], logs integer[], bodies bytea, failed integer[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO savepoint_deltas
    SELECT key, page, substring(bodies FROM start + skip + 1 FOR least(size - skip, 3750))
        || CASE WHEN size - skip < 3750 THEN (SELECT data FROM savepoint_tips WHERE key = w.key) ELSE '' END
    FROM unnest(keys, commits, starts, sizes, logs) w (key, commit_no, start, size, log),
        generate_series(savepoint_pages(log), savepoint_pages(log + size) - 1) page,
        LATERAL (SELECT log + size - (page + 1) * 3750) s (skip)
    WHERE savepoint_pages(log + size) > savepoint_pages(log) AND commit_no <> ALL (failed)
    ON CONFLICT (key, page) DO UPDATE SET data = excluded.data;
END $$;


--
-- Name: savepoint_put_tips(text[], integer[], bigint[], integer[], integer[], integer[], integer[], integer[], bytea, integer[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_put_tips(keys text[], commits integer[], versions bigint[], starts integer[], sizes integer[], checksums integer[], logs integer[], totals integer[], bodies bytea, failed integer[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    WITH w AS (
        INSERT INTO savepoint_tips AS t
        SELECT key, version, checksum, total, log + size,
            substring(bodies FROM start + 1 FOR least(size, log + size - savepoint_pages(log + size) * 3750))
        FROM unnest(keys, commits, versions, starts, sizes, checksums, logs, totals) w (key, commit_no, version, start, size, checksum, log, total)
        WHERE log IS NOT NULL AND commit_no <> ALL (failed)
        ON CONFLICT (key) DO UPDATE SET version = excluded.version, checksum = excluded.checksum, size = excluded.size, length = excluded.length,
            data = substring(excluded.data || t.data FOR excluded.length - savepoint_pages(excluded.length) * 3750)
        RETURNING key, version)
    UPDATE savepoint_records r SET version = w.version
    FROM w, LATERAL (SELECT ctid AS place FROM savepoint_records WHERE key = w.key LIMIT 1) stored WHERE r.ctid = stored.place;
END $$;


--
-- Name: savepoint_reclaim(bigint, bigint, text[], bigint[], timestamp with time zone[], boolean[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_reclaim(me bigint, losses_known bigint, keys text[], epochs bigint[], sinces timestamp with time zone[], briefs boolean[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: savepoint_renew(bigint, interval, bigint); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_renew(IN me bigint, IN lease interval, INOUT lost bigint DEFAULT NULL::bigint)
    LANGUAGE plpgsql
    AS $$
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_check_run(me);
    UPDATE savepoint_servers SET expires = clock_timestamp() + lease WHERE id = me RETURNING losses INTO lost;
    COMMIT;
END $$;


--
-- Name: savepoint_run(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_run() RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT run FROM savepoint_now);
END $$;


--
-- Name: savepoint_settle(bigint, integer, bigint, integer[]); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_settle(IN me bigint, IN my_lane integer, IN my_turn bigint, INOUT refused integer[] DEFAULT NULL::integer[])
    LANGUAGE plpgsql
    AS $$
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_check_run(me);
    INSERT INTO savepoint_lanes AS l VALUES (me, my_lane, my_turn)
    ON CONFLICT (server, lane) DO UPDATE
    SET turn = greatest(l.turn, my_turn), refusals = CASE WHEN l.turn >= my_turn THEN l.refusals END
    RETURNING refusals INTO refused;
    COMMIT;
END $$;


--
-- Name: savepoint_stride(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_stride() RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT 100000::bigint
$$;


--
-- Name: savepoint_survey(integer); Type: PROCEDURE; Schema: public; Owner: -
--

CREATE PROCEDURE public.savepoint_survey(IN index_id integer)
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- Each milestone costs every save a little, so a very large index has longer strides.
    most_milestones CONSTANT integer := 32;
    last_account CONSTANT bytea := decode(repeat('ff', 1041), 'hex'); -- after every savepoint_account_order
    m savepoint_milestones;
    fresh bigint[];
    stride bigint;
    place_values bytea[];
    place_accounts bytea[];
BEGIN
    CALL savepoint_begin();
    IF NOT pg_try_advisory_xact_lock(savepoint_index_lock() + 1) THEN
        RETURN;
    END IF;
    WITH taken AS (DELETE FROM savepoint_passings RETURNING *)
    UPDATE savepoint_milestones SET above = above + t.change
    FROM (SELECT milestone, sum(change) AS change FROM taken GROUP BY milestone) t WHERE id = t.milestone;

    -- The count and the passings are of one snapshot, and any commit that it lacks adds its own passings.
    FOR m IN SELECT * FROM savepoint_milestones WHERE index = index_id AND above IS NULL ORDER BY value DESC, account LOOP
        UPDATE savepoint_milestones SET above = savepoint_above(index, value, account) - savepoint_passed(id) WHERE id = m.id;
        fresh := fresh || m.id;
    END LOOP;
    IF fresh IS NOT NULL THEN
        DELETE FROM savepoint_milestones WHERE index = index_id AND id <> ALL (fresh);
        RETURN;
    END IF;

    CALL savepoint_begin(); -- so that no milestone is locked while this waits for the lock on the indexes
    IF NOT pg_try_advisory_xact_lock(savepoint_index_lock() + 1) OR (
        SELECT bool_or(above IS NULL) OR max(entries) < 2 * greatest(savepoint_stride(), max(above) / most_milestones)
        FROM (SELECT above, above - lag(above, 1, 0::bigint) OVER (ORDER BY value DESC, account) AS entries
            FROM savepoint_milestones WHERE index = index_id) strides
    ) THEN
        RETURN;
    END IF;
    stride := greatest(savepoint_stride(), savepoint_above(index_id, '', last_account) / most_milestones);
    SELECT array_agg(value), array_agg(account) INTO place_values, place_accounts FROM (
        SELECT value, account, row_number() OVER (ORDER BY value DESC, account) AS place
        FROM savepoint_entries WHERE index = index_id AND value IS NOT NULL) placed
    WHERE place % stride = 0;

    -- Under this lock no commit is under way that has missed the new milestones.
    PERFORM pg_advisory_xact_lock(savepoint_index_lock());
    INSERT INTO savepoint_milestones (index, value, account)
    SELECT x.id, p.* FROM savepoint_indexes x, unnest(place_values || ''::bytea, place_accounts || last_account) p WHERE x.id = index_id;
    IF FOUND THEN
        CALL savepoint_survey(index_id);
    END IF;
END $$;


--
-- Name: savepoint_tables(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_tables() RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT tables FROM savepoint_now);
END $$;


--
-- Name: savepoint_take_turn(bigint, integer, bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_take_turn(me bigint, my_lane integer, my_turn bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO savepoint_lanes AS l VALUES (me, my_lane, my_turn, '{}')
    ON CONFLICT (server, lane) DO UPDATE SET turn = my_turn, refusals = '{}' WHERE l.turn < my_turn;
    IF NOT FOUND THEN
        RAISE 'savepoint: dropped a call that arrived after its sender had given up';
    END IF;
END $$;


--
-- Name: savepoint_text(bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_text(bytes bytea) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8');
EXCEPTION WHEN character_not_in_repertoire OR untranslatable_character THEN
    RETURN encode(bytes, 'escape');
END $$;


--
-- Name: savepoint_tidy(text[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_tidy(keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM savepoint_claims WHERE key = ANY (keys) AND (server = 0) IS TRUE;
END $$;


--
-- Name: savepoint_unbuilt(integer, bigint, text, text, integer); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.savepoint_unbuilt(index_id integer, wanted bigint, after text, before text, most integer, OUT lacking text[], OUT reached text) RETURNS record
    LANGUAGE sql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
    SELECT coalesce(array_agg(r.key ORDER BY r.key) FILTER (WHERE e.built IS NOT TRUE), '{}'), CASE WHEN count(*) = most THEN max(r.key) END
    FROM (SELECT key FROM savepoint_records WHERE key > after AND key < before ORDER BY key LIMIT most) r
    LEFT JOIN LATERAL (
        SELECT version = wanted OR skipped > 0 OR version >= 0 AND (stale OR behind) AS built
        FROM savepoint_entries WHERE key = r.key AND index = index_id LIMIT 1) e ON true
$$;


--
-- Name: savepoint_claims; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_claims (
    key text NOT NULL COLLATE pg_catalog."C",
    server bigint DEFAULT 0 NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    heir_until timestamp with time zone,
    since timestamp with time zone,
    brief boolean DEFAULT false NOT NULL
);


--
-- Name: savepoint_declarers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_declarers (
    index integer NOT NULL,
    server bigint NOT NULL,
    version bigint NOT NULL
);


--
-- Name: savepoint_deltas; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_deltas (
    key text NOT NULL COLLATE pg_catalog."C",
    page integer NOT NULL,
    data bytea NOT NULL
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE ONLY public.savepoint_deltas ALTER COLUMN data SET STORAGE PLAIN;


--
-- Name: savepoint_era; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_era (
    lineage text NOT NULL,
    began timestamp with time zone NOT NULL,
    calm_until timestamp with time zone NOT NULL,
    run text NOT NULL,
    grace_until timestamp with time zone NOT NULL
);

ALTER TABLE ONLY public.savepoint_era REPLICA IDENTITY FULL;


--
-- Name: savepoint_indexes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_indexes (
    id integer NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    type text NOT NULL,
    version bigint NOT NULL,
    whole boolean DEFAULT false NOT NULL,
    built_to text DEFAULT ''::text COLLATE pg_catalog."C",
    round bigint DEFAULT 1 NOT NULL
);


--
-- Name: savepoint_index_values; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.savepoint_index_values AS
 SELECT x.namespace,
    x.name,
    x.type,
    public.savepoint_text(COALESCE(e.long_account, e.account)) AS account,
        CASE
            WHEN (x.type <> 'string'::text) THEN public.savepoint_number(x.type, e.value)
            ELSE NULL::numeric
        END AS number,
        CASE
            WHEN (x.type = 'string'::text) THEN public.savepoint_text(e.value)
            ELSE NULL::text
        END AS text,
    (e.stale OR (e.version <> x.version)) AS stale,
    e.index,
    e.value AS value_order,
    e.account AS account_order
   FROM (public.savepoint_indexes x
     JOIN public.savepoint_entries e ON ((e.index = x.id)))
  WHERE ((e.value IS NOT NULL) AND x.whole);


--
-- Name: savepoint_indexes_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.savepoint_indexes ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.savepoint_indexes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: savepoint_lanes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_lanes (
    server bigint NOT NULL,
    lane integer NOT NULL,
    turn bigint NOT NULL,
    refusals integer[]
);


--
-- Name: savepoint_milestones; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_milestones (
    id bigint NOT NULL,
    index integer NOT NULL,
    value bytea NOT NULL,
    account bytea NOT NULL,
    above bigint
)
WITH (fillfactor='50');


--
-- Name: savepoint_milestones_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.savepoint_milestones ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.savepoint_milestones_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: savepoint_origin; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_origin (
    made timestamp with time zone NOT NULL
);


--
-- Name: savepoint_now; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.savepoint_now AS
 SELECT t.tables,
    ((t.tables || '/'::text) || EXTRACT(epoch FROM pg_postmaster_start_time())) AS run
   FROM ( SELECT concat_ws('/'::text, d.oid, o.tableoid, o.xmin) AS concat_ws
           FROM public.savepoint_origin o,
            pg_database d
          WHERE (d.datname = current_database())) t(tables);


--
-- Name: savepoint_passings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_passings (
    milestone bigint NOT NULL,
    change bigint NOT NULL
);

ALTER TABLE ONLY public.savepoint_passings REPLICA IDENTITY FULL;


--
-- Name: savepoint_pieces; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_pieces (
    key text NOT NULL COLLATE pg_catalog."C",
    start integer NOT NULL,
    data bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='4080', autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE ONLY public.savepoint_pieces ALTER COLUMN data SET STORAGE EXTERNAL;


--
-- Name: savepoint_records; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_records (
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    checksum integer NOT NULL,
    size integer NOT NULL,
    data bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='4080', autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE ONLY public.savepoint_records ALTER COLUMN data SET STORAGE EXTERNAL;


--
-- Name: savepoint_schema; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_schema (
    version integer NOT NULL
);

ALTER TABLE ONLY public.savepoint_schema REPLICA IDENTITY FULL;


--
-- Name: savepoint_servers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_servers (
    id bigint NOT NULL,
    expires timestamp with time zone NOT NULL,
    losses bigint DEFAULT 0 NOT NULL,
    run text,
    name text,
    readable_by bigint
);


--
-- Name: savepoint_tips; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_tips (
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    checksum integer NOT NULL,
    size integer NOT NULL,
    length integer NOT NULL,
    data bytea NOT NULL
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE ONLY public.savepoint_tips ALTER COLUMN data SET STORAGE PLAIN;


--
-- Name: savepoint_waiters; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.savepoint_waiters (
    key text NOT NULL COLLATE pg_catalog."C",
    server bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    until timestamp with time zone NOT NULL
);


--
-- Data for Name: savepoint_claims; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_declarers; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_declarers VALUES (1, 8820454639013451370, 0);


--
-- Data for Name: savepoint_deltas; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_entries; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_entries VALUES (0, 1, false, false, false, 'save/accounts/profile_id_ann/', '\x8000000000001388', '\x616e6e', NULL, 0);
INSERT INTO public.savepoint_entries VALUES (0, 1, false, false, false, 'save/accounts/profile_id_bob/', '\x8000000000000fa0', '\x626f62', NULL, 0);


--
-- Data for Name: savepoint_era; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_era VALUES ('16575/16621/751/00000001', '2027-01-04 09:57:40.405829+00', '-infinity', '16575/16621/751/1799056659.997471', '-infinity');


--
-- Data for Name: savepoint_indexes; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_indexes VALUES (1, 'save', 'richest', 'int', 0, true, NULL, 1);


--
-- Data for Name: savepoint_lanes; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_milestones; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_origin; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_origin VALUES ('2027-01-04 09:57:40.405829+00');


--
-- Data for Name: savepoint_passings; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_pieces; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_pieces VALUES ('save/accounts/profile_id_ann/', 3750, '\x1a0009f6401a0009fc911a000a02e41a000a09391a000a0f901a000a15e91a000a1c441a000a22a11a000a29001a000a2f611a000a35c41a000a3c291a000a42901a000a48f91a000a4f641a000a55d11a000a5c401a000a62b11a000a69241a000a6f991a000a76101a000a7c891a000a83041a000a89811a000a90001a000a96811a000a9d041a000aa3891a000aaa101a000ab0991a000ab7241a000abdb11a000ac4401a000acad11a000ad1641a000ad7f91a000ade901a000ae5291a000aebc41a000af2611a000af9001a000affa11a000b06441a000b0ce91a000b13901a000b1a391a000b20e41a000b27911a000b2e401a000b34f11a000b3ba41a000b42591a000b49101a000b4fc91a000b56841a000b5d411a000b64001a000b6ac11a000b71841a000b78491a000b7f101a000b85d91a000b8ca41a000b93711a000b9a401a000ba1111a000ba7e41a000baeb91a000bb5901a000bbc691a000bc3441a000bca211a000bd1001a000bd7e11a000bdec41a000be5a91a000bec901a000bf3791a000bfa641a000c01511a000c08401a000c0f311a000c16241a000c1d191a000c24101a000c2b091a000c32041a000c39011a000c40001a000c47011a000c4e041a000c55091a000c5c101a000c63191a000c6a241a000c71311a000c78401a000c7f511a000c86641a000c8d791a000c94901a000c9ba91a000ca2c41a000ca9e11a000cb1001a000cb8211a000cbf441a000cc6691a000ccd901a000cd4b91a000cdbe41a000ce3111a000cea401a000cf1711a000cf8a41a000cffd91a000d07101a000d0e491a000d15841a000d1cc11a000d24001a000d2b411a000d32841a000d39c91a000d41101a000d48591a000d4fa41a000d56f11a000d5e401a000d65911a000d6ce41a000d74391a000d7b901a000d82e91a000d8a441a000d91a11a000d99001a000da0611a000da7c41a000daf291a000db6901a000dbdf91a000dc5641a000dccd11a000dd4401a000ddbb11a000de3241a000dea991a000df2101a000df9891a000e01041a000e08811a000e10001a000e17811a000e1f041a000e26891a000e2e101a000e35991a000e3d241a000e44b11a000e4c401a000e53d11a000e5b641a000e62f91a000e6a901a000e72291a000e79c41a000e81611a000e89001a000e90a11a000e98441a000e9fe91a000ea7901a000eaf391a000eb6e41a000ebe911a000ec6401a000ecdf11a000ed5a41a000edd591a000ee5101a000eecc91a000ef4841a000efc411a000f04001a000f0bc11a000f13841a000f1b491a000f23101a000f2ad91a000f32a41a000f3a711a000f42401a000f4a111a000f51e41a000f59b91a000f61901a000f69691a000f71441a000f79211a000f81001a000f88e11a000f90c41a000f98a91a000fa0901a000fa8791a000fb0641a000fb8511a000fc0401a000fc8311a000fd0241a000fd8191a000fe0101a000fe8091a000ff0041a000ff8011a001000001a001008011a001010041a001018091a001020101a001028191a001030241a001038311a001040401a001048511a001050641a001058791a001060901a001068a91a001070c41a001078e11a001081001a001089211a001091441a001099691a0010a1901a0010a9b91a0010b1e41a0010ba111a0010c2401a0010ca711a0010d2a41a0010dad91a0010e3101a0010eb491a0010f3841a0010fbc11a001104001a00110c411a001114841a00111cc91a001125101a00112d591a001135a41a00113df11a001146401a00114e911a001156e41a00115f391a001167901a00116fe91a001178441a001180a11a001189001a001191611a001199c41a0011a2291a0011aa901a0011b2f91a0011bb641a0011c3d11a0011cc401a0011d4b11a0011dd241a0011e5991a0011ee101a0011f6891a0011ff041a001207811a001210001a001218811a001221041a001229891a001232101a00123a991a001243241a00124bb11a001254401a00125cd11a001265641a00126df91a001276901a00127f291a001287c41a001290611a001299001a0012a1a11a0012aa441a0012b2e91a0012bb901a0012c4391a0012cce41a0012d5911a0012de401a0012e6f11a0012efa41a0012f8591a001301101a001309c91a001312841a00131b411a001324001a00132cc11a001335841a00133e491a001347101a00134fd91a001358a41a001361711a00136a401a001373111a00137be41a001384b91a00138d901a001396691a00139f441a0013a8211a0013b1001a0013b9e11a0013c2c41a0013cba91a0013d4901a0013dd791a0013e6641a0013ef511a0013f8401a001401311a00140a241a001413191a00141c101a001425091a00142e041a001437011a001440001a001449011a001452041a00145b091a001464101a00146d191a001476241a00147f311a001488401a001491511a00149a641a0014a3791a0014ac901a0014b5a91a0014bec41a0014c7e11a0014d1001a0014da211a0014e3441a0014ec691a0014f5901a0014feb91a001507e41a001511111a00151a401a001523711a00152ca41a001535d91a00153f101a001548491a001551841a00155ac11a001564001a00156d411a001576841a00157fc91a001589101a001592591a00159ba41a0015a4f11a0015ae401a0015b7911a0015c0e41a0015ca391a0015d3901a0015dce91a0015e6441a0015efa11a0015f9001a001602611a00160bc41a001615291a00161e901a001627f91a001631641a00163ad11a001644401a00164db11a001657241a001660991a00166a101a001673891a00167d041a001686811a001690001a001699811a0016a3041a0016ac891a0016b6101a0016bf991a0016c9241a0016d2b11a0016dc401a0016e5d11a0016ef641a0016f8f91a001702901a00170c291a001715c41a00171f611a001729001a001732a11a00173c441a001745e91a00174f901a001759391a001762e41a00176c911a001776401a00177ff11a001789a41a001793591a00179d101a0017a6c91a0017b0841a0017ba411a0017c4001a0017cdc11a0017d7841a0017e1491a0017eb101a0017f4d91a0017fea41a001808711a001812401a00181c111a001825e41a00182fb91a001839901a001843691a00184d441a001857211a001861001a00186ae11a001874c41a00187ea91a001888901a001892791a00189c641a0018a6511a0018b0401a0018ba311a0018c4241a0018ce191a0018d8101a0018e2091a0018ec041a0018f6011a001900001a00190a011a001914041a00191e091a001928101a001932191a00193c241a001946311a001950401a00195a511a001964641a00196e791a001978901a001982a91a00198cc41a001996e11a0019a1001a0019ab211a0019b5441a0019bf691a0019c9901a0019d3b91a0019dde41a0019e8111a0019f2401a0019fc711a001a06a41a001a10d91a001a1b101a001a25491a001a2f841a001a39c11a001a44001a001a4e411a001a58841a001a62c91a001a6d101a001a77591a001a81a41a001a8bf11a001a96401a001aa0911a001aaae41a001ab5391a001abf901a001ac9e91a001ad4441a001adea11a001ae9001a001af3611a001afdc41a001b08291a001b12901a001b1cf91a001b27641a001b31d11a001b3c401a001b46b11a001b51241a001b5b991a001b66101a001b70891a001b7b041a001b85811a001b90001a001b9a811a001ba5041a001baf891a001bba101a001bc4991a001bcf241a001bd9b11a001be4401a001beed11a001bf9641a001c03f91a001c0e901a001c19291a001c23c41a001c2e611a001c39001a001c43a11a001c4e441a001c58e91a001c63901a001c6e391a001c78e41a001c83911a001c8e401a001c98f11a001ca3a41a001cae591a001cb9101a001cc3c91a001cce841a001cd9411a001ce4001a001ceec11a001cf9841a001d04491a001d0f101a001d19d91a001d24a41a001d2f711a001d3a401a001d45111a001d4fe41a001d5ab91a001d65901a001d70691a001d7b441a001d86211a001d91001a001d9be11a001da6c41a001db1a91a001dbc901a001dc7791a001dd2641a001ddd511a001de8401a001df3311a001dfe241a001e09191a001e14101a001e1f091a001e2a041a001e35011a001e40001a001e4b011a001e56041a001e61091a001e6c101a001e77191a001e82241a001e8d311a001e98401a001ea3511a001eae641a001eb9791a001ec4901a001ecfa91a001edac41a001ee5e11a001ef1001a001efc211a001f07441a001f12691a001f1d901a001f28b91a001f33e41a001f3f111a001f4a401a001f55711a001f60a41a001f6bd91a001f77101a001f82491a001f8d841a001f98c11a001fa4001a001faf411a001fba841a001fc5c91a001fd1101a001fdc591a001fe7a41a001ff2f11a001ffe401a002009911a002014e41a002020391a00202b901a002036e91a002042441a00204da11a002059001a002064611a00206fc41a00207b291a002086901a002091f91a00209d641a0020a8d11a0020b4401a0020bfb11a0020cb241a0020d6991a0020e2101a0020ed891a0020f9041a002104811a002110001a00211b811a002127041a002132891a00213e101a002149991a002155241a002160b11a00216c401a002177d11a002183641a00218ef91a00219a901a0021a6291a0021b1c41a0021bd611a0021c9001a0021d4a11a0021e0441a0021ebe91a0021f7901a002203391a00220ee41a00221a911a002226401a002231f11a00223da41a002249591a002255101a002260c91a00226c841a002278411a002284001a00228fc11a00229b841a0022a7491a0022b3101a0022bed91a0022caa41a0022d6711a0022e2401a0022ee111a0022f9e41a002305b91a002311901a00231d691a002329441a002335211a002341001a00234ce11a002358c41a002364a91a002370901a00237c791a002388641a002394511a0023a0401a0023ac311a0023b8241a0023c4191a0023d0101a0023dc091a0023e8041a0023f4011a002400001a00240c011a002418041a002424091a002430101a00243c191a002448241a002454311a002460401a00246c511a002478641a002484791a002490901a00249ca91a0024a8c41a0024b4e11a0024c1001a0024cd211a0024d9441a0024e5691a0024f1901a0024fdb9');
INSERT INTO public.savepoint_pieces VALUES ('save/accounts/profile_id_ann/', 7500, '\x1a002509e41a002516111a002522401a00252e711a00253aa41a002546d91a002553101a00255f491a00256b841a002577c11a002584001a002590411a00259c841a0025a8c91a0025b5101a0025c1591a0025cda41a0025d9f11a0025e6401a0025f2911a0025fee41a00260b391a002617901a002623e91a002630441a00263ca11a002649001a002655611a002661c41a00266e291a00267a901a002686f91a002693641a00269fd11a0026ac401a0026b8b11a0026c5241a0026d1991a0026de101a0026ea891a0026f7041a002703811a002710001a00271c811a002729041a002735891a002742101a00274e991a00275b241a002767b11a002774401a002780d11a00278d641a002799f91a0027a6901a0027b3291a0027bfc41a0027cc611a0027d9001a0027e5a11a0027f2441a0027fee91a00280b901a002818391a002824e41a002831911a00283e401a00284af11a002857a41a002864591a002871101a00287dc91a00288a841a002897411a0028a4001a0028b0c11a0028bd841a0028ca491a0028d7101a0028e3d91a0028f0a41a0028fd711a00290a401a002917111a002923e41a002930b91a00293d901a00294a691a002957441a002964211a002971001a00297de11a00298ac41a002997a91a0029a4901a0029b1791a0029be641a0029cb511a0029d8401a0029e5311a0029f2241a0029ff191a002a0c101a002a19091a002a26041a002a33011a002a40001a002a4d011a002a5a041a002a67091a002a74101a002a81191a002a8e241a002a9b311a002aa8401a002ab5511a002ac2641a002acf791a002adc901a002ae9a91a002af6c41a002b03e11a002b11001a002b1e211a002b2b441a002b38691a002b45901a002b52b91a002b5fe41a002b6d111a002b7a401a002b87711a002b94a41a002ba1d91a002baf101a002bbc491a002bc9841a002bd6c11a002be4001a002bf1411a002bfe841a002c0bc91a002c19101a002c26591a002c33a41a002c40f11a002c4e401a002c5b911a002c68e41a002c76391a002c83901a002c90e91a002c9e441a002caba11a002cb9001a002cc6611a002cd3c41a002ce1291a002cee901a002cfbf91a002d09641a002d16d11a002d24401a002d31b11a002d3f241a002d4c991a002d5a101a002d67891a002d75041a002d82811a002d90001a002d9d811a002dab041a002db8891a002dc6101a002dd3991a002de1241a002deeb11a002dfc401a002e09d11a002e17641a002e24f91a002e32901a002e40291a002e4dc41a002e5b611a002e69001a002e76a11a002e84441a002e91e91a002e9f901a002ead391a002ebae41a002ec8911a002ed6401a002ee3f11a002ef1a41a002eff591a002f0d101a002f1ac91a002f28841a002f36411a002f44001a002f51c11a002f5f841a002f6d491a002f7b101a002f88d91a002f96a41a002fa4711a002fb2401a002fc0111a002fcde41a002fdbb91a002fe9901a002ff7691a003005441a003013211a003021001a00302ee11a00303cc41a00304aa91a003058901a003066791a003074641a003082511a003090401a00309e311a0030ac241a0030ba191a0030c8101a0030d6091a0030e4041a0030f2011a003100001a00310e011a00311c041a00312a091a003138101a003146191a003154241a003162311a003170401a00317e511a00318c641a00319a791a0031a8901a0031b6a91a0031c4c41a0031d2e11a0031e1001a0031ef211a0031fd441a00320b691a003219901a003227b91a003235e41a003244111a003252401a003260711a00326ea41a00327cd91a00328b101a003299491a0032a7841a0032b5c11a0032c4001a0032d2411a0032e0841a0032eec91a0032fd101a00330b591a003319a41a003327f11a003336401a003344911a003352e41a003361391a00336f901a00337de91a00338c441a00339aa11a0033a9001a0033b7611a0033c5c41a0033d4291a0033e2901a0033f0f91a0033ff641a00340dd11a00341c401a00342ab11a003439241a003447991a003456101a003464891a003473041a003481811a003490001a00349e811a0034ad041a0034bb891a0034ca101a0034d8991a0034e7241a0034f5b11a003504401a003512d11a003521641a00352ff91a00353e901a00354d291a00355bc41a00356a611a003579001a003587a11a003596441a0035a4e91a0035b3901a0035c2391a0035d0e41a0035df911a0035ee401a0035fcf11a00360ba41a00361a591a003629101a003637c91a003646841a003655411a003664001a003672c11a003681841a003690491a00369f101a0036add91a0036bca41a0036cb711a0036da401a0036e9111a0036f7e41a003706b91a003715901a003724691a003733441a003742211a003751001a00375fe11a00376ec41a00377da91a00378c901a00379b791a0037aa641a0037b9511a0037c8401a0037d7311a0037e6241a0037f5191a003804101a003813091a003822041a003831011a003840001a00384f011a00385e041a00386d091a00387c101a00388b191a00389a241a0038a9311a0038b8401a0038c7511a0038d6641a0038e5791a0038f4901a003903a91a003912c41a003921e11a003931001a003940211a00394f441a00395e691a00396d901a00397cb91a00398be41a00399b111a0039aa401a0039b9711a0039c8a41a0039d7d91a0039e7101a0039f6491a003a05841a003a14c11a003a24001a003a33411a003a42841a003a51c91a003a61101a003a70591a003a7fa41a003a8ef11a003a9e401a003aad911a003abce41a003acc391a003adb901a003aeae91a003afa441a003b09a11a003b19001a003b28611a003b37c41a003b47291a003b56901a003b65f91a003b75641a003b84d11a003b94401a003ba3b11a003bb3241a003bc2991a003bd2101a003be1891a003bf1041a003c00811a003c10001a003c1f811a003c2f041a003c3e891a003c4e101a003c5d991a003c6d241a003c7cb11a003c8c401a003c9bd11a003cab641a003cbaf91a003cca901a003cda291a003ce9c41a003cf96188dba3b901082dbeb74102eee9db056e6f74657300d00f3566656365623636666663383666333864393532373836633664363936633739633264626332333964643465393162343637323964373361323766623537653961363862343132633432383235353566313535343663663665316663343238393362376530376632373135353763656230323138323130393864643636633162323734376237633731383536346261356630363666303532336230336531376636613439366230363835313333336432643539616236643836333232353834386562336265323330626264323834346231663564386632653466616239666662613861623232636665656236396334633133363139393362613466333737623935316538656132383062343465313639333464346436313139303166336433616663343137383938343061636466663831393432633266363530303963643532383838323034363231383065356338393365666632656437336634656333336532303564316364356163633464313766613762326263613234393564333434383337623733353130313735303537633633336562653462656230613334393137666132613036393634333264623433613465656232633366663833613463336261346563646437303464323538616138343162623366396131653362306361666335396264383838313065353432663865376130353139383039643738666537393466383630373931356466663235663031336534356663303634326662393833306230666232356162306162343664343737656166313036316465663337396633343537646162653162343132656436333734643536666538666533623936396337363162373764636338306563633039363462376337363431643231396233663162623763306461336330316536383565646435393266336133636130623134396133393964323562393763306461343731313863323461333966353961653465353439343038343232383735393538343736313630373332333930646566656663616337633262643833353364393138666534353264323064653261366637623835366330353464653763636365643038376164346639343133333830656334393465343061626338313862383430616161643939306361336335626339336333373535643063393033306364393066306536656165363837306138343937373330663839623766643063663233316164656630343864326235323464363266366434366334386337643966663364303961343038643065633838306631363761356463396338666433343361346535366539363331383334393538333766353634326364306338353163343865356466626434393265316364656539613933636261383162333836373733373634333763363538376233616639356565333965656638326636316232316532653766373632666363343330373335386631363537353766326537376563383535643639393266376530313931393332396461636264653332363530316339663633646562663433313161653565326263303437363336656463346565396439636538323862636466346137663235646133363736313333373563376663643734303239353565633531343365323038393438363034613133373635633138303534353066333530626135373064336432623336333634623932666466656439633633383739626632623431356231626562386564326239643038653865666232363564316162613438646563613936366631336433396635633436363539363766376466396632663733313131383766646139303532393264613161356137636566363664643863623665396464386161313366646134333031386333393364653730383832323534393766656532343237306434323861396465306432663864306363383939663636383765363966386135646132313466336636633238316530303839323439313465376465636639613133363337373337323034353839656564303433373964633630306138653536616539656532313636316433666562616265386431653033656538326430323436366135643430356538');
INSERT INTO public.savepoint_pieces VALUES ('save/accounts/profile_id_ann/', 11250, '\x3966326163663434396364366136323430623862353165343561313266626165336430656532626637376631613466383063626636343265326234643163323337643263306637303533613534663662333838623435383934346439656334333232663966663064653238383563653832643538303334316663663066643638383432326539393239623665376365336232643561636136663038623637383031353761306461343661616165663964383664326665353539313933393562306532616261373165353261333737646239306461306264393439353662396634326364653937623935623130616436356262616632613864383731343263616638313965346330393965643735313236643732383838333131343463353532333438613664663838633961353835323833323364306535663764613363363765323133666666646261333861633636313763316331376563373363383032343232643035333931666261623439366332633632643831383835653433356262333133636534343436653034393830396336373536623566343063303932313537313361316661383365613264653261646361653137653630356238393538613264373337396531356235363136383765653866346465613563376362373066353033327d4f4b4d04001273617665706f696e742e72656365697074730001a0');
INSERT INTO public.savepoint_pieces VALUES ('save/worlds/world_cave/', 18750, '\x00103863393032091a14373934376339b1f814353835396339110020333737316339303569050014313638336339b1f914393630326339110014373531346339b1f9143534323663391100103333333862311e103132356339b1f914313235306339110014393136396339b1f914373038316339110014343939336339b1f91832393035633931cd90143831376339311100103733366339b1f814363634386339110014343536306339b1f814323437326239110014303434633932ed27143338346339321100143330336339320d2914363231356339b1f718343132376339328d3018323033396339328d3014393935386339b1f814373837306339110014353738326339b1f8183336393463393231c614363036623933090014353935366339b1f914393532356339110014373433376339b1f914353334396339110014333236316339b1f914313137336339110014393039326339b1f914373030346339110014343931366339b1f91832383238633933cd9114373430623934090014333836386339b1f814383635396339110014363537316339b1f8143434383363391100203233393563393434680500103330376339b1f714383232366339110014363133386339b1f7143430353063391ef20b143139363263391100103938383162714614313738306339b1f814373739336339110014353730356339b1f8143336313763391ef30b14313532396339110014393434386339b1f914373336306339110014353237326339b1f914333138346339110014313039366339110010393031356222cb09103639396339b1fa14363932376339110014343833396339b1fa1832373531633936cd91143636336339361100103538326339b1f91436343934633911002034343036633936376905001c32333138633936382968103233306339b1f9143831343962390d0014373631316339110014363036316339b1f92033393733633937326905001c3138383563393733092a14393830346339b1fa14373731366339110014353632386339b1fa143335343063391ef50b14313435326339110014393337316339110010373238336291e618353532336339382d3014353139356339b1fb14333130376339110014313031396339b1fb14383933386339110014363835306339b1fb143437363263391100203236373463393837680500103538366339b1fa143835303563391100103634313762b17018333433356339390d98143433323963391ef50b18323234316339391a530e143135336339391100103037326339b1fa1435393834633911001433383936633951291431383038633931a014393732376339311514373633396339118b0c35353531');
INSERT INTO public.savepoint_pieces VALUES ('save/worlds/world_cave/', 3750, '\x3133311100183131376431333111002030323964313331386905001c39393438643133310da318373836306331332d192034353830643133323009002035373732643133323109002033363834643133323209002031353936643133323309002039353135643133323409001c37343237643133322d4618353333396431339143183332353164313371b01831313633643133711d2039303832643133323909001c3639393463313333090e183234393264313331f9183439303664313331652432383138643133333268050014373330643133113b20383634396431333334090020363536316431333335090020343437336431333336090f24323338356431333337680900143937643133334d99043832455104333909001c3631323863313334092b0034457c0434300900043430455e0434310900203139353264313334320900043938455e0434330900043737455e0434340900043536455e00340da21c33363037643133340d001c31353139643133344d8b0439344551d167043733455104343909001c3532363263313335090e20383332336431333530090f04333145600435310900203130383664313335320900203930303564313335330900043639456004353409000434384560043535090020323734316431333536290c04363505680da304383545510435380900043634455104353909001c3433393663313336090e20363233356431333630090f24323330386431333631680900143230643133360da2043831455e0436330900043630455e0436340900043339455e04363509002031383735643133363609001c39373934643133360da304373745500436380900043536455000360da318333533306331330d2c203431343764313337300900203134343264313337310900043933455fd169043732455f0437330900043531455f003711a400304560043735090020313030396431333736090004383985b1043737090004363845530437380900043437455304373909001432363634633151aa04323085ce043830293818353736643133380da3043834456004383209000436344560d168043433456004383409001c3232333164313338edad14313433643133d16804383085b000380da20435394551d1680433384551043839090018313739386331330d0e1839393738643133d16a043937455fd16a043736455fd16a043535455f00392d46043334456004393409002031333635643133393509000439324560043936090004373185b104393709000435314552d16c04333045530039cdff14393332623134090c10373839633171d01837383930643134d16a1838383531643134110018363736336431341100183436373564313411001c32353837643134300d5818343939643134300dae1c38343138643134300d001c36333330643134300d001c34323432643134300d0020323135346431343039e9631036366331342dd52035383032643134313009002037393835643134313109002035383937643134313209001c33383039643134310da11831373231643134d1691839363430643134d16908373535055a2d501835343634643134d1691833333736643134d1691831323838643134110018393230376331340d001833373134643134110018373131396431341100183530333164313411001c3239343364313432ed0c18383535643134322df318383737346431341e400b2036363836643134323609002034353938643134323709001c3235313064313432edae14343232643134d16714383334316331b18a1831363236643134d1671836323533643134d1671834313635643134f1381832303737643134d16808393939053c0da31837393038643134b17c183538323064313491e818333733326431349154183136343464313471bf0439354550712c14373437356331d11f1839353435643134519a043533455ed16a18333239396431343173183132313164313411e0043931455f114b043730455fd16a043439455fd16a2432383636643134343768050014373738643134d1690438364552d1691436363039633111491837343537643134d1690434354560d16924323433336431343532680500003305cf0435330900043832455fd168043631455fd168043430455f04353609001c32303030643134352de90439394551d1690437384551d1691435373433633111dd1835333639643134d169243336353564313436316905001c31353637643134364d8c0439344560d16a0437334560d16a0435334560d16a04333245611ed10c18313133346431341ed10c0439304553d16a0436394553d16a18343837376331340dd01833323831643134d16a24323738396431343731680500043730051d003209000438364560d1691836353332643134d1690434344560d1692432333536643134373668050014323638643134d1680438314551d1680436304551d16814343031316331510618313139336431341ed10c08313932050f6dd2043938455fd169043737455fd1691835363636643134d16904333545601ed20c1831343930643134d16a04393485b204383709000437334552d16a0435324552d16a14333134356331519b1839313132643134d16a043130459cd16a0438394561d16a0436384561d16a0434384561d16a043237094bed0d14363234643134d16904383585b1d1690c36343535b769c57604096722ab5319b0fa2a0574696c65730084158020c4b9011564313439386974696c65203433363764313439396974696c6520323237396231356974696c65203837303863313530091b2437303234643135303068053920313931643135303169050e20383131306431353032092c2436303232643135303369050020333933346431353034090f2031383436643135303509002039373635643135303609002037363737643135303709002035353839643135303809002033353031643135303909001c3134313363313531090e20343933366431353130090f2039333332643135313109002037323434643135313209002035313536643135313309002033303638643135313409df14393830643135350a18383939643135310da31c36383131643135310d001c34373233643135310d0020323633356431353139094a143534376331350d752032383438643135323009001c38343636643135322d4608363337051e0d2d2034323930643135323309001c32323032643135320da2183131346431353211a218303333643135320da21c35393435643135320d001c33383537643135320d001c31373639643135322d452039363838633135336805001c3736306431353330091c08373630050f0da21c35353132643135330d00043334451400332d4404313325800433340d001c32353564313533350d001c31363764313533360d001c30373964313533370900203239393164313533380d00143033643135330da218383832326331350d58043836053a0434300900043637455e0434310900043436455e04343209001c32353538643135340dde04343701000034114a043338050000350d000033455d04343609001c34323133643135344d8a243231323564313534386709001037643135340da1183739353663313511480435390100713a043538455b51a6043337455c5113203136393264313535330900203936313164313535340900043735455c115a043534455c00350da21c33333437643135350d001c31323539643135352de7043931454f043539090014373039306331113b04343525620436300900043530455d00362d45043239455e043632293618383236643135362de7043837455d0436340900043636455d0436350900043435455d043636090020323438316431353637094a04333905760da2043833454f04363909001436323234633111ce203234313564313537300900043431455d0437310900043230654a04373209002039393637643135373309002037383739643135373409000435372591043735090004333705fc043736090004313609692de804393545500437380900043734455004373909001c35333538633135380dcf143237643135382d45043332455e0438310900203131383264313538320900043931455e0438330900043730455e0438340900043439455e00380da308323833055a04366805001c3734396431353837091d04383645510438380900043635455104383909001434343932633131f604383205bf0439300900203234303464313539310958043331051d0da2043832455e0439330900043631455e0439340900043430455e043935090020313937316431353936090004393885ad04393709000437384550d1670435374550d167103336323662b54e10363230633151892036313538643136303009001c31353338643136302d531839343537643136d1681837333639643136d1681835323831643136110018333139336431361100183131303564313611000039c5d00436300db11c36393336643136300d000034a5a90436302d5418323736306331360d86243430373064313631306805001c3637326431363131092b003865fd0436312d54003665680436312d54003445d50436312d54243233323764313631356805001432333964313631190038290bd16700360d762df60833393805770da218313839346331360d760031091dd1681839383133643136110018373732356431361100183536333764313611001c33353439643136320da31831343631643136d1691839333830643136d1691837323932643136d16918353230346431361100183331313664313611001431303238633191471839393031643136d16a1838393437643136110018363835396431361100183437373164313611001c3236383364313633ed0c14353935643136d1691838353134643136d1691836343236643136d169043433455204333809001c3232353064313633edae143136326331360dfb00372937d169043830455fd169043539455fd169043339455f0434330900203138313764313634340900043937455f0434350900043736455fd16a18353536306431361100043334455204343809002031333834643136343909001c3933303363313635090e003529ccd16c0437324560d16c0435314560d16c0433304561f1eb14393531643136f55700384560d1');
INSERT INTO public.savepoint_pieces VALUES ('save/worlds/world_cave/', 7500, '\x6b0436374543d53014363934643136b59d14363036643136b108143531386431369574103433376331d1020033495f75e10033455f754c0032455f51b924323137336431363633670500103835643136318f043830455d15fa0039455d156718383238643136360da124313734306431363638690500043936454fd16a14373537316331152c49f2d16a043534455dd16a043333455ed16a1831333037643136110018393232366431361100043731455ed16a043530455ed16a2432393632643136373768050014383734643136d169043837455004373909001436373035633115c01834363864313638ad26043436455ed16a2432353239643136383268050014343431643136d169043833455dd169043632455d0438350900043431455d04383609002432303936643136383766054a05744d87043739454cd1671435383339633135518917d167043337455b0439310900203136363364313639320900043935455bd1681837343934643136d168043534455bd168043333455c04393609001c31323330643136392dbb0439310500d168043730454ed168103439373362b1401434353332633135e585b90037d168243238383564313730316805001c37393764313730320965203837313664313730330900203636323864313730340d00143534306431371ecf0c2432343532643137303668050014333634643137d1661838323833643137d1660836313905762d45143431303763315578143230346431371ece0c1832303139643137d1671839393338643137d1671837383530643137d1671835373632643137d16708333637054b2df41831353836643137d168183935303564313731282037343137643137313809df0835333205780da414333234316331750da5e10037d1681831313533643137d16818393037326431371100183639383464313711001834383936643137110020323830386431373235293814373230643137d1671838363339643137d1671836353531643137d1670834343605770da31432333735633175a120303335643137333068050014323837643137d16618383230366431371ed00c18363131386431371ed00c183430333064313711001831393432643137110018393836316431371100183737373364313711000435364551d16704333545521ed10c18313530396331370dfb0036c5fb0037d1680439344560d1680437334560d168043532456000340ddf04333145611ed20c1831303736643137d1680438394561d1680c36393037db85acc104096722ab5319b0fa2a0574696c657300b415822098b9011564313734376974696c65203438313964313734386974696c652032373331643137343968051e1836343363313735091c2434383539643137353069050020383536326431373531090f20363437346431373532090020343338366431373533090020323239386431373534095818323130643137350d59083831320559003609002036303431643137353709002033393533643137353809002031383635643137353909001c3937383463313736090e20323737316431373630090f2037363936643137363109002035363038643137363209002033353230643137363309002031343332643137363409002039333531643137363509002037323633643137363609002035313735643137363709002033303837643137363809df18393939643137360da32038393138633137376805001c36383364313737300939243638333064313737316905001c34373432643137370da2243236353464313737336805001c3536366431373734091d1838343835643137319e1836333937643137310a2034333039643137373709001c32323231643137370da1043133058511a1143035326331372d612038363032643137383009001c35393634643137382de71c33383736643137380d001c31373838643137380d001c39373037643137382d441c37363139643137380d00043535455d043836090f2033343433643137383709002031333535643137383809000439324550043839090018373138366331370d0e20363531346431373930090f043530455e003911a40030455f04393209ed18393232643137390da3043838455e0439340900043637455e0439350900043436455e043936090020323537376431373937094a18343839643137390da2043834454f0439390900143633323062310d1c1432343434633131442034343236643138303009002034323332643138303109002432313434643138303267051e0035052b0dae1c37393735643138300d001c35383837643138300d001c33373939643138300d001c31373131643138304d95243936333064313830386905001c37353432643138300daf1835343534633138118418333338643138310db12033333636643138313109002031323738643138313209001c393139376431383111a418313039643138312d521c35303231643138310d0020323933336431383136294318383435643138310da3183837363464313831360836363705770da318343538386331382dc718323530643138320da208323530050f04316805001c34313264313832320974243833333164313832336905001c36323433643138320da11c343135356431383211002030363764313832366905001c39393836643138320da21c37383938643138320d001c35383130643138320d002033373232633138336905001c38313639643138330da3243136333464313833316905001c39353533643138332d451c37343635643138330d001c35333737643138330d001c33323839643138330d001c31323031643138332de91c39313230643138330d0004373045500433380900043439455000330da418323835366331380d59243630383164313834306805001c3736386431383431092b043836455f0434320900043635455f0434330900043435455f043434090020323432336431383435094a18333335643138340da21838323534643138d1660436314550d166043430455004343909001431393930633191261833393933643138d167043939455e0435310900043738455ed167043537455e00350da3043336455f0435340900203135353764313835350900043934455f04353609001c37333838643138352dea043533455200352d46043332455304353909001431313234633191bb1831393035643138d1680439304561d168043639456104363209000434384561043633090020323737396431383634293818363931643138360da3043836456004363609001c36353232643138360da30434344552043638090020323334366431383639094a103235386331b14e1839383234643138d168043831455fd168043630455f0437320900043430455f0437330900203139313364313837340900043938455fd169043737455fd16904353685b1d1690433354552d14d1831343830643138b1b818393339396331380dc01837373336643138b126043733456091930435324560d16a0433314561716c183130343764313851d704383945615144043638456131af1834373930643138311c2432373032643138383868050014363134643138d16914383533336331110e20353634386431383930290b0436344560d16904343345600439320900043232850004393309580031656ad169043831455fd169043630455fd16904333925af0439370900043138251ad16a0839373505770d95143736363762312df610333536633111a01833353630643139d169183535373964313911001c33343931643139300daf243134303364313930336905001c39333232643139302df61c37323334643139300d001c35313436643139300d0020333035386431393037098504393705772dd80838383805770daf1436383031633131341831343732643139d16a183437313364313911001c3236323564313931adf418353337643139314d981838343536643139d1691836333638643139d169243432383064313931366905001c32313932643139310da214313034643139d1690838303205760da21435393335633131c70439332527d16a243338343764313932316905001c3137353964313932112d14363738643139d16b183735393064313911001835353032643139110018333431346431391100183133323664313911001839323435643139110018373135376431391100143530363963311ec60804373325bc04333009002032393831643139333109ed043839051d0da31838383132643139d16a183637323464313911001834363336643139110020323534386431393336094a00344550d1690438334550d1690436322529d1691434323033633151f0203532313564313934300900043231090f04316709001037643139340da1043739455cd168043538455cd168043337455d04343509002031363832643139343609001c39363031643139342d44043735454fd169043534454fd1691433333337633171831833313237643139d1691831323439643139d169043931455ed169043730455ed169043439455ed169043239455f0035ed0c14383136643139d168183837333564313911000436364550d1680434354550d1681432343731633191172431303339643139363068050014333833643139d167043833455dd167043632455dd167243431323664313936346905001c32303338643139360dfc043939455dd1680837383605682d461835373831643139d168043336455004363909001431363035633191ab04383925aed169043935455ed169043734455ed169043533455ed169043332455f1ed20c043131851bd169043930455f043736090004373045f3d1690434394551d16904323825cd0037ad16103733396331b13f0436384542d16804383605b2d168043635091e4d8d1c34343832643139380d001c3233393464313938edae14333036643139d167043832455fd16704363185afd1670434304551d1ee1831393631643139d15a143938383063311e3d0c0434370576b1c8043737455fb134043537455f91a10433364560910c203135323864313939340900043934456051e6043733456051520c35323731e8323b0304096722ab5319b0fa2a0574696c6573009316832094b9012964313939376974696c65203331383364313939386974696c6520313039356431393939090f');
INSERT INTO public.savepoint_pieces VALUES ('save/worlds/world_cave/', 11250, '\x14393031346132090c1835383331623230090d18383237356332300d0e203236393463323031680500143630366332300d3620383532356332303369091b183433376332303409451c34333439633230350d0018323631633230360900143137336332300da518383039326332300da42036303034633230396905291833393136623231095218363138376332310d9718313832386332310d1c18393734376332310d9818373635396332310d9818353537316332310d9818333438336332310d982031333935633231366905001c3933313463323137097018373232366332310d991835313338633231119914303530623232090020343039396332323068050010393632633211b414383838316332112918363739336332320d9818343730356332320d98203236313763323235680500143532396332320d9718383434386332322d3018363336306332320d9718343237326332320d9710323138346211602032303131633233306705001039366332331196143031356332330d0018353932376332330d0018333833396332330d002031373531633233356905001c3936373063323336090e18373538326332330d9718353439346332330d9718333430366332330d9710313331386211e918393933306332342dc718393233376332340d9918373134396332341199143036316332340d00203239373363323434680500143838356332342dc618383830346332342d2f18363731366332340d9818343632386332340d982032353430633234396805001034353262320d4418373834326332350d9718383337316332350d9718363238336332350d971834313935633235119744313037633235346774696c652031396332351152143933386332350d9618353835306332350d9618333736326332350d9618313637346332352d2e10393539336231fc18353735346332360d9718373530356332360d9718353431376332360d9718333332396332360d9718313234316332363174143136306332361199143037326332360d0018343938346332360d00203238393663323638680500143830386332360d98103837323762518618333636366332370d9818363633396332370d9818343535316332370d98203234363363323733680500143337356332370d9718383239346332370d9718363230366332371197143131386332371100143033306332372d3018393934396332370d98103738363162711018313537386332380d9818353737336332380d9818333638356332380d9818313539376332382d3018393531366332380d9918373432386332380d9918353334306332380d9918333235326332380d9918313136346332380d7e18393038336332380d99103639393562719b18393439376332390d9918343930376332390d99203238313963323932680500143733316332390d9818383635306332390d9818363536326332390d9818343437346332390d98203233383663323937680500103239386332b1f918383231376332390d8a1036313239610d5f143337343362330d9514373430396333b1f818343034316333300da314313935336333b1f914393837326333110014373738346333b1f9143536393663331100203336303863333036690900103532306333b1fa14393433396333110014373335316333b1fa143532363362330d0014353332316333b1fa14333137356333110014313038376333b1fa14393030366333110014363931386333b1fa143438333063331100203237343263333136680500103635346333b1f914383537336333110014363438356333b1f9143433393762330d0014333233336333f1371832333039633332ed29143232316333321100103134306333b19914363035326333b1101433393634633391871431383736633371fe1439373935633371741437373037633351ea14353631396333515f103335333162b1c41431313435633331d714313434336333314c1439333632633311c214373237346333113814353138366333b1fc14333039386333110014313031306333b1fc14383932396333110014363834316333b1fc1434373533633311001032363635621153203930363463333430680500103537376333b1fb1438343936633311001436343038633311002034333230633334346905001c323233326333343529ba143134346333342d3018383036336333342d3014353937356333b1fb18333838376333342d3010313739396211dc18363937366333352d3018393731386333350d9814373633306333b1fc143535343263331100203334353463333534690900103336366333b1fe14393238356333110014373139376333b1fe1435313039633311002033303231633335396809000c333362330dcf14343838386333b1fd14383835326333110014363736346333b1fd14343637366333110004323505380434680500103530306333b1fc14383431396333110014363333316333b1fc18343234336333362d302032313535633336396705000c363762332d5714323830306333b1fb14373938366333110014353839386333b1fb18333831306333374d5e14313732326333b1fc14393634316333110014373535336333b1fc14353436356333110014333337376333b1fc1431323839633311001c39323038623338680500143731326333381198143132306333381100103033326333b1fb1832393434633338cd93143835366333381100103737356333b1fa14363638376333110014343539396333b1fa18323531316333380d7c103432336333b1f9143833343262330d0014383633316333b1f914363235346333110020343136366333393269050014323037386333b1fa14393939376333110014373930396333b1fa14353832316333110020333733336333393769050014313634356333b1fb1439353634633311001037343736610dea1031363535621e870914363534336334b1fb14353338386334110014333330306334b1fb14313231326334110014393133316334b1fb04373005462d3d14343935356334b1fb1832383637633430cd9f143737396334301100103639386334b1fa143636313062340d0014343435356334b1fa143435323263341100203234333463343132680500103334366334b1f914383236356334110014363137376334b1f9143430383963341ef30b14323030316334110014393932306334b1fa14373833326334110010353734346291a014323336376334b1fa143336353663341ef40b14313536386334110014393438376334b1fb14373339396334110014353331316334b1fb14333232336334110014313133356334b1fb143930353463341100143639363663341100143438373862344dcd103237396334b1fa1832373930633433cd92143730326334331100103632316334b1f914363533336334110014343434356334b11d18323335376334331abb0d143236396334331100103138386334b1f8143631303063341100103430313262b1b314383139386334516d1431393234633431e314393834336334315914373735356334b1f9143536363763341100143335373963341ef50b14313439316334110014393431306334b1fa14373332326334110014353233346334b1fa143331343662341100103131306334110014313035386334b1fa14383937376334110014363838396334b1fa143438303163341100203237313363343535680500143632356334354d6014383534346334b1f9143634353663341100143433363863341ef70b143232383062340d00203430323263343630680500103139326334b1f91438313131633411004436303233633436336974696c652033393335bb87b37204096722ab5319b0fa2a0574696c6573009216802050b90129633436346974696c65203138343763343635090e1c393736366334363609001c373637386334363709001c353539306334363809001c3335303263343639090018313431346234370d0d1839333463343730091b1c3933333363343731091c1c373234356334373209001c353135376334373309002033303639633437346805001c3938316334373569050d18383930306334370d9818363831326334370d6f1c343732346334373809002032363336633437396805001035343862340d1a18393835336334380d9718383436376334380d9718363337396334380d9718343239316334380d0018323230336334380d00143131356334381197143033346334380d0018353934366334380d0018333835386334380d00203137373063343839690500143936383962340d0d18373736356334390d9818373630316334390d9818353531336334390d9818333432356334390d9818313333376334392dc818393235366334390d9918373136386334391199143038306334390d00203239393263343938680500143930346334390d8b1038383233610d43143935373462350d9618353637376335300d0e18363733356335300da418343634376335300da4203235353963353033680500143437316335300da318383339306335300d6018363330326335300da3183432313463353011a344313236633530386774696c652033386335300da21837393537623531090d18333538396335310d961835383639633531111c143738316335310d9618313639336335312d3a18393631326335310d9718373532346335310d9718353433366335310d9718333334386335310d971831323630633531515014313739633531119914303931623532090018313530316335321100143030336335320d99203239313563353232680500143832376335320d9818383734366335320d9818363635386335320d9818343537306335320d98203234383263353237680500143339346335320d9718383331336335320d97143632323562350d6018393432306335332d3018343133376335331197143034396335330dc118393936386335330d3818373838306335330d9818353739326335330d9818333730346335330d9818313631366335332d3018393533356335330d9918373434376335330d99143533353962350d5318373333326335340d9918333237316335340d9918313138336335341199143130326335341100143031346335340d4618343932366335340d992032383338633534366805001037353063');
INSERT INTO public.savepoint_pieces VALUES ('save/worlds/world_cave/', 15000, '\x3591a114383636396335911814363538316335718e143434393362350d44143532343463357105203234303563353531680500143331376335350d971438323336633531681436313438633511dd14343036306335115318313937326335352d3018393839316335350d9818373830336335350d9818353731356335350d98103336323762113718333135366335360d9818313533396335362d3018393435386335360d9918373337306335360d9918353238326335360d9918333139346335361199143130366335361100143032356335360d9918363933376335360d9918343834396335360d9910323736316211c2203130363863353730680500103637336335b1fa1438353932633511001436353034633511002034343136633537346905001c323332386335373589a11832343063353736091b14383135396335b1fa143630373163351100203339383363353739690500103138393562314b14383938376335b1fb14393831346335110014373732366335110014353633386335b1fb18333535306335382d3014313436326335b1fc14393338316335110014373239336335110014353230356335b1fc14333131376335110010313032396231d614363839396335b1fc14383934386335110014363836306335b1fc143437373263351100203236383463353934680500103539366335b1fb14383531356335110014363432376335b1fb18343333396335392d162032323531633539396805000c313633612d66103734383662515e14343831316336b1fb14383038326336110014353939346336b1fb18333930366336304d6c14313831386336b1fc14393733376336110014373634396336b1fc14353536316336110020333437336336303869050014313338356336b1fe143933303462360d0014323732336336b1fe14373231366336110014353132386336b1fe1833303430633631cd94143935326336311100143837316336311100103738336336b1fd143436393563361100203236303763363138680500103531396336b1fc14383433386236add2103633356336b1fb1436333530633611002034323632633632326905001c3231373463363233c9e51438366336323409001c3830303563363235090e14353931376336b1fa18333832396336326d0214313734316336b1fb14393636306336110010373537326271fa18383535346336330d9714353438346336b1fb14333339366336110014313330386336110014393232376336b1fb143731333963361100143530353163361100203239363363363337680500103837356336b1fa143837393463361100103637303662918414363436366336b1fa143436313863361100203235333063363432680500103434326336b1f914383336316336110014363237336336b1f918343138356336342d302032303937633634376605000c396336340d9514373932386336b1f7143538343062360d0014343337386336b1f718333735326336352d2d14313636346336b1f814393538336336110014373439356336b1f814353430376336110014333331396336b1c114313233316336b1361439313530633691ad18373036326336350d99103439373462b19614323239306336719a1832383836633636cd9014373938633636110010373137633631fd1436363239633631731434353431633611ec1832343533633636ed27143336356336361100103238346336b1f6143631393663361100143431303862361a80081032303263361ef00b14323032306336110014393933396336b1f614373835316336110014353736336336b1f6143336373563361ef10b14313538376336110014393530366336110014373431386336b1f714353333306336110010333234326211b318383132316336380d9918313135346336382dc818393037336336380d0014363938356336b1f7143438393763361100203238303963363835680500003705532d9014383634306336b1f614363535326336110014343436346336b1f614323337366236110014303333633639ed26143238386336391100103230376336b1f5143631313963361100143430333163361ef10b14313934336336110014393836326336b1f614373737346336110014353638366336b1f618333539386336390d8b1031353130610dc010353339386231c718333934356337300d0e18393432396337300da518373334316337300da518353235336337304d6c18333136356337304d6c18313037376337302dd514383939366337b1f714363930386337110014343832306337b1f71832373332633730cd9b1036343462370d7c14313835376337b1f614383536336337110014363437356337b1f6143433383763371ef40b203232393963373134680500103231316337b1f614383133306337110014363034326337b1f618333935346337314d5114313836366337b1f710393738356251db14393737366337b1f814373639376337110014353630396337b1f8143335323163371ef40b14313433336337110014393335326337b1fa14373236346337110004353105622dad14333038386337b1fa143130303063371100103839313962716614373638386337b1fa0c36383331b1a6c86c04096722ab5319b0fa2a0574696c6573008116832050b90129633733316974696c65203437343363373332090e2032363535633733336805001c3536376337333469050d1c3834383663373335090e1c363339386337333609001c343331306337333709002032323232633733386805001c3133346337333969050d143830353362370d521c353630306337343009001c353936356337343109001c333837376337343209002031373839633734336905001c3937303863373434090e18373632306337340d9818353533326337340d9818333434346337340d002031333536633734386905001c3932373563373439090e143731383762370d45183335313263373511991430393963373511001c303131633735326805001c3932336337353369050d18383834326337350dde18363735346337350d5318343636366337350d982032353738633735376805001c3439306337353869050d18383430396337352d30143633323162370d3618313432346337360d9718343233336337360d972032313435633736326705001035376337360d9618373937366337360d9618353838386337360d9618333830306337361160143731326337362d2e18393633316337360d9718373534336337360d97143534353562371129143334336337370d9718333336376337370d972031323739633737326905001c3931393863373733092a14373131306337550d1030323263373182203239333463373736680500103834366337116f18383736356337370d9818363637376337370d98103435383962111b18373235356337380d98203235303163373831680500143431336337380d9718383333326337382d3018363234346337380d9718343135366337381197143036386337382d3018393938376337380d9818373839396337380d7d18353831316337380d9810333732336211a520353136376337393069058a18313633356337392d3018393535346337390d9918373436366337390d9918353337386337390d9918333239306337390d9918313230326337391199143132316337391100143033336337390d9918343934356337390d8c1032383537610d1a103333313062312f1c33303739633830300900143736396338300da418383638386338300da418363630306338300da418343531326338300da4203234323463383035680500143333366338300da318383235356338300da318363136376338300d890034097c0da310313939316231b8143939316338310da418393931306338310d9718373832326338310d9718353733346338310d9718333634366338310d9718313535386338312d3b18393437376338310d9818373338396338310d9818353330316338310d98183332313363383111981031323562380d6f0038058b04323009001c393034346338323109001c363935366338323209001c34383638633832330900203237383063383234680500143639326338320d9818383631316338320d9818363532336338320d9818343433356338320d982032333437633832396805000c3235396255cc143832326338330d9714383137386338b1f914363039306338110020343030326338333369050014313931346338b1fa14393833336338110014373734356338b1fa143536353763381100203335363963383338690900103438316338b1fb143934303062380d000034259fb1fb14373331326338110014353232346338b1fb14333133366338110014313034386338b1fb14383936376338110014363837396338b1fb143437393163381100203237303363383438680500103631356338b1fa143835333462380d0000324529b1fa043634050e2d3118343335386338352df21832323730633835ed2a143138326338351100103130316338b1fa14363031336338110020333932356338353769050014313833376338b1fb1439373536633811001c3736363862383668050045b2043630090014353538306338b1fa18333439326338360d9714313430346338b1fc14393332336338110014373233356338b1fc1435313437633811002033303539633836376809000c37316338b1fb14383839306338110010363830326291f414383437376338b1fb143437313463381100203236323663383732680500103533386338b1fa14383435376338110014363336396338b1fa18343238316338374df71832313933633837ed29143130356338371100103032346338b5551039333662380d1b003665c595cb1838343863383831091c14313736306338b1fb14393637396338110014373539316338110014353530336338511a14333431356338b1fb14313332376338110014393234366338b1fb143731353863381100103530373062110d00348550b1fb18323938326338398ddb143839346338390d9814383831336338b1fa14363732356338110014343633376338b1fa18323534396338394d2814343631633839319e103338306338b1f91436323932633811001034323034610d96103132323262159514323133633930110e1c313136633930316709');


--
-- Data for Name: savepoint_records; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_records VALUES ('save/accounts/profile_id_ann/', 340564033062786463, -544184870, 11761, '\x895341564550540a020000007338a14cf12d0000000000004400000056f72c93000000000000000005000000dc938fa89e29854f08021203616e6e180121078916418088f71829078916418088f718c1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03dc938fa82567f111030004676f6c64000319138808684ae60300036b69740044d9535082a36342616781d827016448656c64d82701654578747261a2656c6576656cd81b8264696e743803657370617265d81b826573776f7264d82701a1645765617207b746a20303087b3fd035e4f17e200671756573747300fe499907d000010409101819182418311840185118641879189018a918c418e11901001901211901441901691901901901b91901e41902111902401902711902a41902d91903101903491903841903c11904001904411904841904c91905101905591905a41905f11906401906911906e41907391907901907e91908441908a11909001909611909c4190a29190a90190af9190b64190bd1190c40190cb1190d24190d99190e10190e89190f04190f811910001910811911041911891912101912991913241913b11914401914d11915641915f91916901917291917c41918611919001919a1191a44191ae9191b90191c39191ce4191d91191e40191ef1191fa41920591921101921c91922841923411924001924c11925841926491927101927d91928a4192971192a40192b11192be4192cb9192d90192e69192f441930211931001931e11932c41933a9193490193579193664193751193840193931193a24193b19193c10193d09193e04193f01194000194101194204194309194410194519194624194731194840194951194a64194b79194c90194da9194ec4194fe11951001952211953441954691955901956b91957e4195911195a40195b71195ca4195dd9195f101960491961841962c11964001965411966841967c9196910196a59196ba4196cf1196e40196f911970e41972391973901974e91976441977a1197900197a61197bc4197d29197e90197ff91981641982d11984401985b1198724198899198a10198b89198d04198e81199000199181199304199489199610199799199924199ab1199c40199dd1199f6419a0f919a29019a42919a5c419a76119a90019aaa119ac4419ade919af9019b13919b2e419b49119b64019b7f119b9a419bb5919bd1019bec919c08419c24119c40019c5c119c78419c94919cb1019ccd919cea419d07119d24019d41119d5e419d7b919d99019db6919dd4419df2119e10019e2e119e4c419e6a919e89019ea7919ec6419ee5119f04019f23119f42419f61919f81019fa0919fc0419fe011a000100001a000102011a000104041a000106091a000108101a00010a191a00010c241a00010e311a000110401a000112511a000114641a000116791a000118901a00011aa91a00011cc41a00011ee11a000121001a000123211a000125441a000127691a000129901a00012bb91a00012de41a000130111a000132401a000134711a000136a41a000138d91a00013b101a00013d491a00013f841a000141c11a000144001a000146411a000148841a00014ac91a00014d101a00014f591a000151a41a000153f11a000156401a000158911a00015ae41a00015d391a00015f901a000161e91a000164441a000166a11a000169001a00016b611a00016dc41a000170291a000172901a000174f91a000177641a000179d11a00017c401a00017eb11a000181241a000183991a000186101a000188891a00018b041a00018d811a000190001a000192811a000195041a000197891a00019a101a00019c991a00019f241a0001a1b11a0001a4401a0001a6d11a0001a9641a0001abf91a0001ae901a0001b1291a0001b3c41a0001b6611a0001b9001a0001bba11a0001be441a0001c0e91a0001c3901a0001c6391a0001c8e41a0001cb911a0001ce401a0001d0f11a0001d3a41a0001d6591a0001d9101a0001dbc91a0001de841a0001e1411a0001e4001a0001e6c11a0001e9841a0001ec491a0001ef101a0001f1d91a0001f4a41a0001f7711a0001fa401a0001fd111a0001ffe41a000202b91a000205901a000208691a00020b441a00020e211a000211001a000213e11a000216c41a000219a91a00021c901a00021f791a000222641a000225511a000228401a00022b311a00022e241a000231191a000234101a000237091a00023a041a00023d011a000240001a000243011a000246041a000249091a00024c101a00024f191a000252241a000255311a000258401a00025b511a00025e641a000261791a000264901a000267a91a00026ac41a00026de11a000271001a000274211a000277441a00027a691a00027d901a000280b91a000283e41a000287111a00028a401a00028d711a000290a41a000293d91a000297101a00029a491a00029d841a0002a0c11a0002a4001a0002a7411a0002aa841a0002adc91a0002b1101a0002b4591a0002b7a41a0002baf11a0002be401a0002c1911a0002c4e41a0002c8391a0002cb901a0002cee91a0002d2441a0002d5a11a0002d9001a0002dc611a0002dfc41a0002e3291a0002e6901a0002e9f91a0002ed641a0002f0d11a0002f4401a0002f7b11a0002fb241a0002fe991a000302101a000305891a000309041a00030c811a000310001a000313811a000317041a00031a891a00031e101a000321991a000325241a000328b11a00032c401a00032fd11a000333641a000336f91a00033a901a00033e291a000341c41a000345611a000349001a00034ca11a000350441a000353e91a000357901a00035b391a00035ee41a000362911a000366401a000369f11a00036da41a000371591a000375101a000378c91a00037c841a000380411a000384001a000387c11a00038b841a00038f491a000393101a000396d91a00039aa41a00039e711a0003a2401a0003a6111a0003a9e41a0003adb91a0003b1901a0003b5691a0003b9441a0003bd211a0003c1001a0003c4e11a0003c8c41a0003cca91a0003d0901a0003d4791a0003d8641a0003dc511a0003e0401a0003e4311a0003e8241a0003ec191a0003f0101a0003f4091a0003f8041a0003fc011a000400001a000404011a000408041a00040c091a000410101a000414191a000418241a00041c311a000420401a000424511a000428641a00042c791a000430901a000434a91a000438c41a00043ce11a000441001a000445211a000449441a00044d691a000451901a000455b91a000459e41a00045e111a000462401a000466711a00046aa41a00046ed91a000473101a000477491a00047b841a00047fc11a000484001a000488411a00048c841a000490c91a000495101a000499591a00049da41a0004a1f11a0004a6401a0004aa911a0004aee41a0004b3391a0004b7901a0004bbe91a0004c0441a0004c4a11a0004c9001a0004cd611a0004d1c41a0004d6291a0004da901a0004def91a0004e3641a0004e7d11a0004ec401a0004f0b11a0004f5241a0004f9991a0004fe101a000502891a000507041a00050b811a000510001a000514811a000519041a00051d891a000522101a000526991a00052b241a00052fb11a000534401a000538d11a00053d641a000541f91a000546901a00054b291a00054fc41a000554611a000559001a00055da11a000562441a000566e91a00056b901a000570391a000574e41a000579911a00057e401a000582f11a000587a41a00058c591a000591101a000595c91a00059a841a00059f411a0005a4001a0005a8c11a0005ad841a0005b2491a0005b7101a0005bbd91a0005c0a41a0005c5711a0005ca401a0005cf111a0005d3e41a0005d8b91a0005dd901a0005e2691a0005e7441a0005ec211a0005f1001a0005f5e11a0005fac41a0005ffa91a000604901a000609791a00060e641a000613511a000618401a00061d311a000622241a000627191a00062c101a000631091a000636041a00063b011a000640001a000645011a00064a041a00064f091a000654101a000659191a00065e241a000663311a000668401a00066d511a000672641a000677791a00067c901a000681a91a000686c41a00068be11a000691001a000696211a00069b441a0006a0691a0006a5901a0006aab91a0006afe41a0006b5111a0006ba401a0006bf711a0006c4a41a0006c9d91a0006cf101a0006d4491a0006d9841a0006dec11a0006e4001a0006e9411a0006ee841a0006f3c91a0006f9101a0006fe591a000703a41a000708f11a00070e401a000713911a000718e41a00071e391a000723901a000728e91a00072e441a000733a11a000739001a00073e611a000743c41a000749291a00074e901a000753f91a000759641a00075ed11a000764401a000769b11a00076f241a000774991a00077a101a00077f891a000785041a00078a811a000790001a000795811a00079b041a0007a0891a0007a6101a0007ab991a0007b1241a0007b6b11a0007bc401a0007c1d11a0007c7641a0007ccf91a0007d2901a0007d8291a0007ddc41a0007e3611a0007e9001a0007eea11a0007f4441a0007f9e91a0007ff901a000805391a00080ae41a000810911a000816401a00081bf11a000821a41a000827591a00082d101a000832c91a000838841a00083e411a000844001a000849c11a00084f841a000855491a00085b101a000860d91a000866a41a00086c711a000872401a000878111a00087de41a000883b91a000889901a00088f691a000895441a00089b211a0008a1001a0008a6e11a0008acc41a0008b2a91a0008b8901a0008be791a0008c4641a0008ca511a0008d0401a0008d6311a0008dc241a0008e2191a0008e8101a0008ee091a0008f4041a0008fa011a000900001a000906011a00090c041a000912091a000918101a00091e191a000924241a00092a311a000930401a000936511a00093c641a000942791a000948901a00094ea91a000954c41a00095ae11a000961001a000967211a00096d441a000973691a000979901a00097fb91a000985e41a00098c111a000992401a000998711a00099ea41a0009a4d91a0009ab101a0009b1491a0009b7841a0009bdc11a0009c4001a0009ca411a0009d0841a0009d6c91a0009dd101a0009e3591a0009e9a41a0009eff1');
INSERT INTO public.savepoint_records VALUES ('save/worlds/world_cave/', 866982651574531842, 606267979, 19739, '\x895341564550540a020000007338a14c1b4d000000000000260000007fae295a0000000000000000070000006d58a7995ef2e53b08031204636176651801215387b8418088f718295387b8418088f718c102cde20b86dcbdc7dd855a107404096722ab5319b0fa2a0574696c657300d115872038b9011661306674696c65203061316905091837393139623130090d18393134316331300d0e1831333437643130110f2033343633643130303109002031333735643130303209002039323934643130303309002037323036643130303409002035313138643130303509002433303330643130303668054b20393432643130303769050e20383836316431303038092c08363737057700390900143436383563311185183932363664313011c020323539376431303131095818353039643130310da21c38343238643130310d001c36333430643130310d001c34323532643130310d002432313634643130313667052d003705660da11c37393935643130310d001c35393037643130310d001c333831396331303209001c37313738643130320d001c31373331643130322d7d20393635306431303232090f2037353632643130323309002035343734643130323409002033333836643130323509002031323938643130323609002039323137643130323709002037313239643130323809002035303431643130323909001c3239353363313033090e20353039306431303330293618383635643130330da31c38373834643130330d001c36363936643130330d001c34363038643130330d0020323532306431303335094a18343332643130330da21c38333531643130330d00043632454f0433380900043431454f04333909001c3230383763313034090e243330303264313034306a050f08313030455e0434310900043739455e0434320900043538455e00340da4043337455f0434340900203136353464313034350900043935455f04343609001c37343835643130342d47043533455100340da50433334552043439090018313232316331300dee18393134643130352dea043931455f0435310900043730455f0435320900043439455f00350da30432384561043534094a18373838643130350da21c38373037643130350d001c36363139643130350d000434354552043538090020323434336431303539094a143335356331300ddc203838333364313036300900043832455f0436310900043631455f0436320900043430455f0436330900203230313064313036340900043939455f0436350900043738455f04363609001c35373533643130360da3043336455204363809002031353737643130363909001439343936633171fd20363734356431303730090004373445600437310900043533456000370da40433324561043733090020313134346431303734090004393045610437350900043639456104373609001c34383837643130370da4243237393964313037386805001c3731316431303739091d143836333063319191203436353764313038300900043635455f0438310900043434455f043832090004323385a104383309580032850e0438340900043831455e0438350900043631455e04383609001c34303231643130380da204313925be04383809000439384551043839090018373736346331300d0e20323536396431303930090f043536455f00390da3043335456004393209002031353030643130393309000439344560043934090004373345600439350900043532456000390da41c3331353564313039110018303637643130390d0004383945530439390900143638393862310d8520373035336331313068052a14343831643131d16a14343831306431b5e52432373232643131303268050010363334643195bd14383535336431952a243634363564313130356905001c34333737643131300daf2432323839643131303768050004323005762d5208383132057611ae10303332633111af1838343030643131d16914333934346431151e1831383536643131d16a1839373735643131110018373638376431311100183535393964313111001c33353131643131310da3243134323364313131376905001c39333432643131310da40837323505780da410353136366315772036333132643131323009002033303738643131323109ed14393930643131d16b1838393039643131d16b183638323164313111001834373333643131110020323634356431313236094a18353537643131324d981c38343736643131320d001c36333838643131320d00103433303063350a20343232346431313330090004323205b100330da20031091d11a218303433643131334d971c35393535643131330d001c33383637643131330d001c31373739643131330d001c39363938643131330d000437364550d16b043535455000330da3103334333463359e203231333664313134300900203133343664313134310900043932455fd16a043731455fd16a043530455fd16a04333045600034ed0e14393133643131d169183838333264313111000436374551d1690434364551d16920323536386331313567050014343864313135753a143064313135310900043833455cd167043633455cd167043432455c04353409001c323133356431313511571037643131350d9f1c37393636643131350d00043538454cd166043337454d043539090010313730326355c2043739259bd167043936455bd167043735455bd167043534455bd167043333455c0436340900203132363964313136350900043931455cd16704373165940436370900043530454e043638090f043239454f0036ed0a0c383336637556043538452fd166043837455cd16604363605c1d166043435092d4d892432343931643131373468050014343033643131d165043833455bd16504363285ac0437370900043431454d043738090020323035386431313739090010393937376375ea0433370567d166043738455bd166043538455bd166043337455c0438330900203136323564313138340900043935455cd167043734455cd167183533363864313111001833323830643131110018313139326431311100103931313163957f04313705fdd167043730455fd167043439455fd1672432383437643131393368050014373539643131d1660438364560d1660436354560d1661834353032643131110020323431346431313938094a14333236643131d165103832343562b112103439363563b5111839363232643132d1661836313537643132d16618343036396431321eb90b1831393831643132d1671839393030643132d16708373831054b4d9918353732346431321e69092033363336643132303709002031353438643132303809002039343637643132303909001c37333739633132310d0e14353334643132d1681835323931643132d168183332303364313211df1831313135643132b15e043930093c2df71c36393436643132310d001c34383538643132310d0020323737306431323137294514363832643132517d0838363005770da3103635313363d53b04353405583156183434323564313211c12432333337643132323268050014323439643132d1671838313638643132d167183630383064313211001c33393932643132320da21831393034643132d1681839383233643132d1680837373305770da3103536343763d5cf04333305ec04333009001c3335353964313233ad251c31343731643132330d001c39333930643132330d001c37333032643132330d001c35323134643132332dea18333132366431321ed40c0831303305696de10438394553d1691836383639643132d169103437383163f5640431322581d1692432363933643132343168050014363035643132d1680438354560d168043634456004343409000434334560043435090020323236306431323436094a14313732643132d1680c38303931314bd00604096722ab5319b0fa2a0574696c657300f115832090b9011564313234386974696c65203630303364313234396974696c65203339313563313235091d20393138396431323530090020313832376431323531090f2039373436643132353209002037363538643132353309002035353730643132353409002033343832643132353509002031333934643132353609002039333133643132353709002037323235643132353809002035313337643132353909001c3330343963313236090e2437313031643132363068050f043936050e0da31c38383830643132360d001c36373932643132360d001c34373034643132360d0020323631366431323635094a18353238643132360da21c38343437643132360d001c36333539643132360d001c34323731643132360d001c3231383363313237090004353005dd08373067050f1439356431323711a118303134643132370d001c35393236643132370d001c33383338643132370d001c31373530643132372d441c39363639643132370d001c37353831643132370d001c35343933643132370d001c33343035643132370d001c31333137633132380900043239257004383009002039323336643132383109001c373134386431323811a418303630643132380da4243239373264313238346805001c3838346431323835092c2038383033643132383609001c36373135643132380da30434364550043838090020323533396431323839094a143435316331320d0d003845020439300900043833455c0439310900043632455c043932090020343139346431323933090020323130366431323934297f143138643132392d4304373909582de51c35383439643132390d00043337454d04393809002031363733643132393909001439353932623111651438373763313311a018373536643133300d0f203735303464313330310900203534313664313330320900203333323864313330330900203132343064313330340900203931353964313330350900203730373164313330360900203439383364313330370900203238393564313330382d35143037643133300db01838373236633133313418363638643133310da308363633050f0d1e20343535306431333132090020323436326431333133095818333734643133310da21c38323933643133310d001c3632303564');
INSERT INTO public.savepoint_records VALUES ('save/history/unique_c3/188fe8bdd128281a5b6b9615969f9a112e9a40', 1183865891392231530, -1304068514, 68, '\x895341564550540a020000007338a14c4400000000000000100000008ab2f04c00000000000000000000000000000000d97c93ae5a0e70726f66696c655f69645f616e6e');
INSERT INTO public.savepoint_records VALUES ('save/history/profile_id_ann/uniques', 1183865891392231530, 419766241, 81, '\x895341564550540a020000007338a14c51000000000000001d0000002092a5c9000000000000000000000000000000008ccbebfe1203616e6e2180abb2448088f718f2030c0a046e616d6512045a6fc3ab');
INSERT INTO public.savepoint_records VALUES ('save/history/uniques/82a3537ff0dbce7eec35d69edc3a189ee6f17d82', 1183865891392231530, -1351624974, 58, '\x895341564550540a020000007338a14c3a0000000000000006000000135a981b00000000000000000000000000000000dc915aa65a046e616d65');
INSERT INTO public.savepoint_records VALUES ('save/history/erased_a7a4523053c294b2a946a78f4ab2e5f4/forwarding', -4326984908695503162, 219995828, 77, '\x895341564550540a020000007338a14c4d00000000000000190000000cb3535b0000000000000000000000000000000000ac6af72178d2d4458088f7185a0e70726f66696c655f69645f626f62');
INSERT INTO public.savepoint_records VALUES ('save/history/erased_a7a4523053c294b2a946a78f4ab2e5f4/mark', -4326984908695503162, 1214729159, 52, '\x895341564550540a020000007338a14c3400000000000000000000000000000000000000000000000000000000000000eaabbb75');
INSERT INTO public.savepoint_records VALUES ('save/history/erased_a7a4523053c294b2a946a78f4ab2e5f4/moved-68771de812', -4326984908695503162, 1214729159, 52, '\x895341564550540a020000007338a14c3400000000000000000000000000000000000000000000000000000000000000eaabbb75');
INSERT INTO public.savepoint_records VALUES ('save/accounts/profile_id_bob/', -4326984908695503162, 745737988, 235, '\x895341564550540a020000007338a14ceb000000000000004d0000007b9762520000000000000000050000004d2bf1e97ca47ead08021203626f62180121ccffec448088f71829ccffec448088f718ca021070726f66696c655f69645f6775657374e2031600077269636865737403696e74098000000000000fa0ed034d2bf1e9d1e2ce57030004676f6c640003190fa0387702e20300036b69740013a363426167f66448656c64f6654578747261f68486110e0300067175657374730001f636f028f20300056e6f7465730001f67d4f4b4d04001273617665706f696e742e72656365697074730001a0');
INSERT INTO public.savepoint_records VALUES ('save/history/erasures/0b3f0a48c61795a3-f5ef0e4d0dd9d761-1799056660678-1648e970a9', -6750455046707375407, 1214729159, 52, '\x895341564550540a020000007338a14c3400000000000000000000000000000000000000000000000000000000000000eaabbb75');
INSERT INTO public.savepoint_records VALUES ('save/history/erased_4708390d816d7e949c21f025e32a91e1/mark', -6750455046707375407, 1214729159, 52, '\x895341564550540a020000007338a14c3400000000000000000000000000000000000000000000000000000000000000eaabbb75');


--
-- Data for Name: savepoint_schema; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_schema VALUES (2);


--
-- Data for Name: savepoint_servers; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_tips; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_tips VALUES ('save/worlds/world_cave/', 866982651574531842, -1344186549, 19867, 1449, '\x7a000000c001895341564550540a020000007338a14c9b4d0000000000002c000000b945daf4000000000000000007000000c1f940a158b8f41b0803120463617665180d212164aa448088f718295387b8418088f7188801ceb9c717c102cde20b86dcbdc7dd8f2c601606000000052e1b62313104d38802e7167a000000c001895341564550540a020000007338a14c904d0000000000002c0000003496259a0000000000000000070000001252b12beac7bc110803120463617665180c2191be97448088f718295387b8418088f7188801beeefc16c102cde20b86dcbdc7ddf92b601606000000052e1b62313004d38802dc1675000000c001895341564550540a020000007338a14c854d0000000000002c000000279ce6010000000000000000070000007553e770272f77c90803120463617665180b21c00d87448088f718295387b8418088f7188801ed8cba16c102cde20b86dcbdc7ddb7b40260140500000005261361390475000000c001895341564550540a020000007338a14c7b4d0000000000002c000000eea77309000000000000000007000000f5de09d4a17ac7e50803120463617665180a21748d77448088f718295387b8418088f7188801a18cfc15c102cde20b86dcbdc7dda3b4026014050000000526136138047a000000c001895341564550540a020000007338a14c714d0000000000002c0000008a1def21000000000000000007000000912f11d3c70609740803120463617665180921c82267448088f718295387b8418088f7188801f5b6ba15c102cde20b86dcbdc7dddf8702601405000000052613613704b12ccf84017a000000c001895341564550540a020000007338a14c674d0000000000002c000000cdc0bae4000000000000000007000000ec2613d6377050860803120463617665180821724d4d448088f718295387b8418088f71888019f8cd314c102cde20b86dcbdc7ddcb8702601405000000052613613604b12cc584017a000000c001895341564550540a020000007338a14c5d4d0000000000002c00000070dbf525000000000000000007000000169cf02026c794ac08031204636176651807214421db438088f718295387b8418088f7188801f1b38a11c102cde20b86dcbdc7ddb78702601405000000052613613504b12cbb840179000000c001895341564550540a020000007338a14c534d0000000000002c000000814f7003000000000000000007000000b698bf52f63bde8f0803120463617665180621873284438088f718295387b8418088f7188801b4d6ae0ec102cde20b86dcbdc7ddd1da016014050000000526136134048359886e79000000c001895341564550540a020000007338a14c494d0000000000002c0000000c9ee6750000000000000000070000004dad70e930459d0e0803120463617665180521e8cc15438088f718295387b8418088f7188801958bf50ac102cde20b86dcbdc7ddbdda016014050000000526136133048359fe6d79000000c001895341564550540a020000007338a14c3f4d0000000000002c000000a33ca4610000000000000000070000009fc04911e068c4470803120463617665180421f5eba9428088f718295387b8418088f7188801a2c9c507c102cde20b86dcbdc7dda9da016014050000000526136132048359f46d79000000c001895341564550540a020000007338a14c354d0000000000002c000000ae4c47890000000000000000070000002361f4f13a51114b0803120463617665180321016a46428088f718295387b8418088f7188801aec5b704c102cde20b86dcbdc7dde52b601405000000052613613104b38702d21679000000c001895341564550540a020000007338a14c2b4d0000000000002c0000007a7d241f000000000000000007000000fba53f5a9434e7da0803120463617665180221b31b13428088f718295387b8418088f7188801e0a8ea02c102cde20b86dcbdc7ddd12b5a1405000000052613613004b38702c216');
INSERT INTO public.savepoint_tips VALUES ('save/accounts/profile_id_ann/', 340564033062786463, 2009705107, 11993, 1966, '\xa4000000fc01895341564550540a020000007338a14cd92e0000000000004a0000001551def0000000000000000005000000945ffedf68de735d08021203616e6e180d21d7ab9f448088f71829078916418088f7188801d0c5a41cc1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03945ffedfb197017e1204000000051d580c20a921d64c1405000000052758090a2139aa5da4000000fc01895341564550540a020000007338a14cc62e0000000000004a0000008e178ad3000000000000000005000000a3c7965625a5d7ea08021203616e6e180c2138b48e448088f71829078916418088f7188801b1d6e01bc1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03a3c796569f97017e1204000000051d500c209521cd4c1405000000052750090a2139975da4000000fc01895341564550540a020000007338a14cb32e0000000000004a0000002d51251c0000000000000000050000001015942db8f7a62508021203616e6e180b21b6c77e448088f71829078916418088f7188801affda01bc1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed031015942d8d97017e1204000000051d480c208121c44c1405000000052748090a2139845da4000000fc01895341564550540a020000007338a14ca02e0000000000004a000000b62e833a00000000000000000500000018e0bb5f8ea4257b08021203616e6e180a21e3c76f448088f71829078916418088f7188801dcfde41ac1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed0318e0bb5ffb96017e1204000000051d400c20ed20bb4c1405000000052740090a2139f15ca4000000fc01895341564550540a020000007338a14c8d2e0000000000004a000000437ed262000000000000000005000000bcf28a63eddbe1b408021203616e6e1809210e925d448088f71829078916418088f718880187929c1ac1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03bcf28a63e996017e1204000000051d380c20d920b24c1405000000052738090a2139de5ca4000000fc01895341564550540a020000007338a14c7a2e0000000000004a0000006429f9d4000000000000000005000000ce79a8d1ae44f7c808021203616e6e18082197bc18448088f71829078916418088f718880190e78818c1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03ce79a8d1d796017e1204000000051d300c20c520a94c1405000000052730090a2139cb5ca4000000fc01895341564550540a020000007338a14c672e0000000000004a00000087a2b3800000000000000000050000009e0e3f7c62361b6b08021203616e6e180721bb65b2438088f71829078916418088f7188801b4b9ef14c1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed039e0e3f7cc596017e1204000000051d280c20b120a04c1405000000052728090a2139b85ca4000000fc01895341564550540a020000007338a14c542e0000000000004a000000a8cad632000000000000000005000000872b50513c5b8af908021203616e6e180621102462438088f71829078916418088f718880189b6ae12c1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03872b5051b396017e1204000000051d200c209d20974c1405000000052720090a2139a55ca4000000fc01895341564550540a020000007338a14c412e0000000000004a00000099d9d6d4000000000000000005000000507b18b5c6b6f60408021203616e6e1805217679cb428088f71829078916418088f7188801efe0d30dc1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03507b18b5a196017e1204000000051d180c2089208e4c1405000000052718090a2139925ca4000000fc01895341564550540a020000007338a14c2e2e0000000000004a0000007254fddb000000000000000005000000ee4f4c0e91889d9f08021203616e6e1804218caa68428088f71829078916418088f718880185c3c80ac1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03ee4f4c0e8f96017e1204000000051d100c20f51f854c1405000000052710090a2139ff5ba4000000fc01895341564550540a020000007338a14c1b2e0000000000004a000000cecf7987000000000000000005000000dcd9d2cee38dac2908021203616e6e180321015e30428088f71829078916418088f7188801faa9e708c1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03dcd9d2cefd95017e1204000000051d080c20e11ffc4b1405000000052708090a2139ec5ba2000000fc01895341564550540a020000007338a14c082e0000000000004a000000b0256275000000000000000005000000d90e7c2e302548f508021203616e6e1802212430d2418088f71829078916418088f71888019dceee05c1021755cf2d94e6c293e2031600077269636865737403696e74098000000000001388ed03d90e7c2eed950178100300000005150c20cf1fee4b1204000000051f090a2139d55b');


--
-- Data for Name: savepoint_waiters; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Name: savepoint_indexes_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.savepoint_indexes_id_seq', 1, true);


--
-- Name: savepoint_milestones_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.savepoint_milestones_id_seq', 1, false);


--
-- Name: savepoint_claims savepoint_claims_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_claims
    ADD CONSTRAINT savepoint_claims_pkey PRIMARY KEY (key);


--
-- Name: savepoint_declarers savepoint_declarers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_declarers
    ADD CONSTRAINT savepoint_declarers_pkey PRIMARY KEY (index, server);


--
-- Name: savepoint_deltas savepoint_deltas_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_deltas
    ADD CONSTRAINT savepoint_deltas_pkey PRIMARY KEY (key, page);


--
-- Name: savepoint_indexes savepoint_indexes_namespace_name_type_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_indexes
    ADD CONSTRAINT savepoint_indexes_namespace_name_type_key UNIQUE (namespace, name, type);


--
-- Name: savepoint_indexes savepoint_indexes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_indexes
    ADD CONSTRAINT savepoint_indexes_pkey PRIMARY KEY (id);


--
-- Name: savepoint_lanes savepoint_lanes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_lanes
    ADD CONSTRAINT savepoint_lanes_pkey PRIMARY KEY (server, lane);


--
-- Name: savepoint_milestones savepoint_milestones_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_milestones
    ADD CONSTRAINT savepoint_milestones_pkey PRIMARY KEY (id);


--
-- Name: savepoint_pieces savepoint_pieces_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_pieces
    ADD CONSTRAINT savepoint_pieces_pkey PRIMARY KEY (key, start);


--
-- Name: savepoint_records savepoint_records_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_records
    ADD CONSTRAINT savepoint_records_pkey PRIMARY KEY (key);


--
-- Name: savepoint_servers savepoint_servers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_servers
    ADD CONSTRAINT savepoint_servers_pkey PRIMARY KEY (id);


--
-- Name: savepoint_tips savepoint_tips_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_tips
    ADD CONSTRAINT savepoint_tips_pkey PRIMARY KEY (key);


--
-- Name: savepoint_waiters savepoint_waiters_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_waiters
    ADD CONSTRAINT savepoint_waiters_pkey PRIMARY KEY (key, server);


--
-- Name: savepoint_claims_by_server; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX savepoint_claims_by_server ON public.savepoint_claims USING btree (server, heir_until);


--
-- Name: savepoint_entries_by_key; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX savepoint_entries_by_key ON public.savepoint_entries USING hash (key);


--
-- Name: savepoint_entries_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX savepoint_entries_due ON public.savepoint_entries USING btree (index, skipped) WHERE (stale OR behind);


--
-- Name: savepoint_entries_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX savepoint_entries_in_order ON public.savepoint_entries USING btree (index, value DESC, account) WHERE (value IS NOT NULL);


--
-- Name: savepoint_entries_mended; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX savepoint_entries_mended ON public.savepoint_entries USING btree (index, key) WHERE mended;


--
-- Name: savepoint_entries savepoint_deleted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER savepoint_deleted AFTER DELETE ON public.savepoint_entries REFERENCING OLD TABLE AS moved FOR EACH STATEMENT EXECUTE FUNCTION public.savepoint_pass();


--
-- Name: savepoint_entries savepoint_inserted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER savepoint_inserted AFTER INSERT ON public.savepoint_entries REFERENCING NEW TABLE AS moved FOR EACH STATEMENT EXECUTE FUNCTION public.savepoint_pass();


--
-- Name: savepoint_entries savepoint_updated; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER savepoint_updated AFTER UPDATE ON public.savepoint_entries REFERENCING OLD TABLE AS former NEW TABLE AS moved FOR EACH STATEMENT EXECUTE FUNCTION public.savepoint_pass();


--
-- Name: savepoint_declarers savepoint_declarers_index_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_declarers
    ADD CONSTRAINT savepoint_declarers_index_fkey FOREIGN KEY (index) REFERENCES public.savepoint_indexes(id) ON DELETE CASCADE;


--
-- Name: savepoint_lanes savepoint_lanes_server_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_lanes
    ADD CONSTRAINT savepoint_lanes_server_fkey FOREIGN KEY (server) REFERENCES public.savepoint_servers(id) ON DELETE CASCADE;


--
-- Name: savepoint_milestones savepoint_milestones_index_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.savepoint_milestones
    ADD CONSTRAINT savepoint_milestones_index_fkey FOREIGN KEY (index) REFERENCES public.savepoint_indexes(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


