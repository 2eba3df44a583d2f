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

-- Returns the first lengths bytes of some records, unless those are more than
-- limits: the position, version and size of each, and then the length, checksum and
-- start of its base and of its log. Less than a whole record comes from the start
-- of its log alone, if it has one; the header begins within 9 bytes of that.
--
-- A base of more than most_base bytes is left out, for the caller to fetch in slices.
--
-- As a function it is planned once, which would take longer than to run it. Its
-- answer has to fit work_mem, or reading would need room on the disk.
CREATE OR REPLACE FUNCTION savepoint_fetch(keys text[], lengths integer[], limits integer[], most_base integer)
RETURNS TABLE (
    asked bigint, at_version bigint, record_size integer, base_length integer, base_sum integer, base bytea,
    log_length integer, log_sum integer, log bytea
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan SET work_mem = '1GB' AS $$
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

-- Stores the pages that some deltas fill. It has to see the tips as they were.
CREATE OR REPLACE FUNCTION savepoint_put_pages(
    keys text[], commits integer[], starts integer[], sizes integer[], logs integer[], bodies bytea, failed integer[]
) RETURNS void LANGUAGE plpgsql AS $$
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

-- Puts deltas, or what their pages have left of them, at the front of their tips.
CREATE OR REPLACE FUNCTION savepoint_put_tips(
    keys text[], commits integer[], versions bigint[], starts integer[], sizes integer[], checksums integer[],
    logs integer[], totals integer[], bodies bytea, failed integer[]
) RETURNS void LANGUAGE plpgsql AS $$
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
