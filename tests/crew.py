"""Sessions that each repeat one job in a thread, for the length of a `with` block."""

import itertools
import re
import threading
import time

import numpy as np
import psycopg

from harness.cluster import PATIENCE, wait_until

seeds = itertools.count()


class Crew:
    """A job takes a connection and a random generator. The block fails if any job does."""

    def __init__(self, cluster, database, jobs):
        self.cluster, self.database = cluster, database
        self._stopping, self._killed, self._errors = threading.Event(), False, []
        self._threads = [
            threading.Thread(target=self._repeat, args=(job, next(seeds)), daemon=True)
            for job in jobs
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        deadline = time.monotonic() + PATIENCE
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        if self._errors:
            self._errors[0].add_note(f"The server's log ends:\n{self._log()[-3000:]}")
            raise self._errors[0]
        assert not any(thread.is_alive() for thread in self._threads), "a session hangs"

    def work_for(self, seconds):
        """Wait that long, or until a job fails."""
        self._stopping.wait(seconds)

    def work_until(self, condition, what):
        """Wait for a condition, or until a job fails."""
        wait_until(lambda: self._stopping.is_set() or condition(), what)

    def kill_server(self, first=None):
        self._killed = True
        self.cluster.kill(first)

    def _repeat(self, job, seed):
        rng = np.random.default_rng(seed)
        while not self._stopping.is_set():
            pid = None
            try:
                with self.cluster.connect(self.database) as db:
                    pid = db.info.backend_pid
                    while not self._stopping.is_set():
                        job(db, rng)
            except Exception as error:
                is_lost = isinstance(error, psycopg.OperationalError)
                if is_lost and self._had_recovery_conflict(pid):
                    continue
                self._stopping.set()
                if not (is_lost and self._killed):
                    self._errors.append(error)

    def _log(self):
        return self.cluster.log.read_text(errors="replace")

    def _had_recovery_conflict(self, pid):
        """The client may see only a closed socket, so ask the log."""
        conflict = rf"\[{pid}\] (ERROR|FATAL): .* due to conflict with recovery"
        return self.cluster.primary and re.search(conflict, self._log())
