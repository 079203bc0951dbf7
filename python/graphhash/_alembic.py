"""Making the migrations that Alembic generates run as they are, with no change to env.py."""

from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import comparators
from alembic.operations import ops


class CreateExtension(ops.ExecuteSQLOp):
    def __init__(self) -> None:
        super().__init__("CREATE EXTENSION IF NOT EXISTS graphhash")

    def reverse(self) -> ops.MigrateOperation:
        """Nothing, since another database may have had the extension before."""
        return ops.ModifyTableOps("", [])


def _is_ours(type_: Any) -> bool:
    return type(getattr(type_, "item_type", type_)).__module__ == "graphhash.sqlalchemy"


@comparators.dispatch_for("schema")
def _prepare(context: Any, upgrade: ops.UpgradeOps, _: Any) -> None:
    users_own = context.opts.get("render_item")

    def render_item(kind: str, item: Any, context: Any) -> Any:
        if kind == "type" and _is_ours(item):
            context.imports.add("import graphhash.sqlalchemy")
        return users_own(kind, item, context) if users_own else False

    context.opts["render_item"] = render_item
    if any(_is_ours(column.type) for table in context.sorted_tables for column in table.columns):
        installed = sa.text("SELECT true FROM pg_catalog.pg_extension WHERE extname = 'graphhash'")
        if not context.connection.scalar(installed):
            upgrade.ops.insert(0, CreateExtension())
