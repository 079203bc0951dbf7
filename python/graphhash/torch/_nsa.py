"""Normalized Space Alignment, for training one space to keep the shape of another."""

import math

import torch
from torch import Tensor, nn

# A gap of this many units in the last place of its distances is rounding, and has sign 0.
TIE = 16


class NSALoss(nn.Module):
    """SQL's `nsa(x, y, quantile, center)`, whose gradient for x is SQL's `nsa_gradient`.

    With `geodesic`, y is the symmetric matrix of distances between the rows, and the scale of each
    space is half its largest distance, as in SQL's `geodesic_nsa`.
    """

    def __init__(self, quantile: float = 1.0, center: bool = False, geodesic: bool = False) -> None:
        super().__init__()
        if not 0 <= quantile <= 1:
            raise ValueError(f"quantile must be from 0 to 1, not {quantile}")
        if geodesic and (quantile != 1 or center):
            raise ValueError("quantile and center apply to norms, which geodesic NSA does not use")
        self.quantile, self.center, self.geodesic = quantile, center, geodesic

    def extra_repr(self) -> str:
        return f"quantile={self.quantile}, center={self.center}, geodesic={self.geodesic}"

    def forward(
        self,
        x: Tensor,
        y: Tensor,
        *,
        x_scale: Tensor | float | None = None,
        y_scale: Tensor | float | None = None,
    ) -> Tensor:
        """The NSA of two batches of shape (rows, width), whose widths may differ.

        A batch scaled by its own norms gives a biased estimate of the whole set's NSA. To avoid
        that, fix `x_scale` and `y_scale` at the whole set's: see `scale`.
        """
        x, y = _matrix("x", x), _matrix("y", y)
        if len(x) != len(y):
            raise ValueError(f"x has {len(x)} rows, but y has {len(y)}")
        x_distances = torch.pdist(x)
        y_distances = _upper_triangle(y) if self.geodesic else torch.pdist(y)
        if x_scale is None:
            x_scale = _radius(x_distances) if self.geodesic else self.scale(x)
        if y_scale is None:
            y_scale = _radius(y_distances) if self.geodesic else self.scale(y)
        for name, scale in ("x", x_scale), ("y", y_scale):
            if scale <= 0:
                raise ValueError(f"NSA is undefined, as the scale of {name} is {scale:g}")

        x_distances = x_distances / x_scale
        gaps = (x_distances - y_distances / y_scale).abs()
        is_tie = gaps < TIE * torch.finfo(x.dtype).eps * x_distances
        return 2 * gaps.masked_fill(is_tie, 0).sum() / len(x) ** 2

    def scale(self, points: Tensor) -> Tensor:
        """The scale of a set of points. That of given geodesic distances is half the largest."""
        points = _matrix("points", points)
        if self.geodesic:
            return _radius(torch.pdist(points))
        if self.center:
            points = points - points[0]  # so that the mean of equal rows is exact
            points = points - points.mean(0)
        norms = torch.linalg.vector_norm(points, dim=1)

        def at_rank(rank: int) -> Tensor:
            """Unlike `torch.quantile`, this shares the gradient among equal norms."""
            return norms[norms == norms.kthvalue(rank + 1).values].mean()

        position = self.quantile * (len(points) - 1)
        return at_rank(math.floor(position)).lerp(at_rank(math.ceil(position)), position % 1)


def _matrix(name: str, values: Tensor) -> Tensor:
    if values.ndim != 2 or values.numel() == 0:
        raise ValueError(f"{name} must be a matrix of at least 1 × 1, not {tuple(values.shape)}")
    return values.to(torch.promote_types(values.dtype, torch.float32))


def _upper_triangle(distances: Tensor) -> Tensor:
    """In the order of `torch.pdist`."""
    rows, columns = distances.shape
    if rows != columns:
        raise ValueError(f"y must be {rows} × {rows} distances, not {rows} × {columns}")
    if not (distances.isfinite() & (distances >= 0)).all():
        raise ValueError("y has a negative, infinite or NaN distance: is its graph connected?")
    return distances[tuple(torch.triu_indices(rows, rows, 1, device=distances.device))]


def _radius(distances: Tensor) -> Tensor:
    return nn.functional.pad(distances, (0, 1)).max() / 2  # one point has no distances
