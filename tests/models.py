"""Models made without PyTorch, and the arithmetic of docs/models.md in plain integers."""

import json
import struct

import numpy as np
from graphs import unpack

TYPES = {"uint8": "U8", "int16": "I16", "float32": "F32"}


def vocabulary(labels):
    return np.frombuffer(b"".join(label.encode() + b"\0" for label in labels), np.uint8)


def random_tensors(seed, task="edit", nodes="a", edges="x", hidden=16, layers=3, width=5, gain=1):
    """Weights under which some units saturate and most do not, at a `gain` of 1."""
    rng = np.random.RandomState(seed)  # whose stream NumPy has promised to keep

    def numbers(low, high, *shape):
        return (rng.randint(low, high, shape) * gain).clip(-32768, 32767).astype("<i2")

    def weights(size, *shape):
        return numbers(0, size // 3, *shape) if task == "subgraph" else numbers(-size, size, *shape)

    return {
        "node_labels": vocabulary(nodes),
        "edge_labels": vocabulary(edges),
        "nodes": numbers(-1000, 1000, len(nodes) + 1, hidden),
        "structure": weights(1000, hidden, 16),
        "edges": numbers(-600, 400, layers, len(edges) + 1, hidden),
        "directions": numbers(-600, 400, layers, 4, hidden),
        "relays": weights(4000, layers, hidden),
        "updates": weights(12000 // hidden, layers, hidden, 2 * hidden),
        "biases": numbers(-1000, 500, layers, hidden),
        "readout": weights(3000 // hidden, width, 16 + (2 * layers + 1) * hidden),
    }


def container(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def model_file(tensors, kind="1 edit"):
    header, data = {"__metadata__": {"graphmodel": kind} if kind else {}}, b""
    for name, array in tensors.items():
        ends = [len(data), len(data) + array.nbytes]
        header[name] = {
            "dtype": TYPES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": ends,
        }
        data += array.tobytes()
    return container(header, data)


def random_model(seed, task="edit", **sizes):
    return model_file(random_tensors(seed, task, **sizes), f"1 {task}")


def molecule_model(seed, task="edit", **sizes):
    return random_model(seed, task, nodes=["C", "Cl", "N", "O"], edges="-:=", **sizes)


def install(db, name, file):
    value = f"'\\x{file.hex()}'::graphmodel"
    db.execute(f"CREATE FUNCTION {name}() RETURNS graphmodel IMMUTABLE RETURN {value}")


def paths_and_cycles(neighbours, root):
    """The paths of 1 to 8 edges, and the cycles of 3 to 9, which are None if not counted."""
    level, paths, cycles = [[root]], [], []
    while len(paths) < 8:
        level = [[*path, n] for path in level for n in neighbours[path[-1]] if n not in path]
        if len(level) >= 64:
            break
        paths.append(len(level))
        cycles.append(min(8, sum(path[-1] in neighbours[root] for path in level) // 2))
    return (paths + [64] * 8)[:8], (cycles + [None] * 8)[1:8]


def embed(text, tensors, task="edit"):
    labels, edges, directed = unpack(text)
    t = {name: array.astype(np.int64) for name, array in tensors.items()}
    nodes = range(len(labels))

    def row(kind, label):
        known = tensors[f"{kind}_labels"].tobytes().decode().split("\0")[:-1]
        return known.index(label) + 1 if label in known else 0

    def scaled(total):
        return (total + 2048) // 4096

    # What the first node hears from the second: (hearer, speaker, direction) -> label.
    arcs = {(a, b, 3 if a == b else int(directed)): label for (a, b), label in edges.items()}
    arcs |= {(b, a, 2): label for (a, b), label in edges.items() if directed and a != b}
    neighbours = [{b for a, b, _ in arcs if a == v and b != v} for v in nodes]
    values = []
    for v in nodes:
        paths, cycles = paths_and_cycles(neighbours, v)
        cycles = [(8 if task == "subgraph" else 0) if n is None else n for n in cycles]
        x = np.array([128 * n for n in paths] + [1024 * n for n in cycles] + [1024])
        first = scaled(t["structure"] @ x) + t["nodes"][row("node", labels[v])]
        values.append([x, first.clip(0, 2048)])

    zero, heard = 0 * t["biases"][0], [{} for _ in nodes]
    for layer, update in enumerate(t["updates"]):
        before, heard = heard, [{} for _ in nodes]
        for (a, b, way), label in arcs.items():
            reply = (a, {1: 2, 2: 1}.get(way, way))
            others = sum((m for source, m in before[b].items() if source != reply), zero)
            total = values[b][-1] + scaled(t["relays"][layer] * others.clip(0, 2048))
            total += t["edges"][layer][row("edge", label)] + t["directions"][layer][way]
            heard[a][b, way] = total.clip(0, 2048)
        for v in nodes:
            sums = sum(heard[v].values(), zero).clip(0, 8192)
            total = scaled(update @ np.concatenate([values[v][-1], sums])) + t["biases"][layer]
            values[v] += [sums, total.clip(0, 2048)]
    return [((t["readout"] @ np.concatenate(own) + 512) // 1024 / 4096).tolist() for own in values]
