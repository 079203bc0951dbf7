"""Whether word vectors keep the similarities of sentences once they are compressed (M)."""

import csv
import gzip
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import cosine_similarity

from examples import common, reducers

METHODS = ("PCA", "AE", "NSA-AE", "NSA-AE, fixed scales")

Pair = tuple[list[str], list[str], float]  # two sentences, and how alike people judged them

CORRELATE = """
    SELECT corr(reduced, original), corr(reduced, judged)
    FROM unnest(%s::float8[], %s::float8[], %s::float8[]) AS pairs (reduced, original, judged)"""


def read_pairs(path: Path) -> list[Pair]:
    def words(sentence: str) -> list[str]:
        return re.findall(r"[a-z]+", sentence.lower())

    with path.open(encoding="utf-8", newline="") as lines:
        return [(words(a), words(b), float(judged)) for a, b, judged in csv.reader(lines)]


def read_word2vec(path: Path) -> Iterator[tuple[str, Tensor]]:
    """word2vec's binary form: a line with two counts, then each word, a space and its floats."""
    with gzip.open(path) as file:
        count, width = map(int, file.readline().split())
        for _ in range(count):
            word = bytearray()
            while (byte := file.read(1)) not in (b" ", b""):
                word += byte
            vector = np.frombuffer(file.read(4 * width), "<f4", width)
            yield word.decode(errors="replace").strip(), torch.tensor(vector)


def read_bert(folder: Path) -> Iterator[tuple[str, Tensor]]:
    """The table in which a BERT model looks up its tokens, many of which are whole words."""
    tokens = (folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    with safe_open(folder / "model.safetensors", "pt") as model:
        yield from zip(tokens, model.get_tensor("embeddings.word_embeddings.weight"), strict=True)


def similarities(pairs: list[Pair], vectors: dict[str, Tensor]) -> list[float]:
    """The cosines of the pairs, where a sentence is the mean of its known words."""

    def mean(sentence: list[str]) -> Tensor:
        return torch.stack([vectors[word] for word in sentence if word in vectors]).mean(0)

    return [float(cosine_similarity(mean(a), mean(b), 0)) for a, b, _ in pairs]


def main(arguments: Sequence[str] | None = None) -> None:
    cli = common.parser(__doc__)
    cli.add_argument("--epochs", type=int, default=20, help="of each autoencoder")
    cli.add_argument(
        "--vectors",
        default="all-MiniLM-L6-v2",
        help="a BERT model's folder, or word2vec's .bin.gz file, in the data folder",
    )
    options = cli.parse_args(arguments)
    pairs = read_pairs(common.data_file(options, "stsb/stsb-en-test.csv"))
    used = {word for a, b, _ in pairs for word in a + b}
    source = common.data_file(options, options.vectors)
    read = read_bert if source.is_dir() else read_word2vec
    vectors = {word: vector for word, vector in read(source) if word in used}
    pairs = [pair for pair in pairs if all(vectors.keys() & sentence for sentence in pair[:2])]
    print(f"{len(pairs)} pairs, and vectors for {len(vectors)} of their {len(used)} words")

    x = torch.stack(list(vectors.values()))
    original, judged = similarities(pairs, vectors), [pair[2] for pair in pairs]
    with common.session(options) as db:

        def scores(z: Tensor) -> Sequence[object]:
            reduced = similarities(pairs, dict(zip(vectors, z, strict=True)))
            [correlations] = db.execute(CORRELATE, (reduced, original, judged))
            nsa = common.scalar(db, "SELECT nsa(%s, %s, quantile => 0.98)", x, z)
            return z.shape[1], *correlations, nsa

        table = [("original", *scores(x))]
        for method, latent in product(METHODS, (128, 64)):
            encode, _ = reducers.fit(method, x, latent, options.epochs, options.seed)
            table.append((method, *scores(encode(x))))
        headers = ["", "dimensions", "r with the original", "r with people", "NSA"]
        common.write_table(options, "words", headers, table)


if __name__ == "__main__":
    main()
