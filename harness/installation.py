"""A throwaway copy of PostgreSQL with the built extension in it.

PostgreSQL finds its libraries and scripts relative to its own executable, so a copy of its tree
takes an extension without any change to the original, and without any privilege.
"""

import os
import pwd
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

PROJECT = Path(__file__).resolve().parent.parent


class Installation:
    """A copy of the PostgreSQL that `pg_config` or else PG_CONFIG names, for a `with` block.

    The extension in it is the one that has been built in the checkout `project`, if any.
    """

    def __init__(self, pg_config: Path | None = None, project: Path | None = PROJECT) -> None:
        self._project = project
        self.pg_config = str(pg_config or os.environ.get("PG_CONFIG", "pg_config"))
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
        return self._programs / name

    def add(self, destdir: Path) -> None:
        """Add an extension, which was installed under `destdir` for the same PostgreSQL."""
        for folder in _folders(self.pg_config):
            for file in filter(Path.is_file, Path(f"{destdir}{folder}").rglob("*")):
                copy = self.root / file.relative_to(destdir)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
                copy.chmod(0o755)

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
        programs, libraries, share = _folders(self.pg_config)
        unused = shutil.ignore_patterns("bitcode", "doc", "man", "*.a", "graphhash*")
        for folder in (programs, libraries, share):
            shutil.copytree(folder, f"{self.root}{folder}", symlinks=True, ignore=unused)
        self._programs = Path(f"{self.root}{programs}")

        if self._project:
            environment = os.environ | {"DESTDIR": str(self.root), "PG_CONFIG": self.pg_config}
            subprocess.run([self._project / "scripts/install"], env=environment, check=True)
        subprocess.run(["chmod", "-R", "u+w,a+rX", self.root], check=True)

        if share in _folders(self.program("pg_config")):
            for name in ("postgres", "initdb"):
                self._relocate(self.program(name), [libraries, share])

    def _relocate(self, program: Path, folders: list[str]) -> None:
        """Point a program that cannot find the copied folders by itself at them.

        conda writes its prefix into each binary over a longer placeholder, and pads with zeros.
        PostgreSQL, compiled for the placeholder's length, then no longer recognises its own
        layout. The padding leaves room to put our root in front of each path.
        """
        root, image = bytes(self.root), program.read_bytes()
        for folder in folders:
            padded = rb"(?<=\0)(%b[^\0]*)\0{%d}(?=\0)" % (re.escape(os.fsencode(folder)), len(root))
            image = re.sub(padded, lambda path: root + path[1], image)
        program.write_bytes(image)


def _folders(pg_config: str | Path) -> list[str]:
    options = ["--bindir", "--pkglibdir", "--sharedir"]
    return subprocess.check_output([pg_config, *options], text=True).splitlines()


def _isolate_process() -> None:
    """Keep libpq from the user's own servers, and let signals unwind the stack as Ctrl-C does."""
    for name in list(os.environ):
        if name.startswith("PG") and name != "PG_CONFIG":
            del os.environ[name]
    os.environ["PSQLRC"] = os.devnull
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
