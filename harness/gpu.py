"""The GPU's helper programs, and servers that run the worker."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness.cluster import Connection, wait_until
from harness.installation import PROJECT

BUILT = PROJECT / "target/release"
HELPER = BUILT / "graphhash-gpu"
HOST_HELPER = BUILT / "graphhash-gpu-host"
PRELOAD = {"shared_preload_libraries": "graphhash"}


def nvrtc_folders() -> list[Path]:
    """Where pip has installed NVRTC, if it has. The folder's name depends on the release."""
    found = (Path(path).glob("nvidia/*/lib/libnvrtc.so.*") for path in sys.path)
    return [library.parent for libraries in found for library in libraries]


def library_path(*first: Path) -> str:
    folders = [*first, *nvrtc_folders(), os.environ.get("LD_LIBRARY_PATH")]
    return ":".join(str(folder) for folder in folders if folder)


def trials(*arguments: str | Path, libraries: str | None = None) -> bytes:
    """What `gpu-trials` prints. A failure raises an error with all that it said."""
    environment = os.environ | {"LD_LIBRARY_PATH": libraries or library_path()}
    command = [BUILT / "gpu-trials", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, check=False)
    if result.returncode != 0:
        raise RuntimeError((result.stdout + result.stderr).decode(errors="replace"))
    return result.stdout


def status(db: Connection) -> dict[str, Any]:
    [(row,)] = db.execute("SELECT to_jsonb(s) FROM graphhash_gpu_status() AS s")
    return row


def wait_until_ready(db: Connection) -> str:
    """Returns the name of the device, or raises an error if there is none."""
    wait_until(lambda: status(db)["state"] in ("ready", "unavailable"), "the GPU worker")
    found = status(db)
    if found["state"] != "ready":
        raise RuntimeError(f"the server has no GPU: {found['reason']}")
    return found["device"]
