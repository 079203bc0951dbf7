"""The Python client of graphhash, graph similarity search in PostgreSQL.

Its modules `django`, `plot`, `sqlalchemy` and `torch` each need the extra of that name.
"""

from graphhash._drivers import register
from graphhash._drivers.for_asyncpg import register_asyncpg
from graphhash._graph import labelgraph
from graphhash._load import load

__all__ = ["labelgraph", "load", "register", "register_asyncpg"]
