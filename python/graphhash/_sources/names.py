"""What the name of a column or an array suggests that it is for."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def _like(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern)
    return lambda name: bool(compiled.fullmatch(plain(name)))


# The graph's column, in the order of preference that release 0.1.0 documented.
GRAPH_NAMES = [
    _like(r"graph ?(id|idx|index|name|number|no)?"),
    _like(r"batch|gid|(mol|molecule|compound) ?(id)?"),
    _like(r"((?!node|atom).* )?id"),
]
is_node = _like(r"node ?(id|idx|index|number|no)?|atom ?(id|idx|index)")
is_pandas_index = _like(r"|unnamed \d+( \d+)?|index|level 0|index level \d+")
is_smiles = _like(r".*smiles.*|smi")
is_coordinate = _like(r"((pos|coord) ?)?[xyz]")

is_ids = _like(r"((?!node|atom|edge).* )?ids?|(graph|mol|g|c|uu)ids?|graph (idx|index|indicator)")
is_title = _like(r"(.* )?(names?|keys?|titles?|files?|paths?)|inchi.*|.*smiles.*")
is_position = _like(
    r"(node|atom|vertex|residue|token|row|pos|position|order|rank|serial|seq|step|idx|index)"
    r"( ?(id|idx|index|num|number|no))?"
)
is_label = _like(r"y|(.* )?(labels?|class(es)?|targets?|split|fold|epoch|layer|seed)")
is_part = _like(
    r"train(ing)?|test|val(id|idation)?|quer(y|ies)|corpus|(split|fold|layer|epoch|run|batch) ?\d*"
)
is_edges = _like(r"(.* )?(edges?|bonds?|links?|adj|adjacency|senders|receivers|faces?)( .*)?")
is_features = _like(
    r"[xzh]|pos|coords|nodes|out(puts?)?|data"
    r"|(.* )?(embs?|embeds?|embeddings?|feats?|features?|hidden|reprs?|vectors?|attrs?)( .*)?"
)

is_ptr = _like(r"(.* )?(ptr|indptr|offsets?|starts|row splits|cu seqlens|slices)")
is_sizes = _like(
    r"(n|num|number of) ?(nodes?|atoms?)|(.* )?(sizes?|lengths?|lens)|(node|atom) counts?"
)
is_batch = _like(r"batch( (idx|index|vector))?")
is_mask = _like(r"((node|atom|attention|attn|valid) )?masks?|(is )?(valid|real)")
is_padding = _like(r"(.* )?(pad|padded|padding)( masks?)?")


def is_graph(name: str) -> bool:
    return any(like(name) for like in GRAPH_NAMES)


def best_for_graph(names: Sequence[str], among: Iterable[int]) -> list[int]:
    """The positions with the best claim to name the graph."""
    among = list(among)
    return next(filter(None, ([at for at in among if like(names[at])] for like in GRAPH_NAMES)), [])


def named(names: Sequence[str], name: str) -> list[int]:
    """The positions of a name as written, or else in any case and spacing."""
    exact = [at for at, each in enumerate(names) if each == name]
    return exact or [at for at, each in enumerate(names) if plain(each) == plain(name)]


def matching(names: Sequence[str], among: Iterable[int], pattern: str) -> list[int]:
    """The positions of the names that fit a pattern such as e*, in any case."""
    pattern = pattern.casefold()
    folded = ((at, names[at].strip().casefold()) for at in among)
    return [at for at, name in folded if name == pattern or fnmatchcase(name, pattern)]


def numbered(name: str) -> tuple[str, int] | None:
    """The parts of a name such as e12."""
    match = re.fullmatch(r"(.*?) ?(\d+)", plain(name))
    return (match[1], int(match[2])) if match else None
