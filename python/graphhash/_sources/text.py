"""Rows of text cells as a frame."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from graphhash._report import Report
from graphhash._sources import numbers
from graphhash._sources.cells import MISSING, TextColumn, TextIds
from graphhash._sources.frame import SAMPLE_ROWS, Field, FrameRow, Survey
from graphhash._sources.names import is_graph, is_smiles, plain

# Each row that is not blank, with the number of its first line.
Lines = Iterator[tuple[int, list[str]]]
SAMPLE_LISTS = 20


class TextFrame:
    def __init__(
        self, names: list[str], lines: Callable[[], Lines], separator: str, report: Report
    ) -> None:
        self.names, self.lines, self.report = names, lines, report
        self.comma_is_decimal = separator == ";"
        self.first_line = 0
        sample = list(islice(self._padded(), SAMPLE_ROWS))
        if not sample:
            raise ValueError("the file holds no graphs: there is nothing below its header")
        self.fields = self._describe(sample)
        self.sample = [cells for _, cells in sample]
        if len(sample) > 1 and self._is_units(sample[0][1]):
            report.bad(f"line {sample[0][0]} has no numbers, as a row of units has none; remove it")
            self.first_line = sample[1][0]
            self.fields = self._describe(sample[1:])

    def survey(self, id: int | None, others: list[int]) -> Survey:
        marks = self._decimal_marks() if others else ""
        ids, columns = TextIds(), {at: TextColumn(marks) for at in others}
        total = 0
        for _, cells in self._padded():
            total += 1
            # A note below the table must not turn its ids into text.
            if id is not None and not (ids.has_integers and cells.count("") == len(cells) - 1 > 0):
                ids.add(cells[id].strip())
            for at, column in columns.items():
                column.add(cells[at].strip())
        if id is not None and self.report.options.id_column is None and (why := ids.suspicion()):
            raise self.report.refusal(why, {"id_column": "NAME"}, {"layout": "single"})
        for at, column in columns.items():
            # Digits alone, such as 007, are plainly a code.
            if self.fields[at].is_number and (cell := column.obstacle()) and not cell.isdecimal():
                why = "is not a number" if numbers.number(cell) is None else "has two readings"
                self.report.warn(f"{self.names[at]!r} is taken as text, as {cell[:40]!r} {why}")
        return Survey(ids.read, [columns[at].other(self.names[at]) for at in others], total)

    def rows(self, cells: list[int], values: list[int]) -> Iterator[FrameRow]:
        reader = numbers.NumberReader(self.comma_is_decimal)
        # Before the first name, a column with none is pandas' index.
        first = next((at for at, name in enumerate(self.names) if name.strip()), 0)
        used = {*cells, *values}
        nameless = [
            at for at in range(first, len(self.names)) if not (self.names[at].strip() or at in used)
        ]
        for line, row in self._padded():
            found: Any = None
            strays = [
                at for at in (*nameless, *range(len(self.names), len(row))) if row[at].strip()
            ]
            if strays:
                stray = f"field {strays[0] + 1}, {row[strays[0]]!r}"
                found = ValueError(f"{stray}, is under no heading")
            elif values and self.fields[values[0]].is_list:
                found = self._list(row, values[0])
            elif values:
                found = reader.read([row[at] for at in values], line) or self._fault(row, values)
            yield FrameRow(f"line {line}", [row[at].strip() or None for at in cells], found)
        reader.finish()

    def _decimal_marks(self) -> str:
        """How to read 1.200 and 1,200 in a column that has no plainer number."""
        seen = {
            numbers.decimal_mark(cells[at].strip())
            for at, field in enumerate(self.fields)
            if field.is_number
            for cells in self.sample
        } - {None}
        if self.comma_is_decimal:
            return "," if "." not in seen else "" if "," in seen else "."
        return "" if "," in seen else "."

    def _padded(self) -> Lines:
        for line, cells in self.lines():
            if line >= self.first_line:
                yield line, cells + [""] * (len(self.names) - len(cells))

    def _describe(self, sample: list[tuple[int, list[str]]]) -> list[Field]:
        return [
            _field(name, [cells[at].strip() for _, cells in sample])
            for at, name in enumerate(self.names)
        ]

    def _is_units(self, cells: list[str]) -> bool:
        pairs = list(zip(self.fields, map(str.strip, cells), strict=False))
        if any(is_smiles(field.name) and plain(cell) for field, cell in pairs):
            return False
        numeric = [cell for field, cell in pairs if field.is_number]
        words = [cell for cell in numeric if cell and cell.lower() not in MISSING]
        has_id = any(is_graph(f.name) and numbers.number(cell) is not None for f, cell in pairs)
        return bool(words) and not has_id and all(numbers.number(cell) is None for cell in words)

    def _list(self, row: list[str], at: int) -> Any:
        try:
            return numbers.read_list(row[at]) if row[at].strip() else None
        except ValueError as error:
            return ValueError(f"{self.names[at].strip()} {error}")

    def _fault(self, row: list[str], values: list[int]) -> ValueError:
        whys = ((at, numbers.why_not_a_value(row[at])) for at in values)
        at, why = next((at, why) for at, why in whys if why)
        return ValueError(f"column {values.index(at) + 1} ({self.names[at].strip()}) {why}")


def _field(name: str, cells: list[str]) -> Field:
    """A column holds what most of its cells do, so that a bad cell is reported as one."""
    known = [cell for cell in cells if cell and cell.lower() not in MISSING]
    depth = max(map(numbers.list_depth, known[:SAMPLE_LISTS]), default=0)
    if depth and not is_smiles(name):
        fractions = any("." in cell for cell in known[:SAMPLE_LISTS])
        lengths = [cell.count("[") - 1 or None for cell in cells] if depth == 2 else []
        return Field(name, "matrix" if depth == 2 else "vector", lengths, has_fractions=fractions)
    values = [numbers.number(cell) for cell in cells]
    spelled = [cell for cell in known if numbers.number(cell) is not None]
    if not any(cells):
        return Field(name, "other", values)
    if 2 * len(spelled) < len(known):
        return Field(name, "text", [cell or None for cell in cells])
    if spelled and all(cell.lstrip("+-−").isdecimal() for cell in spelled):
        exact = [int(c) if numbers.is_bigint(c) else v for c, v in zip(cells, values, strict=True)]
        return Field(name, "integer", exact)
    return Field(name, "number", values)
