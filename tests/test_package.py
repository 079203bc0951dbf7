"""The .deb and the wheel work away from the checkout, and everything names the same version."""

import json
import re
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from queries import scalar
from releases import VERSION

from harness import Cluster, Installation
from harness.installation import PROJECT


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options).strip()


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this system has no dpkg-dev")
    folder = tmp_path_factory.mktemp("deb")
    output(PROJECT / "scripts/deb", folder, umask=0o077)
    [path] = folder.iterdir()
    return path


def test_every_manifest_has_the_extensions_version():
    meta = json.loads((PROJECT / "META.json").read_text())
    provided = meta["provides"]["graphhash"]
    cargo = tomllib.loads((PROJECT / "Cargo.toml").read_text())["workspace"]["package"]
    client = tomllib.loads((PROJECT / "python/pyproject.toml").read_text())["project"]
    assert [manifest["version"] for manifest in (meta, provided, cargo, client)] == [VERSION] * 4
    assert provided["file"] == f"sql/graphhash--{VERSION}.sql"
    assert (PROJECT / provided["docfile"]).exists()


def test_the_deb_holds_what_is_installed_stripped_and_readable(deb, tmp_path, monkeypatch, db):
    package = f"postgresql-{db.info.server_version // 10000}-graphhash"
    assert deb.name.startswith(f"{package}_{VERSION}-1_")
    assert re.search(r"\blibc6 \(>= ", output("dpkg-deb", "--field", deb, "Depends"))
    for line in output("dpkg-deb", "--contents", deb).splitlines():
        assert re.match(r"(.rwxr-xr-x|-rw-r--r--) root/root ", line)

    installed, packed = tmp_path / "installed", tmp_path / "packed"
    monkeypatch.setenv("DESTDIR", str(installed))
    output(PROJECT / "scripts/install")
    output("dpkg-deb", "--extract", deb, packed)
    (packed / f"usr/share/doc/{package}/copyright").unlink()
    assert files(packed) == files(installed)
    [library] = packed.rglob("graphhash.so")
    assert ".symtab" not in output("readelf", "--sections", library)


def test_a_server_searches_with_the_debs_files(deb):
    with Installation() as installation:
        for path in [*installation.root.rglob("graphhash?*")]:
            if path.is_file():
                path.unlink()
        output("dpkg-deb", "--extract", deb, installation.root)
        with Cluster(installation) as cluster, cluster.create_database("packaged") as db:
            db.execute("""
                CREATE TABLE g AS SELECT id, ARRAY[id]::nodematrix(1) AS embedding
                FROM generate_series(1, 1000) AS id;
                CREATE INDEX ON g USING graphhash (embedding); SET enable_seqscan = off""")
            assert scalar(db, "SELECT id FROM g ORDER BY embedding <-> '[[7.2]]' LIMIT 1") == 7
            assert scalar(db, "SELECT assignments_solved FROM graphhash_last_scan()") > 0


def test_the_wheel_holds_the_whole_client_and_loads_a_file(tmp_path, server, db):
    source, site = tmp_path / "python", tmp_path / "site"
    leftovers = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
    shutil.copytree(PROJECT / "python", source, ignore=leftovers)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    output(*pip, "wheel", *offline, "--no-build-isolation", source, cwd=tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    output(*pip, "install", *offline, "--no-compile", "--target", site, wheel)
    assert files(site / "graphhash") == files(source / "graphhash")

    np.savez(tmp_path / "graphs.npz", x=np.float32([[1, 2], [3, 4], [5, 6]]), ptr=[0, 2, 3])
    environment = server.environment() | {"PGDATABASE": db.info.dbname, "PYTHONPATH": str(site)}
    command = [site / "bin/graphhash", "load", "graphs.npz", "--table", "loaded"]
    output(*command, cwd=tmp_path, env=environment)
    loaded = db.execute("SELECT embedding FROM loaded ORDER BY id").fetchall()
    assert loaded == [("[[1,2],[3,4]]",), ("[[5,6]]",)]
