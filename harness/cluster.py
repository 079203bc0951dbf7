"""A private server: a Unix socket in a folder of its own, and no TCP."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import psycopg
from psycopg import pq, sql
from psycopg.conninfo import make_conninfo
from psycopg.rows import TupleRow

from harness.installation import Installation

Connection = psycopg.Connection[TupleRow]
Settings = Mapping[str, object]
Shutdown = Literal["smart", "fast", "immediate"]

SUPERUSER = "postgres"
PATIENCE = 120  # seconds
DEFAULTS: Settings = {"listen_addresses": "", "fsync": "off"}
SHUTDOWN_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}
CRASH = re.compile(r"^.*(?:PANIC:|TRAP:|terminated by signal|terminating any other).*$", re.M)


class Cluster:
    """A server that runs for a `with` block, after which its data is gone.

    `settings` override postgresql.conf and `wrapper` is a command to run the server under; a change
    to either takes effect at the next start. The variable SERVER_WRAPPER gives such a command for
    every server, as scripts/memcheck does. With `primary`, the cluster is a streaming hot standby
    of that one, and begins with its settings.
    """

    def __init__(
        self,
        installation: Installation,
        settings: Settings | None = None,
        *,
        wrapper: Sequence[str] = (),
        primary: "Cluster | None" = None,
    ) -> None:
        self.installation = installation
        self.settings: dict[str, object] = dict(primary.settings if primary else DEFAULTS)
        self.settings.update(settings or {})
        self.wrapper = wrapper
        self.primary = primary
        self.folder = installation.private_folder()
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self._postmaster: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop("immediate")
        shutil.rmtree(self.folder, ignore_errors=True)  # an interrupted initdb may be at it too

    @property
    def pid(self) -> int:
        """The postmaster's process id."""
        if not self._postmaster:
            raise RuntimeError("the server is not running")
        return self._postmaster.pid

    def start(self) -> None:
        """Start the server, and wait until it accepts connections."""
        if self._postmaster and self._postmaster.poll() is None:
            raise RuntimeError("the server is already running")
        wrappers = [*self.wrapper, *shlex.split(os.environ.get("SERVER_WRAPPER", ""))]
        with self.log.open("ab") as log:
            # In a session of its own, so that Ctrl-C at a psql prompt does not shut it down.
            postmaster = self._postmaster = subprocess.Popen(
                [*wrappers, self.installation.program("postgres"), *self._options()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.installation.as_owner(),
            )

        def is_ready() -> bool:
            if postmaster.poll() is not None:
                raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")
            return pq.PGconn.ping(self.conninfo().encode()) == pq.Ping.OK

        wait_until(is_ready, "the server to start")

    def stop(self, mode: Shutdown = "fast") -> None:
        """Stop the server as `pg_ctl stop --mode` would, if it is running."""
        if self._postmaster:
            self._postmaster.send_signal(SHUTDOWN_SIGNALS[mode])
            self._postmaster.wait(PATIENCE)
            self._postmaster = None

    def kill(self, first: int | None = None) -> None:
        """End all the server's processes with SIGKILL, beginning with its backend `first`."""
        # A stopped postmaster forks no child and reaps none, so no process id can be reused.
        os.kill(self.pid, signal.SIGSTOP)
        if first and _parent_if_alive(first) == self.pid:
            os.kill(first, signal.SIGKILL)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)
        backends = children(self.pid)
        for child in backends:
            os.kill(child, signal.SIGKILL)
        wait_until(lambda: not any(map(_parent_if_alive, backends)), "the backends to die")
        os.kill(self.pid, signal.SIGKILL)
        self.stop("immediate")

    def restart(self, mode: Shutdown = "fast") -> None:
        self.stop(mode)
        self.start()

    def run_alone(self, script: str, dbname: str, wrapper: Sequence[str] = ()) -> None:
        """Stop the server, run SQL in single-user mode under `wrapper`, and start it again.

        This is the way to use QEMU before 8.0, which misaligns the stack in signal handlers: up to
        PostgreSQL 15 that is where the postmaster forks its children, and they crash. The script
        is one transaction with no blank line in it, and should leave its results in tables.
        """
        self.stop()
        postgres = self.installation.program("postgres")
        _run(
            [*wrapper, postgres, "--single", "-j", *self._options(), "--exit_on_error=on", dbname],
            input=script,
            **self.installation.as_owner(),
        )
        self.start()

    def catch_up(self) -> None:
        """Wait until this standby has replayed all that its primary has written."""
        if not self.primary:
            raise RuntimeError("only a standby can catch up")
        with self.primary.connect() as primary, self.connect() as standby:
            written = primary.execute("SELECT pg_current_wal_lsn()").fetchone()
            replayed = "SELECT WHERE pg_last_wal_replay_lsn() >= %s::pg_lsn"
            wait_until(lambda: standby.execute(replayed, written).rowcount == 1, "WAL replay")

    def crashes(self) -> list[str]:
        """The lines of the log that tell of a crashed process."""
        return CRASH.findall(self.log.read_text(errors="replace"))

    def conninfo(self, dbname: str = "postgres") -> str:
        return make_conninfo(host=str(self.folder), port=5432, user=SUPERUSER, dbname=dbname)

    def connect(self, dbname: str = "postgres", **options: Any) -> Connection:
        """A connection as the superuser, in autocommit, unless psycopg's `options` differ."""
        return psycopg.connect(self.conninfo(dbname), **{"autocommit": True, **options})

    def create_database(self, name: str) -> Connection:
        """Create a database with the extension in it, and connect to that."""
        with self.connect() as admin:
            admin.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        connection = self.connect(name)
        connection.execute("CREATE EXTENSION graphhash")
        return connection

    def drop_database(self, name: str) -> None:
        with self.connect() as admin:
            admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))

    def environment(self) -> dict[str, str]:
        """The process environment in which client programs reach this server."""
        return os.environ | {"PGHOST": str(self.folder), "PGPORT": "5432", "PGUSER": SUPERUSER}

    def run(self, program: str, *arguments: str | Path, **options: Any) -> str:
        """Run psql, pg_dump or the like against this server, and return what it printed.

        `options` go to `subprocess.run`. A failure raises an error with the program's message.
        """
        command: list[str | Path] = [self.installation.program(program), *arguments]
        return _run(command, **{"env": self.environment(), **options})

    def _options(self) -> list[str]:
        settings = {**self.settings, "unix_socket_directories": self.folder}
        return ["-D", str(self.data), *(f"--{name}={value}" for name, value in settings.items())]

    def _create(self) -> None:
        owner = self.installation.as_owner()
        common = [f"--pgdata={self.data}", f"--username={SUPERUSER}", "--no-sync"]
        if self.primary:
            self.primary.run("pg_basebackup", *common, "-R", "--checkpoint=fast", **owner)
        else:
            self.run("initdb", *common, "--auth=trust", "--encoding=UTF8", "--no-locale", **owner)


def children(parent: int) -> list[int]:
    everyone = [int(entry.name) for entry in Path("/proc").glob("[0-9]*")]
    return [pid for pid in everyone if _parent_if_alive(pid) == parent]


def _parent_if_alive(pid: int) -> int | None:
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return None
    return None if state == b"Z" else int(parent)


def _run(command: Sequence[str | Path], **options: Any) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} ended with status {result.returncode}:\n{result.stderr}")
    return str(result.stdout)


def wait_until(condition: Callable[[], object], what: str, timeout: float = PATIENCE) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
