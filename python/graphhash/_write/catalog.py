"""A table's columns, as the catalog describes them."""

from typing import NamedTuple

# Each column, with the type that lies under any domains.
COLUMNS = """
    WITH RECURSIVE c (name, type, modifier, has_default) AS (
        SELECT attname, atttypid, atttypmod, atthasdef OR attidentity <> ''
        FROM pg_catalog.pg_attribute WHERE attrelid = $1::regclass AND attnum > 0
        UNION ALL
        SELECT name, typbasetype, typtypmod, has_default
        FROM c JOIN pg_catalog.pg_type AS t ON t.oid = type WHERE typtype = 'd'
    )
    SELECT name, typname, nspname, t.oid, typcategory::text, modifier, has_default
    FROM c JOIN pg_catalog.pg_type AS t ON t.oid = type
    JOIN pg_catalog.pg_namespace AS n ON n.oid = typnamespace WHERE typtype <> 'd'
"""


class Column(NamedTuple):
    name: str
    type: str
    type_schema: str
    type_oid: int
    category: str  # pg_type's: S for strings, A for arrays
    modifier: int
    has_default: bool
