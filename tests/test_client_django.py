"""A Django project with both types, on each of its drivers. Its settings need their own process."""

import pytest
from client import start_python

from harness.installation import PROJECT


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_a_django_project(server, db, tmp_path, monkeypatch, driver):
    db.execute("DROP EXTENSION graphhash")
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    project = PROJECT / "tests/client_django_project.py"
    python = start_python(server, db, project, driver, tmp_path)
    output, errors = python.communicate()
    assert (python.returncode, output.splitlines()[-1:]) == (0, [driver]), errors
