//! The text and stored forms, and the ways in that refuse bad input.

use labelgraph::json::{self, Attributes};
use labelgraph::{Columns, Error, Graph, MAX_EDGES, MAX_NODES, Node, stored, text};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

fn read(input: &str) -> Result<Graph, Error> {
    text::read(input, &|| ())
}

fn written(graph: &Graph) -> String {
    let mut output = String::new();
    text::write(graph, |piece| output.push_str(piece));
    output
}

fn random_graph(rng: &mut SmallRng) -> Graph {
    let long = "x".repeat(255);
    let mut labels: Vec<_> = ["", "C", "Cl", "é", "\"\\\n", "日本", &long].map(String::from).into();
    labels.extend((0..rng.random_range(0..2) * 300).map(|number| number.to_string()));
    let (nodes, is_directed) = (*[0, 1, 2, 7, 300].choose(rng).unwrap(), rng.random());
    let node_labels: Vec<_> = (0..nodes).map(|_| labels.choose(rng).unwrap().as_str()).collect();
    let pairs =
        (0..nodes).flat_map(|a| (if is_directed { 0 } else { a }..nodes).map(move |b| (a, b)));
    let edges = pairs.filter_map(|(a, b)| {
        let label = labels.choose(rng)?.as_str();
        rng.random_ratio(1, nodes.into()).then_some((a, b, label))
    });
    Graph::new(is_directed, node_labels, edges, &|| ()).unwrap()
}

#[test]
fn any_graph_comes_back_from_either_form() {
    let rng = &mut SmallRng::seed_from_u64(0);
    for _ in 0..300 {
        let graph = random_graph(rng);
        assert_eq!(read(&written(&graph)).as_ref(), Ok(&graph));
        let bytes = stored::write(&graph);
        assert_eq!(stored::read(&bytes).as_ref(), Ok(&graph));
        let counts = stored::counts(&bytes[..bytes.len().min(stored::HEADER_BYTES)]).unwrap();
        assert_eq!((counts.nodes, counts.edges), (graph.nodes().len(), graph.edges().len()));
    }
}

#[test]
fn the_stored_form_is_as_its_table_says() {
    // Four labels take two bits: "-" is 0, "=" 1, "C" 2 and "O" 3.
    let header = [1, 2 * 3, 2, 4, 1, 1, 1, 1, b'-', b'=', b'C', b'O'];
    let body = [1 << 2 | 2, 1 << 2, 1 << 2 | 2, 1 << 2 | 1, 3];
    assert_eq!(stored::write(&read("CC=O").unwrap()), [&header[..], &body].concat());
}

#[test]
fn damaged_bytes_are_refused_or_read_as_some_graph() {
    let rng = &mut SmallRng::seed_from_u64(1);
    for _ in 0..300 {
        let bytes = stored::write(&random_graph(rng));
        assert!(stored::read(&bytes[..rng.random_range(0..bytes.len())]).is_err());
        for _ in 0..20 {
            let mut damaged = bytes.clone();
            damaged[rng.random_range(0..bytes.len())] = rng.random();
            if let Ok(graph) = stored::read(&damaged) {
                assert!(written(&graph).starts_with("{\"nodes\""));
            }
        }
    }
}

#[test]
fn every_spelling_gives_one_graph() {
    let expected = r#"{"nodes": ["C", "C", "O"], "edges": [[0, 1, "-"], [1, 2, "="]]}"#;
    for input in [
        "CC=O",
        expected,
        r#" {"edges":[[2,1,"="],[1,0,"-"],[0,1,"-"]],"directed":false,"nodes":["C","\u0043","O"]} "#,
        r#"{"directed": false, "multigraph": false, "graph": {"name": "x"},
            "nodes": [{"id": "p", "label": "C"}, {"label": "C", "id": [1, 2]}, {"id": 7, "label": "O"}],
            "links": [{"source": "p", "target": [1,2], "label": "-"},
                      {"source": 7, "target": [1, 2], "label": "=", "weight": 2}]}"#,
    ] {
        assert_eq!(written(&read(input).unwrap()), expected, "{input}");
    }
    let named = r#"{"nodes": [{"id": 0, "z": 6}, {"id": 1}], "edges": [{"source": 0, "target": 1, "b": true}]}"#;
    let graph = json::read(named, Attributes { node: "z", edge: "b" }, &|| ()).unwrap();
    assert_eq!(written(&graph), r#"{"nodes": ["6", ""], "edges": [[0, 1, "true"]]}"#);
}

#[test]
fn a_fault_is_named_with_its_place() {
    let deep = format!(r#"{{"nodes": 1, "graph": {}{}}}"#, "[".repeat(200), "]".repeat(200));
    let long = format!(r#"{{"nodes": ["a", "{}"]}}"#, "é".repeat(128));
    for (input, expected) in [
        (r#"{"nodes": 2, "edges": [[0, 2]]}"#, "an edge from 0 to 2, but no node 2"),
        (r#"{"nodes": 2, "edges": [[0, -1]]}"#, "no node -1"),
        (
            r#"{"nodes": 2, "edges": [[0, 1, "a"], [1, 0, "b"]]}"#,
            r#"1 to 0 is given twice, with the labels "a" and "b""#,
        ),
        (r#"{"nodes": 2, "edges": [[0]]}"#, "the edge [0] is not"),
        (r#"{"nodes": 2, "edges": [[0, 1, "", 3]]}"#, "is not [source, target]"),
        (r#"{"nodes": [{"id": "p"}, {"id": "p"}]}"#, r#"node "p" is given twice"#),
        (r#"{"nodes": [{"id": "p"}, {}]}"#, "only some nodes"),
        (r#"{"nodes": [{"id": "1"}], "edges": [[1, 1]]}"#, "no node 1"),
        (r#"{"nodes": [5, 6]}"#, "node 0 is neither"),
        (r#"{"nodes": 2, "Edges": []}"#, r#""Edges" is unknown"#),
        (r#"{"nodes": 2, "arcs": []}"#, r#""arcs" is unknown"#),
        (r#"{"nodes": 2, "edges": [], "links": []}"#, "both"),
        (r#"{"nodes": 2, "directed": 1}"#, "true or false"),
        (r#"{"edges": []}"#, "no \"nodes\""),
        (r#"{"nodes": 2"#, "line 1 column 11"),
        (r#"{"nodes": ["\u0000"]}"#, "node 0 has a label with"),
        (r#"{"nodes": 65536}"#, "more than 65535 nodes"),
        (r#"{"nodes": 99999999999999999999999}"#, "more than 65535 nodes"),
        (&long, "node 1 has a label of more than 255 bytes"),
        (&deep, "nested more than 100 deep"),
    ] {
        let message = read(input).unwrap_err().to_string();
        assert!(message.contains(expected), "{input}: {message}");
    }
}

#[test]
fn the_limits_are_reached_but_not_passed() {
    let graph = |nodes, edges| {
        let pairs = (0..1001).flat_map(|a: Node| (0..1000).map(move |b| (a, b, "")));
        Graph::new(true, vec![""; nodes], pairs.take(edges), &|| ())
    };
    let largest = graph(MAX_NODES, MAX_EDGES).unwrap();
    assert_eq!(stored::read(&stored::write(&largest)), Ok(largest));
    assert_eq!(graph(MAX_NODES + 1, 0), Err(Error::TooManyNodes));
    assert_eq!(graph(2000, MAX_EDGES + 1), Err(Error::TooManyEdges));
}

#[test]
fn columns_go_by_their_own_ids() {
    let edges = Columns {
        sources: &[30, -5],
        targets: &[-5, 1 << 40],
        nodes: None,
        node_labels: None,
        edge_labels: Some(&["a", "b"]),
        is_directed: true,
    };
    let outcome =
        |columns: Columns| columns.read(&|| ()).map_or_else(|e| e.to_string(), |g| written(&g));
    assert_eq!(
        outcome(Columns { ..edges }),
        r#"{"nodes": ["", "", ""], "edges": [[0, 2, "b"], [1, 0, "a"]], "directed": true}"#
    );
    let (nodes, node_labels) = (Some(&[1 << 40, 30, 9, -5][..]), Some(&["w", "x", "y", "z"][..]));
    assert_eq!(
        outcome(Columns { nodes, node_labels, is_directed: false, ..edges }),
        r#"{"nodes": ["w", "x", "y", "z"], "edges": [[0, 3, "b"], [1, 3, "a"]]}"#
    );
    assert!(
        outcome(Columns { nodes: Some(&[30, -5]), ..edges }).ends_with("no node 1099511627776")
    );
    assert!(outcome(Columns { nodes: Some(&[3, 3]), ..edges }).ends_with("node 3 is given twice"));
    assert_eq!(
        outcome(Columns { node_labels, ..edges }),
        "node_labels has length 4, but there are 3 nodes"
    );
}
