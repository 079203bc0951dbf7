"""What a load reads: files, and objects in memory. A fault in one is a ValueError.

A source is read without being told how only if it has one reading. `Report.doubt` is called for
each other reading, and stops the load unless release 0.1.0 documented the one that was taken.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.files import read_path
from graphhash._sources.memory import read_object


@contextmanager
def read(graphs: Any, report: Report, **dividers: ArrayLike | None) -> Iterator[Source]:
    given = {name: value for name, value in dividers.items() if value is not None}
    if not isinstance(graphs, str | os.PathLike):
        with read_object(graphs, given, report) as source:
            yield source
    elif given:
        raise ValueError(f"{' and '.join(given)} can divide an array, but not a file")
    else:
        with read_path(Path(graphs), report) as source:
            if source.total == 0:
                raise ValueError("the file holds no graphs")
            yield source
