"""The paths from each node and the cycles through it, as `graph_embed` counts them."""

import numpy as np

LENGTH = 8  # the most edges in a path
MAX_PATHS = 64
MAX_CYCLES = 8
UNKNOWN = -1
ROOTS_AT_ONCE = 4096


def count(nodes: int, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the paths of 1 to 8 edges and the cycles of 3 to 9. `ends` has a row an edge.

    From the first length that has MAX_PATHS, all have, and the cycles that close them are UNKNOWN.
    """
    ends = ends[ends[:, 0] != ends[:, 1]].astype(np.int64)
    links = np.unique(np.vstack([ends, ends[:, ::-1]]) @ [nodes, 1])
    starts = np.searchsorted(links, np.arange(nodes + 1) * nodes)
    degrees, neighbours = np.diff(starts), (links % max(nodes, 1)).astype(np.int32)
    paths = np.full((nodes, LENGTH), MAX_PATHS, np.int8)
    cycles = np.full((nodes, LENGTH - 1), UNKNOWN, np.int8)

    for first in range(0, nodes, ROOTS_AT_ONCE):
        size = min(ROOTS_AT_ONCE, nodes - first)
        rows = slice(first, first + size)
        steps = [np.arange(first, first + size, dtype=np.int32)]  # each path's nth node
        is_open = np.ones(size, bool)
        for length in range(1, LENGTH + 1):
            # Past so many neighbours, one path alone has enough extensions.
            choices = np.minimum(degrees[steps[-1]], MAX_PATHS + LENGTH)
            path = np.repeat(np.arange(len(choices)), choices)
            offsets = starts[steps[-1]] - choices.cumsum() + choices
            after = neighbours[offsets[path] + np.arange(len(path))]
            is_new = np.logical_and.reduce([step[path] != after for step in steps])
            path, after = path[is_new], after[is_new]
            root = steps[0][path] - first
            found = np.bincount(root, minlength=size)
            is_open &= found < MAX_PATHS
            paths[rows, length - 1][is_open] = found[is_open]
            path, after, root = path[is_open[root]], after[is_open[root]], root[is_open[root]]
            steps = [*(step[path] for step in steps), after]
            if length >= 2:
                back = (root + first).astype(np.int64) * nodes + after
                closes = links[np.searchsorted(links, back).clip(max=len(links) - 1)] == back
                closed = np.bincount(root[closes], minlength=size) // 2  # found in either direction
                cycles[rows, length - 2][is_open] = np.minimum(closed, MAX_CYCLES)[is_open]
    return paths, cycles
