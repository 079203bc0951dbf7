"""What a frame's columns are for, going by the options, their names and their first cells."""

import re
from collections.abc import Sequence
from typing import Any

from graphhash._report import Report, listed
from graphhash._sources import names as like
from graphhash._sources.frame import Field

SMILES = re.compile(
    r"(\[[^\]]+\]|Cl|Br|[BCNOPSFIbcnops])(\[[^\]]+\]|[-=#:/\\().%\dBCNOPSFIbcnopslr])*"
)
NAMELESS = "field"  # with their numbers, the columns of a file that has no header


class Roles:
    """Hands out the columns. Each method takes those that it returns."""

    def __init__(self, fields: list[Field], report: Report) -> None:
        self.fields, self.report, self.options = fields, report, report.options
        self.names = [field.name for field in fields]
        self.free = list(range(len(fields)))
        self.is_nameless = self.names == [f"{NAMELESS}{at + 1}" for at in self.free]
        report.found = [f"{field.name!r} ({field.holds})" for field in fields]

    def take(self, at: int) -> int:
        if at in self.free:
            self.free.remove(at)
        return at

    def named(self, name: str) -> int:
        found = like.named(self.names, name)
        if not found and not name:
            found = [at for at in self.free if self.fields[at].is_index]
        if len(found) > 1 and name:
            raise ValueError(f"there are {len(found)} columns named {name!r}")
        if not found:
            raise self.report.refusal(f"there is no column {name!r}")
        return self.take(found[0])

    def matching(self, patterns: Sequence[str], option: str) -> list[int]:
        chosen: list[int] = []
        for pattern in patterns:
            found = like.matching(self.names, self.named_and_free(), pattern)
            if not found and pattern != "*":
                spelled = self.options.spell(**{option: [pattern]})
                raise self.report.refusal(f"{spelled} matches no column that is left")
            chosen += self.by_number(found) if option == "columns" else found
        return [self.take(at) for at in dict.fromkeys(chosen)]

    def kept(self, by_default: bool = False) -> list[int]:
        """The other columns to load, after which what is still free is left out."""
        patterns = ["*"] * by_default if self.options.keep is None else self.options.keep
        kept = self.matching([pattern for pattern in patterns if pattern], "keep")
        rest = [self.names[at] for at in self.named_and_free()]
        self.report.left_out(rest, keepable=rest)
        return kept

    def smiles(self) -> list[int]:
        is_text = (at for at in self.free if self.fields[at].holds in ("text", "other"))
        return [at for at in is_text if like.is_smiles(self.names[at])]

    def as_molecules(self) -> list[dict[str, Any]]:
        """Options for each column that is called SMILES, or else looks like it."""
        found = [self.names[at] for at in self.smiles()]
        for at, field in enumerate(() if found else self.fields):
            cells = [cell for cell in field.sample if cell]
            if field.holds == "text" and cells and all(map(SMILES.fullmatch, cells)):
                is_data = len(field.name) > 1 and SMILES.fullmatch(field.name)
                found.append(f"{NAMELESS}{at + 1}" if is_data else field.name)
        return [{"smiles_column": name} for name in found]

    def graph_column(self) -> int | None:
        """The column that is called the graph's, if any is."""
        if self.options.id_column is not None:
            return self.named(self.options.id_column)
        if self.is_nameless:
            return None if self.options.layout == "vectors" else self.take(0)
        found = like.best_for_graph(self.names, self._scalars())
        if len(found) > 1:
            rivals = [self.names[at] for at in found]
            raise self.report.refusal(
                f"each of {listed(rivals)} could name the graph",
                *({"id_column": name} for name in rivals),
            )
        return self.take(found[0]) if found else None

    def ids(self) -> int | None:
        """The column of ids, where a row is a whole graph or vector."""
        if not self.options.wants_ids:
            return None
        if (at := self.graph_column()) is not None:
            self._doubt_row_numbers(at)
            return at
        rivals = [at for at in self._scalars() if self._could_be_ids(at)]
        clear = [at for at in rivals if self._is_called_ids(at)]
        if len(clear) == 1 and not self.report.promised:
            return self.take(clear[0])
        if rivals:
            names = [self.names[at] for at in rivals]
            self.report.doubt(
                f"{listed(names)} could be the ids, or the graphs could be numbered",
                *({"id_column": name} for name in names[:3]),
                {"no_ids": True},
            )
        return None

    def ids_of_graphs(self) -> int | None:
        """The same where every column is loaded, so that numbering the rows loses nothing."""
        if not self.options.wants_ids:
            return None
        if self.options.id_column is not None:
            return self.named(self.options.id_column)
        found = like.named(self.names, "id") or [
            at
            for at in self._scalars()
            if self._could_be_ids(at) and self._is_called_ids(at) and self.names[at] != "batch"
        ]
        if len(found) > 1:
            rivals = [self.names[at] for at in found]
            raise self.report.refusal(
                f"each of {listed(rivals)} could be the ids",
                *({"id_column": name} for name in rivals),
                {"no_ids": True},
            )
        return self.take(found[0]) if found else None

    def node_column(self) -> int | None:
        """The column that orders a graph's nodes. One of names, such as C1 and N2, does not."""
        found = [at for at in self._scalars() if like.is_node(self.names[at])]
        if self.options.node_column:
            return self.named(self.options.node_column)
        if found and self.options.node_column is None and self.fields[found[0]].is_number:
            return self.take(found[0])
        return None

    def other_groupings(self, graph: int | None) -> list[str]:
        """The columns that would divide the rows into graphs in another way."""
        chosen = None if graph is None else grouping(self.fields[graph].sample)
        among = [1] if self.is_nameless and len(self.fields) > 2 else self._scalars()
        return [
            self.names[at]
            for at in among
            if at != graph
            and _is_discrete(self.fields[at])
            and not self.fields[at].is_distinct
            and not like.is_label(self.names[at])
            and grouping(self.fields[at].sample) != chosen
        ]

    def finer_groupings(self, graph: int) -> list[str]:
        """The columns with more values than the graph's, and each value's rows together."""
        graphs = len(set(grouping(self.fields[graph].sample)))
        groupings = ((self.names[at], grouping(self.fields[at].sample)) for at in self._scalars())
        return [name for name, rows in groupings if rows == sorted(rows) and len({*rows}) > graphs]

    def parts_within_graphs(self, graph: int) -> list[str]:
        """The columns such as split or layer that change among the rows of one id."""
        ids = self.fields[graph].sample
        return [
            self.names[at]
            for at in self._scalars()
            if like.is_part(self.names[at])
            and not like.is_mask(self.names[at])
            and grouping(list(zip(ids, self.fields[at].sample, strict=True))) != grouping(ids)
        ]

    def masks(self, values: int) -> list[dict[str, Any]]:
        """Options for each column that could say which nodes are padding."""
        found = []
        for at in self.free:
            field = self.fields[at]
            if field.holds == "matrix" or self.is_kept(at):
                continue
            if like.is_mask(field.name) or like.is_padding(field.name):
                layout = "mask" if like.is_mask(field.name) else "padding"
                found.append({"by": field.name, "layout": layout})
            elif like.is_sizes(field.name) and self.fields[values].holds == "matrix":
                pairs = zip(field.sample, self.fields[values].sample, strict=False)
                if field.is_number and any(rows and size and size < rows for size, rows in pairs):
                    found.append({"by": field.name, "layout": "sizes"})
            else:
                layouts = _padding_by_shape(field, self.fields[values])
                found += [{"by": field.name, "layout": layout} for layout in layouts]
        return found

    def _doubt_row_numbers(self, ids: int) -> None:
        rivals = [
            at for at in self._scalars() if self._could_be_ids(at) and self._is_called_ids(at)
        ]
        if rivals and self.options.id_column is None and self.fields[ids].counts_rows:
            self.report.doubt(
                f"{self.names[ids]!r} counts the rows, so {self.names[rivals[0]]!r} may be the ids",
                *({"id_column": self.names[at]} for at in (*rivals[:3], ids)),
            )

    def _could_be_ids(self, at: int) -> bool:
        field = self.fields[at]
        if self.is_kept(at) or like.is_label(field.name) or like.is_sizes(field.name):
            return False
        if like.is_pandas_index(field.name) and field.counts_rows:
            return False
        is_whole = field.holds != "number" or (self._is_called_ids(at) and _is_discrete(field))
        return is_whole and field.is_distinct

    def _is_called_ids(self, at: int) -> bool:
        name = self.names[at]
        is_named_index = self.fields[at].is_index and not like.is_pandas_index(name)
        return is_named_index or like.is_ids(name) or like.is_graph(name)

    def is_kept(self, at: int) -> bool:
        """By its name, which settles what it is for, as * does not."""
        patterns = [pattern for pattern in self.options.keep or () if pattern not in ("*", "")]
        return any(like.matching(self.names, [at], pattern) for pattern in patterns)

    def _scalars(self) -> list[int]:
        return [at for at in self.free if not self.fields[at].is_list]

    def named_and_free(self) -> list[int]:
        """Without pandas' row numbers, which say nothing."""
        return [
            at
            for at in self.free
            if self.names[at].strip()
            and not (like.is_pandas_index(self.names[at]) and self.fields[at].counts_rows)
        ]

    def by_number(self, values: list[int]) -> list[int]:
        """Columns such as e0, e1, e10, e2 go by their numbers, and any others as they stand."""
        parts = {at: part for at in values if (part := like.numbered(self.names[at]))}
        if len(parts) == len(values) and len({stem for stem, _ in parts.values()}) == 1:
            return sorted(values, key=parts.__getitem__)
        return values


def _padding_by_shape(field: Field, matrices: Field) -> list[str]:
    """The layouts in which a column with no telling name could mark the padding of matrices."""
    if matrices.holds != "matrix" or len(heights := set(matrices.sample) - {None}) != 1:
        return []
    others = like.is_label, like.is_ids, like.is_graph, like.is_edges
    if field.is_index or any(test(field.name) for test in others):
        return []
    [height] = heights
    if field.holds == "vector":
        fits = not field.has_fractions and set(field.sample) - {None} == heights
        return ["mask", "padding"] * fits
    sizes = set(field.sample) - {None} if field.holds == "integer" else set()
    return ["sizes"] * (len(sizes) > 1 and min(sizes) > 0 and max(sizes) == height)


def _is_discrete(field: Field) -> bool:
    return field.holds != "number" or all(cell is None or cell % 1 == 0 for cell in field.sample)


def grouping(cells: Sequence[Any]) -> list[int]:
    """For each row, the first that has the same cell."""
    firsts: dict[str, int] = {}
    return [firsts.setdefault(str(cell), row) for row, cell in enumerate(cells)]
