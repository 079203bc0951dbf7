//! Reading a graph from JSON: our own form, or NetworkX's node-link form.
//!
//! No tree is built. Each part is kept as a slice of the input until its turn comes, so keys may be
//! in any order, and the memory taken is that of the graph.

use std::borrow::Cow;
use std::collections::HashMap;

use foldhash::fast::RandomState;
use memory::MakeRoom;

use crate::builder::Builder;
use crate::error::{Error, Item};
use crate::graph::{Graph, MAX_NODES, Node};
use crate::json_slice::Json;
use crate::pace::Pause;

/// The attributes of node-link JSON that are the labels.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    pub node: &'a str,
    pub edge: &'a str,
}

impl Attributes<'_> {
    pub const DEFAULT: Self = Self { node: "label", edge: "label" };
}

const KEYS: [&str; 6] = ["nodes", "edges", "links", "directed", "multigraph", "graph"];

/// The positions of the nodes of node-link JSON, by whether an id is a string, and its text.
type Ids<'a> = HashMap<(bool, Cow<'a, str>), Node, RandomState>;

pub fn read(text: &str, attributes: Attributes, pause: Pause) -> Result<Graph, Error> {
    let whole = Json::parse(text, pause)?;
    let (mut values, mut stranger) = ([None; KEYS.len()], None);
    whole.members("a graph", |key, value| {
        match KEYS.iter().position(|known| known.eq_ignore_ascii_case(&key)) {
            Some(at) if KEYS[at] != key => return Err(unknown_key(&key)),
            Some(at) if values[at].replace(value).is_some() => {
                return Err(Error::Form(format!("the key {key:?} is given twice")));
            }
            Some(_) => {}
            None => stranger = Some(key),
        }
        Ok(())
    })?;
    let [nodes, edges, links, directed, ..] = values;
    let edges = match (edges, links, stranger) {
        (Some(_), Some(_), _) => return Err(form("there are both \"edges\" and \"links\"")),
        // It may well be the edges, under another name.
        (None, None, Some(key)) => return Err(unknown_key(&key)),
        _ => edges.or(links),
    };
    let is_directed = match directed.map(Json::text) {
        None | Some("false") => false,
        Some("true") => true,
        Some(_) => return Err(form("\"directed\" must be true or false")),
    };

    let mut builder = Builder::new(is_directed, pause);
    let ids = read_nodes(&mut builder, nodes.ok_or(form("there are no \"nodes\""))?, attributes)?;
    if let Some(edges) = edges {
        edges.elements("the edges", |edge| read_edge(&mut builder, &ids, edge, attributes))?;
    }
    Ok(builder.finish())
}

fn form(fault: &str) -> Error {
    Error::Form(fault.into())
}

fn unknown_key(key: &str) -> Error {
    Error::Form(format!("the key \"{key:.60}\" is unknown"))
}

/// Returns no ids if the nodes go by their positions.
fn read_nodes<'a>(
    builder: &mut Builder<'a>,
    nodes: Json<'a>,
    attributes: Attributes,
) -> Result<Ids<'a>, Error> {
    let mut ids = Ids::default();
    if nodes.text().bytes().all(|byte| byte.is_ascii_digit()) {
        let count = nodes.text().parse().ok().filter(|&count| count <= MAX_NODES);
        for position in 0..count.ok_or(Error::TooManyNodes)? {
            builder.add_node("", || Item::node(position))?;
        }
        return Ok(ids);
    }
    nodes.elements("\"nodes\", if it is not their number,", |node| {
        let position = builder.node_count();
        let [id, label] = match node.is_object() {
            true => node.pick(["id", attributes.node])?,
            false => [None, Some(node)],
        };
        let name = || id.map_or_else(|| Item::node(position), |id| Item::node(id.text()));
        // A list of numbers is more likely meant as ids, which edges would then miss.
        if !node.is_object() && !node.is_string() && node.text() != "null" {
            return Err(Error::Form(format!("{} is neither a string nor an object", name())));
        }
        let added = builder.add_node(read_label(label, &name)?, name)?;
        if let Some(id) = id
            && ids.make_room(1).insert(id.key()?, added).is_some()
        {
            return Err(Error::RepeatedNode(name()));
        }
        match ids.len() {
            named if named == 0 || named == position + 1 => Ok(()),
            _ => Err(Error::Form(format!("only some nodes have an \"id\", at {}", name()))),
        }
    })?;
    Ok(ids)
}

fn read_edge<'a>(
    builder: &mut Builder<'a>,
    ids: &Ids,
    edge: Json<'a>,
    attributes: Attributes,
) -> Result<(), Error> {
    let malformed = || {
        let expected = "[source, target], [source, target, label] or an object with those ends";
        Error::Form(format!("the edge {:.60} is not {expected}", edge.text()))
    };
    let mut parts = [None; 3];
    if edge.is_object() {
        parts = edge.pick(["source", "target", attributes.edge])?;
    } else if edge.is_array() {
        let mut places = parts.iter_mut();
        edge.elements("", |part| places.next().map(|to| *to = Some(part)).ok_or_else(malformed))?;
    }
    let [Some(source), Some(target), label] = parts else { return Err(malformed()) };
    let name = || Item::edge(source.text(), target.text());
    let find = |end: Json| {
        let found = match ids.is_empty() {
            true => end.text().parse().ok().filter(|&at| usize::from(at) < builder.node_count()),
            false => ids.get(&end.key()?).copied(),
        };
        found.ok_or_else(|| Error::UnknownNode { edge: name(), node: Item::node(end.text()) })
    };
    let ends = (find(source)?, find(target)?);
    builder.add_edge(ends, read_label(label, &name)?, name)
}

/// A number or a boolean stands for its text.
fn read_label<'a>(label: Option<Json<'a>>, name: &dyn Fn() -> Item) -> Result<Cow<'a, str>, Error> {
    match label.filter(|label| label.text() != "null") {
        None => Ok("".into()),
        Some(label) if label.is_object() || label.is_array() => {
            Err(Error::Form(format!("the label of {} is an array or an object", name())))
        }
        Some(label) if label.is_long() => Err(Error::LongLabel(name())),
        Some(label) => Ok(label.key()?.1),
    }
}
