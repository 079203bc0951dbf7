"""Making a value refuse changes in place."""

import sys
from typing import Any, NoReturn

import numpy as np

from graphhash._graph import is_networkx


class FrozenAttributes(dict[str, Any]):
    """Its copies are plain dicts."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("this graph is frozen: change a copy, and assign that")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def freeze(value: Any) -> None:
    """Of an array or a NetworkX graph. Anything else stays as it is."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif is_networkx(value):
        # NetworkX's own freeze leaves the labels free.
        sys.modules["networkx"].freeze(value)
        for node, attributes in value._node.items():
            value._node[node] = FrozenAttributes(attributes)
        incoming = value._pred if value.is_directed() else value._adj
        for source, target, attributes in list(value.edges(data=True)):
            value._adj[source][target] = incoming[target][source] = FrozenAttributes(attributes)
