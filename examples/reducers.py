"""NSA-AE and its rivals: ways to give points fewer dimensions."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from examples import common
from examples.topology import rtd_loss, signature_loss
from graphhash.torch import NSALoss
from harness.progress import announce

AUTOENCODERS = ("AE", "TopoAE", "RTD-AE", "NSA-AE", "NSA-AE, fixed scales")
BATCH = 256

Map = Callable[[Tensor], Tensor]
Penalty = Callable[[Tensor, Tensor], Tensor]  # of a batch's codes, and its row numbers


class Reducer(NamedTuple):
    encode: Map
    decode: Map | None

    def error(self, x: Tensor) -> float | None:
        """The mean squared error of reconstruction, if the method reconstructs."""
        return float(mse_loss(self.decode(self.encode(x)), x)) if self.decode else None


def perceptron(inputs: int, outputs: int) -> nn.Module:
    hidden = 512 if max(inputs, outputs) > 3 else 128
    layers = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, outputs)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


class Autoencoder:
    def __init__(self, inputs: int, latent: int) -> None:
        self.encode, self.decode = perceptron(inputs, latent), perceptron(latent, inputs)
        weights = [*self.encode.parameters(), *self.decode.parameters()]
        self.optimizer = torch.optim.Adam(weights, 0.001, fused=True)

    def train(self, x: Tensor, epochs: int, loss: Penalty | None) -> None:
        """Descend on the reconstruction's error plus any other loss."""
        for _ in range(epochs):
            for batch in torch.randperm(len(x)).tensor_split(math.ceil(len(x) / BATCH)):
                codes = self.encode(x[batch])
                error = mse_loss(self.decode(codes), x[batch])
                self.optimizer.zero_grad()
                (error + (loss(codes, batch) if loss else 0)).backward()
                self.optimizer.step()


def autoencoder(x: Tensor, latent: int, epochs: int, seed: int, loss: Penalty | None) -> Reducer:
    """With one seed, all autoencoders start from the same weights and see the same batches."""
    with common.seeded(seed):
        network = Autoencoder(x.shape[1], latent)
        network.train(x, epochs, loss)
    return Reducer(network.encode.requires_grad_(False), network.decode.requires_grad_(False))


def distances(points: Tensor) -> Tensor:
    """The root mean square differences of coordinates, which is the scale of RTD-AE's authors."""
    first, second = torch.triu_indices(len(points), len(points), 1)
    upper = points.new_zeros(len(points), len(points)).index_put(
        (first, second), torch.pdist(points)
    )
    return (upper + upper.T) / math.sqrt(points.shape[1])


def penalty(method: str, x: Tensor, rtd_rows: int = BATCH) -> Penalty | None:
    """What an autoencoder adds to its loss. RTD looks at only so many rows of each batch."""
    if method == "AE":
        return None
    if method == "TopoAE":
        return lambda codes, batch: signature_loss(distances(x[batch]), distances(codes))
    if method == "RTD-AE":
        return lambda codes, batch: rtd_loss(
            distances(x[batch[:rtd_rows]]), distances(codes[:rtd_rows])
        )
    nsa = NSALoss(quantile=0.98)
    # Giving the codes the data's own scale asks them to keep its distances as they are.
    scales = {} if method == "NSA-AE" else dict.fromkeys(("x_scale", "y_scale"), nsa.scale(x))
    return lambda codes, batch: nsa(codes, x[batch], **scales)


def pca(x: Tensor, latent: int) -> Reducer:
    mean, axes = x.mean(0), torch.linalg.eigh(x.T.cov()).eigenvectors[:, -latent:]
    return Reducer(lambda rows: (rows - mean) @ axes, lambda codes: codes @ axes.T + mean)


def umap(x: Tensor, latent: int, epochs: int, seed: int) -> Reducer:
    from umap import UMAP  # importing it compiles it, which can take a minute

    settings = {"n_epochs": epochs, "compatibility_layout": True, "random_state": seed, "n_jobs": 1}
    fitted = UMAP(n_components=latent, **settings).fit(x.numpy())
    return Reducer(lambda rows: torch.tensor(fitted.transform(rows.numpy())), None)


def fit(
    method: str, x: Tensor, latent: int, epochs: int, seed: int, rtd_rows: int = BATCH
) -> Reducer:
    """PCA, UMAP or one of `AUTOENCODERS`."""
    announce(f"{method}, from {x.shape[1]} dimensions to {latent}")
    if method == "PCA":
        return pca(x, latent)
    if method == "UMAP":
        return umap(x, latent, 5 * epochs, seed)  # its own default is 200 for a large set
    return autoencoder(x, latent, epochs, seed, penalty(method, x, rtd_rows))
