-- The servers whose turn it is to have some keys.
CREATE OR REPLACE FUNCTION savepoint_heirs(freed text[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT server FROM unnest(freed) k, LATERAL (
        SELECT server FROM savepoint_waiters WHERE key = k AND until > clock_timestamp() ORDER BY since LIMIT 1) heir);
END $$;

-- The live owners of some keys, by position. As a function it is planned once.
CREATE OR REPLACE FUNCTION savepoint_owners(keys text[], me bigint)
RETURNS TABLE (asked bigint, here boolean, server_name text, oldest_reader bigint, briefly boolean) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY SELECT w.i, s.id = me, coalesce(s.name, ''), coalesce(s.readable_by, 0), c.brief
    FROM unnest(keys) WITH ORDINALITY w (key, i),
        LATERAL (SELECT server, brief FROM savepoint_claims WHERE key = w.key LIMIT 1) c,
        LATERAL (SELECT id, name, readable_by FROM savepoint_servers WHERE id = c.server AND expires > now() LIMIT 1) s;
END $$;

-- Gives up released, then takes what it can of claimed, with the turn as epoch;
-- those in borrowed it takes briefly. in_use are those that another server has,
-- and not briefly. It asks for those of them in asked. For these and the rest it
-- keeps a place in line, for a second unless it calls again.
CREATE OR REPLACE PROCEDURE savepoint_exchange_claims(
    me bigint, my_turn bigint, released text[], claimed text[], asked text[], borrowed text[],
    INOUT granted text[] DEFAULT NULL, INOUT granted_at timestamptz DEFAULT NULL, INOUT in_use text[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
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

-- What a server of the first release calls, if it was running when the tables were upgraded.
CREATE OR REPLACE PROCEDURE savepoint_exchange(
    me bigint, my_turn bigint, released text[], claimed text[], asked text[],
    INOUT granted text[] DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    granted_at timestamptz;
    in_use text[];
BEGIN
    CALL savepoint_exchange_claims(me, my_turn, released, claimed, asked, '{}', granted, granted_at, in_use);
END $$;
