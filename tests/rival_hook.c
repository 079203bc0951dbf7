/*
 * Another extension, whose hook runs after ours and makes a table's index paths anew, as
 * pg_hint_plan's does for a table that has a hint.
 */
#include "postgres.h"

#include "fmgr.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

PG_MODULE_MAGIC;

static set_rel_pathlist_hook_type earlier;

static void replace_paths(PlannerInfo* root, RelOptInfo* table, Index at, RangeTblEntry* entry) {
    if (earlier) earlier(root, table, at, entry);
    if (table->indexlist == NIL || entry->inh) return;
    table->pathlist = table->partial_pathlist = NIL;
    add_path(table, create_seqscan_path(root, table, table->lateral_relids, 0));
    create_index_paths(root, table);
}

PGDLLEXPORT void _PG_init(void) {
    earlier = set_rel_pathlist_hook;
    set_rel_pathlist_hook = replace_paths;
}
