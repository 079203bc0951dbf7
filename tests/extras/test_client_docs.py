"""The Python in the tutorial and the reference runs, and prints what the page shows."""

import manual
import matplotlib.pyplot as plt
import pytest
from client import stored
from spaces import close_to

from bench import reference


@pytest.fixture
def run_page(server, db, tmp_path, monkeypatch, capsys):
    """Gives the page's variables."""
    for name, value in (server.environment() | {"PGDATABASE": db.info.dbname}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    variables = {}

    def run_page(name, shows_output=True):
        for code, shown in manual.examples_and_outputs(manual.page(f"docs/{name}"), "python"):
            exec(code, variables)
            assert capsys.readouterr().out == shown or not shows_output
        return variables

    yield run_page
    variables["conn"].close()
    plt.close("all")


def test_the_tutorial(run_page, tmp_path):
    page = run_page("tutorial.md")
    x, query = page["x"].detach(), page["query"].detach().numpy()
    graphs = dict(zip(page["molecules"], x.split(page["batch"].ptr.diff().tolist()), strict=True))
    del graphs["aniline"]
    nearest = sorted((reference.edit_distance(g.numpy(), query), id) for id, g in graphs.items())
    assert page["hits"] == [(id, close_to(distance)) for distance, id in nearest[:3]]
    assert page["nsa"] == close_to(
        reference.nsa(x.numpy(), page["nodes"].detach().numpy(), 1, True)
    )
    assert plt.imread(tmp_path / "matching.png").std() > 0


def test_the_reference(run_page, db, tmp_path):
    page = run_page("python.md")
    page["engine"].dispose()
    assert page["same"].tolist() == page["x"].tolist()
    assert page["is_ethanol"] and len(page["benzene"]) == 6
    assert list(stored(db, "graphs")) == [0, 1, 2, 3, 4, 5, 100]
    assert sorted(page["ids"]) == [0, 2, 4, 100]
    assert plt.imread(tmp_path / "edits.png").std() > 0
    assert page["distances"].shape == (2, 3)
    assert page["nodes"].grad.any()
    assert page["encoder"].weight.grad.any()


def test_the_model_in_a_loop_of_ones_own(run_page):
    assert run_page("models.md")["loss"] < 0.1


def test_near_duplicate_code(run_page):
    pairs = run_page("syntax-trees.md", shows_output=False)["pairs"]
    assert sum((module, other) == ("bz2", name) for name, _, module, other, _ in pairs) >= 3
