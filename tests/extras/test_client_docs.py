"""The pages of the manual that need PyTorch or Matplotlib, from top to bottom."""

import manual
import matplotlib.pyplot as plt
from client import stored
from psycopg import sql
from queries import scalar
from reader import follow
from spaces import close_to

from bench import reference
from harness.queries import require_index


def test_no_other_page_needs_them():
    pages = {name: manual.runnable(name) for name in manual.PAGES}
    unfinished = [name for name in pages if manual.before_extras(pages[name]) != pages[name]]
    assert unfinished == ["docs/embeddings.md", "docs/python.md"]


def test_the_guide_to_embeddings_runs_and_its_models_survive_a_dump(db, restore, tmp_path):
    page = follow(manual.runnable("docs/embeddings.md"), db, tmp_path)
    graphs, query = page["graphs"][:500], page["query"]
    nearest = sorted((reference.edit_distance(g, query), id) for id, g in enumerate(graphs))
    assert page["hits"] == [(id, close_to(distance)) for distance, id in nearest[:3]]

    assert 0 < scalar(db, "SELECT nsa_tables('molecules', 'molecules_v2', center => true)") < 1
    *_, moved = manual.examples(manual.page("docs/embeddings.md"), "sql")
    require_index(db, sql.SQL(moved))

    insert = "INSERT INTO molecules VALUES (0, 'CCI')"
    rows = "SELECT m.embedding, v2.embedding FROM molecules m JOIN molecules_v2 v2 USING (id)"
    with restore() as restored:
        found = [set(c.execute(insert).execute(rows)) for c in (db, restored)]
    assert found[0] == found[1] and len(found[0]) == 31


def test_the_reference_of_the_client(db, tmp_path):
    page = follow(manual.runnable("docs/python.md"), db, tmp_path)
    plt.close("all")
    page["engine"].dispose()
    assert page["same"].tolist() == page["x"].tolist()
    assert page["is_ethanol"] and len(page["benzene"]) == 6
    assert list(stored(db, "graphs")) == [0, 1, 2, 3, 4, 5, 100]
    assert sorted(page["ids"]) == [0, 2, 4, 100]
    assert plt.imread(tmp_path / "edits.png").std() > 0
    assert page["distances"].shape == (2, 3)
    assert page["nodes"].grad.any()
    assert page["encoder"].weight.grad.any()
    assert page["loss"] < 0.1
