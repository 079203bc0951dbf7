"""Halting a backend at a chosen write, however busy the machine is."""

import fcntl
import os
import signal
import time
from pathlib import Path

from harness.cluster import PATIENCE


def halt_at_size(db, statement, file, size):
    """Start `statement`, and leave its backend stopped by the write that gives `file` that size.

    The kernel stops the backend at every write in the file's folder, before the write returns.
    """
    pid, deadline = db.info.backend_pid, time.monotonic() + PATIENCE
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        fcntl.fcntl(folder, fcntl.F_SETOWN, pid)
        fcntl.fcntl(folder, fcntl.F_SETSIG, signal.SIGSTOP)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_MODIFY | fcntl.DN_MULTISHOT)
        db.pgconn.send_query(statement.encode())
        while time.monotonic() < deadline:
            if "State:\tT" not in Path(f"/proc/{pid}/status").read_text():
                time.sleep(1e-4)
            elif file.stat().st_size < size:
                os.kill(pid, signal.SIGCONT)
            else:
                return
        raise TimeoutError(f"{file} did not grow to {size} bytes")
    finally:
        os.close(folder)
