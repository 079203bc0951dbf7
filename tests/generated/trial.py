"""Running one seed's statements with and without the index, and judging their answers."""

import random
from collections import defaultdict

from generated.statements import random_change, random_query
from generated.table import Table

QUERIES_PER_TABLE = 50
NO_INDEX = {"enable_indexscan": "off", "enable_bitmapscan": "off"}
NO_HOOKS = {"graphhash.enable_hooks": "off"}
PLANS = [
    {},
    {"enable_seqscan": "off"},
    {"enable_seqscan": "off", "enable_sort": "off"},
    {"enable_seqscan": "off", "enable_sort": "off", "enable_bitmapscan": "off"},
    {"enable_seqscan": "off", "enable_sort": "off", "enable_material": "off"},
]
BITMAP = {"enable_seqscan": "off", "enable_indexscan": "off"}
PARALLEL = {"parallel_setup_cost": 0, "parallel_tuple_cost": 0, "min_parallel_table_scan_size": 0}
OUR_INDEXES = """SELECT pg_class.oid FROM pg_class JOIN pg_am ON pg_am.oid = relam
                 WHERE amname = 'graphhash' AND relkind = 'i'"""


class WrongAnswer(AssertionError):
    pass


class Trial:
    """Adds what it does to `counts`. `settings` apply to every run that may use the index."""

    def __init__(self, db, seed, counts, settings=None):
        self.db, self.seed, self.counts, self.settings = db, seed, counts, settings or {}
        self.rng = random.Random(seed)
        self.table, self.script = None, ""

    def run(self):
        try:
            self._run()
        except Exception as error:
            definition = ";\n".join(self.table.definition if self.table else [])
            error.add_note(f"Repeat with --seed={self.seed}.\n{definition};\n{self.script}")
            raise

    def _run(self):
        self.db.execute("SET jit = off")
        self.table = Table(self.db, self.rng)
        self._indexes = [oid for (oid,) in self.db.execute(OUR_INDEXES)]
        for _ in range(QUERIES_PER_TABLE):
            if self.rng.random() < 0.1:
                self._change()
            self._query()
        for index in self._indexes:
            self.db.execute("SELECT graphhash_check(%s::oid)", [index])
        self.counts["tables"] += 1

    def _query(self):
        statement = random_query(self.table)
        allowed, settings = self._reference(statement), self._some_settings(statement)
        found, used_index = self._execute(statement, statement.text, settings)
        judge(statement, found, allowed)
        without = self.rng.choice([NO_HOOKS, NO_HOOKS, NO_INDEX | {"enable_seqscan": "on"}])
        judge(statement, self._execute(statement, statement.text, settings | without)[0], allowed)

        traits = ["all", statement.shape, self.table.family.name]
        traits += ["partitioned"] * bool(self.table.partitioning)
        traits += ["prepared"] * (statement.parameters is not None)
        for trait in traits:
            self.counts[trait, "run"] += 1
            self.counts[trait, "used the index"] += used_index
            self.counts[trait, "and found rows"] += used_index and bool(found)

    def _change(self):
        rng, table = self.rng, self.table
        statement = random_change(table)
        allowed = self._reference(statement)
        with self.db.transaction(force_rollback=rng.random() < 0.2):
            found, _ = self._execute(statement, statement.text, self._some_settings(statement))
            judge(statement, found, allowed)
            table.insert(rng.choice([1, 1 + table.size // 8]))
        self.db.execute(rng.choice(["", "ANALYZE t", *["VACUUM (INDEX_CLEANUP on) t"] * 3]))
        self.counts["changes"] += 1

    def _some_settings(self, statement):
        rng = self.rng
        settings = rng.choice(PLANS + [BITMAP] * 2 * (not statement.is_ordered)) | {
            "graphhash.threads": rng.choice([1] * 7 + [3]),
            "work_mem": rng.choice(["4MB", "4MB", "64kB"]),
            "plan_cache_mode": rng.choice(["force_generic_plan"] * 2 + ["force_custom_plan"]),
        }
        if statement.shape in ("within", "join", "exists"):  # which approximation leaves exact
            settings["graphhash.candidates"] = rng.choice([0, 0, 1])
        return settings | (PARALLEL if rng.random() < 0.03 else {}) | self.settings

    def _reference(self, statement):
        allowed, used_index = self._execute(statement, statement.reference, NO_INDEX | NO_HOOKS)
        assert not used_index
        return allowed

    def _execute(self, statement, text, settings):
        """The rows, and whether the server counted a scan of one of our indexes."""
        scans = "SELECT " + " + ".join(f"pg_stat_get_xact_numscans({i})" for i in self._indexes)
        steps = [f"SET LOCAL {name} = '{value}'" for name, value in settings.items()]
        if statement.parameters is not None:
            constants, kinds = (
                f"({', '.join(parts)})" if parts else ""
                for parts in ([pair[n] for pair in statement.parameters] for n in (0, 1))
            )
            steps += ["DEALLOCATE ALL", f"PREPARE search {kinds} AS {text}"]
            text = f"EXECUTE search {constants}"
        self.script = ";\n".join([*steps, scans, text, scans])
        results = self.db.execute(self.script).results()
        before, rows, after = (result.fetchall() for result in results if result.description)
        return rows, after != before


def judge(statement, found, allowed):
    """Each group must have distinct rows of the reference, with the ranks of the wanted places."""
    rank_of = {row[:-1]: row[-1] for row in allowed}
    if strays := [row for row in found if row not in rank_of]:
        raise WrongAnswer(f"these rows do not belong: {strays[:10]}")
    if len(set(found)) < len(found):
        raise WrongAnswer(f"a row comes twice: {found[:100]}")
    groups = defaultdict(lambda: ([], []))
    for side, rows in enumerate([found, rank_of]):
        for row in rows:
            groups[row[0]][side].append(rank_of[row])
    for group, (ranks, all_ranks) in groups.items():
        if ranks != (wanted := sorted(all_ranks)[statement.window]):
            raise WrongAnswer(f"group {group} has the ranks {ranks}, and not {wanted}")
