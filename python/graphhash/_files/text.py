"""CSV with a row for each node, as spreadsheets and pandas save it."""

import codecs
import csv
import math
import re
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from graphhash._batches import Graphs
from graphhash._files import columns
from graphhash._files.columns import Choice, Roles
from graphhash._files.nodes import Nodes, gathering
from graphhash._matrix import fault
from graphhash._table import is_bigint

SEPARATORS = "\t;|,"  # the comma last, since it may be a decimal mark
HEADER_WITHIN = 50  # lines
ROUNDS_TO_INFINITY = 2.0**128 - 2.0**103  # as float32

THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
# A whole number from a column of floats, by pandas or np.savetxt. 1.000 could be a thousand.
WHOLE_FLOAT = re.compile(r"-?(0|[1-9]\d*)[.,](0|00|0000+)|-?\d\.\d{18}e\+\d\d")
SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
NOT_IDS = SUMMARIES | {"na", "n a", "nan", "none", "null"}


class Layout(NamedTuple):
    separator: str
    first_row: int
    names: list[str]
    roles: Roles


@contextmanager
def read_csv(path: Path, choice: Choice, encoding: str) -> Iterator[Graphs]:
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise ValueError(error) from None
    with gathering() as nodes:
        try:
            with path.open(encoding=encoding, newline="") as file:
                top = list(islice(file, HEADER_WITHIN))
                _read_rows(chain(top, file), _find_layout(top, choice), nodes)
        except UnicodeError:
            raise ValueError(
                f"the text is not {encoding.removesuffix('-sig')}; give --encoding, such as"
                " utf-16 for Excel's Unicode Text or cp1252 for its CSV"
            ) from None
        except csv.Error as error:
            raise ValueError(f"the file is not CSV, or a quote is never closed: {error}") from None
        _settle_ids(nodes, choice)
        yield nodes.graphs()


def _find_layout(top: list[str], choice: Choice) -> Layout:
    """The header is the fullest row that has a graph column; what is above it is a title."""
    rows = [
        (separator, number, cells)
        for separator in SEPARATORS
        for number, cells in enumerate(_split(top, separator))
        if len(cells) > 1
    ]
    rows.sort(key=lambda row: -_filled(row[2]))
    for separator, number, names in rows:
        if _filled(names) > 1 and columns.graph_columns(names, choice):
            above = islice(_split(top, separator), number)
            if _has_values(names) and any(_filled(cells) > 1 for cells in above):
                continue  # data, in which a remark such as "molecule" looks like a heading
            first = next(filter(_filled, islice(_split(top, separator), number + 1, None)), [])
            texts = [at for at, cell in enumerate(first) if cell.strip() and not _is_number(cell)]
            return Layout(separator, number + 1, names, columns.assign(names, choice, texts=texts))

    for separator in SEPARATORS if choice == Choice() else "":
        first = next(filter(_filled, _split(top, separator)), [])
        if len(first) > 1 and all(map(_is_number, first[1:])):
            counting = list(map(str, range(len(first))))
            if first == counting or (first[1:] == counting[:-1] and not _is_number(first[0])):
                raise ValueError(
                    "the first row could be data or pandas' numbers for the columns;"
                    " give the file a header, with the graph's column called graph"
                )
            names = [""] + [f"field {at + 1}" for at in range(1, len(first))]
            return Layout(separator, 0, names, Roles(0, None, list(range(1, len(first)))))
    if not rows:
        raise ValueError("found no columns divided by commas, semicolons, tabs or bars")
    separator, _, widest = rows[0]
    header = next(cells for cells in _split(top, separator) if len(cells) == len(widest))
    raise columns.no_graph_column(header, choice)


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _has_values(cells: list[str]) -> bool:
    """Whether a row has any numbers but those with which pandas names columns."""
    numbers = sorted(float(cell.replace(",", ".")) for cell in cells if _is_number(cell))
    return all(numbers != list(range(first, first + len(numbers))) for first in (0, 1))


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return "_" not in cell


def _read_rows(lines: Iterator[str], layout: Layout, nodes: Nodes) -> None:
    separator, first_row, names, (graph_at, node_at, value_at) = layout
    assert graph_at is not None
    # Before the graph's column, one with no name is pandas' index.
    nameless = [at for at in range(graph_at + 1, len(names)) if not names[at].strip()]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbers = NumberReader(separator)
    rows = islice(reader, first_row, None)
    for cells in tqdm(rows, "Reading", unit=" nodes", disable=None, leave=False):
        if cells == names or not any(map(str.strip, cells)):
            continue
        line = reader.line_num
        cells += [""] * (len(names) - len(cells))
        for at in chain(nameless, range(len(names), len(cells))):
            if cells[at].strip():
                raise ValueError(f"line {line}: field {at + 1}, {cells[at]!r}, is under no heading")
        if not (graph := cells[graph_at].strip()):
            raise ValueError(f"line {line}: the graph's id is empty")

        texts = [cells[at] for at in value_at]
        if (values := numbers.read(texts, line)) is None:
            column, why = next((at, why) for at, why in enumerate(map(_fault, texts)) if why)
            raise ValueError(
                f"line {line}: graph {graph}: row {nodes.count(graph) + 1},"
                f" column {column + 1} ({names[value_at[column]].strip()}) {why}"
            )
        node = "" if node_at is None else cells[node_at]
        number = float(node.replace(",", ".")) if node and _is_number(node) else math.nan
        nodes.add(graph, array("d", [number, *values]).tobytes())
    numbers.finish()


class NumberReader:
    """Reads numbers with either decimal mark, so long as the file leaves no doubt of it."""

    def __init__(self, separator: str) -> None:
        self.first: dict[str, str] = {}  # where each mark was first seen
        self.comma_is_decimal = separator == ";"

    def read(self, texts: list[str], line: int) -> list[float] | None:
        """None if one of them has a fault."""
        joined = "".join(texts)
        try:
            pointed = [text.replace(",", ".") for text in texts] if "," in joined else texts
            values = list(map(float, pointed))
        except ValueError:
            return None
        if ("_" in joined or not sum(map(abs, values)) < 1e38) and any(map(_fault, texts)):
            return None
        for mark in ".,":
            if mark in joined and mark not in self.first:
                self.first[mark] = f"{next(t for t in texts if mark in t)!r} on line {line}"
        if len(self.first) == 2:
            raise ValueError(
                f"{self.first['.']} has a point and {self.first[',']} a comma;"
                " use one decimal mark, and no separator of thousands"
            )
        if "," in joined and not self.comma_is_decimal:
            self.comma_is_decimal = any("," in t and not THOUSANDS.fullmatch(t) for t in texts)
        return values

    def finish(self) -> None:
        if "," in self.first and not self.comma_is_decimal:
            raise ValueError(
                f"the comma of {self.first[',']} could mark decimals or thousands;"
                " use a decimal point, and no separator of thousands"
            )


def _fault(text: str) -> str | None:
    if not text.strip():
        return "is empty"
    if text.lstrip().startswith("["):
        return "is a list; give each value a column, or save as Parquet"
    if not _is_number(text):
        return f"is {text[:40]!r}, not a number"
    value = float(text.replace(",", "."))
    return None if abs(value) < ROUNDS_TO_INFINITY else fault(value)


def _settle_ids(nodes: Nodes, choice: Choice) -> None:
    """Make the ids integers if that loses nothing, as it would of 007. Otherwise they are text."""
    whole = {id: number for id in nodes.runs if (number := _whole(id)) is not None}
    others = [id for id in nodes.runs if id not in whole]
    if not others:
        nodes.rename(whole)
    elif whole and all(columns.plain(id) in NOT_IDS for id in others):
        raise ValueError(f"{others[0]!r} stands among numbered graphs; remove or number its rows")
    elif choice.id_column is None and columns.plain(others[-1]) in SUMMARIES:
        raise ValueError(
            f"{others[-1]!r} looks like a summary row; remove it, or if it is a graph,"
            " name the column of ids with --id-column"
        )
    elif choice.id_column is None and all(map(_is_number, others)):
        for id in filter(re.compile("[.,]").search, others):
            raise ValueError(
                f"{id!r} looks like a value, or a rounded number, and not a graph's id;"
                " name the column of ids with --id-column"
            )


def _whole(id: str) -> int | None:
    if WHOLE_FLOAT.fullmatch(id):
        number = Decimal(id.replace(",", "."))
        return int(number) if abs(number) <= 2**53 and number == int(number) else None
    return int(id) if is_bigint(id) else None
