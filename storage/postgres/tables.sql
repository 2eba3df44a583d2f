-- The tables as of version 1; tables2.sql adds to them.
--
-- A key is "namespace/space/name/item", so a list is a range of keys.
--
-- A record of up to 60,000 bytes is cut into pieces of 3,750: the first is here,
-- and the rest in savepoint_pieces. Every page keeps room to rewrite its rows, so
-- a save touches no index and leaves nothing for vacuum. Out of line, each save
-- would grow the table. A larger record is whole, and out of line.
CREATE TABLE savepoint_records (
    key      text COLLATE "C" PRIMARY KEY,
    version  bigint NOT NULL,
    checksum integer NOT NULL,
    size     integer NOT NULL,
    data     bytea NOT NULL
) WITH (fillfactor = 50, toast_tuple_target = 4080, autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE savepoint_pieces (
    key   text COLLATE "C" NOT NULL,
    start integer NOT NULL,
    data  bytea NOT NULL,
    PRIMARY KEY (key, start)
) WITH (fillfactor = 50, toast_tuple_target = 4080, autovacuum_vacuum_scale_factor = 0.02);

-- Records arrive compressed, and this lets their start be read without the rest.
ALTER TABLE savepoint_records ALTER data SET STORAGE EXTERNAL;
ALTER TABLE savepoint_pieces ALTER data SET STORAGE EXTERNAL;

-- One lease for each open store. losses rises whenever claims are taken from it.
CREATE TABLE savepoint_servers (
    id      bigint PRIMARY KEY,
    expires timestamptz NOT NULL,
    losses  bigint NOT NULL DEFAULT 0
);

-- Who owns a key (0: nobody), and the heir who is to have it next. A row here
-- is also the lock on its key, whether or not the record exists.
CREATE TABLE savepoint_claims (
    key        text COLLATE "C" PRIMARY KEY,
    server     bigint NOT NULL DEFAULT 0,
    epoch      bigint NOT NULL DEFAULT 0,
    heir       bigint,
    heir_until timestamptz
);
CREATE INDEX savepoint_claims_by_server ON savepoint_claims (server, heir_until);

-- A server numbers the calls that it sends down each lane, one at a time. A
-- call runs only if its turn is still to come, so a late one can be shut out.
-- refusals is the answer to that turn's commits, or null if they did not run.
CREATE TABLE savepoint_lanes (
    server   bigint NOT NULL REFERENCES savepoint_servers ON DELETE CASCADE,
    lane     integer NOT NULL,
    turn     bigint NOT NULL,
    refusals integer[],
    PRIMARY KEY (server, lane)
);
