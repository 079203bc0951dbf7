"""The GraphHash examples on small generated molecules, and their SQL against NumPy."""

import pickle
import random
from argparse import Namespace

import networkx as nx
import numpy as np
import pytest
import torch
from psycopg import sql
from scipy.stats import ks_2samp

import graphhash
from bench import reference
from examples import exchangeability, molecules, retrieval, searches


def molecule(nodes):
    """A random tree with one more bond, and two kinds of atom."""
    graph = nx.empty_graph(nodes)
    graph.add_edges_from((node, random.randrange(node)) for node in range(1, nodes))
    graph.add_edge(*random.sample(range(nodes), 2))
    nx.set_node_attributes(graph, {node: random.choice("CCO") for node in graph}, "type")
    return graph


def write_tu(folder, graphs):
    whole = nx.disjoint_union_all(graphs)
    files = {
        "A": [f"{u + 1}, {v + 1}" for u, v in whole.to_directed().edges],
        "graph_indicator": [number for number, graph in enumerate(graphs, 1) for _ in graph],
        "node_labels": ["CO".index(atom) for _, atom in whole.nodes("type")],
        "node_attributes": ["7.5, 9.5"] * len(whole),
    }
    folder.mkdir()
    for name, lines in files.items():
        (folder / f"{folder.name}_{name}.txt").write_text("".join(f"{line}\n" for line in lines))


def write_aids(folder, graphs, train, layout):
    """The differences in atoms of each kind stand in for edit distances."""
    atoms = [[atom for _, atom in graph.nodes("type")] for graph in graphs]
    counts = np.array([[listed.count(kind) for kind in "CO"] for listed in atoms])
    distances = abs(counts[:, None] - counts).sum(-1)
    splits = ["train"] * train + ["test"] * (len(graphs) - train)
    if layout == "text":
        folder.mkdir()
        np.savetxt(folder / "ged.txt", distances, "%d")
        with (folder / "graphs.tsv").open("w") as file:
            for n, graph in enumerate(graphs):
                bonds = ",".join(f"{u}-{v}" for u, v in graph.edges)
                print(n, n, splits[n], ",".join(atoms[n]), bonds, sep="\t", file=file)
    else:
        for n, graph in enumerate(graphs):
            (raw := folder / "raw/AIDS700nef" / splits[n]).mkdir(parents=True, exist_ok=True)
            nx.write_gexf(graph, raw / f"{n}.gexf")
        pairs = {pair: int(distance) for pair, distance in np.ndenumerate(distances)}
        (folder / "raw/AIDS700nef/ged.pickle").write_bytes(pickle.dumps(pairs))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    random.seed(0)
    folder = tmp_path_factory.mktemp("molecules")
    write_tu(folder / "PTC_FR", [molecule(nodes) for nodes in (4, 20, 24, 26, 28, 30)])
    write_aids(folder / "AIDS700nef", [molecule(3 + n % 8) for n in range(114)], 100, "text")
    return folder


@pytest.fixture
def tables(data, server, db, tmp_path):
    """Runs an example, and reads the rows of each table that it wrote."""

    def tables(example, arguments):
        before = set(data.rglob("*"))
        places = ["--data", data, "--out", tmp_path, "--dsn", server.conninfo(db.info.dbname)]
        example.main([*map(str, places), *arguments.split()])
        assert set(data.rglob("*")) == before
        assert (tmp_path / f"{example.__name__.split('.')[1]}.png").exists()
        options = {"dtype": str, "delimiter": "|", "skip_header": 2, "autostrip": True, "ndmin": 2}
        return {md.stem: np.genfromtxt(md, **options)[:, 1:-1] for md in tmp_path.glob("*.md")}

    return tables


def as_networkx(graphs):
    return [graph.to_networkx() for graph in graphs.to_igraph()]


def test_relevance_is_containment_and_no_query_is_asked_twice(data):
    random.seed(1)
    task = molecules.subgraph_task(Namespace(data=data), "PTC_FR", size=20, query_count=10)
    corpus, queries = as_networkx(task.corpus), as_networkx(task.queries)
    assert all(nx.is_connected(graph) and 16 <= len(graph) <= 25 for graph in corpus)
    alike = nx.isomorphism.categorical_node_match("atom", None)
    matchers = [[nx.isomorphism.GraphMatcher(c, q, alike) for c in corpus] for q in queries]
    assert task.relevant.tolist() == [
        [m.subgraph_is_monomorphic() for m in row] for row in matchers
    ]
    assert sum(nx.is_isomorphic(a, b, alike) for a in queries for b in queries) == 10
    assert sorted(torch.cat([task.training, task.tuning, task.reported])) == list(range(10))


def test_a_small_set_gives_each_node_set_once_and_says_how_many(tmp_path, capsys):
    random.seed(2)
    chain = nx.path_graph(19)
    nx.set_node_attributes(chain, dict(enumerate("CCOCCCOOCOCCCCOCOOO")), "type")
    write_tu(tmp_path / "COX2", [chain])
    task = molecules.subgraph_task(Namespace(data=tmp_path), "COX2", size=100, query_count=1)
    assert (task.corpus.atoms > 0).sum(1).bincount()[16:].tolist() == [4, 3, 2, 1]
    assert "COX2 gave only 10 distinct node sets, not 100" in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r"COX2 gave only \d+ queries, not 100"):
        molecules.subgraph_task(Namespace(data=tmp_path), "COX2", size=100, query_count=100)


def test_a_missing_file_is_named_and_not_downloaded(tmp_path):
    (tmp_path / "AIDS700nef").mkdir()
    with pytest.raises(SystemExit, match=r"There is no .*/COX2/COX2_A\.txt"):
        molecules.subgraph_task(Namespace(data=tmp_path), "COX2", size=10, query_count=10)
    with pytest.raises(SystemExit, match=r"There is no .*/raw/AIDS700nef/train"):
        molecules.edit_task(Namespace(data=tmp_path))


def test_both_layouts_of_aids700nef_give_the_same_task(tmp_path):
    random.seed(3)
    graphs, tasks = [molecule(5) for _ in range(19)], []
    for layout in "text", "gexf":
        (data := tmp_path / layout).mkdir()
        write_aids(data / "AIDS700nef", graphs, 12, layout)
        before = set(data.rglob("*"))
        tasks.append(molecules.edit_task(Namespace(data=data)))
        assert set(data.rglob("*")) == before
    for task in tasks:
        assert task.queries.bonds.tolist() == [nx.to_numpy_array(g).tolist() for g in graphs]
        assert sorted(torch.cat([task.tuning, task.reported])) == list(range(12, 19))
    assert tasks[0].queries.atoms.equal(tasks[1].queries.atoms)
    assert tasks[0].truth.equal(tasks[1].truth)


@pytest.fixture(params=[0, 1], ids=["subgraph", "edit"])
def library(db, request):
    """Each query is a graph of the corpus."""
    graphhash.register(db)
    torch.manual_seed(0)
    corpus = [torch.rand(3 + n % 4, 6) for n in range(200)]
    return searches.Library(db, corpus, corpus[50:54], torch.rand(4, 200) < 0.2, request.param)


def test_mean_average_precision_follows_its_definition(library):
    expected = []
    for query, relevant in zip(library.queries, library.relevant.numpy(), strict=True):
        graphs = library.corpus[:70]
        distances = [reference.edit_distance(c, query, library.insert_cost) for c in graphs]
        ranks = np.flatnonzero(relevant[np.argsort(distances, kind="stable")]) + 1
        expected.append(sum(hits / rank for hits, rank in enumerate(ranks, 1)) / relevant.sum())
    score = library.score(sql.SQL("SELECT id FROM corpus ORDER BY id"), 70)
    assert score == (pytest.approx(np.mean(expected)), 70, 70, None)


def test_every_method_finds_a_graph_from_its_copy_and_is_charged_for_what_it_reads(library):
    library.db.execute("TRUNCATE relevant; INSERT INTO relevant SELECT id, id + 50 FROM queries")
    hashed = library.score(searches.sorted_hash(library), 10)
    assert hashed.map == 1
    assert 10 <= hashed.solved < hashed.retrieved <= hashed.entries
    assert library.score(searches.plain_hash(library, 0.7, 4, 10), 10)[1:3] == (10, 10)
    assert library.score(searches.learned_hash(library), 10)[1:] == (10, 10, 200)
    assert library.score(searches.hyperplanes(library, "sum", True), 1) == (1, 1, 1, None)
    assert library.score(searches.node_lookup(library, 64, 1, "<->"), 1) == (1, 1, 1, None)
    assert library.score(searches.random_order(library), 1) == (0, 1, 1, None)


def test_retrieval_measures_each_method_on_both_kinds_of_task(tables, db, monkeypatch):
    db.execute("CREATE TABLE corpus AS SELECT 7 AS mine; CREATE INDEX hashed ON corpus (mine)")
    for method, (build, grid) in searches.METHODS.items():
        few = {name: values[:2] if name == "pool" else values[:1] for name, values in grid.items()}
        monkeypatch.setitem(searches.METHODS, method, (build, few))
    found = tables(retrieval, "--sets PTC_FR AIDS700nef --graphs=200 --queries=20 --steps=20")
    assert found["retrieval-sets"][:, :2].tolist() == [["PTC_FR", "200"], ["AIDS700nef", "100"]]
    last = {(name, method): float(map) for name, method, map, *_ in found["retrieval-points"]}
    assert len(last) == len(found["retrieval"]) == 14
    for name in "PTC_FR", "AIDS700nef":
        assert last[name, "sorted hash"] > last[name, "random order"]
        assert last[name, "Fourier hash, learned"] > last[name, "random order"]
    assert db.execute("SELECT mine, 'hashed'::regclass FROM corpus").fetchall() == [(7, "hashed")]


def test_the_permutation_test_tells_unlike_coordinates_from_like(db):
    graphhash.register(db)
    rng = np.random.default_rng(0)
    like = (rng.normal(size=(30, 3)) + rng.normal(size=(30, 1))).astype("f4").round(1)
    db.execute("SELECT setseed(0)")
    for draws, exchangeable in (like, True), (like * np.float32([1, 1, 20]), False):
        [(gap, _, p)] = db.execute(exchangeability.PERMUTATION_TEST, [draws])
        assert gap == pytest.approx(max(ks_2samp(d, draws.ravel()).statistic for d in draws.T))
        assert (p > 0.01) == exchangeable


def test_exchangeability_finds_a_tilt_and_a_lone_coordinate_is_the_distance(tables, monkeypatch):
    monkeypatch.setattr(exchangeability, "TILT", 1e4)  # so that few seeds show it
    found = tables(exchangeability, "--models=40 --repeats=1 --widths 1 8 --steps=1")
    plain, tilted, _ = found["marginals"][:, -1].astype(float)
    assert tilted < 0.01 < plain
    one, eight = found["concentration"][:2, 1:].astype(float)
    assert one[:6].tolist() == [1, 1, 1, 1, 1, 0]
    assert eight[2] < eight[1] <= 1 < eight[3]
