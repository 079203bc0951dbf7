"""The binary form as docs/sql.md gives it, written apart from the client, and with no checks."""

import struct


def to_binary(rows):
    values = [value for row in rows for value in row]
    return struct.pack(f">ii{len(values)}f", len(rows), len(rows[0]), *values)
