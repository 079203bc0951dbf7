"""The Python client of graphhash, graph similarity search in PostgreSQL.

`graphhash.sqlalchemy`, `graphhash.plot` and `graphhash.torch` each need the extra of that name.
"""

from graphhash._drivers import register, register_asyncpg
from graphhash._load import load

__all__ = ["load", "register", "register_asyncpg"]
