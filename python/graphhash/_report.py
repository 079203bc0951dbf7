"""Telling the user what a load chose, doubted, left out and skipped."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from tqdm import tqdm

from graphhash._options import Options


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [repr(name[:40]) for name in names]
    if len(shown) > most:
        return f"{', '.join(shown[: most - 2])}, ... {shown[-1]} ({len(shown):,} in all)"
    return ", ".join(shown)


class Report:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.found: list[str] = []  # the source's columns or arrays
        self.promised = False  # whether the manual of release 0.1.0 gave this source its reading
        self.has_chosen = False
        self.skipped = 0

    def chose(self, what: str, choice: str) -> None:
        self.has_chosen = True
        if self.options.dry_run or self.options.progress is not False:
            self._print(f"{what + ':':11}{choice}")

    def chose_ids(self, origin: str | None) -> None:
        self.chose("Ids", origin or "none from the source")

    def left_out(self, names: Sequence[str], keepable: Sequence[str] = ()) -> None:
        if names:
            keep = self.options.spell(keep=list(keepable) if len(keepable) <= 6 else ["*"])
            self.chose("Left out", listed(names, 40) + f" (see {keep})" * bool(keepable))

    def refusal(self, problem: str, *remedies: dict[str, Any], hint: str = "") -> ValueError:
        """The error for a source with no reading or several. A remedy is a set of options."""
        found = ", ".join(self.found[:40]) + ", ..." * (len(self.found) > 40)
        advice = self._advice(problem, remedies) + f". {hint}" * bool(hint)
        return ValueError(advice + f"\nFound: {found}" * bool(found))

    def doubt(self, problem: str, *remedies: dict[str, Any]) -> None:
        """There is another reading. That stops the load, unless this one was promised."""
        if not self.promised:
            raise self.refusal(problem, *remedies)
        self.warn(problem, *remedies)

    def warn(self, problem: str, *remedies: dict[str, Any]) -> None:
        message = self._advice(problem, remedies)
        if self.options.command:
            self._print(f"Warning:   {message}")
        else:
            warnings.warn(message, stacklevel=_depth_in_package())

    def bad(self, message: str) -> None:
        """A record has a fault."""
        if not self.options.skip_bad:
            raise ValueError(message) from None
        self.skipped += 1
        self._print(f"Skipped:   {message}")

    def _advice(self, problem: str, remedies: Sequence[dict[str, Any]]) -> str:
        spelled = [self.options.spell(**remedy) for remedy in remedies]
        return f"{problem}; give {', or '.join(spelled)}" if spelled else problem

    def _print(self, line: str) -> None:
        tqdm.write(line, sys.stdout if self.options.dry_run else sys.stderr)


def _depth_in_package() -> int:
    """The stack level of whoever called `load`."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals["__name__"].startswith(("graphhash.", "contextlib")):
        frame, depth = frame.f_back, depth + 1
    return depth
