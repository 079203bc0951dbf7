"""Recording a release in tests/released, and bringing it back under today's library."""

import re
import shutil

from packaging.version import Version

from harness.installation import PROJECT

RELEASED = PROJECT / "tests/released"
RELEASES = sorted((folder.name for folder in RELEASED.iterdir() if folder.is_dir()), key=Version)
[VERSION] = re.findall(r"default_version = '(.*)'", (PROJECT / "graphhash.control").read_text())
assert RELEASES, "with no release, every test of one would be skipped"


def up_to(release):
    return RELEASES[: RELEASES.index(release) + 1]


def stages(releases, *more):
    """Each release as it was, after an update if there is one, and at any `more` stages."""
    pairs = ((r, stage) for r in releases for stage in ("as released", "updated", *more))
    return [pair for pair in pairs if pair != (VERSION, "updated")]


def scripts_folder(installation):
    [control] = installation.root.rglob("graphhash.control")
    return control.parent


def offer(installation, release):
    """Let the installation's servers create the extension as a release's own script did."""
    script = RELEASED / release / f"graphhash--{release}.sql"
    installed = scripts_folder(installation) / script.name
    if not installed.exists():
        shutil.copyfile(script, installed)
        installed.chmod(0o644)
    unchanged = installed.read_bytes() == script.read_bytes()
    assert unchanged, f"{release} is released, so its SQL cannot change: see docs/contributing.md"


def go_back(installation, db, release):
    """Replace a database's extension, which nothing may use yet, by that of a release."""
    offer(installation, release)
    db.execute(f"DROP EXTENSION graphhash; CREATE EXTENSION graphhash VERSION '{release}'")
    assert version_in(db) == release


def update(db):
    db.execute("ALTER EXTENSION graphhash UPDATE")
    assert version_in(db) == VERSION


def version_in(db):
    [(version,)] = db.execute("SELECT extversion FROM pg_extension WHERE extname = 'graphhash'")
    return version
