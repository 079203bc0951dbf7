\echo Use "CREATE EXTENSION graphhash" to load this file. \quit

-- Each COST is for matrices of about 25 x 16, at 10 ns to the unit.

--
-- The nodematrix type
--

CREATE TYPE nodematrix;

CREATE FUNCTION nodematrix_in(cstring, oid, integer) RETURNS nodematrix
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE FUNCTION nodematrix_out(nodematrix) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE FUNCTION nodematrix_recv(internal, oid, integer) RETURNS nodematrix
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix_send(nodematrix) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION nodematrix_typmod_in(cstring[]) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_typmod_out(integer) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_analyze(internal) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;

-- Floats hardly compress, and every distance would pay to decompress them.
CREATE TYPE nodematrix (
    INPUT = nodematrix_in,
    OUTPUT = nodematrix_out,
    RECEIVE = nodematrix_recv,
    SEND = nodematrix_send,
    TYPMOD_IN = nodematrix_typmod_in,
    TYPMOD_OUT = nodematrix_typmod_out,
    ANALYZE = nodematrix_analyze,
    ALIGNMENT = int4,
    STORAGE = external
);

COMMENT ON TYPE nodematrix IS 'a graph, as one row of float32 for each node';

CREATE FUNCTION nodematrix(nodematrix, integer) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_check_width' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE CAST (nodematrix AS nodematrix) WITH FUNCTION nodematrix(nodematrix, integer) AS IMPLICIT;

--
-- Casts. None is implicit, which would make ARRAY[1] = ARRAY[1] ambiguous.
--

CREATE FUNCTION nodematrix(smallint[]) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_from_array'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix(integer[]) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_from_array'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix(bigint[]) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_from_array'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix(real[]) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_from_array'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix(float8[]) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_from_array'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION nodematrix(numeric[]) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_from_array'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 2000;

CREATE FUNCTION nodematrix(jsonb) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'nodematrix_from_jsonb'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 2000;

CREATE FUNCTION nodematrix_to_array(nodematrix) RETURNS real[]
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 40;

CREATE FUNCTION nodematrix_to_jsonb(nodematrix) RETURNS jsonb
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 5000;

CREATE CAST (smallint[] AS nodematrix) WITH FUNCTION nodematrix(smallint[]) AS ASSIGNMENT;
CREATE CAST (integer[] AS nodematrix) WITH FUNCTION nodematrix(integer[]) AS ASSIGNMENT;
CREATE CAST (bigint[] AS nodematrix) WITH FUNCTION nodematrix(bigint[]) AS ASSIGNMENT;
CREATE CAST (real[] AS nodematrix) WITH FUNCTION nodematrix(real[]) AS ASSIGNMENT;
CREATE CAST (float8[] AS nodematrix) WITH FUNCTION nodematrix(float8[]) AS ASSIGNMENT;
CREATE CAST (numeric[] AS nodematrix) WITH FUNCTION nodematrix(numeric[]) AS ASSIGNMENT;
CREATE CAST (jsonb AS nodematrix) WITH FUNCTION nodematrix(jsonb) AS ASSIGNMENT;
CREATE CAST (nodematrix AS real[]) WITH FUNCTION nodematrix_to_array(nodematrix) AS ASSIGNMENT;
CREATE CAST (nodematrix AS jsonb) WITH FUNCTION nodematrix_to_jsonb(nodematrix) AS ASSIGNMENT;

--
-- Shape
--

CREATE FUNCTION node_count(nodematrix) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION node_dims(nodematrix) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION node_rows(nodematrix) RETURNS TABLE (node integer, embedding real[])
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 30;

--
-- Stacking. Each array type has an aggregate of its own, because a call that needed a cast
-- would be ambiguous.
--

CREATE FUNCTION nodematrix_agg_matrix(internal, nodematrix) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 5;

CREATE FUNCTION nodematrix_agg_array(internal, anyarray) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nodematrix_agg_final(internal) RETURNS nodematrix
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE AGGREGATE nodematrix_agg(nodematrix) (
    SFUNC = nodematrix_agg_matrix, STYPE = internal, FINALFUNC = nodematrix_agg_final,
    PARALLEL = SAFE
);

CREATE AGGREGATE nodematrix_agg(smallint[]) (
    SFUNC = nodematrix_agg_array, STYPE = internal, FINALFUNC = nodematrix_agg_final,
    PARALLEL = SAFE
);

CREATE AGGREGATE nodematrix_agg(integer[]) (
    SFUNC = nodematrix_agg_array, STYPE = internal, FINALFUNC = nodematrix_agg_final,
    PARALLEL = SAFE
);

CREATE AGGREGATE nodematrix_agg(bigint[]) (
    SFUNC = nodematrix_agg_array, STYPE = internal, FINALFUNC = nodematrix_agg_final,
    PARALLEL = SAFE
);

CREATE AGGREGATE nodematrix_agg(real[]) (
    SFUNC = nodematrix_agg_array, STYPE = internal, FINALFUNC = nodematrix_agg_final,
    PARALLEL = SAFE
);

CREATE AGGREGATE nodematrix_agg(float8[]) (
    SFUNC = nodematrix_agg_array, STYPE = internal, FINALFUNC = nodematrix_agg_final,
    PARALLEL = SAFE
);

CREATE AGGREGATE nodematrix_agg(numeric[]) (
    SFUNC = nodematrix_agg_array, STYPE = internal, FINALFUNC = nodematrix_agg_final,
    PARALLEL = SAFE
);

--
-- Comparison
--

CREATE FUNCTION nodematrix_eq(nodematrix, nodematrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_ne(nodematrix, nodematrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_lt(nodematrix, nodematrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_le(nodematrix, nodematrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_gt(nodematrix, nodematrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_ge(nodematrix, nodematrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_cmp(nodematrix, nodematrix) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nodematrix_hash(nodematrix) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION nodematrix_hash_extended(nodematrix, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE OPERATOR = (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = nodematrix_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);

CREATE OPERATOR <> (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = nodematrix_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR < (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = nodematrix_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);

CREATE OPERATOR <= (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = nodematrix_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);

CREATE OPERATOR > (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = nodematrix_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);

CREATE OPERATOR >= (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = nodematrix_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
);

CREATE OPERATOR CLASS nodematrix_ops DEFAULT FOR TYPE nodematrix USING btree AS
    OPERATOR 1 <,
    OPERATOR 2 <=,
    OPERATOR 3 =,
    OPERATOR 4 >=,
    OPERATOR 5 >,
    FUNCTION 1 nodematrix_cmp(nodematrix, nodematrix);

CREATE OPERATOR CLASS nodematrix_ops DEFAULT FOR TYPE nodematrix USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 nodematrix_hash(nodematrix),
    FUNCTION 2 nodematrix_hash_extended(nodematrix, bigint);

--
-- Distances. The stored graph comes first.
--

CREATE TYPE graph_query AS (query nodematrix, insert_cost float8, delete_cost float8);

CREATE TYPE graph_ball AS (query nodematrix, radius float8, insert_cost float8, delete_cost float8);

CREATE FUNCTION graph_query(
    query nodematrix,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1
) RETURNS graph_query
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 40;

CREATE FUNCTION graph_ball(
    query nodematrix, radius float8,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1
) RETURNS graph_ball
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 40;

CREATE FUNCTION graph_edit_distance(
    graph nodematrix, query nodematrix,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION subgraph_distance(graph nodematrix, query nodematrix) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION graph_matching(
    graph nodematrix, query nodematrix,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1
) RETURNS TABLE (graph_node integer, query_node integer, cost float8)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 600 ROWS 30;

CREATE FUNCTION coordinate_distances(
    graph nodematrix, query nodematrix,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1
) RETURNS float8[]
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE FUNCTION graph_unit_distance(graph nodematrix, query nodematrix) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION graph_query_distance(graph nodematrix, query graph_query) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION subgraph_distance_commuted(query nodematrix, graph nodematrix) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION graph_in_ball(graph nodematrix, ball graph_ball) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION graph_ball_selectivity(internal, oid, internal, integer) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE OPERATOR <-> (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = graph_unit_distance, COMMUTATOR = <->
);

CREATE OPERATOR <-> (
    LEFTARG = nodematrix, RIGHTARG = graph_query, FUNCTION = graph_query_distance
);

CREATE OPERATOR @-> (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = subgraph_distance, COMMUTATOR = <-@
);

CREATE OPERATOR <-@ (
    LEFTARG = nodematrix, RIGHTARG = nodematrix, FUNCTION = subgraph_distance_commuted,
    COMMUTATOR = @->
);

CREATE OPERATOR <@ (
    LEFTARG = nodematrix, RIGHTARG = graph_ball, FUNCTION = graph_in_ball,
    RESTRICT = graph_ball_selectivity, JOIN = contjoinsel
);

--
-- The index
--

CREATE FUNCTION graphhash_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE ACCESS METHOD graphhash TYPE INDEX HANDLER graphhash_handler;

COMMENT ON ACCESS METHOD graphhash IS 'exact nearest-graph search';

CREATE OPERATOR CLASS nodematrix_ops DEFAULT FOR TYPE nodematrix USING graphhash AS
    OPERATOR 1 <-> (nodematrix, nodematrix) FOR ORDER BY pg_catalog.float_ops,
    OPERATOR 2 @-> (nodematrix, nodematrix) FOR ORDER BY pg_catalog.float_ops,
    OPERATOR 3 <-> (nodematrix, graph_query) FOR ORDER BY pg_catalog.float_ops,
    OPERATOR 4 <@ (nodematrix, graph_ball);

CREATE FUNCTION graphhash_last_scan() RETURNS TABLE (
    buckets_read bigint, signatures_read bigint, copies_read bigint,
    heap_rows_fetched bigint, assignments_solved bigint, device text, device_assignments bigint
)
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 1;

CREATE FUNCTION graphhash_gpu_status() RETURNS TABLE (
    state text, device text, reason text, jobs_done bigint, jobs_failed bigint, jobs_active bigint
)
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 1;

CREATE FUNCTION graphhash_index_info(index regclass) RETURNS TABLE (
    format_version integer, width integer, hash text, entries bigint, buckets bigint,
    directory_pages bigint, signature_pages bigint, copy_pages bigint, centre_pages bigint,
    free_pages bigint, bytes bigint
)
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED COST 10000 ROWS 1;

CREATE FUNCTION graphhash_recall(
    index regclass, query nodematrix, k integer DEFAULT 10,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE COST 100000;

CREATE FUNCTION graphhash_check(index regclass) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE COST 10000;

--
-- Comparing two embedding spaces. Row i of x and row i of y are the same item.
--

CREATE FUNCTION nsa(
    x nodematrix, y nodematrix, quantile float8 = 1, center boolean = false
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION nsa_pointwise(
    x nodematrix, y nodematrix, quantile float8 = 1, center boolean = false
) RETURNS TABLE (node integer, nsa float8)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION nsa_gradient(
    x nodematrix, y nodematrix, quantile float8 = 1, center boolean = false
) RETURNS nodematrix
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION cka(x nodematrix, y nodematrix, debiased boolean = false) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION pairwise_correlation(x nodematrix, y nodematrix) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION triplet_accuracy(
    x nodematrix, y nodematrix, triplets integer = 100000, seed bigint = 0
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION geodesic_nsa(x nodematrix, y nodematrix, neighbors integer = 10) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION local_nsa(x nodematrix, y nodematrix, neighbors integer = 10) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION rtd(
    x nodematrix, y nodematrix, sample integer = 500, trials integer = 10, seed bigint = 0
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

-- These run queries, and are not strict because NULL stands for "as on side a".

CREATE FUNCTION nsa_tables(
    a regclass, b regclass, key text = 'id', embedding text = 'embedding',
    quantile float8 = 1, center boolean = false,
    key_b text = NULL, embedding_b text = NULL, unmatched text = 'error'
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE COST 1000000;

CREATE FUNCTION nsa_tables_pointwise(
    a regclass, b regclass, key text = 'id', embedding text = 'embedding',
    quantile float8 = 1, center boolean = false,
    key_b text = NULL, embedding_b text = NULL, unmatched text = 'error'
) RETURNS TABLE (key jsonb, node integer, nsa float8)
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE COST 1000000;

CREATE FUNCTION nsa_tables_estimate(
    a regclass, b regclass, key text = 'id', embedding text = 'embedding',
    quantile float8 = 1, center boolean = false,
    key_b text = NULL, embedding_b text = NULL, unmatched text = 'error',
    sample integer = 10000, seed bigint = 0, OUT nsa float8, OUT std_error float8
)
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE COST 1000000;

-- An aggregate has no defaults, so there is one for each type and each number of arguments.

CREATE FUNCTION nsa_agg_matrix(internal, nodematrix, nodematrix) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_matrix(internal, nodematrix, nodematrix, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_matrix(internal, nodematrix, nodematrix, float8, boolean) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_array(internal, anyarray, anyarray) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_array(internal, anyarray, anyarray, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_array(internal, anyarray, anyarray, float8, boolean) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_serial(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_deserial(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION nsa_agg_final(internal) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE AGGREGATE nsa_agg(x nodematrix, y nodematrix) (
    SFUNC = nsa_agg_matrix, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x nodematrix, y nodematrix, quantile float8) (
    SFUNC = nsa_agg_matrix, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x nodematrix, y nodematrix, quantile float8, center boolean) (
    SFUNC = nsa_agg_matrix, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x smallint[], y smallint[]) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x smallint[], y smallint[], quantile float8) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x smallint[], y smallint[], quantile float8, center boolean) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x integer[], y integer[]) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x integer[], y integer[], quantile float8) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x integer[], y integer[], quantile float8, center boolean) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x bigint[], y bigint[]) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x bigint[], y bigint[], quantile float8) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x bigint[], y bigint[], quantile float8, center boolean) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x real[], y real[]) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x real[], y real[], quantile float8) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x real[], y real[], quantile float8, center boolean) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x float8[], y float8[]) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x float8[], y float8[], quantile float8) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x float8[], y float8[], quantile float8, center boolean) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x numeric[], y numeric[]) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x numeric[], y numeric[], quantile float8) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

CREATE AGGREGATE nsa_agg(x numeric[], y numeric[], quantile float8, center boolean) (
    SFUNC = nsa_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

--
-- Searching partitions side by side
--

-- postgres_fdw prices a plan that sends the LIMIT with 20% more for the sort key, and 5% less for
-- everything. With a key as dear as a distance that plan loses, unless another column is far dearer.
CREATE FUNCTION graphhash_nearest_row(anyelement) RETURNS anyelement
    AS 'BEGIN RETURN $1; END' LANGUAGE plpgsql IMMUTABLE COST 1000000;

-- postgres_fdw sends a LIMIT only to a foreign table that the query names, so this names them all.
-- It is volatile so as to take its snapshot after its lock.
CREATE FUNCTION graphhash_nearest(
    relation anyelement, query nodematrix, k integer = 10,
    insert_cost float8 = 1, delete_cost float8 = 1,
    filter jsonb = NULL, embedding text = 'embedding'
) RETURNS TABLE (graph anyelement, distance float8)
    LANGUAGE plpgsql VOLATILE COST 100000 ROWS 10 SET jit = off AS $$
DECLARE
    callers_path pg_catalog.text := pg_catalog.current_setting('search_path');
    home pg_catalog.regnamespace;
    parent pg_catalog.regclass;
    row_type pg_catalog.text;
    parts pg_catalog.regclass[];
    test pg_catalog.record;
    condition pg_catalog.text := 'true';
    whole_row pg_catalog.text;
    sort_key pg_catalog.text;
    statement pg_catalog.text;
BEGIN
    -- Not a SET clause, because the filter's operators are looked up as the caller's would be.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    SELECT typrelid, format('%s.%I', typnamespace::regnamespace, typname) INTO parent, row_type
    FROM pg_type WHERE oid = pg_typeof(relation) AND typrelid <> 0;
    IF NOT FOUND THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not the row type of a table', pg_typeof(relation)),
            HINT = 'Name the table as NULL::molecules.';
    END IF;
    IF cardinality(parse_ident(embedding)) IS DISTINCT FROM 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'embedding must name a single column';
    END IF;
    IF jsonb_typeof(filter) <> 'object' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('filter must be a JSON object, but is %s', filter),
            HINT = 'Write {"family": "amide", "weight": {"<": 300}}.';
    END IF;

    FOR test IN
        SELECT c.key AS name, replace(t.key, '!=', '<>') AS operator, t.value
        FROM jsonb_each(filter) AS c LEFT JOIN jsonb_each(
            CASE jsonb_typeof(c.value) WHEN 'object' THEN c.value
            ELSE jsonb_build_object('=', c.value) END
        ) AS t ON true
    LOOP
        IF NOT EXISTS (SELECT FROM pg_operator WHERE oprname = test.operator) THEN
            RAISE undefined_function USING
                MESSAGE = format('filter on %I has no operator %L', test.name, test.operator),
                HINT = 'Name an operator by its symbol, as in {"weight": {"<": 300}}.';
        END IF;
        condition := condition || format(' AND %I ', test.name) || CASE
            WHEN test.value = 'null' AND test.operator = '=' THEN 'IS NULL'
            WHEN test.value = 'null' AND test.operator = '<>' THEN 'IS NOT NULL'
            WHEN jsonb_typeof(test.value) = 'array' AND test.operator IN ('=', '<>') THEN format(
                CASE test.operator WHEN '=' THEN '= ANY (%L)' ELSE '<> ALL (%L)' END,
                ARRAY(SELECT jsonb_array_elements_text(test.value)))
            ELSE format('%s %L', test.operator, test.value #>> '{}')
        END;
    END LOOP;

    -- This checks the caller's rights, and keeps partitions from being exchanged under us.
    EXECUTE format('SELECT FROM ONLY %s WHERE false', parent);
    -- A partition that is named is under its own policies, and not the table's.
    SELECT CASE
        WHEN count(*) = 0 OR row_security_active(parent) OR bool_or(row_security_active(relid))
        THEN ARRAY[parent] ELSE array_agg(relid)
    END INTO parts FROM pg_partition_tree(parent) WHERE isleaf;

    SELECT extnamespace INTO home FROM pg_extension WHERE extname = 'graphhash';
    SELECT format('ROW(%s)::%s', string_agg(quote_ident(attname), ', ' ORDER BY attnum), row_type)
    INTO whole_row FROM pg_attribute WHERE attrelid = parent AND attnum > 0 AND NOT attisdropped;
    sort_key := format(
        '%I OPERATOR(%s.<->) %2$s.graph_query($1, $2, $3)', (parse_ident(embedding))[1], home);

    -- The 5% is given only where more than k rows are expected. (SELECT false) is taken to keep
    -- half of them, and reaches the shard as a constant, which its planner drops.
    SELECT string_agg(format(
        CASE relkind
            WHEN 'f' THEN '(SELECT %1$s.graphhash_nearest_row(%2$s), %3$s FROM %4$s.%5$I'
                          ' WHERE %6$s OR (SELECT false) ORDER BY 2 LIMIT $4)'
            ELSE '(SELECT %2$s, %3$s FROM %4$s.%5$I WHERE %6$s ORDER BY 2 LIMIT $4)'
        END, home, whole_row, sort_key, relnamespace::regnamespace, relname, condition),
        ' UNION ALL ')
    INTO statement FROM pg_class WHERE oid = ANY (parts);
    -- OFFSET 0 keeps the planner from a Merge Append, which would wait for each shard in turn.
    statement := format(
        'SELECT * FROM (SELECT * FROM (%s) AS parts OFFSET 0) AS found ORDER BY 2 LIMIT $4',
        statement);

    PERFORM set_config('search_path', callers_path, true);
    RETURN QUERY EXECUTE statement USING query, insert_cost, delete_cost, k;
END
$$;
