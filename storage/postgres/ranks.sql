-- A rank is a count of the entries above one. So that it need not count them all, a
-- large index has milestones: places in its order that know how many are above them.

-- above is null until it has been counted. The last milestone is below every entry.
CREATE TABLE savepoint_milestones (
    id      bigserial PRIMARY KEY,
    index   integer NOT NULL REFERENCES savepoint_indexes ON DELETE CASCADE,
    value   bytea NOT NULL,
    account bytea NOT NULL,
    above   bigint
) WITH (fillfactor = 50);

-- What commits have added to a milestone's count since the last survey. They only
-- insert here, so that none waits for another's lock on a milestone.
CREATE TABLE savepoint_passings (milestone bigint NOT NULL, change bigint NOT NULL);

-- The fewest entries between two milestones, when they are laid.
CREATE OR REPLACE FUNCTION savepoint_stride() RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT 100000::bigint
$$;

-- Reports whether one place comes before another, highest first.
CREATE OR REPLACE FUNCTION savepoint_is_above(value bytea, account bytea, other_value bytea, other_account bytea)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT value >= other_value AND (value <> other_value OR account < other_account)
$$;

-- Follows every change of entries. A value that passes no milestone adds no row.
CREATE OR REPLACE FUNCTION savepoint_pass() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM moved) THEN
        RETURN NULL;
    ELSIF TG_OP = 'UPDATE' THEN
        INSERT INTO savepoint_passings
        SELECT m.id, sum(e.change)
        FROM (SELECT index, value, account, 1 AS change FROM moved UNION ALL SELECT index, value, account, -1 FROM former) e
        JOIN savepoint_milestones m ON m.index = e.index AND savepoint_is_above(e.value, e.account, m.value, m.account)
        GROUP BY m.id HAVING sum(e.change) <> 0;
    ELSE
        INSERT INTO savepoint_passings
        SELECT m.id, count(*) * CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END
        FROM moved e JOIN savepoint_milestones m ON m.index = e.index AND savepoint_is_above(e.value, e.account, m.value, m.account)
        GROUP BY m.id;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER savepoint_inserted AFTER INSERT ON savepoint_entries REFERENCING NEW TABLE AS moved EXECUTE FUNCTION savepoint_pass();
CREATE TRIGGER savepoint_updated AFTER UPDATE ON savepoint_entries REFERENCING NEW TABLE AS moved OLD TABLE AS former EXECUTE FUNCTION savepoint_pass();
CREATE TRIGGER savepoint_deleted AFTER DELETE ON savepoint_entries REFERENCING OLD TABLE AS moved EXECUTE FUNCTION savepoint_pass();

CREATE OR REPLACE FUNCTION savepoint_passed(milestone_id bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(change), 0)::bigint FROM savepoint_passings WHERE milestone = milestone_id
$$;

-- Counts the entries above a place, from the nearest milestone.
CREATE OR REPLACE FUNCTION savepoint_above(index_id integer, own_value bytea, own_account bytea) RETURNS bigint LANGUAGE plpgsql STABLE STRICT
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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

-- Takes in the passings, and lays an index's milestones anew once there are twice
-- as many entries between two as there should be. One server does so at a time,
-- and a survey that was cut off is finished by the next.
CREATE OR REPLACE PROCEDURE savepoint_survey(index_id integer) LANGUAGE plpgsql AS $$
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
