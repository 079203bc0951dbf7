"""Shorthand for running one statement and looking at what came of it."""

import time

import psycopg
import pytest


def scalar(db, statement, *parameters):
    """The only value of the only row."""
    [(value,)] = db.execute(statement, parameters or None).fetchall()
    return value


def failure(db, statement, *parameters):
    """The diagnostics of a statement that must fail."""
    with pytest.raises(psycopg.Error) as raised:
        db.execute(statement, parameters or None)
    return raised.value.diag


def buffers_read(db, statement):
    """How many times a statement touches a shared buffer, once the catalog caches are warm."""
    db.execute(statement)
    plan = scalar(db, f"EXPLAIN (ANALYZE, BUFFERS, FORMAT json) {statement}")[0]["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


def seconds_to_cancel(db, statement):
    """How long a slow statement runs under a timeout of 200 ms."""
    db.execute("SET statement_timeout = '200ms'")
    start = time.monotonic()
    error = failure(db, statement)
    elapsed = time.monotonic() - start
    db.execute("RESET statement_timeout")
    assert error.message_primary == "canceling statement due to statement timeout"
    return elapsed
