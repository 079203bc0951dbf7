"""CSV and its relatives, as spreadsheets, pandas, np.savetxt and node2vec save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from graphhash._options import Options
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.names import is_graph, is_smiles, named
from graphhash._sources.numbers import list_depth, number
from graphhash._sources.roles import NAMELESS
from graphhash._sources.streams import open_text
from graphhash._sources.tables import read_frame
from graphhash._sources.text import Lines, TextFrame

SEPARATORS = "\t;|,"  # the comma last, since it may be a decimal mark
HEADER_WITHIN = 50  # lines
LONGEST_CELL = 1 << 30


class Header(NamedTuple):
    separator: str
    line: int  # the rows are below it
    names: list[str]


def read(path: Path, report: Report) -> AbstractContextManager[Source]:
    encoding = report.options.encoding
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    with open_text(path, encoding, newline="") as file:
        top = list(islice(file, HEADER_WITHIN))
    if top and top[0].count("\0") > 1:
        raise UnicodeDecodeError(encoding, b"\0", 0, 1, "UTF-16 with no byte order mark")
    separator, header_line, names = _find_header(top, report.options)

    def lines() -> Lines:
        with open_text(path, encoding, newline="") as file:
            for line, cells in split(file, separator):
                if line > header_line and cells != names:  # as where two files were joined
                    yield line, cells

    frame = TextFrame(names, lines, separator, report)
    if separator == " " or any(field.is_list for field in frame.fields):
        report.promised = False
    return read_frame(frame, report)


def split(lines: Iterable[str], separator: str, *, is_whole: bool = True) -> Lines:
    has_ended = False

    def watched() -> Iterator[str]:
        nonlocal has_ended
        yield from map(_single_spaced, lines) if separator == " " else lines
        has_ended = True

    reader, line = csv.reader(watched(), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if has_ended and is_whole:
                raise ValueError(f"line {line}: a quote is never closed")
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: the file is not CSV: {error}") from None


def _single_spaced(line: str) -> str:
    """Without the mark that np.savetxt puts before its header."""
    return " ".join(line.removeprefix("#").split()) + "\n"


def _find_header(top: list[str], options: Options) -> Header:
    tables = {mark: list(split(top, mark, is_whole=False)) for mark in SEPARATORS}
    spaced = {" ": list(split(top, " ", is_whole=False))}
    if not spaced[" "]:
        if len(top) == HEADER_WITHIN:
            raise ValueError(f"the first {HEADER_WITHIN} lines are empty; remove them")
        raise ValueError("the file holds no graphs: it is empty")
    asked = [
        options.id_column,
        options.smiles_column,
        options.node_column,
        *(options.columns or []),
    ]
    if any(name and re.match(rf"{NAMELESS}[\d*\[]", name) for name in asked):
        separator, rows = max((tables | spaced).items(), key=_commonest_width)
        return _no_header(separator, [row for row in rows if not top[row[0] - 1].startswith("#")])
    header = _named(tables, options) or _named(spaced, options) or _node2vec(spaced[" "])
    header = header or _numbers_alone(tables | spaced, top)
    if header:
        return header
    separator, rows = max((tables | spaced).items(), key=_commonest_width)
    widest = max(_filled(cells) for _, cells in rows)
    line, names = next(row for row in rows if _filled(row[1]) >= max(widest - 1, min(widest, 2)))
    return Header(separator, line, names)


def _named(tables: dict[str, list[tuple[int, list[str]]]], options: Options) -> Header | None:
    """The fullest row that names the graph's column. What is above it is a title."""
    asked = options.smiles_column or options.id_column
    candidates = [(mark, at, row) for mark, rows in tables.items() for at, row in enumerate(rows)]
    candidates.sort(key=lambda candidate: -_filled(candidate[2][1]))
    for separator, at, (line, names) in candidates:
        rows = tables[separator]
        if asked is None:
            if not any(is_graph(name) or _is_smiles_heading(name) for name in names):
                continue
        elif not named(names, asked):
            continue
        below = [len(cells) for _, cells in rows[at + 1 : at + 2]]
        if _filled(names) == 1:  # a lone column of SMILES, or else a title or the wrong separator
            is_lone = options.smiles_column or re.fullmatch(r"\w*smi\w*", names[0].strip().lower())
            if not is_lone or any(_filled(cells) > 1 for _, cells in rows[at + 1 : at + 2]):
                continue
        elif separator == " " and below not in ([], [len(names)]):
            continue
        if _has_values(names) and any(_filled(cells) > 1 for _, cells in rows[:at]):
            continue  # data, in which a remark such as "molecule" looks like a heading
        return Header(separator, line, names)
    return None


def _is_smiles_heading(name: str) -> bool:
    return is_smiles(name) and not re.search(r"[,;|\t]", name)


def _node2vec(rows: list[tuple[int, list[str]]]) -> Header | None:
    """The number of nodes and their width, and then each node's name and values."""
    (line, first), *rest = rows
    if len(first) != 2 or not all(map(str.isdecimal, first)) or not rest:
        return None
    count, width = map(int, first)
    fits = all(len(cells) == width + 1 for _, cells in rest)
    if not fits or (width == 1 and count != len(rest)):
        return None
    return Header(" ", line, ["node", *(f"e{at}" for at in range(width))])


def _numbers_alone(tables: dict[str, list[tuple[int, list[str]]]], top: list[str]) -> Header | None:
    for separator, rows in tables.items():
        data = [row for row in rows if not top[row[0] - 1].startswith("#")]
        first = data[0][1] if data else []
        values = [cell for cell in first[1:] if number(cell) is not None or list_depth(cell)]
        has_name = len(first) > 2 and first[0].isdecimal() and values == first[2:]  # and an index
        if len(first) > 1 and first[0].strip() and (values == first[1:] or has_name):
            counting = list(map(str, range(len(first))))
            if first == counting or (first[1:] == counting[:-1] and number(first[0]) is None):
                raise ValueError(
                    "the first row could be data or pandas' numbers for the columns;"
                    " give the file a header, with the graph's column called graph"
                )
            return _no_header(separator, data)
    return None


def _no_header(separator: str, rows: list[tuple[int, list[str]]]) -> Header:
    if not rows:
        raise ValueError("the file holds no graphs: it has only remarks")
    line, first = rows[0]
    return Header(separator, line - 1, [f"{NAMELESS}{at + 1}" for at in range(len(first))])


def _commonest_width(table: tuple[str, list[tuple[int, list[str]]]]) -> tuple[int, bool, int]:
    """Ranks a separator by how many rows it divides alike, and then into how many cells."""
    separator, rows = table
    widths = [len(cells) for _, cells in rows if len(cells) > 1]
    width = max(widths, key=widths.count, default=1)
    return widths.count(width), separator != " ", width


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _has_values(cells: list[str]) -> bool:
    """Whether a row has any numbers but those with which pandas names columns."""
    values = sorted(value for value in map(number, cells) if value is not None)
    return all(values != list(range(first, first + len(values))) for first in (0, 1))
