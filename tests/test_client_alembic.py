"""Alembic's migrations run as they are generated."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from client import url
from queries import scalar

from graphhash.sqlalchemy import LabelGraph, NodeMatrix

ENV = """
from alembic import context

with context.config.attributes["engine"].connect() as connection:
    context.configure(connection, target_metadata=context.config.attributes["metadata"])
    with context.begin_transaction():
        context.run_migrations()
"""
COLUMNS = """SELECT array_agg(format_type(atttypid, atttypmod) ORDER BY attnum) FROM pg_attribute
             WHERE attrelid = 'g'::regclass AND attnum > 1 AND NOT attisdropped"""


def test_generated_migrations_go_up_and_down(db, tmp_path):
    db.execute("DROP EXTENSION graphhash")
    config = Config(tmp_path / "alembic.ini")
    command.init(config, tmp_path / "migrations")
    (tmp_path / "migrations/env.py").write_text(ENV)
    config = Config(tmp_path / "alembic.ini")
    engine = config.attributes["engine"] = sa.create_engine(url(db, "psycopg"))

    def migrate(*parts):
        metadata = config.attributes["metadata"] = sa.MetaData()
        sa.Table("g", metadata, sa.Column("id", sa.Integer, primary_key=True), *parts)
        command.revision(config, autogenerate=True)
        command.upgrade(config, "head")
        command.check(config)  # nothing is left to migrate
        return scalar(db, COLUMNS)

    assert migrate(
        sa.Column("e", NodeMatrix(4)),
        sa.Column("g", LabelGraph("text")),
        sa.Index("e_index", "e", postgresql_using="graphhash", postgresql_with={"hash": "fourier"}),
        sa.Index("g_index", "g", postgresql_using="graphhash"),
    ) == ["nodematrix(4)", "labelgraph"]
    assert scalar(db, "SELECT count(*) FROM pg_indexes WHERE indexdef ~ 'USING graphhash'") == 2
    assert migrate(sa.Column("e", NodeMatrix(8)), sa.Column("many", sa.ARRAY(NodeMatrix()))) == [
        "nodematrix(8)",
        "nodematrix[]",
    ]
    command.downgrade(config, "-1")
    assert scalar(db, COLUMNS) == ["nodematrix(4)", "labelgraph"]
    command.downgrade(config, "base")
    assert scalar(db, "SELECT to_regclass('g')") is None
    engine.dispose()
