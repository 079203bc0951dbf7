"""The NSA paper's examples, on a small planted graph and on noisy stripes in place of digits."""

import gzip
import pickle
import struct

import numba
import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import to_dense_adj

from examples import attacks, autoencoders, common, convergence, cora, defences, layers

NODES, CLASSES, WORDS = 560, 3, 30  # Planetoid's format sets 500 nodes aside


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    labels = np.arange(NODES) % CLASSES
    x = rng.random((NODES, WORDS)) < np.where(
        np.arange(WORDS) % CLASSES == labels[:, None], 0.5, 0.1
    )
    y = np.eye(CLASSES)[labels]
    chance = np.where(labels == labels[:, None], 0.012, 0.001)
    upper = np.triu(rng.random((NODES, NODES)) < chance, 1)
    graph = {node: np.flatnonzero(row).tolist() for node, row in enumerate(upper | upper.T)}
    parts = {
        "x": x[:30],
        "y": y[:30],
        "allx": x[:460],
        "ally": y[:460],
        "tx": x[460:],
        "ty": y[460:],
    }
    (raw := folder / "cora/raw").mkdir(parents=True)
    for name, part in (parts | {"graph": graph}).items():
        (raw / f"ind.cora.{name}").write_bytes(pickle.dumps(part))
    (raw / "ind.cora.test.index").write_text("".join(f"{n}\n" for n in range(460, NODES)))

    digits = (np.arange(200) // 5 % 10).astype("u1")
    images = (rng.integers(50, size=(200, 6, 10)) + 200 * np.eye(10)[digits, None]).astype("u1")
    (folder / "MNIST").mkdir()
    for name, array in ("images-idx3", images), ("labels-idx1", digits):
        header = struct.pack(f">{array.ndim + 1}i", 0x800 + array.ndim, *array.shape)
        (folder / f"MNIST/t10k-{name}-ubyte.gz").write_bytes(
            gzip.compress(header + array.tobytes())
        )
    return folder


@pytest.fixture
def run(data, server, db, tmp_path):
    """Runs an example, checks that it leaves no trace, and returns its tables' rows by name."""

    def run(example, arguments):
        files = sorted(data.rglob("*"))
        dsn = server.conninfo(db.info.dbname)
        example.main([f"--data={data}", f"--out={tmp_path}", f"--dsn={dsn}", *arguments.split()])
        assert sorted(data.rglob("*")) == files
        kept = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        assert db.execute(kept).fetchall() == []
        assert list(tmp_path.glob("*.png"))
        return {path.stem: rows(path) for path in tmp_path.glob("*.md")}

    return run


def rows(path):
    lines = path.read_text().splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


@pytest.fixture
def graph(data):
    return cora.read(common.parser("").parse_args([f"--data={data}"]))


def test_layers_compares_every_pair_by_every_measure(run):
    tables = run(layers, "--epochs=2 --rtd-sample=10")
    layers_judged = {(test, measure): n.split()[-1] for test, measure, n, *_ in tables["layers"]}
    pairs = {"tasks": 4}
    for task in "classification", "links":
        pairs |= {f"{task}, seeds": 4, f"{task}, architectures": 6}
    assert layers_judged == {(t, m): str(8 * n) for t, n in pairs.items() for m in layers.MEASURES}


def test_a_twin_must_be_nearest_in_its_row_and_is_judged_again_in_its_column(db):
    db.execute("""
        CREATE TABLE scores AS SELECT 'seeds' AS test, 'GCN' AS pair, 'NSA' AS measure, *
        FROM (VALUES (1, 1, 1), (1, 2, 2), (2, 1, 8), (2, 2, 3)) AS cells (a, b, score)""")
    assert db.execute(layers.SUMMARISE).fetchall() == [("seeds", "NSA", "3 of 4", 2, 5)]


def test_convergence_follows_accuracy_and_a_batch_of_everything_is_the_whole(run):
    tables = run(convergence, f"--epochs=10 --trials=1 --batches 20 {NODES}")
    assert [float(row[1]) < 0 for row in tables["convergence"]] == [True] * 4
    whole, small, everything = tables["convergence-batches"]
    assert everything[1:4] == whole[1:4] != small[1:4]


def test_convergence_on_links_follows_roc_auc(run):
    tables = run(convergence, "--links --epochs=10")
    assert list(tables) == ["convergence-links"]
    assert [float(row[1]) < 0 for row in tables["convergence-links"]] == [True] * 4


def test_a_gradient_attack_does_more_harm_than_a_random_one(run):
    tables = run(attacks, "--epochs=15 --steps=15")
    wrong = {tuple(row[:3]): float(row[4]) for row in tables["attacks"]}
    assert len(wrong) == 12
    assert wrong["gradient", "evasion", "GCN"] > wrong["random", "evasion", "GCN"] + 0.2
    assert len(tables["attacks-nodes"]) == 15


def test_grand_and_prognn_are_attacked_on_request(run):
    tables = run(attacks, "--models GRAND ProGNN --subjects=2 --epochs=2 --steps=2")
    moved = [(row[2], float(row[5]) > 0) for row in tables["attacks"]]
    assert moved == [("GRAND", True), ("ProGNN", True)] * 4


def test_the_smallest_subjects_keep_their_papers_and_citations():
    edges = torch.tensor([[0, 1, 2, 3, 3, 5], [1, 0, 3, 2, 5, 3]])
    graph = Data(torch.eye(6).to_sparse(), edges, y=torch.tensor([0, 0, 0, 2, 1, 2]))
    part = cora.smallest_subjects(graph, 2)
    assert part.x.to_dense().argmax(1).tolist() == [3, 4, 5]
    assert (part.y.tolist(), part.edge_index.tolist()) == ([1, 0, 1], [[0, 2], [2, 0]])


def test_each_autoencoder_lowers_the_measure_that_it_is_trained_on(run, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling UMAP takes far longer than running it
    numba.config.reload_config()
    tables = run(autoencoders, "--epochs=3 --gcn-epochs=2 --roll=400 --rtd-sample=10 --rtd-rows=8")
    nsa = {row[0]: float(row[5]) for row in tables["autoencoders-mnist"]}
    assert max(nsa["NSA-AE"], nsa["NSA-AE, fixed scales"]) < nsa["AE"]
    assert {"UMAP", "TopoAE", "RTD-AE"} < nsa.keys()
    assert len(tables["autoencoders-times"]) == 5
    assert len(tables["autoencoders-links"]) == 16
    assert min(tables["autoencoders-roll"], key=lambda row: float(row[2]))[0] == "geodesic NSA-AE"


def test_missing_data_is_named(tmp_path):
    with pytest.raises(SystemExit, match=r"There is no .*cora/raw"):
        convergence.main([f"--data={tmp_path}"])


def test_a_users_table_of_the_same_name_is_left_alone(server, db, tmp_path):
    db.execute("CREATE TABLE scores AS SELECT 1 AS mine")
    dsn = server.conninfo(db.info.dbname)
    options = common.parser("").parse_args(["--data=.", f"--out={tmp_path}", f"--dsn={dsn}"])
    with common.session(options) as example:
        example.execute("CREATE TABLE scores (n int); INSERT INTO scores VALUES (2)")
    assert db.execute("TABLE scores").fetchall() == [(1,)]


def test_our_sage_layer_is_pygs(graph):
    ours, theirs = cora.SAGEConv(WORDS, 4), SAGEConv(WORDS, 4)
    theirs.lin_l.weight, theirs.lin_l.bias = ours.others.weight, ours.own.bias
    theirs.lin_r.weight = ours.own.weight
    expected = theirs(graph.x.to_dense(), graph.edge_index)
    torch.testing.assert_close(ours(graph.x, graph.edge_index), expected)


def test_svd_gcn_spreads_over_the_truncated_adjacency(graph):
    u, s, vt = torch.linalg.svd(to_dense_adj(graph.edge_index, max_num_nodes=NODES)[0].double())
    rank = defences.RANK
    looped = (u[:, :rank] * s[:rank] @ vt[:rank]).float() + torch.eye(NODES)
    degrees = looped.sum(1).clamp(min=1)
    spread = defences.low_rank(graph.x, graph.edge_index)(torch.eye(NODES), None)
    torch.testing.assert_close(spread, looped / degrees.outer(degrees).sqrt(), atol=1e-3, rtol=0)


def test_gnnguard_cuts_an_edge_between_unlike_nodes():
    x = torch.tensor([[1.0, 0], [1, 0], [0, 1]])
    path = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    spread = defences.guarded(x, path)(torch.eye(3), None)
    assert spread.tolist() == [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]
