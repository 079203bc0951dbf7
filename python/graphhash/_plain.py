"""A labelled graph in plain lists, as the server writes it."""

import json
from typing import Any, NamedTuple, Self

from graphhash._graph import labelgraph, own_form

Edge = tuple[int, int, str]


class Graph(NamedTuple):
    nodes: list[str]
    edges: list[Edge]  # distinct, and if undirected from the lower node to the higher
    directed: bool

    @classmethod
    def of(cls, value: Any) -> Self:
        """Takes a NetworkX graph, a PyG `Data`, or the text that the server writes."""
        if isinstance(value, cls):
            return value
        text = labelgraph(value)
        try:
            form = json.loads(text)
            nodes, directed = form["nodes"], bool(form.get("directed", False))
            edges = {
                (a, b, label) if directed or a <= b else (b, a, label): None
                for a, b, label in form["edges"]
            }
            is_sound = all(isinstance(label, str) for label in nodes) and all(
                0 <= a < len(nodes) and 0 <= b < len(nodes) and isinstance(label, str)
                for a, b, label in edges
            )
        except (ValueError, KeyError, TypeError):
            is_sound = False
        if not is_sound:
            raise ValueError(
                f"expected a NetworkX graph, a PyG Data or a labelgraph's output, not {text!r:.40};"
                " to read SMILES or other text, have the server cast it: %s::labelgraph::text"
            )
        return cls(nodes, list(edges), directed)

    def text(self) -> str:
        return own_form(self.nodes, [list(edge) for edge in self.edges], self.directed)

    def neighbours(self) -> list[list[int]]:
        """Those of each node, in either direction."""
        around: list[list[int]] = [[] for _ in self.nodes]
        for a, b, _ in self.edges:
            if a != b:
                around[a].append(b)
                around[b].append(a)
        return around

    def induced(self, kept: list[int]) -> Self:
        """The graph on some of the nodes, which keep their order."""
        places = {node: place for place, node in enumerate(sorted(kept))}
        edges = [(places[a], places[b], e) for a, b, e in self.edges if a in places and b in places]
        return type(self)([self.nodes[node] for node in places], edges, self.directed)
