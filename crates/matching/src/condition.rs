//! What a query can ask of a graph.

use std::borrow::Cow;

use labelgraph::{Graph, Pause};

use crate::canonical::are_isomorphic;
use crate::matcher::Matcher;
use crate::pattern::Pattern;

/// How a graph is to stand to a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Contains,
    IsContainedIn,
    IsIsomorphicTo,
}

/// A relation to one query, ready to be tested on many graphs.
pub enum Condition {
    Contains(Pattern<'static>),
    IsContainedIn(Graph),
    IsIsomorphicTo(Graph),
}

impl Condition {
    pub fn new(relation: Relation, query: Graph, pause: Pause) -> Self {
        match relation {
            Relation::Contains => Self::Contains(Pattern::new(Cow::Owned(query), pause)),
            Relation::IsContainedIn => Self::IsContainedIn(query),
            Relation::IsIsomorphicTo => Self::IsIsomorphicTo(query),
        }
    }

    pub fn parts(&self) -> (Relation, &Graph) {
        match self {
            Self::Contains(pattern) => (Relation::Contains, &pattern.graph),
            Self::IsContainedIn(query) => (Relation::IsContainedIn, query),
            Self::IsIsomorphicTo(query) => (Relation::IsIsomorphicTo, query),
        }
    }

    pub fn holds(&self, graph: &Graph, matcher: &mut Matcher, pause: Pause) -> bool {
        match self {
            Self::Contains(pattern) => matcher.contains(graph, pattern, pause),
            Self::IsContainedIn(query) => {
                graph.nodes().len() <= query.nodes().len()
                    && matcher.contains(query, &Pattern::new(Cow::Borrowed(graph), pause), pause)
            }
            Self::IsIsomorphicTo(query) => are_isomorphic(graph, query, pause),
        }
    }
}
