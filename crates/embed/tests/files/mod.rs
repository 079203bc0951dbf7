//! Files of models, and what must hold of any bytes. The fuzz target shares this.

use embed::{Isa, Model, Network, Task};
use labelgraph::Graph;

/// A small model's file. `number` gives each number of a tensor, by the tensor's name.
pub fn file(task: Task, mut number: impl FnMut(&str) -> i16) -> Vec<u8> {
    let shapes: [(&str, &[usize]); 8] = [
        ("nodes", &[3, 16]),
        ("structure", &[16, 16]),
        ("edges", &[2, 2, 16]),
        ("directions", &[2, 4, 16]),
        ("relays", &[2, 16]),
        ("updates", &[2, 16, 32]),
        ("biases", &[2, 16]),
        ("readout", &[19, 96]),
    ];
    let mut header = format!(r#"{{"__metadata__":{{"graphmodel":"1 {}"}}"#, task.name());
    let mut data = Vec::new();
    let mut add = |name: &str, dtype: &str, shape: &[usize], bytes: &[u8]| {
        let ends = [data.len(), data.len() + bytes.len()];
        header += &format!(
            r#","{name}":{{"dtype":"{dtype}","shape":{shape:?},"data_offsets":{ends:?}}}"#
        );
        data.extend_from_slice(bytes);
    };
    add("node_labels", "U8", &[4], b"a\0b\0");
    add("edge_labels", "U8", &[2], b"x\0");
    for (name, shape) in shapes {
        let numbers = (0..shape.iter().product()).map(|_: usize| number(name));
        add(name, "I16", shape, &numbers.flat_map(i16::to_le_bytes).collect::<Vec<_>>());
    }
    header.push('}');
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}

/// Bytes are either refused, or run alike on every instruction set and keep their task's promise.
/// Says which.
pub fn is_accepted(bytes: &[u8]) -> bool {
    let model = match Model::read(bytes) {
        Ok(model) => model,
        Err(error) => {
            assert!(error.to_string().bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            return false;
        }
    };
    // A clique, a loop and a tail, so that some nodes reach the limits and others do not.
    let clique = (0..6).flat_map(|a| (0..a).map(move |b| (a, b, "x")));
    let edges = [(5, 6, "y"), (6, 7, "x"), (7, 8, "x"), (8, 8, "y")].into_iter().chain(clique);
    let rows = |isa, count| {
        let nodes = "a b c a a a b a c".split(' ');
        let graph = Graph::new(true, nodes, edges.clone().take(count), &|| ()).unwrap();
        Network::on(isa).embed(&model, &graph, &|| ()).to_vec()
    };
    let (part, whole) = (rows(Isa::Portable, 9), rows(Isa::Portable, 19));
    assert_eq!(whole.len(), 9 * model.width());
    assert_eq!(whole, rows(Isa::default(), 19));
    if model.task() == Task::Subgraph {
        assert!(part.iter().zip(&whole).all(|(part, whole)| (0.0..=*whole).contains(part)));
    }
    true
}
