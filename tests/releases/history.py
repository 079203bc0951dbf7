"""Giving a recorded index the pages that each of its writers leaves."""

from indexed import index_info
from queries import scalar

BUILT, LAST = 150, 50


def live_through(db, table, count, insert):
    """Build the index, insert until it splits, vacuum, and insert again.

    `insert(first, stop)` adds the rows with those ids. Returns the ids that are left, and what
    the index was like along the way.
    """
    index, history = f"{table}_index", {}
    insert(0, BUILT)
    db.execute(f"REINDEX TABLE {table}")
    history["built"] = index_info(db, index)
    insert(BUILT, count - LAST)
    history["grown"] = index_info(db, index)
    deleted = {id for (id,) in db.execute(f"DELETE FROM {table} WHERE id % 3 = 0 RETURNING id")}
    db.execute(f"VACUUM (INDEX_CLEANUP ON) {table}")
    history["vacuumed"] = index_info(db, index)
    insert(count - LAST, count)
    assert scalar(db, "SELECT graphhash_check(%s)", index) == count - len(deleted)
    return [id for id in range(count) if id not in deleted], history
