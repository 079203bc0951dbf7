"""The graphs and models in the database that a release leaves behind, and what it made of them."""

from graphs import assorted, clique, graph, insert, molecules, random_graphs
from models import molecule_model, random_model

from harness.installation import PROJECT
from releases.history import live_through

SPELLINGS = PROJECT / "crates/smiles/tests/data/graphs.tsv"
MODELS = {
    "edit": molecule_model(1, "edit", hidden=32, width=7),
    "subgraph": random_model(2, "subgraph", nodes="ab", edges="xy"),
}
MODEL = "(SELECT model FROM models WHERE name = '{}')"
# Users keep each of these in columns, indexes or partition bounds, so none may ever change.
# The digests keep the files small.
DERIVED = {
    "text_form": "g::text",
    "binary_form": "labelgraph_send(g)",
    "fingerprint": "graph_fingerprint(g)",
    "hash": "labelgraph_hash(g)",
    "extended_hash": "labelgraph_hash_extended(g, 7)",
    "rank": "rank() OVER (ORDER BY g)",
    "built_in": "md5(nodematrix_send(graph_embed(g)))",
    **{name: f"md5(nodematrix_send(graph_embed(g, {MODEL.format(name)})))" for name in MODELS},
}
DERIVE = f"SELECT input, g, {', '.join(f'{value} AS {name}' for name, value in DERIVED.items())}"
SCHEMA = [
    "CREATE TABLE graphs (id bigint, g labelgraph) WITH (autovacuum_enabled = off)",
    "CREATE INDEX graphs_index ON graphs USING graphhash (g)",
    "CREATE INDEX graphs_embedded ON graphs USING graphhash (graph_embed(g)) WHERE id < 100",
    "CREATE TABLE models (name text, model graphmodel) WITH (autovacuum_enabled = off)",
    f"""CREATE TABLE derived WITH (autovacuum_enabled = off) AS
        {DERIVE} FROM (SELECT ''::text AS input, NULL::labelgraph AS g) AS none WITH NO DATA""",
]
# The dump alone has these.
DEPENDANTS = f"""
    CREATE FUNCTION trained() RETURNS graphmodel IMMUTABLE
        RETURN '\\x{MODELS["edit"].hex()}'::graphmodel;
    CREATE TABLE edits (
        ball ged_ball, query ged_query, many labelgraph[], g labelgraph,
        embedding nodematrix(7) GENERATED ALWAYS AS (graph_embed(g, trained())) STORED);
    INSERT INTO edits VALUES (ged_ball('C', 3, 0.5), ged_query('N', 1, 2), '{{CC,O}}', 'CC')"""


def unusual():
    """With numbers of each length, many labels, and too many bytes for a page."""
    labels = [f"label {n * n}" for n in range(300)]
    ring = [(n, (n * 7 + 1) % 300, labels[n]) for n in range(300)]
    long = graph(
        ["ab"[n % 7 == 0] for n in range(5000)], [(n // 3, n + 1, "x") for n in range(4999)]
    )
    words = graph(["é", "图", "x" * 255, 'a "b"\n'], [(0, 3, "→"), (2, 2, "")])
    return [graph(0), words, graph(labels, ring, directed=True), long, clique(14), *assorted()]


def small_graphs(count, seed):
    """Few of them differ, so that the files compress."""
    kinds = random_graphs(400, seed, most_nodes=4)
    return [kinds[n * n % 397] for n in range(count)]


def fill(db):
    for name, file in MODELS.items():
        db.execute("INSERT INTO models VALUES (%s, %s)", [name, file])
    lines = SPELLINGS.read_text().splitlines()
    spellings = [line.split("\t")[0] for line in lines if line and not line.startswith("#")]
    inputs = [*spellings, *unusual(), *random_graphs(100, 2)]
    read = "SELECT input, input::labelgraph AS g FROM unnest(%s::text[]) AS input"
    db.execute(f"INSERT INTO derived {DERIVE} FROM ({read}) AS read", [inputs])

    # Each of these comes three times in a row, so that two outlive the vacuum.
    thrice = [text for text in [*unusual()[:5], None] for _ in range(3)]
    inputs = [*thrice, *molecules(200), *thrice, *assorted(), *small_graphs(7000, 3)]
    kept, history = live_through(
        db,
        "graphs",
        len(inputs),
        lambda first, stop: insert(db, inputs[first:stop], first, "graphs"),
    )
    texts = dict(db.execute("SELECT id, g::text FROM graphs"))
    return {
        "rows": [(id, texts[id]) for id in kept],
        "history": history,
        "models": {name: file.hex() for name, file in MODELS.items()},
    }
