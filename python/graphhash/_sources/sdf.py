"""SD files, which RDKit turns into SMILES."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from graphhash._extras import require
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.networks import Item, read_items
from graphhash._sources.streams import open_text


def read(path: Path, report: Report) -> AbstractContextManager[Source]:
    report.options.allow("an SD file", "id_column", "keep")
    chem = require("rdkit.Chem", "rdkit", "an SD file")
    base = require("rdkit.rdBase", "rdkit", "an SD file")
    report.chose("Graphs", "the molecules, by way of RDKit's SMILES")

    def items() -> Iterator[Item]:
        with base.BlockLogs():
            for line, text in _records(path, report.options.encoding):
                try:
                    yield Item(f"line {line}", *_molecule(chem, text))
                except ValueError as error:
                    yield Item(f"line {line}", ValueError(str(error)), {})

    return read_items(items(), report, is_text=True)


def _records(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    first = 1
    lines: list[str] = []
    with open_text(path, encoding) as file:
        for line, text in enumerate(file, 1):
            if text.startswith("$$$$"):
                yield first, "".join(lines)
                first, lines = line + 1, []
            else:
                lines.append(text)
    if any(map(str.strip, lines)):
        yield first, "".join(lines)


def _molecule(chem: Any, text: str) -> tuple[str | None, dict[str, Any]]:
    supplier = chem.SDMolSupplier()
    supplier.SetData(f"{text.rstrip()}\n\n$$$$\n")
    if (molecule := next(supplier, None)) is None:
        if (raw := chem.MolFromMolBlock(text, sanitize=False)) is not None:
            chem.SanitizeMol(raw)  # to say why
        raise ValueError("RDKit cannot read the molecule that starts here")
    smiles = chem.MolToSmiles(molecule) or None
    attributes = {name: molecule.GetProp(name).strip() or None for name in molecule.GetPropNames()}
    ours = {"smiles": smiles, "name": molecule.GetProp("_Name").strip() or None}
    return smiles, ours | {f"source_{k}" if k in ours else k: v for k, v in attributes.items()}
