"""What each column of a CSV or Parquet file is for, going by its name."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

# In order of preference, and like the next two, matched against a name made plain.
GRAPH_NAMES = [
    re.compile(r"graph ?(id|idx|index|name|number|no)?"),
    re.compile(r"batch|gid|(mol|molecule|compound) ?(id)?"),
    re.compile(r"((?!node|atom).* )?id"),
]
NODE_NAME = re.compile(r"node ?(id|idx|index|number|no)?|atom ?(id|idx|index)")
PANDAS_INDEX = re.compile(r"unnamed \d+( \d+)?|index|level 0|index level \d+")
NUMBERED = re.compile(r"(.*?) ?(\d+)")


class Choice(NamedTuple):
    """What the user said, where the names alone do not tell."""

    id_column: str | None = None
    columns: list[str] | None = None


class Roles(NamedTuple):
    """Positions among the columns."""

    graph: int | None
    node: int | None
    values: list[int]


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def graph_columns(names: list[str], choice: Choice, lists: Sequence[int] = ()) -> list[int]:
    """The columns with the best claim to name the graph."""
    scalars = [(at, plain(name)) for at, name in enumerate(names) if at not in lists]
    if choice.id_column is not None:
        return [at for at, name in scalars if name == plain(choice.id_column)]
    for pattern in GRAPH_NAMES:
        if found := [at for at, name in scalars if pattern.fullmatch(name)]:
            return found
    return []


def no_graph_column(names: list[str], choice: Choice) -> ValueError:
    if choice.id_column is not None:
        return ValueError(f"there is no column {choice.id_column!r} among {_listed(names)}")
    return ValueError(
        f"none of {_listed(names)} says which graph a row belongs to;"
        " call that column graph, or name it with --id-column"
    )


def assign(
    names: list[str], choice: Choice, lists: Sequence[int] = (), texts: Sequence[int] = ()
) -> Roles:
    """`lists` are the columns that hold a whole embedding, and `texts` those with no number."""
    graphs = graph_columns(names, choice, lists)
    if len(graphs) > 1:
        rivals = _listed([names[at] for at in graphs])
        raise ValueError(f"each of {rivals} could name the graph; choose one with --id-column")
    if not graphs and choice.id_column is not None:
        raise no_graph_column(names, choice)
    rest = {at: plain(name) for at, name in enumerate(names) if at not in graphs and name.strip()}
    node = next((at for at, name in rest.items() if NODE_NAME.fullmatch(name)), None)
    if node is not None:
        del rest[node]

    if choice.columns:
        values = _chosen(names, list(rest), choice.columns)
    elif lists:
        values = [at for at in lists if plain(names[at]) in ("embedding", "x")] or list(lists)
    else:
        values = _implied(names, [at for at in rest if not PANDAS_INDEX.fullmatch(rest[at])], texts)
    if not values:
        raise ValueError(f"none of {_listed(names)} holds the embedding")
    for name, times in Counter(names[at].strip() for at in values).items():
        if times > 1:
            raise ValueError(f"there are {times} columns named {name!r}")
    return Roles(graphs[0] if graphs else None, node, values)


def _chosen(names: list[str], candidates: list[int], patterns: list[str]) -> list[int]:
    values = []
    for pattern in map(str.casefold, patterns):
        folded = ((at, names[at].strip().casefold()) for at in candidates)
        found = [at for at, name in folded if name == pattern or fnmatchcase(name, pattern)]
        if not found:
            raise ValueError(f"--columns {pattern} matches none of {_listed(names)}")
        values += _in_order(names, found)
    return list(dict.fromkeys(values))


def _implied(names: list[str], candidates: list[int], texts: Sequence[int]) -> list[int]:
    """All the candidates, unless one stands out, as label or pIC50 would beside e0, e1 and e2."""
    stems = {at: match[1] for at in candidates if (match := NUMBERED.fullmatch(plain(names[at])))}
    odd = [at for at in candidates if at not in stems]
    if not stems:
        odd = [at for at in odd if graph_columns([names[at]], Choice()) or _is_label(names[at])]
    else:
        remarks = set(odd) & set(texts)
        odd, candidates = ([at for at in ats if at not in remarks] for ats in (odd, candidates))
        series = Counter(stems.values())
        longest = max(series.values())
        odd += [at for at, stem in stems.items() if series[stem] < longest]
    if odd:
        raise ValueError(
            f"{_listed([names[at] for at in odd])} may not be part of the embedding;"
            " say which columns are with --columns, such as --columns 'e*'"
        )
    return _in_order(names, candidates)


def _is_label(name: str) -> bool:
    return plain(name) in ("label", "class", "target")


def _in_order(names: list[str], positions: list[int]) -> list[int]:
    """Columns such as e0, e1, e10, e2 go by their numbers, and any others as they stand."""
    matches = {at: match for at in positions if (match := NUMBERED.fullmatch(plain(names[at])))}
    if len(matches) == len(positions) and len({match[1] for match in matches.values()}) == 1:
        return sorted(positions, key=lambda at: int(matches[at][2]))
    return positions


def _listed(names: list[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:6])
    return shown + ", ..." if len(names) > 6 else shown
