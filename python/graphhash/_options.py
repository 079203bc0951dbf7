"""What the user said about a load. Each option is an argument of `load` and a flag."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

Layout = Literal[
    "ptr", "sizes", "batch", "groups", "runs", "mask", "padding", "stack", "arrays", "single",
    "vectors",
]  # fmt: skip
Mode = Literal["insert", "upsert", "update"]

# The options that only some sources can obey.
SPECIFIC = (
    "columns", "id_column", "node_column", "smiles_column", "node_label", "edge_label", "directed",
    "by", "layout", "keep",
)  # fmt: skip


@dataclass(frozen=True)
class Options:
    columns: Sequence[str] | None = None
    id_column: str | None = None
    no_ids: bool = False
    node_column: str | None = None
    smiles_column: str | None = None
    node_label: str | None = None
    edge_label: str | None = None
    directed: bool | None = None
    by: str | None = None
    layout: Layout | None = None
    keep: Sequence[str] | None = None
    encoding: str = "utf-8-sig"

    into: str | None = None
    key: str = "id"
    mode: Mode = "insert"
    first_id: int | None = None
    index: bool = False
    skip_bad: bool = False
    dry_run: bool = False
    progress: bool | None = None
    command: bool = False  # whether these came as flags

    def __post_init__(self) -> None:
        for name, choices in ("layout", (None, *get_args(Layout))), ("mode", get_args(Mode)):
            if (given := getattr(self, name)) not in choices:
                known = ", ".join(filter(None, choices))
                raise ValueError(f"{name} must be one of {known}, not {given!r}")
        if self.index and self.layout == "vectors":
            raise ValueError("graphhash indexes graphs, not plain vectors")

    @property
    def wants_ids(self) -> bool:
        """Whether to look for ids in the source."""
        return not self.no_ids and self.first_id is None

    def spell(self, **options: Any) -> str:
        """Options as the user would give them, for a message."""
        if not self.command:
            return ", ".join(f"{name}={value!r}" for name, value in options.items())
        words = []
        for name, value in options.items():
            words.append("--" + "no-" * (value is False) + name.replace("_", "-"))
            if not isinstance(value, bool):
                words += value if isinstance(value, list) else [str(value)]
        return shlex.join(words)

    def allow(self, source: str, *names: str) -> None:
        """Refuse any option but `names`, which would otherwise be ignored."""
        for name in SPECIFIC:
            if name not in names and (value := getattr(self, name)) is not None:
                raise ValueError(f"{self.spell(**{name: value})} does not apply to {source}")
