"""NSA-AE beside its rivals: on MNIST (4.1, J), links (4.2) and a Swiss roll (4.3)."""

import argparse
import gzip
import math
import time
from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor

from examples import common, cora, reducers
from graphhash.torch import NSALoss
from harness import Connection

# Table 2 and Figure 1 have fewer rivals than Table 1.
DIGIT_METHODS = ("PCA", "UMAP", *reducers.AUTOENCODERS)
LINK_METHODS = ("PCA", "AE", "RTD-AE", "NSA-AE", "NSA-AE, fixed scales")
ROLL_METHODS = ("PCA", "AE", "NSA-AE", "NSA-AE, fixed scales")
LATENT = 16
TIMED_BATCHES = 8
NEIGHBORS = 10

TABLE_1 = """
    SELECT pairwise_correlation(x, z), triplet_accuracy(x, z, seed => %(seed)s),
           rtd(x, z, %(sample)s, seed => %(seed)s), triplet_accuracy(%(x_means)s, %(z_means)s),
           nsa(x, z, quantile => 0.98)
    FROM (VALUES (%(x)s, %(z)s)) AS spaces (x, z)"""


def fit(options: argparse.Namespace, method: str, x: Tensor, latent: int) -> reducers.Reducer:
    return reducers.fit(method, x, latent, options.epochs, options.seed, options.rtd_rows)


def digits(db: Connection, options: argparse.Namespace) -> None:
    """Tables 1 and 3. torchvision's loader wants the training set, and writes beside it."""

    def read(name: str, header: int) -> Tensor:
        data = gzip.decompress(common.data_file(options, f"MNIST/t10k-{name}.gz").read_bytes())
        return torch.tensor(np.frombuffer(data, np.uint8, offset=header))

    labels = read("labels-idx1-ubyte", 8)
    images = read("images-idx3-ubyte", 16).reshape(len(labels), -1) / 255
    held_out = torch.arange(len(labels)) % 5 == 0
    training, x, labels = images[~held_out], images[held_out], labels[held_out]

    def means(rows: Tensor) -> Tensor:
        return torch.stack([rows[labels == digit].mean(0) for digit in labels.unique()])

    table = []
    for method in DIGIT_METHODS:
        reducer = fit(options, method, training, LATENT)
        z = reducer.encode(x)
        spaces = {"x": x, "z": z, "x_means": means(x), "z_means": means(z)}
        [scores] = db.execute(
            TABLE_1, spaces | {"sample": options.rtd_sample, "seed": options.seed}
        )
        table.append((method, *scores, reducer.error(training), reducer.error(x)))
    headers = ["", "correlation", "triplets", "RTD", "triplets of centroids", "NSA"]
    headers += ["training MSE", "test MSE"]
    common.write_table(options, "autoencoders-mnist", headers, table, [".3f"] * 6 + [".4f"] * 2)
    running_times(options, training)


def running_times(options: argparse.Namespace, x: Tensor) -> None:
    """Time each autoencoder with its loss on whole batches, after two epochs of its training.

    The codes of an untrained encoder lie close together, and their RTD takes many times longer.
    """
    table, timed = [], x[: TIMED_BATCHES * reducers.BATCH]
    batches = math.ceil(len(timed) / reducers.BATCH)
    for method in reducers.AUTOENCODERS:
        with common.seeded(options.seed):
            network = reducers.Autoencoder(x.shape[1], LATENT)
            network.train(x, 2, reducers.penalty(method, x, options.rtd_rows))
            penalty, start = reducers.penalty(method, timed), time.process_time()
            network.train(timed, 1, penalty)
            table.append((method, 1000 * (time.process_time() - start) / batches))
    common.write_table(options, "autoencoders-times", ["", "CPU ms a batch"], table, ".0f")


def links(db: Connection, options: argparse.Namespace) -> None:
    """Table 2."""
    task = cora.LinkPrediction(cora.read(options), outputs=256)
    x = cora.trained("GCN", task, options.gcn_epochs)(task.graph)[-1]
    table: list[Sequence[object]] = [("GCN", 256, task.score(x), None, None)]
    for method in LINK_METHODS:
        for latent in 128, 64, 32:
            encode, decode = fit(options, method, x, latent)
            z = encode(x)
            nsa = common.scalar(db, "SELECT nsa(%s, %s, quantile => 0.98)", x, z)
            table.append((method, latent, task.score(z), decode and task.score(decode(z)), nsa))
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
    maps = {method: reducers.fit(method, x, 2, epochs, options.seed) for method in ROLL_METHODS}
    maps["geodesic NSA-AE"] = reducers.autoencoder(x, 2, epochs, options.seed, penalty)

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
    cli.add_argument("--rtd-rows", type=int, default=64, help="of each batch, for RTD-AE's loss")
    options = cli.parse_args(arguments)
    with common.session(options) as db:
        for experiment in digits, links, swiss_roll:
            experiment(db, options)


if __name__ == "__main__":
    main()
