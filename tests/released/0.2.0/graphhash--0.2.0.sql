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

COMMENT ON FUNCTION nodematrix_in(cstring, oid, integer) IS 'reads the text form';
COMMENT ON FUNCTION nodematrix_out(nodematrix) IS 'writes the text form';
COMMENT ON FUNCTION nodematrix_recv(internal, oid, integer) IS 'reads the binary form';
COMMENT ON FUNCTION nodematrix_send(nodematrix) IS 'writes the binary form';
COMMENT ON FUNCTION nodematrix_analyze(internal) IS 'keeps a sample for the planner';
COMMENT ON FUNCTION nodematrix_typmod_in(cstring[]) IS 'reads a declared width';
COMMENT ON FUNCTION nodematrix_typmod_out(integer) IS 'writes a declared width';
COMMENT ON FUNCTION nodematrix(nodematrix, integer) IS 'checks a matrix against a declared width';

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

COMMENT ON FUNCTION nodematrix(smallint[]) IS 'the matrix of an array of rows, or of one row';
COMMENT ON FUNCTION nodematrix(integer[]) IS 'the matrix of an array of rows, or of one row';
COMMENT ON FUNCTION nodematrix(bigint[]) IS 'the matrix of an array of rows, or of one row';
COMMENT ON FUNCTION nodematrix(real[]) IS 'the matrix of an array of rows, or of one row';
COMMENT ON FUNCTION nodematrix(float8[]) IS 'the matrix of an array of rows, or of one row';
COMMENT ON FUNCTION nodematrix(numeric[]) IS 'the matrix of an array of rows, or of one row';
COMMENT ON FUNCTION nodematrix(jsonb) IS 'the matrix of an array of rows, or of one row';
COMMENT ON FUNCTION nodematrix_to_array(nodematrix) IS 'the matrix as a two-dimensional array';
COMMENT ON FUNCTION nodematrix_to_jsonb(nodematrix) IS 'the matrix as a JSON array of rows';

--
-- Shape
--

CREATE FUNCTION node_count(nodematrix) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION node_dims(nodematrix) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION node_rows(nodematrix) RETURNS TABLE (node integer, embedding real[])
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 30;

COMMENT ON FUNCTION node_count(nodematrix) IS 'the number of rows, one for each node';
COMMENT ON FUNCTION node_dims(nodematrix) IS 'the width, which is the length of a row';
COMMENT ON FUNCTION node_rows(nodematrix) IS 'each row, with its number from 1';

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

COMMENT ON FUNCTION nodematrix_agg_matrix(internal, nodematrix)
    IS 'adds a matrix to nodematrix_agg';
COMMENT ON FUNCTION nodematrix_agg_array(internal, anyarray) IS 'adds an array to nodematrix_agg';
COMMENT ON FUNCTION nodematrix_agg_final(internal) IS 'finishes nodematrix_agg';
COMMENT ON AGGREGATE nodematrix_agg(nodematrix) IS 'the inputs, stacked into one matrix';
COMMENT ON AGGREGATE nodematrix_agg(smallint[]) IS 'the inputs, stacked into one matrix';
COMMENT ON AGGREGATE nodematrix_agg(integer[]) IS 'the inputs, stacked into one matrix';
COMMENT ON AGGREGATE nodematrix_agg(bigint[]) IS 'the inputs, stacked into one matrix';
COMMENT ON AGGREGATE nodematrix_agg(real[]) IS 'the inputs, stacked into one matrix';
COMMENT ON AGGREGATE nodematrix_agg(float8[]) IS 'the inputs, stacked into one matrix';
COMMENT ON AGGREGATE nodematrix_agg(numeric[]) IS 'the inputs, stacked into one matrix';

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

COMMENT ON FUNCTION nodematrix_eq(nodematrix, nodematrix) IS 'implements =';
COMMENT ON FUNCTION nodematrix_ne(nodematrix, nodematrix) IS 'implements <>';
COMMENT ON FUNCTION nodematrix_lt(nodematrix, nodematrix) IS 'implements <';
COMMENT ON FUNCTION nodematrix_le(nodematrix, nodematrix) IS 'implements <=';
COMMENT ON FUNCTION nodematrix_gt(nodematrix, nodematrix) IS 'implements >';
COMMENT ON FUNCTION nodematrix_ge(nodematrix, nodematrix) IS 'implements >=';
COMMENT ON FUNCTION nodematrix_cmp(nodematrix, nodematrix) IS 'compares, for a B-tree';
COMMENT ON FUNCTION nodematrix_hash(nodematrix) IS 'hashes the value';
COMMENT ON FUNCTION nodematrix_hash_extended(nodematrix, bigint) IS 'hashes the value with a seed';
COMMENT ON OPERATOR = (nodematrix, nodematrix) IS 'the same rows in the same order';
COMMENT ON OPERATOR <> (nodematrix, nodematrix) IS 'differ in their rows or the order of them';
COMMENT ON OPERATOR < (nodematrix, nodematrix) IS 'sorts before, by width, rows and values';
COMMENT ON OPERATOR <= (nodematrix, nodematrix) IS 'sorts before, or is equal';
COMMENT ON OPERATOR > (nodematrix, nodematrix) IS 'sorts after, by width, rows and values';
COMMENT ON OPERATOR >= (nodematrix, nodematrix) IS 'sorts after, or is equal';
COMMENT ON OPERATOR CLASS nodematrix_ops USING btree IS 'sorting and equality';
COMMENT ON OPERATOR CLASS nodematrix_ops USING hash IS 'equality';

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

CREATE FUNCTION transport_distance(
    graph nodematrix, query nodematrix,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1
) RETURNS float8
    AS 'MODULE_PATHNAME', 'graph_edit_distance'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

-- The same, under the name that 0.1.0 gave it.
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

COMMENT ON TYPE graph_query IS 'a query matrix and its costs, for <->';
COMMENT ON TYPE graph_ball IS 'a query matrix, a radius and costs, for <@';
COMMENT ON FUNCTION graph_query(nodematrix, float8, float8)
    IS 'a query with costs, for ORDER BY embedding <-> graph_query(...)';
COMMENT ON FUNCTION graph_ball(nodematrix, float8, float8, float8)
    IS 'all within a radius of a query, for WHERE embedding <@ graph_ball(...)';
COMMENT ON FUNCTION transport_distance(nodematrix, nodematrix, float8, float8)
    IS 'the cost of the cheapest one-to-one matching of rows';
COMMENT ON FUNCTION graph_edit_distance(nodematrix, nodematrix, float8, float8)
    IS 'another name for transport_distance; not the edit distance of the graphs';
COMMENT ON FUNCTION subgraph_distance(nodematrix, nodematrix)
    IS 'transport_distance with insert_cost 0';
COMMENT ON FUNCTION graph_matching(nodematrix, nodematrix, float8, float8)
    IS 'the matched rows behind transport_distance, and their costs; NULL is padding';
COMMENT ON FUNCTION coordinate_distances(nodematrix, nodematrix, float8, float8)
    IS 'the transport distance of each column alone; their sum is a lower bound';
COMMENT ON FUNCTION graph_unit_distance(nodematrix, nodematrix) IS 'implements <->';
COMMENT ON FUNCTION graph_query_distance(nodematrix, graph_query) IS 'implements <->';
COMMENT ON FUNCTION subgraph_distance_commuted(nodematrix, nodematrix) IS 'implements <-@';
COMMENT ON FUNCTION graph_in_ball(nodematrix, graph_ball) IS 'implements <@';
COMMENT ON FUNCTION graph_ball_selectivity(internal, oid, internal, integer)
    IS 'estimates the share of rows in a graph_ball';
COMMENT ON OPERATOR <-> (nodematrix, nodematrix) IS 'transport distance, with unit costs';
COMMENT ON OPERATOR <-> (nodematrix, graph_query) IS 'transport distance, with the query''s costs';
COMMENT ON OPERATOR @-> (nodematrix, nodematrix) IS 'subgraph distance, as graph @-> query';
COMMENT ON OPERATOR <-@ (nodematrix, nodematrix) IS 'subgraph distance, as query <-@ graph';
COMMENT ON OPERATOR <@ (nodematrix, graph_ball) IS 'the transport distance is at most the radius';

--
-- The index
--

CREATE FUNCTION graphhash_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE ACCESS METHOD graphhash TYPE INDEX HANDLER graphhash_handler;

COMMENT ON ACCESS METHOD graphhash IS 'exact nearest-graph search';

CREATE FUNCTION nodematrix_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR CLASS nodematrix_ops DEFAULT FOR TYPE nodematrix USING graphhash AS
    OPERATOR 1 <-> (nodematrix, nodematrix) FOR ORDER BY pg_catalog.float_ops,
    OPERATOR 2 @-> (nodematrix, nodematrix) FOR ORDER BY pg_catalog.float_ops,
    OPERATOR 3 <-> (nodematrix, graph_query) FOR ORDER BY pg_catalog.float_ops,
    OPERATOR 4 <@ (nodematrix, graph_ball),
    FUNCTION 1 nodematrix_support(internal);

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

COMMENT ON FUNCTION graphhash_handler(internal) IS 'describes the graphhash access method';
COMMENT ON FUNCTION nodematrix_support(internal) IS 'tells graphhash how to index a nodematrix';
COMMENT ON OPERATOR CLASS nodematrix_ops USING graphhash
    IS 'the nearest matrices, and those within a radius';
COMMENT ON FUNCTION graphhash_last_scan()
    IS 'the work of the session''s latest statement that scanned a graphhash index';
COMMENT ON FUNCTION graphhash_gpu_status() IS 'whether a GPU is in use, or why not, and its jobs';
COMMENT ON FUNCTION graphhash_index_info(regclass) IS 'the format, entries and pages of an index';
COMMENT ON FUNCTION graphhash_recall(regclass, nodematrix, integer, float8, float8)
    IS 'the share of the first k rows, under graphhash.candidates, no farther than the true kth';
COMMENT ON FUNCTION graphhash_check(regclass)
    IS 'checks an index against its table, and returns the number of rows checked';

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

COMMENT ON FUNCTION nsa(nodematrix, nodematrix, float8, boolean)
    IS 'Normalized Space Alignment (NSA) of two embeddings of the same items; 0 is alike';
COMMENT ON FUNCTION nsa_pointwise(nodematrix, nodematrix, float8, boolean)
    IS 'the NSA of each row, which shows the items that moved';
COMMENT ON FUNCTION nsa_gradient(nodematrix, nodematrix, float8, boolean)
    IS 'the gradient of nsa with respect to x';
COMMENT ON FUNCTION cka(nodematrix, nodematrix, boolean)
    IS 'linear centred kernel alignment; 1 is alike';
COMMENT ON FUNCTION pairwise_correlation(nodematrix, nodematrix)
    IS 'Pearson''s r between the distances of all pairs of rows; 1 is alike';
COMMENT ON FUNCTION triplet_accuracy(nodematrix, nodematrix, integer, bigint)
    IS 'the share of triplets of rows whose distances are in the same order; 1 is alike';
COMMENT ON FUNCTION geodesic_nsa(nodematrix, nodematrix, integer)
    IS 'NSA with the distances of x as shortest paths through neighbours; 0 is alike';
COMMENT ON FUNCTION local_nsa(nodematrix, nodematrix, integer)
    IS 'how far the neighbourhoods of rows differ in local dimension; 0 is alike';
COMMENT ON FUNCTION rtd(nodematrix, nodematrix, integer, integer, bigint)
    IS 'Representation Topology Divergence; 0 is alike';
COMMENT ON FUNCTION nsa_tables(regclass, regclass, text, text, float8, boolean, text, text, text)
    IS 'NSA of the embeddings in two tables, joined by key';
COMMENT ON FUNCTION nsa_tables_pointwise(
    regclass, regclass, text, text, float8, boolean, text, text, text
) IS 'the NSA of each item of two tables, joined by key';
COMMENT ON FUNCTION nsa_tables_estimate(
    regclass, regclass, text, text, float8, boolean, text, text, text, integer, bigint
) IS 'NSA of two tables from a sample, with its standard error';
COMMENT ON FUNCTION nsa_agg_matrix(internal, nodematrix, nodematrix)
    IS 'adds two matrices to nsa_agg';
COMMENT ON FUNCTION nsa_agg_matrix(internal, nodematrix, nodematrix, float8)
    IS 'adds two matrices to nsa_agg';
COMMENT ON FUNCTION nsa_agg_matrix(internal, nodematrix, nodematrix, float8, boolean)
    IS 'adds two matrices to nsa_agg';
COMMENT ON FUNCTION nsa_agg_array(internal, anyarray, anyarray) IS 'adds two arrays to nsa_agg';
COMMENT ON FUNCTION nsa_agg_array(internal, anyarray, anyarray, float8)
    IS 'adds two arrays to nsa_agg';
COMMENT ON FUNCTION nsa_agg_array(internal, anyarray, anyarray, float8, boolean)
    IS 'adds two arrays to nsa_agg';
COMMENT ON FUNCTION nsa_agg_combine(internal, internal) IS 'joins two workers'' states of nsa_agg';
COMMENT ON FUNCTION nsa_agg_serial(internal) IS 'writes a worker''s state of nsa_agg';
COMMENT ON FUNCTION nsa_agg_deserial(bytea, internal) IS 'reads a worker''s state of nsa_agg';
COMMENT ON FUNCTION nsa_agg_final(internal) IS 'finishes nsa_agg';
COMMENT ON AGGREGATE nsa_agg(nodematrix, nodematrix) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(nodematrix, nodematrix, float8) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(nodematrix, nodematrix, float8, boolean) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(smallint[], smallint[]) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(smallint[], smallint[], float8) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(smallint[], smallint[], float8, boolean) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(integer[], integer[]) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(integer[], integer[], float8) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(integer[], integer[], float8, boolean) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(bigint[], bigint[]) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(bigint[], bigint[], float8) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(bigint[], bigint[], float8, boolean) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(real[], real[]) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(real[], real[], float8) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(real[], real[], float8, boolean) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(float8[], float8[]) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(float8[], float8[], float8) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(float8[], float8[], float8, boolean) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(numeric[], numeric[]) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(numeric[], numeric[], float8) IS 'NSA of a group of rows';
COMMENT ON AGGREGATE nsa_agg(numeric[], numeric[], float8, boolean) IS 'NSA of a group of rows';

--
-- More measures of two embedding spaces
--

CREATE FUNCTION procrustes(x nodematrix, y nodematrix) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION procrustes(nodematrix, nodematrix)
    IS 'the orthogonal Procrustes distance between centred spaces of norm 1; 0 is alike';

CREATE FUNCTION svcca(x nodematrix, y nodematrix, variance float8 = 0.99) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION svcca(nodematrix, nodematrix, float8)
    IS 'the mean canonical correlation between the main components; 1 is alike';

CREATE FUNCTION rsa(x nodematrix, y nodematrix, metric text = 'correlation') RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION rsa(nodematrix, nodematrix, text)
    IS 'representational similarity: the rank correlation of all distances; 1 is alike';

CREATE FUNCTION distance_correlation(x nodematrix, y nodematrix) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION distance_correlation(nodematrix, nodematrix)
    IS 'distance correlation; 1 is alike';

CREATE FUNCTION knn_overlap(
    x nodematrix, y nodematrix, neighbors integer = 10, metric text = 'euclidean'
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION knn_overlap(nodematrix, nodematrix, integer, text)
    IS 'the share of nearest neighbours that two spaces have in common; 1 is alike';

CREATE FUNCTION knn_overlap_pointwise(
    x nodematrix, y nodematrix, neighbors integer = 10, metric text = 'euclidean'
) RETURNS TABLE (node integer, overlap float8)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION knn_overlap_pointwise(nodematrix, nodematrix, integer, text)
    IS 'the share of each row''s nearest neighbours that two spaces have in common';

-- Any measure, by name. A function of tables has the C symbol of its twin on matrices, which looks
-- at the type of its first argument. It is not strict because NULL stands for "as on side a".

CREATE FUNCTION compare_measures(
  
) RETURNS TABLE (
    measure text, lowest float8, highest float8, alike text, options jsonb
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE ROWS 12;

COMMENT ON FUNCTION compare_measures()
    IS 'every measure, with its range, its direction and its default options';

CREATE FUNCTION compare_spaces(
    x nodematrix, y nodematrix, measure text = 'nsa', options jsonb = '{}'
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION compare_spaces(nodematrix, nodematrix, text, jsonb)
    IS 'any measure of two embeddings of the same items';

CREATE FUNCTION compare_tables(
    a regclass, b regclass, measure text = 'nsa', options jsonb = '{}', key text = 'id',
    embedding text = 'embedding', key_b text = NULL, embedding_b text = NULL,
    unmatched text = 'error'
) RETURNS float8
    AS 'MODULE_PATHNAME', 'compare_spaces' LANGUAGE C STABLE COST 1000000;

COMMENT ON FUNCTION compare_tables(regclass, regclass, text, jsonb, text, text, text, text, text)
    IS 'compare_spaces of two tables, joined by key';

CREATE FUNCTION compare_pointwise(
    x nodematrix, y nodematrix, measure text = 'nsa', options jsonb = '{}'
) RETURNS TABLE (node integer, value float8)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION compare_pointwise(nodematrix, nodematrix, text, jsonb)
    IS 'nsa or knn_overlap for each row';

CREATE FUNCTION compare_tables_pointwise(
    a regclass, b regclass, measure text = 'nsa', options jsonb = '{}', key text = 'id',
    embedding text = 'embedding', key_b text = NULL, embedding_b text = NULL,
    unmatched text = 'error'
) RETURNS TABLE (key jsonb, node integer, value float8)
    AS 'MODULE_PATHNAME', 'compare_pointwise' LANGUAGE C STABLE COST 1000000;

COMMENT ON FUNCTION compare_tables_pointwise(
    regclass, regclass, text, jsonb, text, text, text, text, text
) IS 'compare_pointwise of two tables, joined by key';

CREATE FUNCTION compare_report(
    x nodematrix, y nodematrix, measures text[] = '{}', options jsonb = '{}'
) RETURNS TABLE (
    measure text, value float8, lowest float8, highest float8, alike text, options jsonb, note text
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 12;

COMMENT ON FUNCTION compare_report(nodematrix, nodematrix, text[], jsonb)
    IS 'measures side by side, each with its range and direction';

CREATE FUNCTION compare_tables_report(
    a regclass, b regclass, measures text[] = '{}', options jsonb = '{}', key text = 'id',
    embedding text = 'embedding', key_b text = NULL, embedding_b text = NULL,
    unmatched text = 'error'
) RETURNS TABLE (
    measure text, value float8, lowest float8, highest float8, alike text, options jsonb, note text
)
    AS 'MODULE_PATHNAME', 'compare_report' LANGUAGE C STABLE COST 1000000 ROWS 12;

COMMENT ON FUNCTION compare_tables_report(
    regclass, regclass, text[], jsonb, text, text, text, text, text
) IS 'compare_report of two tables, joined by key';

CREATE FUNCTION compare_permutation_test(
    x nodematrix, y nodematrix, measure text = 'nsa', options jsonb = '{}',
    permutations integer = 999, seed bigint = 0, OUT value float8, OUT p_value float8,
    OUT null_mean float8, OUT null_sd float8
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION compare_permutation_test(nodematrix, nodematrix, text, jsonb, integer, bigint)
    IS 'whether two spaces are more alike than with their rows paired at random';

CREATE FUNCTION compare_tables_permutation_test(
    a regclass, b regclass, measure text = 'nsa', options jsonb = '{}', permutations integer = 999,
    seed bigint = 0, key text = 'id', embedding text = 'embedding', key_b text = NULL,
    embedding_b text = NULL, unmatched text = 'error', OUT value float8, OUT p_value float8,
    OUT null_mean float8, OUT null_sd float8
)
    AS 'MODULE_PATHNAME', 'compare_permutation_test' LANGUAGE C STABLE COST 1000000;

COMMENT ON FUNCTION compare_tables_permutation_test(
    regclass, regclass, text, jsonb, integer, bigint, text, text, text, text, text
) IS 'compare_permutation_test of two tables, joined by key';

CREATE FUNCTION compare_bootstrap(
    x nodematrix, y nodematrix, measure text = 'nsa', options jsonb = '{}', resamples integer = 999,
    confidence float8 = 0.95, seed bigint = 0, OUT value float8, OUT low float8, OUT high float8,
    OUT std_error float8
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION compare_bootstrap(nodematrix, nodematrix, text, jsonb, integer, float8, bigint)
    IS 'a measure, with a confidence interval for the choice of items';

CREATE FUNCTION compare_tables_bootstrap(
    a regclass, b regclass, measure text = 'nsa', options jsonb = '{}', resamples integer = 999,
    confidence float8 = 0.95, seed bigint = 0, key text = 'id', embedding text = 'embedding',
    key_b text = NULL, embedding_b text = NULL, unmatched text = 'error', OUT value float8,
    OUT low float8, OUT high float8, OUT std_error float8
)
    AS 'MODULE_PATHNAME', 'compare_bootstrap' LANGUAGE C STABLE COST 1000000;

COMMENT ON FUNCTION compare_tables_bootstrap(
    regclass, regclass, text, jsonb, integer, float8, bigint, text, text, text, text, text
) IS 'compare_bootstrap of two tables, joined by key';

CREATE FUNCTION compare_paired_test(
    x nodematrix, y nodematrix, z nodematrix, measure text = 'nsa', options jsonb = '{}',
    resamples integer = 999, confidence float8 = 0.95, seed bigint = 0, OUT first_pair float8,
    OUT second_pair float8, OUT difference float8, OUT low float8, OUT high float8,
    OUT p_value float8
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION compare_paired_test(
    nodematrix, nodematrix, nodematrix, text, jsonb, integer, float8, bigint
) IS 'whether y is nearer to x than z is';

CREATE FUNCTION compare_tables_paired_test(
    a regclass, b regclass, c regclass, measure text = 'nsa', options jsonb = '{}',
    resamples integer = 999, confidence float8 = 0.95, seed bigint = 0, key text = 'id',
    embedding text = 'embedding', key_b text = NULL, embedding_b text = NULL, key_c text = NULL,
    embedding_c text = NULL, unmatched text = 'error', OUT first_pair float8,
    OUT second_pair float8, OUT difference float8, OUT low float8, OUT high float8,
    OUT p_value float8
)
    AS 'MODULE_PATHNAME', 'compare_paired_test' LANGUAGE C STABLE COST 1000000;

COMMENT ON FUNCTION compare_tables_paired_test(
    regclass, regclass, regclass, text, jsonb, integer, float8, bigint, text, text, text, text,
    text, text, text
) IS 'compare_paired_test of three tables, joined by key';

CREATE FUNCTION procrustes_map(
    x nodematrix, y nodematrix, OUT rotation nodematrix, OUT scale float8, OUT shift nodematrix
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION procrustes_map(nodematrix, nodematrix)
    IS 'the rotation, scale and shift that bring x nearest to y';

CREATE FUNCTION procrustes_tables_map(
    a regclass, b regclass, key text = 'id', embedding text = 'embedding', key_b text = NULL,
    embedding_b text = NULL, unmatched text = 'error', OUT rotation nodematrix, OUT scale float8,
    OUT shift nodematrix
)
    AS 'MODULE_PATHNAME', 'procrustes_map' LANGUAGE C STABLE COST 1000000;

COMMENT ON FUNCTION procrustes_tables_map(regclass, regclass, text, text, text, text, text)
    IS 'procrustes_map of two tables, joined by key';

CREATE FUNCTION procrustes_apply(
    x nodematrix, rotation nodematrix, scale float8, shift nodematrix
) RETURNS nodematrix
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

COMMENT ON FUNCTION procrustes_apply(nodematrix, nodematrix, float8, nodematrix)
    IS 'scale * x * rotation + shift, for a map from procrustes_map';

-- compare_agg has the state of nsa_agg, and so shares all but its transition functions.

CREATE FUNCTION compare_agg_matrix(internal, nodematrix, nodematrix, text) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

COMMENT ON FUNCTION compare_agg_matrix(internal, nodematrix, nodematrix, text)
    IS 'adds two matrices to compare_agg';

CREATE AGGREGATE compare_agg(x nodematrix, y nodematrix, measure text) (
    SFUNC = compare_agg_matrix, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

COMMENT ON AGGREGATE compare_agg(nodematrix, nodematrix, text)
    IS 'any measure of a group of rows';

CREATE FUNCTION compare_agg_matrix(internal, nodematrix, nodematrix, text, jsonb) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

COMMENT ON FUNCTION compare_agg_matrix(internal, nodematrix, nodematrix, text, jsonb)
    IS 'adds two matrices to compare_agg';

CREATE AGGREGATE compare_agg(x nodematrix, y nodematrix, measure text, options jsonb) (
    SFUNC = compare_agg_matrix, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

COMMENT ON AGGREGATE compare_agg(nodematrix, nodematrix, text, jsonb)
    IS 'any measure of a group of rows';

CREATE FUNCTION compare_agg_array(
    internal, anycompatiblearray, anycompatiblearray, text
) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

COMMENT ON FUNCTION compare_agg_array(internal, anycompatiblearray, anycompatiblearray, text)
    IS 'adds two arrays to compare_agg';

CREATE AGGREGATE compare_agg(x anycompatiblearray, y anycompatiblearray, measure text) (
    SFUNC = compare_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

COMMENT ON AGGREGATE compare_agg(anycompatiblearray, anycompatiblearray, text)
    IS 'any measure of a group of rows';

CREATE FUNCTION compare_agg_array(
    internal, anycompatiblearray, anycompatiblearray, text, jsonb
) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;

COMMENT ON FUNCTION compare_agg_array(internal, anycompatiblearray, anycompatiblearray, text, jsonb)
    IS 'adds two arrays to compare_agg';

CREATE AGGREGATE compare_agg(
    x anycompatiblearray, y anycompatiblearray, measure text, options jsonb
) (
    SFUNC = compare_agg_array, STYPE = internal, FINALFUNC = nsa_agg_final, PARALLEL = SAFE,
    COMBINEFUNC = nsa_agg_combine, SERIALFUNC = nsa_agg_serial, DESERIALFUNC = nsa_agg_deserial
);

COMMENT ON AGGREGATE compare_agg(anycompatiblearray, anycompatiblearray, text, jsonb)
    IS 'any measure of a group of rows';

--
-- Searching partitions side by side
--

-- postgres_fdw prices a plan that sends the LIMIT with 20% more for the sort key, and 5% less for
-- everything. With a key as dear as a distance that plan loses, unless another column is far dearer.
CREATE FUNCTION graphhash_nearest_row(anyelement) RETURNS anyelement
    AS 'BEGIN RETURN $1; END' LANGUAGE plpgsql IMMUTABLE COST 1000000;

-- postgres_fdw sends a LIMIT only to a foreign table that the query names, so this names them all.
-- The caller runs the statement, with its own search_path for the filter's operators, and k as $4.
CREATE FUNCTION graphhash_nearest_statement(
    relation regtype, filter jsonb, graph_column text, query text
) RETURNS text
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace;
    parent regclass;
    row_type text;
    parts regclass[];
    test record;
    condition text := 'true';
    whole_row text;
    sort_key text;
    statement text;
BEGIN
    SELECT typrelid, format('%s.%I', typnamespace::regnamespace, typname) INTO parent, row_type
    FROM pg_type WHERE oid = relation AND typrelid <> 0;
    IF NOT FOUND THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not the row type of a table', relation),
            HINT = 'Name the table as NULL::molecules.';
    END IF;
    IF cardinality(parse_ident(graph_column)) IS DISTINCT FROM 1 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%L is not the name of a single column', graph_column);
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
    sort_key := format('%I OPERATOR(%s.<->) %2$s.%s', (parse_ident(graph_column))[1], home, query);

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
    RETURN format(
        'SELECT * FROM (SELECT * FROM (%s) AS parts OFFSET 0) AS found ORDER BY 2 LIMIT $4',
        statement);
END
$$;

COMMENT ON FUNCTION graphhash_nearest_statement(regtype, jsonb, text, text)
    IS 'writes the statement that graphhash_nearest and ged_nearest run';

-- It is volatile so as to take its snapshot after its lock.
CREATE FUNCTION graphhash_nearest(
    relation anyelement, query nodematrix, k integer = 10,
    insert_cost float8 = 1, delete_cost float8 = 1,
    filter jsonb = NULL, embedding text = 'embedding'
) RETURNS TABLE (graph anyelement, distance float8)
    LANGUAGE plpgsql VOLATILE COST 100000 ROWS 10 SET jit = off AS $$
DECLARE
    statement pg_catalog.text;
BEGIN
    SELECT pg_catalog.format('SELECT %s.graphhash_nearest_statement($1, $2, $3, $4)',
                             extnamespace::pg_catalog.regnamespace)
    INTO statement FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'graphhash';
    EXECUTE statement INTO statement
    USING pg_catalog.pg_typeof(relation), filter, embedding, 'graph_query($1, $2, $3)';
    RETURN QUERY EXECUTE statement USING query, insert_cost, delete_cost, k;
END
$$;

COMMENT ON FUNCTION graphhash_nearest_row(anyelement)
    IS 'returns its argument, so that graphhash_nearest can send its LIMIT to a shard';
COMMENT ON FUNCTION graphhash_nearest(anyelement, nodematrix, integer, float8, float8, jsonb, text)
    IS 'the k rows nearest by transport distance, from all partitions or shards at once';

--
-- The labelgraph type. Each COST is for a molecule of about 25 atoms.
--

CREATE TYPE labelgraph;

CREATE FUNCTION labelgraph_in(cstring) RETURNS labelgraph
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION labelgraph_out(labelgraph) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 200;

CREATE FUNCTION labelgraph_recv(internal) RETURNS labelgraph
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION labelgraph_send(labelgraph) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 200;

CREATE FUNCTION labelgraph_analyze(internal) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE TYPE labelgraph (
    INPUT = labelgraph_in,
    OUTPUT = labelgraph_out,
    RECEIVE = labelgraph_recv,
    SEND = labelgraph_send,
    ANALYZE = labelgraph_analyze,
    ALIGNMENT = int4,
    STORAGE = extended
);

COMMENT ON TYPE labelgraph IS 'a graph whose nodes and edges have text labels';

CREATE FUNCTION graph_from_smiles(smiles text) RETURNS labelgraph
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION graph_from_json(
    document jsonb, node_label text DEFAULT 'label', edge_label text DEFAULT 'label'
) RETURNS labelgraph
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 2000;

CREATE FUNCTION graph_from_edges(
    sources bigint[], targets bigint[], nodes bigint[] DEFAULT NULL,
    node_labels text[] DEFAULT NULL, edge_labels text[] DEFAULT NULL, directed boolean DEFAULT false
) RETURNS labelgraph
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 400;

CREATE FUNCTION graph_input_error(input text) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE FUNCTION labelgraph(jsonb) RETURNS labelgraph
    AS 'MODULE_PATHNAME', 'labelgraph_from_jsonb'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 2000;

CREATE FUNCTION labelgraph_to_jsonb(labelgraph) RETURNS jsonb
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

CREATE CAST (jsonb AS labelgraph) WITH FUNCTION labelgraph(jsonb) AS ASSIGNMENT;
CREATE CAST (labelgraph AS jsonb) WITH FUNCTION labelgraph_to_jsonb(labelgraph) AS ASSIGNMENT;

CREATE FUNCTION graph_nodes(g labelgraph) RETURNS TABLE (node integer, label text)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 30;

CREATE FUNCTION graph_edges(g labelgraph) RETURNS TABLE (source integer, target integer, label text)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 30;

CREATE FUNCTION graph_node_count(g labelgraph) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION graph_edge_count(g labelgraph) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION graph_is_directed(g labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_eq(labelgraph, labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_ne(labelgraph, labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_lt(labelgraph, labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_le(labelgraph, labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_gt(labelgraph, labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_ge(labelgraph, labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_cmp(labelgraph, labelgraph) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_hash(labelgraph) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION labelgraph_hash_extended(labelgraph, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR = (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = labelgraph_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);

CREATE OPERATOR <> (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = labelgraph_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR < (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = labelgraph_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);

CREATE OPERATOR <= (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = labelgraph_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);

CREATE OPERATOR > (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = labelgraph_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);

CREATE OPERATOR >= (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = labelgraph_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
);

CREATE OPERATOR CLASS labelgraph_ops DEFAULT FOR TYPE labelgraph USING btree AS
    OPERATOR 1 <,
    OPERATOR 2 <=,
    OPERATOR 3 =,
    OPERATOR 4 >=,
    OPERATOR 5 >,
    FUNCTION 1 labelgraph_cmp(labelgraph, labelgraph);

CREATE OPERATOR CLASS labelgraph_ops DEFAULT FOR TYPE labelgraph USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 labelgraph_hash(labelgraph),
    FUNCTION 2 labelgraph_hash_extended(labelgraph, bigint);

COMMENT ON FUNCTION labelgraph_in(cstring) IS 'reads the text form';
COMMENT ON FUNCTION labelgraph_out(labelgraph) IS 'writes the text form';
COMMENT ON FUNCTION labelgraph_recv(internal) IS 'reads the binary form';
COMMENT ON FUNCTION labelgraph_send(labelgraph) IS 'writes the binary form';
COMMENT ON FUNCTION labelgraph_analyze(internal) IS 'keeps a sample for the planner';
COMMENT ON FUNCTION graph_from_smiles(text)
    IS 'a molecule''s heavy atoms and bonds, without charges, isotopes or stereo';
COMMENT ON FUNCTION graph_from_json(jsonb, text, text)
    IS 'the graph of node-link JSON, labelled by the named attributes';
COMMENT ON FUNCTION graph_from_edges(bigint[], bigint[], bigint[], text[], text[], boolean)
    IS 'the graph whose edges join these ids';
COMMENT ON FUNCTION graph_input_error(text)
    IS 'why a text is not a labelgraph, or NULL if it is one';
COMMENT ON FUNCTION labelgraph(jsonb) IS 'the graph of JSON, in its own or node-link form';
COMMENT ON FUNCTION labelgraph_to_jsonb(labelgraph) IS 'the graph as JSON of nodes and edges';
COMMENT ON FUNCTION graph_nodes(labelgraph) IS 'each node, with its number from 1 and its label';
COMMENT ON FUNCTION graph_edges(labelgraph) IS 'each edge, with its ends from 1 and its label';
COMMENT ON FUNCTION graph_node_count(labelgraph) IS 'the number of nodes';
COMMENT ON FUNCTION graph_edge_count(labelgraph) IS 'the number of edges';
COMMENT ON FUNCTION graph_is_directed(labelgraph) IS 'whether the edges have directions';
COMMENT ON FUNCTION labelgraph_eq(labelgraph, labelgraph) IS 'implements =';
COMMENT ON FUNCTION labelgraph_ne(labelgraph, labelgraph) IS 'implements <>';
COMMENT ON FUNCTION labelgraph_lt(labelgraph, labelgraph) IS 'implements <';
COMMENT ON FUNCTION labelgraph_le(labelgraph, labelgraph) IS 'implements <=';
COMMENT ON FUNCTION labelgraph_gt(labelgraph, labelgraph) IS 'implements >';
COMMENT ON FUNCTION labelgraph_ge(labelgraph, labelgraph) IS 'implements >=';
COMMENT ON FUNCTION labelgraph_cmp(labelgraph, labelgraph) IS 'compares, for a B-tree';
COMMENT ON FUNCTION labelgraph_hash(labelgraph) IS 'hashes the value';
COMMENT ON FUNCTION labelgraph_hash_extended(labelgraph, bigint) IS 'hashes the value with a seed';
COMMENT ON OPERATOR = (labelgraph, labelgraph)
    IS 'the same graph with its nodes in the same order; ~= ignores that order';
COMMENT ON OPERATOR <> (labelgraph, labelgraph)
    IS 'differ as graphs, or in the order of their nodes';
COMMENT ON OPERATOR < (labelgraph, labelgraph) IS 'sorts before, in an arbitrary order';
COMMENT ON OPERATOR <= (labelgraph, labelgraph) IS 'sorts before, or is equal';
COMMENT ON OPERATOR > (labelgraph, labelgraph) IS 'sorts after, in an arbitrary order';
COMMENT ON OPERATOR >= (labelgraph, labelgraph) IS 'sorts after, or is equal';
COMMENT ON OPERATOR CLASS labelgraph_ops USING btree IS 'sorting and equality';
COMMENT ON OPERATOR CLASS labelgraph_ops USING hash IS 'equality';

--
-- Containment and isomorphism
--

CREATE FUNCTION graph_contains(g labelgraph, q labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION graph_contained_in(q labelgraph, g labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION graph_isomorphic(g labelgraph, q labelgraph) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION graph_fingerprint(g labelgraph) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 500;

CREATE FUNCTION subgraph_matches(
    g labelgraph, q labelgraph, induced boolean DEFAULT false, max_matches integer DEFAULT NULL
) RETURNS SETOF integer[]
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 500 ROWS 5;

CREATE FUNCTION graph_contains_selectivity(internal, oid, internal, integer) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION graph_contained_selectivity(internal, oid, internal, integer) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE OPERATOR @> (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = graph_contains,
    COMMUTATOR = <@, RESTRICT = graph_contains_selectivity, JOIN = contjoinsel
);

CREATE OPERATOR <@ (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = graph_contained_in,
    COMMUTATOR = @>, RESTRICT = graph_contained_selectivity, JOIN = contjoinsel
);

CREATE OPERATOR ~= (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = graph_isomorphic,
    COMMUTATOR = ~=, RESTRICT = eqsel, JOIN = eqjoinsel
);

COMMENT ON FUNCTION graph_contains(labelgraph, labelgraph)
    IS 'whether g has q as a subgraph, not necessarily induced; only @> uses the index';
COMMENT ON FUNCTION graph_contained_in(labelgraph, labelgraph) IS 'implements <@';
COMMENT ON FUNCTION graph_isomorphic(labelgraph, labelgraph)
    IS 'whether two graphs differ only in the order of their nodes; only ~= uses the index';
COMMENT ON FUNCTION graph_fingerprint(labelgraph)
    IS 'a hash that is equal exactly for isomorphic graphs';
COMMENT ON FUNCTION subgraph_matches(labelgraph, labelgraph, boolean, integer)
    IS 'each way in which q lies in g, as the node of g for each node of q';
COMMENT ON FUNCTION graph_contains_selectivity(internal, oid, internal, integer)
    IS 'estimates the share of rows that contain a graph';
COMMENT ON FUNCTION graph_contained_selectivity(internal, oid, internal, integer)
    IS 'estimates the share of rows that a graph contains';
COMMENT ON OPERATOR @> (labelgraph, labelgraph) IS 'contains as a subgraph';
COMMENT ON OPERATOR <@ (labelgraph, labelgraph) IS 'is a subgraph of';
COMMENT ON OPERATOR ~= (labelgraph, labelgraph) IS 'is isomorphic to';

--
-- Edit distance. The stored graph comes first. A distance can take minutes, so its COST keeps the
-- planner from computing many, and yet leaves a search for a few hundred rows below jit_above_cost.
--

CREATE TYPE ged_query AS (
    query labelgraph, insert_cost float8, delete_cost float8, relabel_cost float8
);

CREATE TYPE ged_ball AS (
    query labelgraph, radius float8, insert_cost float8, delete_cost float8, relabel_cost float8
);

CREATE FUNCTION ged_query(
    q labelgraph,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1, relabel_cost float8 DEFAULT 1
) RETURNS ged_query
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION ged_ball(
    q labelgraph, radius float8,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1, relabel_cost float8 DEFAULT 1
) RETURNS ged_ball
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION ged(
    g labelgraph, q labelgraph,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1, relabel_cost float8 DEFAULT 1
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100000;

CREATE FUNCTION ged_unit_distance(g labelgraph, q labelgraph) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100000;

CREATE FUNCTION ged_query_distance(g labelgraph, q ged_query) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100000;

CREATE FUNCTION ged_in_ball(g labelgraph, ball ged_ball) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 2000;

CREATE OPERATOR <-> (
    LEFTARG = labelgraph, RIGHTARG = labelgraph, FUNCTION = ged_unit_distance, COMMUTATOR = <->
);

CREATE OPERATOR <-> (LEFTARG = labelgraph, RIGHTARG = ged_query, FUNCTION = ged_query_distance);

CREATE OPERATOR <@ (
    LEFTARG = labelgraph, RIGHTARG = ged_ball, FUNCTION = ged_in_ball,
    RESTRICT = contsel, JOIN = contjoinsel
);

CREATE FUNCTION ged_path(
    g labelgraph, q labelgraph,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1, relabel_cost float8 DEFAULT 1
) RETURNS TABLE (
    operation text, graph_nodes integer[], query_nodes integer[],
    old_label text, new_label text, cost float8
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100000 ROWS 30;

CREATE FUNCTION ged_bounds(
    g labelgraph, q labelgraph,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1, relabel_cost float8 DEFAULT 1,
    effort integer DEFAULT 100, OUT lower float8, OUT upper float8
)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50000;

CREATE FUNCTION ged_recall(
    index regclass, query labelgraph, k integer DEFAULT 10,
    insert_cost float8 DEFAULT 1, delete_cost float8 DEFAULT 1, relabel_cost float8 DEFAULT 1
) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE COST 100000;

CREATE FUNCTION ged_nearest(
    relation anyelement, query labelgraph, k integer = 10,
    insert_cost float8 = 1, delete_cost float8 = 1, relabel_cost float8 = 1,
    filter jsonb = NULL, graph_column text = 'g'
) RETURNS TABLE (graph anyelement, distance float8)
    LANGUAGE plpgsql VOLATILE COST 100000 ROWS 10 SET jit = off AS $$
DECLARE
    statement pg_catalog.text;
BEGIN
    SELECT pg_catalog.format('SELECT %s.graphhash_nearest_statement($1, $2, $3, $4)',
                             extnamespace::pg_catalog.regnamespace)
    INTO statement FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'graphhash';
    EXECUTE statement INTO statement
    USING pg_catalog.pg_typeof(relation), filter, graph_column, 'ged_query($1, $2, $3, $5)';
    RETURN QUERY EXECUTE statement USING query, insert_cost, delete_cost, k, relabel_cost;
END
$$;

COMMENT ON TYPE ged_query IS 'a query graph with the costs of edits';
COMMENT ON TYPE ged_ball IS 'the graphs within an edit distance of a query';
COMMENT ON FUNCTION ged_query(labelgraph, float8, float8, float8)
    IS 'a query graph with the costs of edits, for <->';
COMMENT ON FUNCTION ged_ball(labelgraph, float8, float8, float8, float8)
    IS 'the graphs within an edit distance of a query, for <@';
COMMENT ON FUNCTION ged(labelgraph, labelgraph, float8, float8, float8)
    IS 'the least cost of the edits that turn q into g';
COMMENT ON FUNCTION ged_unit_distance(labelgraph, labelgraph) IS 'implementation of <-> operator';
COMMENT ON FUNCTION ged_query_distance(labelgraph, ged_query) IS 'implementation of <-> operator';
COMMENT ON FUNCTION ged_in_ball(labelgraph, ged_ball) IS 'implementation of <@ operator';
COMMENT ON OPERATOR <-> (labelgraph, labelgraph) IS 'edit distance, at a cost of 1 for each edit';
COMMENT ON OPERATOR <-> (labelgraph, ged_query) IS 'edit distance, at the costs of the query';
COMMENT ON OPERATOR <@ (labelgraph, ged_ball) IS 'is within an edit distance of a query';
COMMENT ON FUNCTION ged_path(labelgraph, labelgraph, float8, float8, float8)
    IS 'the cheapest edits that turn q into g';
COMMENT ON FUNCTION ged_bounds(labelgraph, labelgraph, float8, float8, float8, integer)
    IS 'bounds on the edit distance between graphs of any size, in limited time';
COMMENT ON FUNCTION ged_recall(regclass, labelgraph, integer, float8, float8, float8)
    IS 'the share of the k nearest graphs that a search finds under graphhash.candidates';
COMMENT ON FUNCTION ged_nearest(anyelement, labelgraph, integer, float8, float8, float8, jsonb, text)
    IS 'the k rows nearest by edit distance, from all partitions or shards at once';

--
-- The index of labelgraph
--

CREATE FUNCTION labelgraph_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR CLASS labelgraph_ops DEFAULT FOR TYPE labelgraph USING graphhash AS
    OPERATOR 1 @>,
    OPERATOR 2 <@,
    OPERATOR 3 ~=,
    OPERATOR 4 <@ (labelgraph, ged_ball),
    OPERATOR 5 <-> (labelgraph, labelgraph) FOR ORDER BY pg_catalog.float_ops,
    OPERATOR 6 <-> (labelgraph, ged_query) FOR ORDER BY pg_catalog.float_ops,
    FUNCTION 1 labelgraph_support(internal);

COMMENT ON FUNCTION labelgraph_support(internal) IS 'tells graphhash how to index a labelgraph';
COMMENT ON OPERATOR CLASS labelgraph_ops USING graphhash IS 'searches of labelled graphs';

--
-- Filter columns
--

-- Each class has the comparisons that a btree has for its type. Those that would depend on a time
-- zone are left out, and text and enums have only equality.
DO $$
DECLARE
    class record;
BEGIN
    FOR class IN
        SELECT pg_catalog.concat(typname, '_ops') AS name, pg_type.oid::regtype AS type,
               pg_catalog.string_agg(
                   pg_catalog.format('OPERATOR %s %s', amopstrategy, amopopr::regoperator), ', '
                   ORDER BY amoprighttype, amopstrategy
               ) AS operators
        FROM pg_catalog.pg_type
        JOIN pg_catalog.pg_opclass ON opcintype = pg_type.oid AND opcdefault
        JOIN pg_catalog.pg_am ON pg_am.oid = opcmethod AND amname = 'btree'
        JOIN pg_catalog.pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype
        WHERE typnamespace = 'pg_catalog'::regnamespace::oid AND CASE
            WHEN typname IN ('int2', 'int4', 'int8', 'float4', 'float8') THEN true
            WHEN typname IN ('bool', 'numeric', 'date', 'time', 'timestamp', 'timestamptz', 'uuid')
                THEN amoprighttype = opcintype
            WHEN typname IN ('text', 'bpchar', 'anyenum')
                THEN amoprighttype = opcintype AND amopstrategy = 3
        END
        GROUP BY pg_type.oid ORDER BY typname
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE OPERATOR CLASS %1$I DEFAULT FOR TYPE %2$s USING graphhash AS %3$s;
             COMMENT ON OPERATOR CLASS %1$I USING graphhash IS ''a column to filter a search by''',
            class.name, class.type, class.operators
        );
    END LOOP;
END
$$;

--
-- For the planner's hooks
--

CREATE FUNCTION graphhash_radius(float8, boolean) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION graphhash_distance_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

ALTER FUNCTION transport_distance(nodematrix, nodematrix, float8, float8)
    SUPPORT graphhash_distance_support;
ALTER FUNCTION graph_edit_distance(nodematrix, nodematrix, float8, float8)
    SUPPORT graphhash_distance_support;
ALTER FUNCTION subgraph_distance(nodematrix, nodematrix) SUPPORT graphhash_distance_support;
ALTER FUNCTION subgraph_distance_commuted(nodematrix, nodematrix)
    SUPPORT graphhash_distance_support;
ALTER FUNCTION graph_unit_distance(nodematrix, nodematrix) SUPPORT graphhash_distance_support;
ALTER FUNCTION graph_query_distance(nodematrix, graph_query) SUPPORT graphhash_distance_support;
ALTER FUNCTION ged(labelgraph, labelgraph, float8, float8, float8)
    SUPPORT graphhash_distance_support;
ALTER FUNCTION ged_unit_distance(labelgraph, labelgraph) SUPPORT graphhash_distance_support;
ALTER FUNCTION ged_query_distance(labelgraph, ged_query) SUPPORT graphhash_distance_support;

COMMENT ON FUNCTION graphhash_radius(float8, boolean)
    IS 'the radius of the ball of the distances under a limit, or up to it';
COMMENT ON FUNCTION graphhash_distance_support(internal) IS 'marks a distance for the planner';

--
-- Embeddings
--

CREATE TYPE graphmodel;

CREATE FUNCTION graphmodel_in(cstring) RETURNS graphmodel
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 30000;

CREATE FUNCTION graphmodel_out(graphmodel) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION graphmodel_recv(internal) RETURNS graphmodel
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION graphmodel_send(graphmodel) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 200;

-- Weights hardly compress.
CREATE TYPE graphmodel (
    INPUT = graphmodel_in,
    OUTPUT = graphmodel_out,
    RECEIVE = graphmodel_recv,
    SEND = graphmodel_send,
    ALIGNMENT = int4,
    STORAGE = external
);

COMMENT ON TYPE graphmodel IS 'a trained network for graph_embed';
COMMENT ON FUNCTION graphmodel_in(cstring) IS 'reads the text form';
COMMENT ON FUNCTION graphmodel_out(graphmodel) IS 'writes the text form';
COMMENT ON FUNCTION graphmodel_recv(internal) IS 'reads the binary form';
COMMENT ON FUNCTION graphmodel_send(graphmodel) IS 'writes the binary form';

CREATE FUNCTION graphmodel(file bytea) RETURNS graphmodel
    AS 'MODULE_PATHNAME', 'graphmodel_from_bytea'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 400;

COMMENT ON FUNCTION graphmodel(bytea) IS 'the model in a safetensors file';

CREATE CAST (bytea AS graphmodel) WITH FUNCTION graphmodel(bytea) AS ASSIGNMENT;
CREATE CAST (graphmodel AS bytea) WITH FUNCTION graphmodel_send(graphmodel) AS ASSIGNMENT;

CREATE FUNCTION graphmodel_info(model graphmodel)
    RETURNS TABLE (task text, width integer, hidden integer, layers integer)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 5000 ROWS 1;

COMMENT ON FUNCTION graphmodel_info(graphmodel) IS 'what a model is for, and its sizes';

CREATE FUNCTION graphmodel_labels(model graphmodel) RETURNS TABLE (kind text, label text)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 5000 ROWS 30;

COMMENT ON FUNCTION graphmodel_labels(graphmodel) IS 'the node and edge labels that a model knows';

CREATE FUNCTION graph_embed(g labelgraph, model graphmodel) RETURNS nodematrix
    AS 'MODULE_PATHNAME', 'graph_embed_trained'
    LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1500;

COMMENT ON FUNCTION graph_embed(labelgraph, graphmodel) IS
    'a row for each node, from a trained network';

CREATE DOMAIN graphembedding AS nodematrix(32);

COMMENT ON DOMAIN graphembedding IS 'a nodematrix with the width of the built-in network';

CREATE FUNCTION graph_embed(g labelgraph) RETURNS graphembedding
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;

COMMENT ON FUNCTION graph_embed(labelgraph) IS 'a row for each node, from the built-in network';
