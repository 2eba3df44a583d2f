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



--
-- Data for Name: savepoint_deltas; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_entries; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_era; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_era VALUES ('16384/16430/725/00000001', '2027-01-04 09:57:40.145982+00', '-infinity', '16384/16430/725/1799056659.997471', '-infinity');


--
-- Data for Name: savepoint_indexes; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_lanes; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_milestones; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_origin; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_origin VALUES ('2027-01-04 09:57:40.145982+00');


--
-- Data for Name: savepoint_passings; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: savepoint_pieces; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_pieces VALUES ('save/local/slot_day-12-profile-14f23cb5_843f8e7d62069bc1cb978bf03c30c1d8/', 3750, '\x1808321820150c04331815d21033341822690d000c33351823151808361824150c08371825150c08381826150c08391827118204340411000c3430182811000c3431182911000c3432182a11000c3433182b11000c3434182c11000c3435182d11000c3436182e11000c3437182f11000c3438183011000c3439183111000435051116103530183269110008311833150c08321834152408331835150c08341836150c08351837150c08361838150c08371839150c0838183a150c0839183b118204360611000c3630183c11000c3631183d11000c3632183e11000c3633183f11000c3634184011000c3635184111000c3636184211000c3637184311000c3638184411000c3639184511000437071116103730184669110008311847150c08321848152408331849150c0834184a150c0835184b150c0836184c150c0837184d150c0838184e150c0839184f118204380811000c3830185011000c3831185111000c3832185211000c3833185311000c3834185411000c3835185511000c3836185611000c3837185711000c3838185811000c3839185911000439091116103930185a6911000831185b150c0832185c15240833185d150c0834185e150c0835185f150c08361860150c08371861150c08381862150c08391863');


--
-- Data for Name: savepoint_records; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.savepoint_records VALUES ('save/local/profile_player0/', -4909055151175438060, -1560752717, 103, '\x895341564550540a020000007338a14c6700000000000000330000009c630a2d00000000000000000000000000000000bdbb043908021207706c617965723018012111001e2a8088f7182911001e2a8088f7183803621070726f66696c655f3134663233636235');
INSERT INTO public.savepoint_records VALUES ('save/history/profile_id_steam-ann_e4662d1b6078083886f733c262ef7d39/reset-a2c6d8546c8788b7', 2462998228404687897, 1713426884, 205, '\x895341564550540a020000007338a14ccd000000000000002d000000b5cb42f30000000000000000030000009d17c0cfc071903508021209737465616d3a416e6e180121c367742a8088f71829c367742a8088f7183803c102436b94f9fc8033edb11ed342030004676f6c64000101c70bdc690300046865726f0035a66249440066526174696f73f664426f726ed903e9a2013b0000000e7791f6ff2800644e616d656066536b696c6c73f663506574f67d4f4b4d04001273617665706f696e742e72656365697074730001a0');
INSERT INTO public.savepoint_records VALUES ('save/mail/profile_id_bob/c451073be4e1ec28a8931dab6f53fc93-o2glcy7o6dwc4l000000000001', -9054319510553504863, 1672474034, 102, '\x895341564550540a020000007338a14c6600000000000000230000002ff23eab0000000000000000010000001005580adf598b3408061203626f62180121e6afa32a8088f71829e6afa32a8088f71838035a04676966745542be600300046769667400021819');
INSERT INTO public.savepoint_records VALUES ('save/local/slot_ended-run-profile-14f23c_2016a32864e2b56bb8bc30514a5d43cb/', -8757101679263350679, -1805938355, 191, '\x895341564550540a020000007338a14cbf000000000000005c0000006d724160000000000000000003000000f86449f89f27501408011209456e6465642072756e180121708fc22a8088f71829708fc22a8088f7183803522d080110012203706974308c183a1070726f66696c655f3134663233636235480251970b2ce8cc25a1e158017001c102c1970026e9717d75b29db8b0030004676f6c64000100d772844103000574696d65720001f6172c1aa9040205646f6f72730370697401a0');
INSERT INTO public.savepoint_records VALUES ('save/local/profile_profile_14f23cb5/', -8757101679263350679, 1165315791, 213, '\x895341564550540a020000007338a14cd5000000000000003500000014e69cd0000000000000000003000000c3862c6d48ec8f930802121070726f66696c655f3134663233636235180121f0f3c22a8088f718296f73d1298088f71838035a0342656188018181c60759f97264030004676f6c64000107c70bdc690300046865726f0035a66249440066526174696f73f664426f726ed903e9a2013b0000000e7791f6ff2800644e616d656066536b696c6c73f663506574f67d4f4b4d04001273617665706f696e742e72656365697074730001a0');
INSERT INTO public.savepoint_records VALUES ('save/local/ledger/', -3026543924868200831, -1481024588, 133, '\x895341564550540a020000007338a14c85000000000000005100000055653d030000000000000000000000000000000068112c910805180421b8fdf72a8088f71829f0f3c22a8088f718720f09970b2ce8cc25a1e1120408011001720d09ab881edfdfcd4a0e12020802820112021070726f66696c655f31346632336362358801c893d401');
INSERT INTO public.savepoint_records VALUES ('save/local/slot_doomed-profile-14f23cb5_738044776d65112826eedc5f08b42c97/', -167899412470451913, 786193848, 194, '\x895341564550540a020000007338a14cc2000000000000005b000000e4474a380000000000000000030000004765a57a2ba0a5cb08011206446f6f6d656418012160b0142b8088f7182960b0142b8088f7183803522f08011001220776696c6c61676530d36f3a1070726f66696c655f31346632336362354807511f12395e77167dff7001c102c1970026e9717d75b29db8b0030004676f6c64000100d772844103000574696d65720001f6f16fe57c040205646f6f72730776696c6c61676501a0');
INSERT INTO public.savepoint_records VALUES ('save/local/slot_live-run-profile-14f23cb_0ff2d0e2545aabd0be2d6c7aee450214/', -3026543924868200831, 320044601, 191, '\x895341564550540a020000007338a14cbf000000000000005c000000a4e5d64900000000000000000300000044e9e64ba0883a13080112084c6976652072756e180221c3bbf72a8088f71829078cea2a8088f7183803522e08031003220370697430fdbf6d3a1070726f66696c655f3134663233636235480551ab881edfdfcd4a0e58027001c102c1970026e9717d757e460ac8030004676f6c64000109d772844103000574696d65720001f6172c1aa9040205646f6f72730370697401a0');
INSERT INTO public.savepoint_records VALUES ('save/local/settings/', -6546777354239976635, 984452328, 135, '\x895341564550540a020000007338a14c870000000000000044000000ad4b7f7e0000000000000000010000007c59fe1d27de11e6080418072181d2342b8088f718294a8e502a8088f71838036a1a0a1070726f66696c655f313466323363623512064461792031328801b7889107c102332b1c75b248a8cf6bc13918030004676f6c6400021850');
INSERT INTO public.savepoint_records VALUES ('save/accounts/profile_id_steam-ann_e4662d1b6078083886f733c262ef7d39/', -8989573314657249487, -357251011, 334, '\x895341564550540a020000007338a14c4e01000000000000330000005013339c0000000000000000030000003d7efe0b18fc852408021209737465616d3a416e6e180321b1724b2b8088f71829c367742a8088f71838038801ee95dc06c102436b94f9fc8033edc51f40ef030004676f6c6400021864f74bf8f20300046865726f00ae01a66249441bffffffffffffffff66526174696f7383fb7ff8000000000001faff800000fb3fb999999999999a64426f726ed903e9a4011a3b9aca00281a075bcd15647a6f6e65654c6f63616c666f666673657400644e616d6546c385736120ff66536b696c6c73a1636178652263506574a66249441b002000000000000166526174696f73f664426f726ed903e9a2013b0000000e7791f6ff2800644e616d656066536b696c6c73f663506574f67d4f4b4d04001273617665706f696e742e72656365697074730001a0');
INSERT INTO public.savepoint_records VALUES ('save/local/slot_day-12-profile-14f23cb5_843f8e7d62069bc1cb978bf03c30c1d8/', -6546777354239976635, 181164148, 4225, '\x895341564550540a020000007338a14c811000000000000084000000192d6e9709000000db72478d04000000c9cdf6cb490a935308011206446179203132180121db1e332b8088f71829db1e332b8088f71838035258080110011a0b546865206172726976616c2206666f726573742a0b4279207468652077656c6c30ffef97013a1070726f66696c655f3134663233636235420c0a046d6f64651204686172644808511f12395e77167dff7001c102c1970026e9717d756120706963747572656252fbfd030004676f6c6400010cf520468102000574696d65720004085a10019bf4ae75040305646f6f727306666f72657374b50fb91b2cb9012c67666f7265737430000d09083101680d0908300a69110a08301864150c08311865150c08321866150c08331867150c08341868150c08351869150c0836186a150c0837186b150c0838186c150c0839186d118204310b11000c3130186e11000c3131186f11000c3132187011000c3133187111000c3134187211000c3135187311000c3136187411000c3137187511000c3138187611000c31391877110004320c1116103230187869110008311879150c0832187a15240833187b150c0834187c150c0835187d150c0836187e150c0837187f150c08381880150c08391881118204330d11000c3330188211000c3331188311000c3332188411000c3333188511000c3334188611000c3335188711000c3336188811000c3337188911000c3338188a11000c3339188b110004340e1116103430188c6911000831188d150c0832188e15240833188f150c08341890150c08351891150c08361892150c08371893150c08381894150c08391895118204350f11000c3530189611000c3531189711000c3532189811000c3533189911000c3534189a11000c3535189b11000c3536189c11000c3537189d11000c3538189e11000c3539189f1100043610111610363018a0691100083118a1150c083218a21524083318a3150c083418a4150c083518a5150c083618a6150c083718a7150c083818a8150c083918a9118204371111000c373018aa11000c373118ab11000c373218ac11000c373318ad11000c373418ae11000c373518af11000c373618b011000c373718b111000c373818b211000c373918b31100043812111610383018b4691100083118b5150c083218b61524083318b7150c083418b8150c083518b9150c083618ba150c083718bb150c083818bc150c083918bd118204391311000c393018be11000c393118bf11000c393218c011000c393318c111000c393418c211000c393518c311000c393618c411000c393718c511000c393818c6110010393918c76709000432020d8b083230140d1f1432303018c8690d000c303118c9150c083218ca150c083318cb150c083418cc150c083518cd150c083618ce150c083718cf150c083818d0150c083918d1118204311511000c313018d211000c313118d311000c313218d411000c313318d511000c313418d611000c313518d711000c313618d811000c313718d911000c313818da11000c313918db1100043216111610323018dc691100083118dd150c083218de1524083318df150c083418e0150c083518e1150c083618e2150c083718e3150c083818e4150c083918e5118204331711000c333018e611000c333118e711000c333218e811000c333318e911000c333418ea11000c333518eb11000c333618ec11000c333718ed11000c333818ee11000c333918ef11000c34181869110b083018f0112310343118f1691100083218f2150c083318f31524083418f4150c083518f5150c083618f6150c083718f7150c083818f8150c083918f9118308351819111710353018fa691100083118fb150c083218fc1524083318fd150c083418fe150c083518ff150c0c36190100153d0c37190101150d0c38190102150d1039190103680d000c36181a69110b0c30190104150d0c31190105150d0c32190106150d0c33190107150d0c34190108150d0c35190109150d0c3619010a150d0c3719010b150d0c3819010c150d103919010d680d000c37181b69110b08301901d1c21432373119010f11321437321901106911000c33190111150d0834190191ee103237351901917910323736190175fb103737190115150d083819017511103739190117118d0838181c112510383019011811000c3831190135bb10383219011a150d0c3319011b150d0c3419011c150d0c3519011d150d0c3619011e150d0c3719011f150d0c38190120150d1039190121680d000c39181d69110b0c30190122150d0c31190123150d0c32190124150d0c33190125150d0c34190126150d0c35190127150d0c36190128150d0c37190129150d0c3819012a150d103919012b6709000433030d96103330181e6809000c3331181f111608321820110b08331821110b08341822110b08351823110b08361824110b08371825110b08381826110b083918270d770434040d000c343018280d000c343118290d000c3432182a0d000c3433182b0d000c3434182c0d000c3435182d0d000c3436182e0d000c3437182f0d000c343818300d000c343918310d000435050d141035301832680d0008311833110b08321834112108331835110b08341836110b0835183711000836183811000837183911000838183a11000c39183b6709000436060d350c3630183c0d000c3631183d0d000c3632183e0d00103633183f680d0008341840110b08351841111608361842110b08371843110b08381844110b083918450dee0437070d000c373018460d000c373118470d000c373218480d000c373318490d000c3734184a0d000c3735184b0d000c3736184c0d000c3737184d0d000c3738184e0d000c3739184f0d000438080d141038301850680d0008311851110b08321852112108331853110b08341854110b08351855110b08361856110b08371857110b08381858110b0c3918596709000439090d14103930185a680d000831185b110b0832185c11210833185d110b0834185e110b0835185f110b08361860110b08371861110b08381862110b083918638e24b19c040305646f6f72730776696c6c616765c00fe51d30b9012c6876696c6c6167653000110a08310169110a08300a6a150b08301864190d08311865190d08321866190d08331867190d08341868190d08351869190d0836186a190d0837186b190d0838186c190d0839186d158d04310b158d0c3130186e158d0c3131186f158d0c31321870158d0c31331871158d0c31341872158d0c31351873158d0c31361874158d0c31371875158d0c31381876158d0c31391877158d04320c151810323018786a151808311879190d0832187a19270833187b190d0834187c190d0835187d190d0836187e190d0837187f190d08381880190d08391881158d04330d158d0c33301882158d0c33311883158d0c33321884158d0c33331885158d0c33341886158d0c33351887158d0c33361888158d0c33371889158d0c3338188a158d0c3339188b158d04340e1518103430188c6a15180831188d190d0832188e19270833188f190d08341890190d08351891190d08361892190d08371893190d08381894190d08391895158d04350f158d0c35301896158d0c35311897158d0c35321898158d0c35331899158d0c3534189a158d0c3535189b158d0c3536189c158d0c3537189d158d0c3538189e158d0c3539189f158d043610151810363018a06a1518083118a1190d083218a21927083318a3190d083418a4190d083518a5190d083618a6190d083718a7190d083818a8190d083918a9158d043711158d0c373018aa158d0c373118ab158d0c373218ac158d0c373318ad158d0c373418ae158d0c373518af158d0c373618b0158d0c373718b1158d0c373818b2158d0c373918b3158d043812151810383018b46a1518083118b5190d083218b61927083318b7190d083418b8190d083518b9190d083618ba190d083718bb190d083818bc190d083918bd158d043913158d0c393018be158d0c393118bf158d0c393218c0158d0c393318c1158d0c393418c2158d0c393518c3158d0c393618c4158d0c393718c5158d0c393818c6158d10393918c7680d0004320211970832301411221432303018c86a11000c303118c9190d083218ca190d083318cb190d083418cc190d083518cd190d083618ce190d083718cf190d083818d0190d083918d1158d043115158d0c313018d2158d0c313118d3158d0c313218d4158d0c313318d5158d0c313418d6158d0c313518d7158d0c313618d8158d0c313718d9158d0c313818da158d0c313918db158d043216151810323018dc6a1518083118dd190d083218de1927083318df190d083418e0190d083518e1190d083618e2190d083718e3190d083818e4190d083918e5158d043317158d0c333018e6158d0c333118e7158d0c333218e8158d0c333318e9158d0c333418ea158d0c333518eb158d0c333618ec158d0c333718ed158d0c333818ee158d0c333918ef158d0c3418186a150c083018f0152610343118f16a1526083218f2190d083318f31927083418f4190d083518f5190d083618f6190d083718f7190d083818f8190d083918f9158e08351819151910353018fa6a1519083118fb190d083218fc1927083318fd190d083418fe190d083518ff190d0c3619010019420c37190101190e0c38190102190e10391901036911000c36181a6a150c0c30190104190e0c31190105190e0c32190106190e0c33190107190e0c34190108190e0c35190109190e0c3619010a190e0c3719010b190e0c3819010c190e103919010d6911000c37181b6a150c0c3019010e190e08311901d5d41432373219011015441437331901116a15440c34190112190e0835190195d8103237361901994f103737190115190e08381901795110373919011715980838181c152810383019011815280c3831190139de10383219011a190e0833190119d010383419011c15d010383519011d15d010383619011e15d010383719011f15d010383819012015d010383919012115980439181944103930190122154410393119012315441039321901241544103933190125190e0c34190126190e0c35190127190e0c36190128190e0c37190129190e0c3819012a190e103919012b680d0004330311a2103330181e690d000c3331181f15');
INSERT INTO public.savepoint_records VALUES ('save/worlds/world_cave/', 1498283037213225373, 991035288, 124, '\x895341564550540a020000007338a14c7c00000000000000280000000de69238000000000000000002000000c38596bd4696f07d0803120463617665180121b1724b2b8088f71829b1724b2b8088f7183803c102df54f164ed70eb55fe22c498030004676f6c64000218329eba27ac0300077465727261696e0001f6');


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



--
-- Data for Name: savepoint_waiters; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Name: savepoint_indexes_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.savepoint_indexes_id_seq', 1, false);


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


