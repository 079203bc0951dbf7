"""Running a statement in a backend that the system gives only so much more memory."""

import re
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psycopg

KB, MB = 1 << 10, 1 << 20
# Each limit, and the line of /proc/PID/status that it applies to. The second counts what
# vm.overcommit_memory = 2 does, and so also stops a heap within addresses that it already has.
LIMITS = {"addresses": (resource.RLIMIT_AS, "VmSize"), "data": (resource.RLIMIT_DATA, "VmData")}
SET_LIMIT = """
import resource, sys
for line in sys.stdin:
    pid, limit, size = map(int, line.split())
    print(resource.prlimit(pid, limit, (size, resource.prlimit(pid, limit)[1])), flush=True)
"""


def bytes_of(db, field):
    status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * KB


class Limiter:
    """Sets the limits of a server's backends. Only their owner is sure to be allowed to."""

    def __init__(self, installation):
        self._owner = installation.owner

    def __enter__(self):
        ids = self._owner and (self._owner.pw_gid, self._owner.pw_uid)
        become = f"import os, resource; os.setgid({ids[0]}); os.setuid({ids[1]})" if ids else ""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([sys.executable, "-c", become + SET_LIMIT], **pipes)
        return self

    def __exit__(self, *_):
        self._process.communicate()

    @contextmanager
    def capped(self, db, limit, headroom):
        """For a `with` block, the backend may grow by only `headroom` bytes."""
        number, field = LIMITS[limit]
        pid = db.info.backend_pid
        self._set(pid, number, bytes_of(db, field) + headroom)
        try:
            yield
        finally:
            if not db.broken:
                self._set(pid, number, resource.getrlimit(number)[0])

    def _set(self, *numbers):
        print(*numbers, file=self._process.stdin, flush=True)
        assert self._process.stdout.readline()


def outcome(db, statement):
    """A statement's rows, or the SQLSTATE of its error."""
    try:
        cursor = db.execute(statement, prepare=False)
        return cursor.fetchall() if cursor.description else []
    except psycopg.Error as error:
        if db.broken:
            raise
        return error.sqlstate
