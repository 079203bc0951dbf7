"""Running a Python target under atheris, with its folders where cargo-fuzz has its own."""

import hashlib
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import atheris

HERE = Path(__file__).parent


def run(
    name: str, target: Callable[[bytes], None], seeds: Iterable[bytes], flags: list[str]
) -> None:
    """Never returns. `flags` are libFuzzer's, or else files on which to run the target once."""
    corpus, artifacts = HERE / "corpus" / name, HERE / "artifacts" / name
    for folder in (corpus, artifacts):
        folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    inputs = [str(corpus)] if all(flag.startswith("-") for flag in flags) else []
    atheris.Setup([sys.argv[0], f"-artifact_prefix={artifacts}/", *flags, *inputs], target)
    atheris.Fuzz()
