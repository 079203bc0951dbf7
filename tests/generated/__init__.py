"""Random tables and queries, whose answers with the index must be those without it.

One seed decides a table, the changes to it and the queries between them. `trial` runs them.
"""
