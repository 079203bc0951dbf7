"""A throwaway copy of PostgreSQL with the built extension in it.

PostgreSQL finds its libraries and scripts relative to its own executable, so a copy of its tree
takes an extension without any change to the original, and without any privilege.
"""

import os
import pwd
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

PROJECT = Path(__file__).resolve().parent.parent


class Installation:
    """A copy of the PostgreSQL that PG_CONFIG names, which lasts for a `with` block."""

    def __init__(self) -> None:
        self.owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        """Whom servers run as when we are root, which PostgreSQL refuses to be."""
        self.root = Path(tempfile.mkdtemp(prefix="graphhash-", dir=self._temporary_folder()))

    def __enter__(self) -> Self:
        _isolate_process()
        try:
            self._stage()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.root)

    def program(self, name: str) -> Path:
        return self._bin / name

    def private_folder(self) -> Path:
        """A new folder that only the servers' owner may enter."""
        folder = Path(tempfile.mkdtemp(prefix="", dir=self.root))
        if self.owner:
            os.chown(folder, self.owner.pw_uid, self.owner.pw_gid)
        return folder

    def as_owner(self) -> dict[str, Any]:
        """Arguments that make `subprocess` run a program as the servers' owner."""
        if not self.owner:
            return {"cwd": self.root}
        ids = {"user": self.owner.pw_uid, "group": self.owner.pw_gid, "extra_groups": []}
        return {"cwd": self.root, **ids}

    def _temporary_folder(self) -> Path:
        """The usual one, unless it is closed to the servers' owner."""
        usual = Path(tempfile.gettempdir())
        is_open = all(p.stat().st_mode & stat.S_IXOTH for p in (usual, *usual.parents))
        return usual if is_open or not self.owner else Path("/tmp")

    def _stage(self) -> None:
        self._bin = self._copy("--bindir")
        self._copy("--pkglibdir")
        self._copy("--sharedir")
        environment = os.environ | {"DESTDIR": str(self.root)}
        subprocess.run([PROJECT / "scripts/install"], env=environment, check=True)
        subprocess.run(["chmod", "-R", "u+w,a+rX", self.root], check=True)

    def _copy(self, pg_config_option: str) -> Path:
        pg_config = os.environ.get("PG_CONFIG", "pg_config")
        source = Path(subprocess.check_output([pg_config, pg_config_option], text=True).strip())
        copy = self.root / source.relative_to("/")
        unused = shutil.ignore_patterns("bitcode", "doc", "man", "*.a", "graphhash*")
        shutil.copytree(source, copy, symlinks=True, ignore=unused)
        return copy


def _isolate_process() -> None:
    """Keep libpq from the user's own servers, and let signals unwind the stack as Ctrl-C does."""
    for name in list(os.environ):
        if name.startswith("PG") and name != "PG_CONFIG":
            del os.environ[name]
    os.environ["PSQLRC"] = os.devnull
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
