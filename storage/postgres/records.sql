-- How records are stored; tables.sql and tables2.sql describe the layout. The
-- functions that write take the arrays of savepoint_commit, and pass over the
-- writes of the commits in failed.

-- The size of the pieces that a record is cut into.
CREATE OR REPLACE FUNCTION savepoint_piece(size integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN size <= 60000 THEN 3750 ELSE size END
$$;

-- Where a record's last piece starts. It is 0 for a deleted one too.
CREATE OR REPLACE FUNCTION savepoint_last_start(size integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT (size - 1) / savepoint_piece(size) * savepoint_piece(size)
$$;

-- The number of full pages in a log. Its tip has the rest, and is never empty.
CREATE OR REPLACE FUNCTION savepoint_pages(length integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT (length - 1) / 3750
$$;

-- Returns the pages of a log that hold its newest wanted bytes.
CREATE OR REPLACE FUNCTION savepoint_log(of_key text, length integer, wanted integer) RETURNS bytea LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT coalesce(string_agg(data, '' ORDER BY page DESC), '') FROM savepoint_deltas
        WHERE key = of_key AND page >= (length - wanted) / 3750 AND page < savepoint_pages(length));
END $$;

-- Removes all but the first piece of some records.
CREATE OR REPLACE FUNCTION savepoint_clear(keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM savepoint_pieces WHERE key = ANY (keys);
    DELETE FROM savepoint_tips WHERE key = ANY (keys);
    DELETE FROM savepoint_deltas WHERE key = ANY (keys);
END $$;

-- Stores the writes that are whole records. former has the sizes of their last bases.
CREATE OR REPLACE FUNCTION savepoint_put_bases(
    keys text[], commits integer[], versions bigint[], starts integer[], sizes integer[], checksums integer[],
    logs integer[], former integer[], bodies bytea, failed integer[]
) RETURNS void LANGUAGE plpgsql AS $$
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

-- Stores the writes that are deltas.
CREATE OR REPLACE FUNCTION savepoint_put_deltas(
    keys text[], commits integer[], versions bigint[], starts integer[], sizes integer[], checksums integer[],
    logs integer[], totals integer[], bodies bytea, failed integer[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- The parts of one statement all see the tips as they were before it.
    WITH w AS (
        SELECT *, log + size AS length
        FROM unnest(keys, commits, versions, starts, sizes, checksums, logs, totals) w (key, commit_no, version, start, size, checksum, log, total)
        WHERE log IS NOT NULL AND commit_no <> ALL (failed)
    ), filled AS (
        INSERT INTO savepoint_deltas
        SELECT key, page, substring(bodies FROM start + skip + 1 FOR least(size - skip, 3750))
            || CASE WHEN size - skip < 3750 THEN (SELECT data FROM savepoint_tips WHERE key = w.key) ELSE '' END
        FROM w, generate_series(savepoint_pages(log), savepoint_pages(length) - 1) page, LATERAL (SELECT length - (page + 1) * 3750) s (skip)
        ON CONFLICT (key, page) DO UPDATE SET data = excluded.data
    ), tipped AS (
        INSERT INTO savepoint_tips AS t
        SELECT key, version, checksum, total, length, substring(bodies FROM start + 1 FOR least(size, length - savepoint_pages(length) * 3750)) FROM w
        ON CONFLICT (key) DO UPDATE SET version = excluded.version, checksum = excluded.checksum, size = excluded.size, length = excluded.length,
            data = substring(excluded.data || t.data FOR excluded.length - savepoint_pages(excluded.length) * 3750)
    )
    UPDATE savepoint_records r SET version = w.version
    FROM w, LATERAL (SELECT ctid AS place FROM savepoint_records WHERE key = w.key LIMIT 1) found WHERE r.ctid = found.place;
END $$;
