-- The indexes of accounts. Their entries follow from the records, and are written
-- by the same transactions.

-- built_to is the last key that the build of this version has come to, or null
-- once it has come to all. Up to there, every entry that needs mending says so.
-- round rises whenever a server that has the index comes or goes.
CREATE TABLE savepoint_indexes (
    id        serial PRIMARY KEY,
    namespace text NOT NULL,
    name      text NOT NULL,
    type      text NOT NULL,
    version   bigint NOT NULL,
    whole     boolean NOT NULL DEFAULT false,
    built_to  text COLLATE "C" DEFAULT '',
    round     bigint NOT NULL DEFAULT 1,
    UNIQUE (namespace, name, type)
);

-- The servers that have an index, and their data versions.
CREATE TABLE savepoint_declarers (
    index   integer NOT NULL REFERENCES savepoint_indexes ON DELETE CASCADE,
    server  bigint NOT NULL,
    version bigint NOT NULL,
    PRIMARY KEY (index, server)
);

-- version is the data version at which value was worked out, or -1 if it never was,
-- and behind says that the index's was another by then. stale says that the record
-- has been written since, and mended that its header lacks the value. account is
-- what equal values are sorted by: the account's key, unless that is in long_account.
-- skipped is the round in which a server could not load the record, or 0.
-- A rank counts entries in an index, which is quick only on pages that vacuum has seen.
CREATE TABLE savepoint_entries (
    version      bigint NOT NULL DEFAULT -1,
    index        integer NOT NULL,
    stale        boolean NOT NULL DEFAULT true,
    behind       boolean NOT NULL DEFAULT false,
    mended       boolean NOT NULL DEFAULT false,
    key          text COLLATE "C" NOT NULL,
    value        bytea,
    account      bytea,
    long_account bytea,
    skipped      bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (key, index)
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_insert_scale_factor = 0.01);
CREATE INDEX savepoint_entries_in_order ON savepoint_entries (index, value DESC, account) WHERE value IS NOT NULL;
CREATE INDEX savepoint_entries_due ON savepoint_entries (index, skipped) WHERE stale OR behind;

-- Whoever writes entries shares this lock, and whoever changes the list of indexes
-- takes it alone. So no commit that has missed a new index is still to land.
CREATE OR REPLACE FUNCTION savepoint_index_lock() RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT x'73617665696e6478'::bigint
$$;

-- The same as storage.AccountOrder.
CREATE OR REPLACE FUNCTION savepoint_account_order(account bytea) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN length(account) <= 1024 THEN account
        ELSE substring(account FOR 1024) || substring(sha256(account) FOR 16) END
$$;

-- Follows the writes of savepoint_commit, whose keys are locked. The other arrays
-- have one element for each value that the records hold: the position of its write,
-- its index as "name type", and its data version, bytes and account.
CREATE OR REPLACE FUNCTION savepoint_index(
    keys text[], commits integer[], sizes integer[], failed integer[],
    writes integer[], labels text[], versions bigint[], encoded bytea[], accounts bytea[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    x savepoint_indexes;
    written text[];
    covered text[];
BEGIN
    PERFORM pg_advisory_xact_lock_shared(savepoint_index_lock());
    FOR x IN SELECT * FROM savepoint_indexes WHERE namespace = split_part(keys[1], '/', 1) LOOP
        IF written IS NULL THEN
            written := ARRAY(SELECT k FROM unnest(keys, commits, sizes) w (k, c, size)
                WHERE size >= 0 AND c <> ALL (failed) AND starts_with(k, x.namespace || '/accounts/'));
            IF -1 = ANY (sizes) THEN
                DELETE FROM savepoint_entries WHERE key = ANY (ARRAY(
                    SELECT k FROM unnest(keys, commits, sizes) w (k, c, size) WHERE size < 0 AND c <> ALL (failed)));
            END IF;
            keys := ARRAY(SELECT unnest(keys)); -- which makes each element as quick to reach as the first
        END IF;

        -- An entry that has not changed is only looked at.
        WITH given AS MATERIALIZED (
            SELECT keys[w] AS key, version, value, account
            FROM unnest(writes, labels, versions, encoded, accounts) v (w, label, version, value, account)
            WHERE label = x.name || ' ' || x.type AND commits[w] <> ALL (failed)
        ), changed AS (
            INSERT INTO savepoint_entries
            SELECT g.version, x.id, false, g.version <> x.version, false, g.key, g.value,
                savepoint_account_order(g.account), CASE WHEN length(g.account) > 1024 THEN g.account END
            FROM given g LEFT JOIN LATERAL (
                SELECT e.value IS NOT DISTINCT FROM g.value AND e.version = g.version AND e.behind = (g.version <> x.version)
                    AND NOT e.stale AND NOT e.mended AS same
                FROM savepoint_entries e WHERE e.key = g.key AND e.index = x.id LIMIT 1) old ON true
            WHERE old.same IS NOT TRUE
            ON CONFLICT (key, index) DO UPDATE
            SET version = excluded.version, stale = false, behind = excluded.behind, mended = false, skipped = 0,
                value = excluded.value, account = excluded.account, long_account = excluded.long_account
        )
        SELECT coalesce(array_agg(key), '{}') INTO covered FROM given;

        IF cardinality(covered) < cardinality(written) THEN
            INSERT INTO savepoint_entries AS e (index, key)
            SELECT x.id, k FROM (SELECT unnest(written) EXCEPT SELECT unnest(covered)) w (k)
            ON CONFLICT (key, index) DO UPDATE SET stale = true, mended = false, skipped = 0 WHERE NOT e.stale OR e.skipped > 0;
        END IF;
    END LOOP;
END $$;

-- After a restart of the database, servers have a while to renew their leases.
CREATE OR REPLACE FUNCTION savepoint_is_gone(server bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT NOT EXISTS (SELECT FROM savepoint_servers s, savepoint_era e
        WHERE s.id = server AND greatest(s.expires, CASE WHEN s.run <> e.run THEN e.grace_until END) > clock_timestamp())
$$;

-- An index has the highest version among its live servers. So a mixed fleet settles
-- on one, and after a rollback the index follows once the last newer server has gone.
CREATE OR REPLACE PROCEDURE savepoint_declare(me bigint, space text, names text[], types text[], wanted bigint) LANGUAGE plpgsql AS $$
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

-- The entries go in a second transaction, which holds up no save. It also takes
-- those that an earlier call has left.
CREATE OR REPLACE PROCEDURE savepoint_drop(space text, index_name text, index_type text) LANGUAGE plpgsql AS $$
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

-- Looks at the next accounts of a build, from after a key. lacking are those whose
-- entries need mending and do not say so. reached is null at the end.
CREATE OR REPLACE FUNCTION savepoint_unbuilt(
    index_id integer, wanted bigint, after text, before text, most integer, OUT lacking text[], OUT reached text
) LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT coalesce(array_agg(r.key ORDER BY r.key) FILTER (WHERE e.built IS NOT TRUE), '{}'), CASE WHEN count(*) = most THEN max(r.key) END
    FROM (SELECT key FROM savepoint_records WHERE key > after AND key < before ORDER BY key LIMIT most) r
    LEFT JOIN LATERAL (
        SELECT version = wanted OR skipped > 0 OR version >= 0 AND (stale OR behind) AS built
        FROM savepoint_entries WHERE key = r.key AND index = index_id LIMIT 1) e ON true
$$;

-- The arrays are as for savepoint_index, and read is the version of each record
-- that its values were worked out from, or -1 for any. skips is as in storage.Mend.
CREATE OR REPLACE PROCEDURE savepoint_mend(
    keys text[], read bigint[], skips boolean[], writes integer[], labels text[], versions bigint[], encoded bytea[], accounts bytea[]
) LANGUAGE plpgsql AS $$
BEGIN
    CALL savepoint_begin();
    PERFORM savepoint_lock(0, keys, '{}');
    PERFORM pg_advisory_xact_lock_shared(savepoint_index_lock());
    INSERT INTO savepoint_entries AS e
    SELECT v.version, x.id, NOT r.same, v.version <> x.version, r.same, keys[w], v.value,
        savepoint_account_order(v.account), CASE WHEN length(v.account) > 1024 THEN v.account END
    FROM unnest(writes, labels, versions, encoded, accounts) v (w, label, version, value, account)
    JOIN savepoint_indexes x ON x.namespace = split_part(keys[1], '/', 1) AND v.label = x.name || ' ' || x.type
    CROSS JOIN LATERAL (SELECT read[w] IN (-1, version) AS same FROM savepoint_records WHERE key = keys[w] LIMIT 1) r
    WHERE NOT skips[w]
    ON CONFLICT (key, index) DO UPDATE
    SET version = excluded.version, stale = excluded.stale, behind = excluded.behind, mended = excluded.mended, skipped = 0,
        value = excluded.value, account = excluded.account, long_account = excluded.long_account
    WHERE e.stale OR NOT excluded.behind AND (e.behind OR e.version <> excluded.version);

    INSERT INTO savepoint_entries AS e (index, key, skipped)
    SELECT x.id, keys[w], x.round
    FROM unnest(writes, labels, versions) v (w, label, version)
    JOIN savepoint_indexes x ON x.namespace = split_part(keys[1], '/', 1) AND v.label = x.name || ' ' || x.type AND v.version = x.version
    CROSS JOIN LATERAL (SELECT FROM savepoint_records WHERE key = keys[w] AND read[w] IN (-1, version) LIMIT 1) r
    WHERE skips[w]
    ON CONFLICT (key, index) DO UPDATE SET stale = true, mended = false, skipped = excluded.skipped
    WHERE e.stale OR e.behind OR e.version <> (SELECT version FROM savepoint_indexes WHERE id = e.index);
    PERFORM savepoint_tidy(keys);
    COMMIT;
END $$;

-- Returns at least the first most entries of a page, in one of storage.Order's
-- orders: those with last_value that follow last_account, and then those from low
-- up to but without below.
CREATE OR REPLACE FUNCTION savepoint_find(
    index_id integer, direction integer, last_value bytea, last_account bytea, low bytea, below bytea, most bigint
) RETURNS SETOF savepoint_entries LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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

-- Returns bytes as text, with escapes if the database's text cannot hold them.
CREATE OR REPLACE FUNCTION savepoint_text(bytes bytea) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8');
EXCEPTION WHEN character_not_in_repertoire OR untranslatable_character THEN
    RETURN encode(bytes, 'escape');
END $$;

-- Undoes storage.IntValue, UintValue and FloatValue.
CREATE OR REPLACE FUNCTION savepoint_number(type text, value bytea) RETURNS numeric LANGUAGE plpgsql IMMUTABLE STRICT
SET extra_float_digits = 1 AS $$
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

-- What the manual offers to SQL.
CREATE VIEW savepoint_index_values AS
SELECT x.namespace, x.name, x.type,
    savepoint_text(coalesce(e.long_account, e.account)) AS account,
    CASE WHEN x.type <> 'string' THEN savepoint_number(x.type, e.value) END AS number,
    CASE WHEN x.type = 'string' THEN savepoint_text(e.value) END AS text,
    e.stale OR e.version <> x.version AS stale,
    e.index, e.value AS value_order, e.account AS account_order
FROM savepoint_indexes x JOIN savepoint_entries e ON e.index = x.id
WHERE e.value IS NOT NULL AND x.whole;
