"""NSA-AE beside PCA and a plain autoencoder: on MNIST (4.1), links (4.2) and a Swiss roll (4.3)."""

import argparse
import gzip
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from examples import common, cora
from graphhash.torch import NSALoss
from harness import Connection
from harness.progress import announce

METHODS = ("PCA", "AE", "NSA-AE", "NSA-AE, fixed scales")
NEIGHBORS = 10

Map = Callable[[Tensor], Tensor]
Penalty = Callable[[Tensor, Tensor], Tensor]  # of a batch's codes, and its row numbers

TABLE_1 = """
    SELECT pairwise_correlation(x, z), triplet_accuracy(x, z, seed => %(seed)s),
           rtd(x, z, %(sample)s, seed => %(seed)s), triplet_accuracy(%(x_means)s, %(z_means)s),
           nsa(x, z, quantile => 0.98)
    FROM (VALUES (%(x)s, %(z)s)) AS spaces (x, z)"""


def perceptron(inputs: int, outputs: int) -> nn.Module:
    hidden = 512 if max(inputs, outputs) > 3 else 128
    layers = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, outputs)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def autoencoder(x: Tensor, latent: int, epochs: int, penalty: Penalty | None) -> tuple[Map, Map]:
    """An encoder and a decoder, trained on the reconstruction's error plus any penalty."""
    encode, decode = perceptron(x.shape[1], latent), perceptron(latent, x.shape[1])
    optimizer = torch.optim.Adam([*encode.parameters(), *decode.parameters()], 0.001, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).tensor_split(math.ceil(len(x) / 256)):
            codes = encode(x[batch])
            loss = mse_loss(decode(codes), x[batch]) + (penalty(codes, batch) if penalty else 0)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return encode.requires_grad_(False), decode.requires_grad_(False)


def fit(method: str, x: Tensor, latent: int, epochs: int) -> tuple[Map, Map]:
    announce(f"{method}, from {x.shape[1]} dimensions to {latent}")
    if method == "PCA":
        mean, axes = x.mean(0), torch.linalg.eigh(x.T.cov()).eigenvectors[:, -latent:]
        return lambda rows: (rows - mean) @ axes, lambda codes: codes @ axes.T + mean
    if method == "AE":
        return autoencoder(x, latent, epochs, None)
    nsa = NSALoss(quantile=0.98)
    # Giving the codes the data's own scale asks them to keep its distances as they are.
    scales = {} if method == "NSA-AE" else dict.fromkeys(("x_scale", "y_scale"), nsa.scale(x))
    return autoencoder(x, latent, epochs, lambda codes, batch: nsa(codes, x[batch], **scales))


def digits(db: Connection, options: argparse.Namespace) -> None:
    """Table 1. torchvision's loader wants the training set too, and writes beside the files."""

    def read(name: str, header: int) -> Tensor:
        data = gzip.decompress(common.data_file(options, f"MNIST/t10k-{name}.gz").read_bytes())
        return torch.tensor(np.frombuffer(data, np.uint8, offset=header))

    labels = read("labels-idx1-ubyte", 8)
    images = read("images-idx3-ubyte", 16).reshape(len(labels), -1) / 255
    held_out = torch.arange(len(labels)) % 5 == 0
    x, labels = images[held_out], labels[held_out]

    def means(rows: Tensor) -> Tensor:
        return torch.stack([rows[labels == digit].mean(0) for digit in labels.unique()])

    table = []
    for method in METHODS:
        encode, decode = fit(method, images[~held_out], 16, options.epochs)
        z = encode(x)
        spaces = {"x": x, "z": z, "x_means": means(x), "z_means": means(z)}
        [scores] = db.execute(
            TABLE_1, spaces | {"sample": options.rtd_sample, "seed": options.seed}
        )
        table.append((method, *scores, float(mse_loss(decode(z), x))))
    headers = ["", "correlation", "triplets", "RTD", "triplets of centroids", "NSA", "MSE"]
    common.write_table(options, "autoencoders-mnist", headers, table)


def links(db: Connection, options: argparse.Namespace) -> None:
    """Table 2."""
    task = cora.LinkPrediction(cora.read(options), outputs=256)
    x = cora.trained("GCN", task, options.gcn_epochs)(task.graph)[-1]
    table: list[Sequence[object]] = [("GCN", 256, task.score(x), None, None)]
    for method in METHODS:
        for latent in 128, 64, 32:
            encode, decode = fit(method, x, latent, options.epochs)
            z = encode(x)
            nsa = common.scalar(db, "SELECT nsa(%s, %s, quantile => 0.98)", x, z)
            table.append((method, latent, task.score(z), task.score(decode(z)), nsa))
    headers = ["", "dimensions", "ROC-AUC", "once decoded", "NSA"]
    common.write_table(options, "autoencoders-links", headers, table)


def swiss_roll(db: Connection, options: argparse.Namespace) -> None:
    """Figure 1."""
    angle, height = math.pi * (1.5 + 3 * torch.rand(options.roll)), 21 * torch.rand(options.roll)
    x = torch.stack([angle * angle.cos(), height - 10.5, angle * angle.sin()], 1) / 15
    flat = torch.stack([(angle * (1 + angle**2).sqrt() + angle.asinh()) / 2, height], 1)

    distances = torch.cdist(x, x)
    is_near = distances <= distances.kthvalue(NEIGHBORS + 1, keepdim=True).values
    paths = torch.tensor(shortest_path((distances * is_near).numpy(), directed=False)).float()
    geodesic = NSALoss(geodesic=True)

    def penalty(codes: Tensor, batch: Tensor) -> Tensor:
        return geodesic(codes, paths[batch][:, batch])

    epochs = 5 * options.epochs  # there are few batches in each
    maps = {method: fit(method, x, 2, epochs) for method in METHODS}
    maps["geodesic NSA-AE"] = autoencoder(x, 2, epochs, penalty)

    table, (figure, [axes]) = [], common.panels(1, 1 + len(maps), 2.2, 2.4)
    axes[0].scatter(*x[:, ::2].T, 4, angle)
    axes[0].set_title("the roll, end on")
    query = """
        SELECT nsa(%(x)s, %(z)s, quantile => 0.98), geodesic_nsa(%(x)s, %(z)s, %(k)s),
               pairwise_correlation(%(flat)s, %(z)s)"""
    for ax, (method, (encode, _)) in zip(axes[1:], maps.items(), strict=True):
        z = encode(x)
        [scores] = db.execute(query, {"x": x, "z": z, "flat": flat, "k": NEIGHBORS})
        table.append((method, *scores))
        ax.scatter(*z.T, 4, angle)
        ax.set_title(method)
    for ax in axes:
        ax.set(aspect="equal", adjustable="datalim", xticks=[], yticks=[])
    headers = ["", "NSA", "geodesic NSA", "correlation with the flat sheet"]
    common.write_table(options, "autoencoders-roll", headers, table)
    common.write_plot(options, "autoencoders-roll", figure)


def main(arguments: Sequence[str] | None = None) -> None:
    cli = common.parser(__doc__)
    cli.add_argument("--epochs", type=int, default=40, help="of each autoencoder")
    cli.add_argument("--gcn-epochs", type=int, default=200, help="of the link predictor")
    cli.add_argument("--roll", type=int, default=1500, help="the points on the Swiss roll")
    cli.add_argument("--rtd-sample", type=int, default=500, help="the images that RTD looks at")
    options = cli.parse_args(arguments)
    with common.session(options) as db:
        for experiment in digits, links, swiss_roll:
            experiment(db, options)


if __name__ == "__main__":
    main()
