"""Files of SMILES: a molecule to a line, and then perhaps its name or other columns."""

import re
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path

from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.delimited import split
from graphhash._sources.frame import SAMPLE_ROWS
from graphhash._sources.names import is_smiles
from graphhash._sources.streams import open_text
from graphhash._sources.tables import read_graphs
from graphhash._sources.text import Lines, TextFrame

CHEMAXON_EXTENSION = re.compile(r"^(\s*[^\s,;]+) +\|[^|]*\|")
FILLED = re.compile(r'(?!#)[\s,;"]*[^\s,;"]')  # neither a remark nor a spreadsheet's empty row


def read(path: Path, report: Report) -> AbstractContextManager[Source]:
    def lines(separator: str | None, columns: int = 0) -> Lines:
        with open_text(path, report.options.encoding) as file:
            texts = ("" if text.startswith("#") else text for text in file)
            texts = (CHEMAXON_EXTENSION.sub(r"\1", t) if "|" in t else t for t in texts)
            if separator:
                yield from split(map(_tabbed, texts) if separator == "\t" else texts, separator)
                return
            for line, text in enumerate(texts, 1):
                if text.strip():
                    yield line, text.rstrip().split(None, columns - 1)

    with open_text(path, report.options.encoding) as file:
        top = list(islice(filter(FILLED.match, file), SAMPLE_ROWS))
    # No SMILES has a comma or a semicolon, but a name may.
    mark = re.match(r"\s*[^\s,;]*([,;])", top[0]) if top else None
    separator = mark[1] if mark else "\t" if any("\t" in text.strip() for text in top) else None
    sample = list(islice(lines(separator), SAMPLE_ROWS))
    if not top or not sample:
        raise ValueError("the file holds no graphs: it is empty")
    header_line, names = sample[0]
    headings = names if separator else names[:1]
    if not any(is_smiles(name) and len(name.split()) == 1 for name in headings):
        filled = (at for _, cells in sample for at, cell in enumerate(cells, 1) if cell.strip())
        width = max(filled) if separator else 2
        header_line, names = 0, ["smiles", "name", *(f"field{at + 1}" for at in range(2, width))]

    def rows() -> Lines:
        found = lines(separator, len(names))
        return (row for row in found if row[0] > header_line and row[1] != names)

    return read_graphs(TextFrame(names, rows, separator or " ", report), report)


def _tabbed(text: str) -> str:
    """Among lines with tabs, some may have a space after their SMILES."""
    return text if "\t" in text or '"' in text else "\t".join(text.split(None, 1))
