"""Opening a file that may be compressed."""

import bz2
import codecs
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def format_of(path: Path) -> str:
    """The suffix, or the one before that of a compression."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in COMPRESSIONS else suffix


def open_bytes(path: Path) -> IO[bytes]:
    return COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb")


def open_text(path: Path, encoding: str, newline: str | None = None) -> IO[str]:
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise ValueError(error) from None
    opener = COMPRESSIONS.get(path.suffix.lower(), open)
    return opener(path, "rt", encoding=encoding, newline=newline)
