"""Progress of long steps, on stderr so that reports on stdout stay clean."""

import sys
from collections.abc import Collection, Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
BAR = "{l_bar}{bar:30}| {elapsed}, {remaining} left"


def progress(items: Collection[T], step: str) -> Iterable[T]:
    """Show a bar as `items` are consumed, or where there is no terminal just name the step."""
    if sys.stderr.isatty():
        return tqdm(items, desc=step, bar_format=BAR, leave=False)
    announce(step)
    return items


def announce(step: str) -> None:
    print(f"{step} ...", file=sys.stderr)
