\echo Use "CREATE EXTENSION graphhash" to load this file. \quit

--
-- The nodematrix type
--

CREATE TYPE nodematrix;

CREATE FUNCTION nodematrix_in(cstring, oid, integer) RETURNS nodematrix
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix_out(nodematrix) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix_recv(internal, oid, integer) RETURNS nodematrix
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION nodematrix_send(nodematrix) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION nodematrix_typmod_in(cstring[]) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_typmod_out(integer) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- Floats hardly compress, and every distance would pay to decompress them.
CREATE TYPE nodematrix (
    INPUT = nodematrix_in,
    OUTPUT = nodematrix_out,
    RECEIVE = nodematrix_recv,
    SEND = nodematrix_send,
    TYPMOD_IN = nodematrix_typmod_in,
    TYPMOD_OUT = nodematrix_typmod_out,
    ALIGNMENT = int4,
    STORAGE = external
);

COMMENT ON TYPE nodematrix IS 'a graph, as one row of float32 for each node';

CREATE FUNCTION nodematrix(nodematrix, integer) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_check_width' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE CAST (nodematrix AS nodematrix) WITH FUNCTION nodematrix(nodematrix, integer) AS IMPLICIT;
