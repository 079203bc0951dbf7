"""Record the built library as a release: see "Releasing" in docs/contributing.md."""

import json
import shutil
import sys

from indexed import index_info
from queries import scalar

from harness import Cluster, Installation
from harness.installation import PROJECT
from releases import RELEASED, VERSION, files, filters, labelled, matrices, programs, surface

FOLDER = RELEASED / VERSION


def record_storage(cluster):
    with cluster.create_database("stored") as db:
        schema = [*matrices.schema(), *labelled.SCHEMA, *filters.SCHEMA]
        for statement in schema:
            db.execute(statement)
        forms = matrices.fill_forms(db)
        tables = {table: matrices.fill_table(db, table) for table in matrices.TABLES}
        graphs = labelled.fill(db)
        filters.fill(db)
        oids, members = files.take(cluster, db)
        for table, facts in (tables | {"graphs": graphs}).items():
            facts["info"] = index_info(db, f"{table}_index")
        db.execute(matrices.DEPENDANTS + ";" + labelled.DEPENDANTS)
        server = scalar(db, "SHOW server_version")

    # Unlike a script, which may have commands that only a recent psql knows.
    dump = cluster.folder / "dump"
    cluster.run("pg_dump", "--format=custom", "--compress=0", f"--file={dump}", "stored")
    facts = {"server": server, "schema": schema, "oids": oids, "forms": forms, "tables": tables}
    facts["graphs"] = graphs
    members |= {"dump": dump.read_bytes(), "facts.json": json.dumps(facts).encode()}
    files.pack(FOLDER / "stored.tar.xz", members)


def record_answers(cluster):
    with cluster.create_database("program") as db:
        (FOLDER / "surface.json").write_text(json.dumps(surface.describe(db), indent=2) + "\n")
        (FOLDER / "program.out").write_text(programs.run_sql(db, VERSION), "utf-8")
    for name in ("client", "extras"):
        with cluster.create_database(name) as db:
            printed = programs.run_python(cluster, db, VERSION, name)
        (FOLDER / f"{name}.out").write_text(printed, "utf-8")


def main():
    if not (FOLDER / "program.sql").exists():
        sys.exit(f"Write the programs in {FOLDER} first, to use all that {VERSION} adds.")
    if (FOLDER / "stored.tar.xz").exists():
        sys.exit(f"{VERSION} is recorded. If it is not released yet, delete its stored.tar.xz.")
    shutil.copy(PROJECT / f"sql/graphhash--{VERSION}.sql", FOLDER)
    with Installation() as installation, Cluster(installation) as cluster:
        record_answers(cluster)
        record_storage(cluster)


if __name__ == "__main__":
    main()
