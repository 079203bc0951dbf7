"""The losses of TopoAE and RTD-AE, each of two matrices of distances between the same points."""

import torch
from gudhi.sklearn import RipsPersistence
from scipy.sparse.csgraph import minimum_spanning_tree
from torch import Tensor


def signature_loss(a: Tensor, b: Tensor) -> Tensor:
    """TopoAE's (Moor et al., 2020): how far the spaces differ on each one's minimum spanning tree.

    Its edges are those that join components in persistent homology. As in torch-topological, each
    space is divided by its diameter, and the two norms are not squared.
    """
    gaps = a / a.max() - b / b.max()
    # SciPy reads 0 as no edge, and adding 1 to every edge leaves the tree as it is.
    trees = (minimum_spanning_tree(each.detach().double().numpy() + 1) for each in (a, b))
    return torch.stack([gaps[tree.nonzero()].norm() for tree in trees]).mean()


def rtd_loss(a: Tensor, b: Tensor) -> Tensor:
    """RTD-AE's (Trofimov et al., 2023): SQL's `rtd`, but of the distances as they are given."""
    return (cross_barcode_length(a, b) + cross_barcode_length(b, a)) / 2


def cross_barcode_length(a: Tensor, b: Tensor) -> Tensor:
    """The total length of the H₁ bars of a graph that has every point twice."""
    weights = torch.cat([torch.cat([0 * a, a], 1), torch.cat([a, a.minimum(b)], 1)])
    ripser = RipsPersistence(1, input_type="full distance matrix", homology_coeff_field=2)
    [bars] = ripser.fit_transform([weights.detach().numpy()])
    # Each end of a bar is one of the distances, which is found by its value to get its gradient.
    distances = torch.cat([a, b]).flatten().sort().values
    ends = distances[torch.searchsorted(distances.detach(), torch.tensor(bars).reshape(-1, 2))]
    return ends.diff().sum()
