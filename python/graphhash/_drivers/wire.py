"""PostgreSQL's binary forms of a field and of an array."""

import struct
from collections.abc import Iterable, Sequence

NULL = b"\xff" * 4


def field(value: bytes | None) -> bytes:
    """A value as both COPY's binary format and a binary array hold it."""
    return NULL if value is None else len(value).to_bytes(4) + value


def binary_array(element_oid: int, shape: Sequence[int], fields: Iterable[bytes]) -> bytes:
    header = struct.pack(">iiI", len(shape), True, element_oid)  # True: it may have nulls
    bounds = (struct.pack(">ii", length, 1) for length in shape)
    return b"".join([header, *bounds, *fields])
