-- All that release 0.2.0 adds in SQL. A statement ends with the line that ends in a semicolon.

-- Labelled graphs: text, binary, casts and parts
SELECT 'OC(=O)C1=CC=NC=C1'::labelgraph AS smiles, '{"nodes": 2, "edges": [[1, 0]]}'::labelgraph AS bare,
    '{"nodes": ["a", "é"], "edges": [[1, 0, "x"], [1, 1]], "directed": true}'::labelgraph AS directed,
    '{"nodes": [{"id": "p", "label": "C"}, {"id": 7}], "links": [{"source": 7, "target": "p"}]}'::labelgraph AS node_link;
SELECT labelgraph_send('CC=O'), '{CC,O}'::labelgraph[];
SELECT graph_from_smiles('[13CH3][N+](=O)[O-]'), graph_from_smiles(smiles => 'F/C=C/Cl');
SELECT graph_from_json('{"nodes": [{"id": 1, "label": "a"}], "edges": []}'), graph_from_json(
    edge_label => 'bond', node_label => 'atom',
    document => '{"nodes": [{"id": 1, "atom": "C"}, {"id": 2, "atom": "O"}], "edges": [{"source": 1, "target": 2, "bond": "="}]}');
SELECT graph_from_edges('{30,10}', '{10,20}'), graph_from_edges(
    targets => '{10}', sources => '{30}', nodes => '{30,20,10}', node_labels => '{a,b,c}',
    edge_labels => '{x}', directed => true);
SELECT graph_input_error('CC') AS good, graph_input_error(input => 'C1CC') IS NOT NULL AS bad;
SELECT '{"nodes": 1, "edges": []}'::jsonb::labelgraph AS from_json, 'CO'::labelgraph::jsonb AS to_json,
    labelgraph_to_jsonb('C#N');
SELECT * FROM graph_nodes(g => 'CC=O');
SELECT * FROM graph_edges(g => 'CC=O');
SELECT graph_node_count(g => 'CC=O'), graph_edge_count(g => 'CC=O'), graph_is_directed(g => 'CC=O');
CREATE TABLE compounds (id bigint PRIMARY KEY, family text, g labelgraph);
INSERT INTO compounds VALUES (1, 'alcohol', 'CCO'), (2, 'acid', 'CC(=O)O'), (3, 'alcohol', 'Oc1ccccc1'),
    (4, NULL, NULL), (5, 'amine', 'CCCCCN');
INSERT INTO compounds VALUES (6, 'other', '{"nodes": ["C"], "edges": [], "directed": true}'::jsonb);
ANALYZE compounds;

-- Comparison. Hashes are kept in hash indexes, and choose hash partitions.
SELECT id, g = 'CCO' AS eq, g <> 'CCO' AS ne, g < 'CCO' AS lt, g <= 'CCO' AS le, g > 'CCO' AS gt,
    g >= 'CCO' AS ge
FROM compounds ORDER BY g;
SELECT labelgraph_eq('CO', 'OC'), labelgraph_ne('CO', 'OC'), labelgraph_lt('CO', 'OC'),
    labelgraph_le('CO', 'OC'), labelgraph_gt('CO', 'OC'), labelgraph_ge('CO', 'OC'), labelgraph_cmp('CO', 'OC');
SELECT labelgraph_hash('CC=O'), labelgraph_hash_extended('CC=O', 7);
CREATE INDEX graphs_by_order ON compounds USING btree (g labelgraph_ops);
ALTER TABLE compounds ADD EXCLUDE USING hash (g WITH =);
INSERT INTO compounds VALUES (7, NULL, 'CCO');

-- Containment and duplicates
SELECT id, g @> 'CO' AS contains, 'CO'::labelgraph <@ g AS commuted, g ~= 'OCC' AS isomorphic
FROM compounds ORDER BY id;
SELECT graph_contains('CCO', 'CO'), graph_contains(q => 'CCO', g => 'CO'), graph_contained_in('CO', 'CCO'),
    graph_contained_in(g => 'CO', q => 'CCO'), graph_isomorphic(q => 'CCO', g => 'OCC');
SELECT graph_fingerprint('CCO'), graph_fingerprint(g => 'OCC');
SELECT * FROM subgraph_matches('OCCO', 'CO') ORDER BY 1;
SELECT (SELECT count(*) FROM subgraph_matches(q => 'CCC', g => 'C1CC1', induced => true)) AS induced,
    (SELECT count(*) FROM subgraph_matches('C1CC1', 'CCC', max_matches => 4)) AS limited;

-- Edit distance
SELECT id, g <-> 'CCN' AS edits, g <-> ged_query('CCN', 0, 2, 0.5) AS costed, g <@ ged_ball('CCN', 3) AS near
FROM compounds ORDER BY id;
SELECT * FROM ged_query(relabel_cost => 4, delete_cost => 3, insert_cost => 2, q => 'C');
SELECT * FROM ged_ball(relabel_cost => 4, delete_cost => 3, insert_cost => 2, radius => 5, q => 'C');
SELECT ged('CCO', 'CN'), ged(q => 'CCO', g => 'CN', relabel_cost => 4, delete_cost => 3, insert_cost => 2);
SELECT ged_unit_distance(q => 'CCO', g => 'CN'), ged_query_distance(q => ged_query('CCO', 2, 3), g => 'CN'),
    ged_in_ball(ball => ged_ball('CCO', 2), g => 'CN');
SELECT * FROM ged_path('NCOF', 'NCS') ORDER BY 1, 2, 3;
SELECT * FROM ged_path(q => 'NCOF', g => 'NCS', relabel_cost => 4, delete_cost => 3, insert_cost => 2)
ORDER BY 1, 2, 3;
SELECT * FROM ged_bounds('CC(=O)O', 'CCN');
SELECT * FROM ged_bounds(
    q => 'CC(=O)O', g => 'CCN', relabel_cost => 4, delete_cost => 3, insert_cost => 2, effort => 10);

-- The index of graphs, and the planner's hooks
SELECT name, vartype, boot_val, unit, enumvals, context FROM pg_settings
WHERE name IN ('graphhash.enable_hooks', 'graphhash.max_threads') ORDER BY name;
SET graphhash.max_threads = 2;
SET graphhash.enable_hooks = on;
SET enable_seqscan = off;
CREATE INDEX by_graph ON compounds USING graphhash (g labelgraph_ops, family);
SELECT id FROM compounds WHERE g @> 'CO' ORDER BY id;
SELECT id FROM compounds WHERE g <@ 'CCOC(C)=O'::labelgraph ORDER BY id;
SELECT id FROM compounds WHERE g ~= 'OCC';
SELECT id FROM compounds WHERE g <@ ged_ball('CCN', 3) ORDER BY id;
SELECT id FROM compounds WHERE g <-> 'CCN' < 3;
SELECT id FROM compounds ORDER BY g <-> 'CCN' LIMIT 3;
SELECT id FROM compounds WHERE family = 'alcohol' ORDER BY g <-> ged_query('CCCCN', delete_cost => 2) LIMIT 2;
SELECT id FROM compounds ORDER BY ged(g, 'CCN'), id LIMIT 2;
SELECT buckets_read > 0 AS buckets, signatures_read > 0 AS signatures FROM graphhash_last_scan();
SELECT format_version >= 3 AS versioned, width, hash, entries FROM graphhash_index_info('by_graph');
SELECT graphhash_check('by_graph');
SET graphhash.candidates = 20;
SELECT ged_recall('by_graph', 'CCN'), ged_recall(
    query => 'CCN', index => 'by_graph', k => 2, relabel_cost => 4, delete_cost => 3, insert_cost => 2);
RESET graphhash.candidates;
SELECT (graph).id, distance FROM ged_nearest(NULL::compounds, 'CCN');
SELECT * FROM ged_nearest(
    relation => NULL::compounds, k => 2, query => 'CCN', relabel_cost => 4, delete_cost => 3,
    insert_cost => 2, filter => '{"family": ["acid", "amine"]}', graph_column => 'g');

-- Filter columns, and the forms of the Fourier hash
CREATE TYPE phase AS ENUM ('solid', 'liquid');
CREATE TABLE samples (
    id int8, embedding nodematrix(1), small int2, medium int4, single float4, double float8, exact numeric,
    flag bool, day date, hour time, stamp timestamp, moment timestamptz, key uuid, name varchar, code char(2),
    state phase);
INSERT INTO samples
SELECT i, ARRAY[i], i, i, i, i, i, i > 1, date '2020-01-01' + i, time '01:00' + i * interval '1h',
    date '2020-01-01' + i, date '2020-01-01' + i, repeat(i::text, 32)::uuid, i % 2, i % 2, 'liquid'
FROM generate_series(1, 5) AS i;
CREATE INDEX filtered ON samples USING graphhash (
    embedding, id int8_ops, small int2_ops, medium int4_ops, single float4_ops, double float8_ops,
    exact numeric_ops, flag bool_ops, day date_ops, hour time_ops, stamp timestamp_ops, moment timestamptz_ops,
    key uuid_ops, name text_ops, code bpchar_ops, state anyenum_ops);
SELECT id FROM samples
WHERE id > 0 AND small < 9 AND medium = ANY ('{1,2,3,5}') AND single >= 1 AND double <= 5 AND exact > 0.5
    AND flag AND day > '2020-01-01' AND hour IS NOT NULL AND stamp < '2021-01-01' AND moment < '2021-01-01'
    AND key > '00000000000000000000000000000000' AND name = '1' AND code = '1' AND state = 'liquid'
ORDER BY embedding <-> '[[9]]';
CREATE INDEX plain ON samples USING graphhash (embedding) WITH (hash = fourier, form = plain);
CREATE INDEX learned ON samples USING graphhash (embedding) WITH (hash = fourier, form = learned);
SELECT transport_distance(embedding, '[[9]]'), transport_distance(
    query => '[[9],[1]]', graph => embedding, delete_cost => 2, insert_cost => 4)
FROM samples ORDER BY 1 LIMIT 2;
RESET enable_seqscan;

-- Embeddings. This model has one layer of 16 units, and every weight is 1/16.
CREATE TABLE files AS
WITH tensors (name, shape, values) AS (
    VALUES ('nodes', '[2,16]', 32), ('edges', '[1,1,16]', 16), ('directions', '[1,4,16]', 64),
        ('structure', '[16,16]', 256), ('relays', '[1,16]', 16), ('biases', '[1,16]', 16),
        ('updates', '[1,16,32]', 512), ('readout', '[1,64]', 64)
), placed AS (
    SELECT *, 2 * sum(values) OVER (ORDER BY name) AS stop FROM tensors
), header AS (
    SELECT rpad((jsonb_object_agg(name, jsonb_build_object(
        'dtype', 'I16', 'shape', shape::jsonb, 'data_offsets', ARRAY[stop - 2 * values, stop])) || '{
        "__metadata__": {"graphmodel": "1 subgraph"},
        "node_labels": {"dtype": "U8", "shape": [2], "data_offsets": [1952, 1954]},
        "edge_labels": {"dtype": "U8", "shape": [0], "data_offsets": [1954, 1954]}}')::text, 1024) AS json
    FROM placed
)
SELECT '\x0004000000000000'::bytea || convert_to(json, 'UTF8') || decode(repeat('0001', 976) || '4300', 'hex') AS file
FROM header;
CREATE TABLE models (model graphmodel);
INSERT INTO models SELECT file FROM files;
SELECT file::graphmodel::bytea = file AS casts, graphmodel_send(graphmodel(file => file)) = file AS calls,
    model::text = file::text AS text, ARRAY[model] IS NOT NULL AS arrays
FROM files, models;
SELECT info.* FROM models, graphmodel_info(model => model) AS info;
SELECT labels.* FROM models, graphmodel_labels(model => model) AS labels;
SELECT graph_embed('CC=O', model), graph_embed(model => model, g => 'CN') FROM models;
SELECT graph_embed('CO'), pg_typeof(graph_embed(g => 'CO')), graph_embed('{"nodes": 0, "edges": []}') AS empty;
CREATE INDEX by_embedding ON compounds USING graphhash (graph_embed(g));
SELECT id FROM compounds ORDER BY graph_embed(g) <-> graph_embed('OCC') LIMIT 1;

-- Comparing spaces
CREATE TABLE points AS
SELECT i AS id, ARRAY[i * i % 17, i ^ 1.5, i * 7 % 11]::real[] AS x, ARRAY[i ^ 1.3, i * 5 % 13, 1.2 ^ i]::real[] AS y,
    ARRAY[i * 3 % 19, i % 4, i * 9 % 23]::real[] AS z
FROM generate_series(1, 24) AS i;
CREATE VIEW three AS
SELECT nodematrix_agg(x ORDER BY id) AS x, nodematrix_agg(y ORDER BY id) AS y, nodematrix_agg(z ORDER BY id) AS z
FROM points;
CREATE VIEW xs AS SELECT id, x AS embedding, id AS item, x FROM points;
CREATE VIEW ys AS SELECT id, y AS embedding FROM points;
CREATE VIEW zs AS SELECT id, z AS embedding FROM points;
CREATE VIEW fewer_ys AS SELECT id AS other, y FROM points WHERE id > 1;
CREATE VIEW fewer_zs AS SELECT id AS third, z FROM points WHERE id > 1;
SELECT procrustes(y => y, x => x), svcca(x, y), svcca(y => y, x => x, variance => 0.7), rsa(x, y),
    rsa(y => y, x => x, metric => 'euclidean'), distance_correlation(y => y, x => x), knn_overlap(x, y),
    knn_overlap(y => y, x => x, neighbors => 3, metric => 'cosine')
FROM three;
SELECT p.* FROM three, knn_overlap_pointwise(y => y, x => x, neighbors => 4, metric => 'cosine') AS p LIMIT 3;
SELECT * FROM compare_measures() WHERE measure IN (
    'nsa', 'procrustes', 'svcca', 'rsa', 'distance_correlation', 'knn_overlap', 'cka', 'pairwise_correlation',
    'triplet_accuracy', 'geodesic_nsa', 'local_nsa', 'rtd') ORDER BY measure;
SELECT compare_spaces(x, y), compare_spaces(y => y, x => x, options => '{"debiased": true}', measure => 'cka')
FROM three;
SELECT compare_tables('xs', 'ys'), compare_tables(
    b => 'fewer_ys', a => 'xs', measure => 'cka', options => '{"debiased": true}', key => 'item',
    embedding => 'x', key_b => 'other', embedding_b => 'y', unmatched => 'skip');
SELECT compare_agg(x, y, 'procrustes'), compare_agg(x, y, 'cka', '{"debiased": true}') FROM points;
SELECT compare_agg(x, y, 'procrustes'), compare_agg(x, y, 'cka', '{"debiased": true}') FROM three;
SELECT p.* FROM three, compare_pointwise(
    y => y, x => x, measure => 'knn_overlap', options => '{"neighbors": 4}') AS p LIMIT 3;
SELECT * FROM compare_tables_pointwise(
    b => 'fewer_ys', a => 'xs', measure => 'nsa', options => '{"center": true}', key => 'item',
    embedding => 'x', key_b => 'other', embedding_b => 'y', unmatched => 'skip') ORDER BY key LIMIT 3;
SELECT r.* FROM three, compare_report(y => y, x => x, measures => '{nsa,cka}', options => '{"center": true}') AS r;
SELECT * FROM compare_tables_report(
    b => 'fewer_ys', a => 'xs', measures => '{rsa,svcca}', options => '{"variance": 0.7}', key => 'item',
    embedding => 'x', key_b => 'other', embedding_b => 'y', unmatched => 'skip');
SELECT m.*, procrustes_apply(shift => shift, scale => scale, rotation => rotation, x => '[[1,2,3]]')
FROM three, procrustes_map(y => y, x => x) AS m;
SELECT * FROM procrustes_tables_map(
    b => 'fewer_ys', a => 'xs', key => 'item', embedding => 'x', key_b => 'other', embedding_b => 'y',
    unmatched => 'skip');

-- Their statistics. What a seed draws may change.
SELECT value, p_value < 0.05 AS significant, null_mean < value AS beyond, null_sd > 0 AS varies
FROM three, compare_permutation_test(
    y => y, x => x, measure => 'cka', options => '{"debiased": true}', permutations => 199, seed => 3);
SELECT value, p_value < 0.05 AS significant, null_mean < value AS beyond, null_sd > 0 AS varies
FROM compare_tables_permutation_test(
    b => 'fewer_ys', a => 'xs', measure => 'cka', options => '{"debiased": true}', permutations => 199,
    seed => 3, key => 'item', embedding => 'x', key_b => 'other', embedding_b => 'y', unmatched => 'skip');
SELECT value, low < high AS ordered, std_error > 0 AS varies FROM three, compare_bootstrap(
    y => y, x => x, measure => 'nsa', options => '{"center": true}', resamples => 199, confidence => 0.9,
    seed => 3);
SELECT value, low < high AS ordered, std_error > 0 AS varies FROM compare_tables_bootstrap(
    b => 'fewer_ys', a => 'xs', measure => 'nsa', options => '{"center": true}', resamples => 199,
    confidence => 0.9, seed => 3, key => 'item', embedding => 'x', key_b => 'other', embedding_b => 'y',
    unmatched => 'skip');
SELECT first_pair, second_pair, difference, low < high AS ordered, p_value < 0.05 AS significant
FROM three, compare_paired_test(
    z => z, y => y, x => x, measure => 'nsa', options => '{"center": true}', resamples => 199,
    confidence => 0.9, seed => 3);
SELECT first_pair, second_pair, difference, low < high AS ordered, p_value < 0.05 AS significant
FROM compare_tables_paired_test(
    c => 'fewer_zs', b => 'fewer_ys', a => 'xs', measure => 'nsa', options => '{"center": true}',
    resamples => 199, confidence => 0.9, seed => 3, key => 'item', embedding => 'x', key_b => 'other',
    embedding_b => 'y', key_c => 'third', embedding_c => 'z', unmatched => 'skip');

-- Refusals, which applications know by their SQLSTATE
SELECT 'C1CC'::labelgraph;
SELECT 'C(C)(C)(C)(C)C'::labelgraph;
SELECT '{"nodes": 2, "edges": [[0, 1, "x"], [1, 0, "y"]]}'::labelgraph;
SELECT '{"nodes": 65536, "edges": []}'::labelgraph;
SELECT graph_from_edges('{1,2}', '{3}');
SELECT ged('C', 'N', -1);
SELECT * FROM subgraph_matches('C', 'C', max_matches => -1);
SELECT '\x00'::bytea::graphmodel;
SELECT compare_spaces(x, y, 'unheard of') FROM three;
SELECT compare_spaces(x, y, 'nsa', '{"neighbors": 3}') FROM three;
CREATE INDEX ON compounds USING graphhash (g) WITH (hash = fourier);
CREATE INDEX ON samples USING graphhash (embedding) WITH (form = plain);
