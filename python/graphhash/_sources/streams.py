"""Opening a file that may be compressed."""

import bz2
import codecs
import gzip
import lzma
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def format_of(path: Path) -> str:
    """The suffix, or the one before that of a compression."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in COMPRESSIONS else suffix


def open_bytes(path: Path) -> IO[bytes]:
    return COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb")


@contextmanager
def open_zip(path: Path) -> Iterator[ZipFile]:
    """Raises BadZipFile too for a password or a compression that Python lacks."""
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(ZipFile(path))
            for member in archive.infolist():
                archive.open(member).close()
        except RuntimeError as error:
            raise BadZipFile(error) from None
        yield archive


def open_text(path: Path, encoding: str, newline: str | None = None) -> IO[str]:
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise ValueError(error) from None
    opener = COMPRESSIONS.get(path.suffix.lower(), open)
    return opener(path, "rt", encoding=encoding, newline=newline)
