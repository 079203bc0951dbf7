"""The packages that only some uses need."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    package = module.partition(".")[0]
    if not find_spec(package):
        raise ImportError(f"{purpose} needs {package}: pip install 'graphhash[{extra}]'")
    return import_module(module)
