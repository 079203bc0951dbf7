-- All that release 0.1.0 offers in SQL. A statement ends with the line that ends in a semicolon.

-- Text, binary and declared widths
SELECT '[[1,2],[3,4.5]]'::nodematrix AS brackets, '{{1,2},{3,4.5}}'::nodematrix AS braces,
    '[[1. 2.] [3. 4.5]]'::nodematrix AS numpy, ' [[ -0, 1e-3, 0.1, 3e38 ]] '::nodematrix AS digits;
SELECT nodematrix_send('[[1,2],[3,4.5]]');
SELECT '[[1,2]]'::nodematrix::nodematrix(2) AS checked, format_type('nodematrix'::regtype, 2);
SELECT '{"[[1]]","[[2,3]]"}'::nodematrix[];

-- Casts
SELECT '{{1,2},{3,4}}'::smallint[]::nodematrix, '{{1,2},{3,4}}'::integer[]::nodematrix,
    '{1,2}'::bigint[]::nodematrix, '{{1.5},{2}}'::real[]::nodematrix,
    '{{0.1,2}}'::float8[]::nodematrix, '{{0.1,2}}'::numeric[]::nodematrix;
SELECT '[[1,2],[3,4.5]]'::jsonb::nodematrix AS rows, '[1,2]'::jsonb::nodematrix AS one_row;
SELECT '[[1,-0]]'::nodematrix::real[] AS reals, '[[1,-0]]'::nodematrix::jsonb AS json;
SELECT nodematrix(ARRAY[1,2]), nodematrix('[[1,2]]'), nodematrix_to_array('[[1,2]]'),
    nodematrix_to_jsonb('[[1,2]]');
CREATE TABLE molecules (id bigint PRIMARY KEY, family text, embedding nodematrix(2));
INSERT INTO molecules VALUES (1, 'amide', '[[1,2],[3,4]]'), (2, 'ester', '[[0,1]]'), (4, NULL, NULL);
INSERT INTO molecules VALUES (3, 'amide', ARRAY[[3,3],[1,1],[2,0]]);
INSERT INTO molecules VALUES (5, 'ether', '[[8,0.5],[0,6]]'::jsonb);
CREATE TABLE exported (reals real[], json jsonb);
INSERT INTO exported SELECT embedding, embedding FROM molecules WHERE id = 1 RETURNING reals, json;
ANALYZE molecules;

-- Shape and stacking
SELECT node_count('[[1,2,3],[4,5,6]]'), node_dims('[[1,2,3],[4,5,6]]');
SELECT * FROM node_rows('[[1,2],[3,4]]');
SELECT nodematrix_agg(embedding ORDER BY id DESC) FROM molecules WHERE id < 4;
SELECT nodematrix_agg(v::smallint[]), nodematrix_agg(v), nodematrix_agg(v::bigint[]),
    nodematrix_agg(v::real[]), nodematrix_agg(v::float8[]), nodematrix_agg(v::numeric[])
FROM (VALUES (ARRAY[1,2]), (ARRAY[3,4])) AS t (v);
SELECT nodematrix_agg(embedding) FROM molecules WHERE false;

-- Comparison. Hashes are kept in hash indexes, and choose hash partitions.
SELECT id, embedding = '[[1,2],[3,4]]' AS eq, embedding <> '[[1,2],[3,4]]' AS ne,
    embedding < '[[1,2],[3,4]]' AS lt, embedding <= '[[1,2],[3,4]]' AS le,
    embedding > '[[1,2],[3,4]]' AS gt, embedding >= '[[1,2],[3,4]]' AS ge
FROM molecules ORDER BY embedding;
SELECT nodematrix_eq('[[0]]', '[[-0]]'), nodematrix_ne('[[0]]', '[[-0]]'),
    nodematrix_lt('[[9]]', '[[1,1]]'), nodematrix_le('[[9]]', '[[1],[1]]'),
    nodematrix_gt('[[1]]', '[[2]]'), nodematrix_ge('[[1]]', '[[1]]'), nodematrix_cmp('[[1]]', '[[2]]');
SELECT nodematrix_hash('[[1,2],[3,-0]]'), nodematrix_hash_extended('[[1,2],[3,-0]]', 7);
CREATE INDEX by_order ON molecules USING btree (embedding nodematrix_ops);
ALTER TABLE molecules ADD EXCLUDE USING hash (embedding WITH =);
INSERT INTO molecules VALUES (6, NULL, '[[0,1]]');
SELECT count(DISTINCT embedding) FROM molecules;

-- Distances
SELECT id, embedding <-> '[[3,4],[1,1]]' AS edit, '[[3,4],[1,1]]' <-> embedding AS commuted,
    embedding @-> '[[3,4],[1,1]]' AS subgraph, '[[3,4],[1,1]]' <-@ embedding AS commuted,
    embedding <-> graph_query('[[3,4],[1,1]]', 0.5, 2) AS costed,
    embedding <@ graph_ball('[[3,4],[1,1]]', 3) AS near,
    embedding <@ '("[[3,4],[1,1]]",2,0.5,1)' AS near_literal
FROM molecules ORDER BY id;
SELECT '[[1,1],[-2,-3]]' @-> '[[1,1]]' AS subgraph, '[[1,1]]' <-@ '[[1,1],[-2,-3]]' AS commuted;
SELECT graph_query('[[1]]'), graph_ball('[[1]]', 2);
SELECT * FROM graph_query(delete_cost => 3, insert_cost => 2, query => '[[1]]');
SELECT * FROM graph_ball(delete_cost => 3, insert_cost => 2, radius => '4', query => '[[1]]');
SELECT '[[5]]' <-> '("[[1]]",2,3)'::graph_query AS literal,
    '[[5]]' <-> ROW('[[1]]', 2, NULL)::graph_query AS incomplete;
SELECT graph_edit_distance('[[3,3],[1,1],[2,0]]', '[[3,4],[1,1]]'),
    graph_edit_distance('[[3,3],[1,1],[2,0]]', '[[3,4],[1,1]]', 2, '5'),
    graph_edit_distance(query => '[[3,4]]', graph => '[[1,9]]', delete_cost => 2, insert_cost => 3);
SELECT subgraph_distance('[[1,9]]', '[[3,4]]'), subgraph_distance(query => '[[1,9]]', graph => '[[3,4]]');
SELECT subgraph_distance_commuted('[[1,9]]', '[[3,4]]'),
    subgraph_distance_commuted(graph => '[[1,9]]', query => '[[3,4]]');
SELECT graph_unit_distance('[[1,9]]', '[[3,4]]'), graph_unit_distance(query => '[[1]]', graph => '[[3]]');
SELECT graph_query_distance('[[5]]', '("[[1]]",2,3)'),
    graph_query_distance(query => graph_query('[[7]]', 2, 3), graph => '[[5]]');
SELECT graph_in_ball('[[5]]', '("[[1]]",4,1,1)'),
    graph_in_ball(ball => graph_ball('[[1]]', 3), graph => '[[5]]');
SELECT * FROM graph_matching('[[3,3],[1,1],[2,0]]', '[[3,4],[1,1]]');
SELECT * FROM graph_matching(
    query => '[[3,3],[1,1],[2,0]]', graph => '[[3,4],[1,1]]', delete_cost => 2, insert_cost => 3);
SELECT coordinate_distances('[[0,1],[1,0]]', '[[0,0],[1,3]]'),
    coordinate_distances(query => '[[0,5]]', graph => '[[1,3]]', delete_cost => 2, insert_cost => 3);

-- The index and its settings. Its layout, and the work that a scan does, may change.
SELECT name, vartype, boot_val, unit, enumvals, context FROM pg_settings WHERE name IN (
    'graphhash.candidates', 'graphhash.compare_memory', 'graphhash.gpu', 'graphhash.threads'
) ORDER BY name;
SET graphhash.threads = 2;
SET graphhash.gpu = off;
SET enable_seqscan = off;
CREATE INDEX sorted ON molecules USING graphhash (embedding nodematrix_ops) WITH (hash = 'sorted');
SELECT id FROM molecules ORDER BY embedding <-> '[[3,4],[1,1]]';
SELECT buckets_read > 0 AS buckets, signatures_read > 0 AS signatures, copies_read >= 0 AS copies,
    heap_rows_fetched > 0 AS fetched, assignments_solved > 0 AS solved, device, device_assignments
FROM graphhash_last_scan();
SELECT id FROM molecules ORDER BY embedding @-> '[[3,4]]' LIMIT 2;
SELECT id FROM molecules ORDER BY '[[3,4]]' <-@ embedding LIMIT 2;
SELECT id FROM molecules ORDER BY embedding <-> graph_query('[[2,0],[3,3]]', delete_cost => 2) LIMIT 2;
SELECT id FROM molecules WHERE embedding <@ graph_ball('[[1,1]]', 5);
SELECT format_version >= 2 AS versioned, width, hash, entries, buckets,
    directory_pages + signature_pages + copy_pages + centre_pages + free_pages > 0 AS has_pages,
    bytes = pg_relation_size('sorted') AS whole
FROM graphhash_index_info(index => 'sorted');
SELECT graphhash_check('sorted'), graphhash_check(index => 'sorted');
DROP INDEX sorted;
CREATE INDEX fourier ON molecules USING graphhash (embedding) WITH (
    hash = fourier, insert_cost = 0, delete_cost = 2, reach = 1.5, bandwidth = 8, bits = 4, seed = 7);
ALTER INDEX fourier SET (bits = 6);
REINDEX INDEX fourier;
SELECT hash, entries FROM graphhash_index_info('fourier');
SET graphhash.candidates = 32;
SELECT id FROM molecules ORDER BY embedding <-> '[[3,4],[1,1]]' LIMIT 3;
SELECT graphhash_recall('fourier', '[[3,4]]'), graphhash_recall(
    query => '[[3,4]]', index => 'fourier', k => 2, delete_cost => 2, insert_cost => 0);
RESET graphhash.candidates;
RESET enable_seqscan;
SELECT state, device, reason IS NOT NULL AS explained, jobs_done, jobs_failed, jobs_active
FROM graphhash_gpu_status();

-- Searching partitions
SELECT (graph).id, distance FROM graphhash_nearest(NULL::molecules, '[[3,4],[1,1]]');
SELECT * FROM graphhash_nearest(
    relation => NULL::molecules, query => '[[3,4]]', k => 2, delete_cost => 2, insert_cost => 0.5,
    filter => '{"id": {">": 1}, "family": ["amide", "ether"]}', embedding => 'embedding');
SELECT (graph).id FROM graphhash_nearest(NULL::molecules, '[[0,0]]', 5, 1, 1, '{"family": null}');
SELECT graphhash_nearest_row(7);

-- Comparing spaces
CREATE TABLE items (id integer, x integer[], y integer[]);
INSERT INTO items VALUES (1, '{1,0,2}', '{7,1}'), (2, '{4,9,1}', '{2,3}'), (3, '{0,5,13}', '{5,12}'),
    (4, '{17,2,6}', '{19,4}'), (5, '{8,21,3}', '{1,23}'), (6, '{11,7,29}', '{14,31}');
CREATE VIEW spaces AS
SELECT nodematrix_agg(x ORDER BY id) AS x, nodematrix_agg(y ORDER BY id) AS y FROM items;
CREATE VIEW a AS SELECT id, x AS embedding FROM items;
CREATE VIEW b AS SELECT id, y AS embedding FROM items;
CREATE VIEW renamed_a AS SELECT id AS item, x FROM items;
CREATE VIEW renamed_b AS SELECT id AS other, y::nodematrix FROM items WHERE id > 1;
SET graphhash.compare_memory = '64MB';
SET graphhash.gpu = auto;
SELECT nsa('[[1,0],[0,1],[3,3]]', '[[2],[1],[7]]'), nsa('[[0]]', '[[1]]') AS collapsed;
SELECT nsa(x, y), nsa(y => y, x => x, center => true, quantile => 0.9) FROM spaces;
SELECT * FROM nsa_pointwise('[[1,0],[0,1],[3,3]]', '[[2],[1],[7]]');
SELECT p.* FROM spaces, nsa_pointwise(y => y, x => x, center => true, quantile => 0.9) AS p;
SELECT nsa_gradient('[[1,0],[0,3],[5,4]]', '[[2],[1],[7]]');
SELECT nsa_gradient(y => y, x => x, center => true, quantile => 0.9) FROM spaces;
SELECT cka('[[1,0],[0,1],[3,3]]', '[[2],[1],[7]]'), cka(y => y, x => x, debiased => true) FROM spaces;
SELECT pairwise_correlation('[[1,0],[0,1],[3,3]]', '[[2],[1],[7]]'),
    pairwise_correlation(y => y, x => x) FROM spaces;
SELECT triplet_accuracy('[[1],[2],[9]]', '[[2],[1],[7]]'),
    triplet_accuracy(y => y, x => x, seed => 3, triplets => 50) FROM spaces;
SELECT geodesic_nsa('[[1,0],[0,1],[3,3]]', '[[2],[1],[7]]', 2),
    geodesic_nsa(y => y, x => x, neighbors => 3) FROM spaces;
SELECT local_nsa('[[1,0],[0,2],[3,4],[9,1]]', '[[2],[1],[7],[15]]', 2),
    local_nsa(y => y, x => x, neighbors => 3) FROM spaces;
SELECT geodesic_nsa(x, y), local_nsa(x, y) FROM (
    SELECT nodematrix_agg(ARRAY[i * i, i ^ 3 / 7] ORDER BY i) AS x,
        nodematrix_agg(ARRAY[i ^ 3, 1.5 ^ i] ORDER BY i) AS y
    FROM generate_series(1, 14) AS i) AS curves;
SELECT rtd('[[1,0],[0,2],[3,4],[9,1]]', '[[2],[11],[7],[15]]'),
    rtd(y => y, x => x, seed => 3, trials => 2, sample => 5) FROM spaces;
SELECT nsa_tables('a', 'b'), nsa_tables(
    b => 'renamed_b', a => 'renamed_a', key => 'item', embedding => 'x', key_b => 'other',
    embedding_b => 'y', unmatched => 'skip', center => true, quantile => 0.9);
SELECT * FROM nsa_tables_pointwise('a', 'b') ORDER BY key;
SELECT * FROM nsa_tables_pointwise(
    b => 'renamed_b', a => 'renamed_a', key => 'item', embedding => 'x', key_b => 'other',
    embedding_b => 'y', unmatched => 'skip', center => true, quantile => 0.9) ORDER BY key;
SELECT * FROM nsa_tables_estimate('a', 'b');
SELECT nsa BETWEEN 0.1 AND 0.5 AS near, std_error > 0 AS sampled FROM nsa_tables_estimate(
    b => 'renamed_b', a => 'renamed_a', key => 'item', embedding => 'x', key_b => 'other',
    embedding_b => 'y', unmatched => 'skip', center => true, quantile => 0.9, seed => 3, sample => 4);
SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, '0.9', 'true')
FROM (SELECT x::nodematrix, y::nodematrix FROM items) AS typed;
SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, '0.9', 'true')
FROM (SELECT x::smallint[], y::smallint[] FROM items) AS typed;
SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, '0.9', 'true')
FROM (SELECT x::integer[], y::integer[] FROM items) AS typed;
SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, '0.9', 'true')
FROM (SELECT x::bigint[], y::bigint[] FROM items) AS typed;
SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, '0.9', 'true')
FROM (SELECT x::real[], y::real[] FROM items) AS typed;
SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, '0.9', 'true')
FROM (SELECT x::float8[], y::float8[] FROM items) AS typed;
SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, '0.9', 'true')
FROM (SELECT x::numeric[], y::numeric[] FROM items) AS typed;

-- Refusals, which applications know by their SQLSTATE
SELECT '[[1,x]]'::nodematrix;
SELECT '[[1,2],[3]]'::nodematrix;
SELECT '[[NaN]]'::nodematrix;
SELECT '[[1e39]]'::nodematrix;
SELECT '[[1,2]]'::nodematrix(3);
SELECT '[[1,2]]'::nodematrix(0);
SELECT ARRAY[1,NULL]::nodematrix;
SELECT ARRAY[[[1]]]::nodematrix;
SELECT array_fill(0, ARRAY[16001])::nodematrix;
SELECT nodematrix_agg(embedding) FROM molecules;
SELECT graph_edit_distance('[[1]]', '[[1,2]]');
SELECT graph_query('[[1]]', -1);
SELECT nsa_tables('a', 'renamed_b', key_b => 'other', embedding_b => 'y');
CREATE INDEX ON molecules USING graphhash (embedding) WITH (bits = 4);
CREATE INDEX ON exported USING graphhash ((reals::nodematrix));
SET graphhash.gpu = require;
SELECT nsa(x, y) FROM spaces;
