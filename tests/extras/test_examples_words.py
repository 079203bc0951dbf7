"""The example of word vectors, on a made-up language in both forms of file."""

import csv
import gzip
from itertools import product

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.spatial.distance import cosine
from test_examples_nsa import rows

from examples import words

WORDS = ["".join(letters) for letters in product("abcde", repeat=2)]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 130)).astype("<f4")


@pytest.fixture
def data(tmp_path):
    (tmp_path / "bert").mkdir()
    (tmp_path / "bert/vocab.txt").write_text("".join(f"{word}\n" for word in WORDS))
    save_file({"embeddings.word_embeddings.weight": VECTORS}, tmp_path / "bert/model.safetensors")
    entries = [f"{w} ".encode() + v.tobytes() for w, v in zip(WORDS, VECTORS, strict=True)]
    for name, gap in ("lines", b"\n"), ("packed", b""):  # both are in use
        (tmp_path / f"{name}.bin.gz").write_bytes(gzip.compress(b"25 130\n" + gap.join(entries)))
    return tmp_path


@pytest.mark.parametrize(
    ("read", "name"),
    [
        (words.read_bert, "bert"),
        (words.read_word2vec, "lines.bin.gz"),
        (words.read_word2vec, "packed.bin.gz"),
    ],
)
def test_vectors_are_read_as_they_were_written(data, read, name):
    found = [(word, vector.tolist()) for word, vector in read(data / name)]
    assert found == list(zip(WORDS, VECTORS.tolist(), strict=True))


def test_a_sentence_is_the_mean_of_its_known_words(data, server, db):
    rng = np.random.default_rng(1)
    pairs, judged = rng.integers(len(WORDS), size=(30, 2, 3)), rng.uniform(0, 5, 30)
    (data / "stsb").mkdir()
    with (data / "stsb/stsb-en-test.csv").open("w", newline="") as file:
        lines = csv.writer(file)
        for pair, score in zip(pairs, judged, strict=True):
            lines.writerow(
                [*(f"Well, {' '.join(np.take(WORDS, s)).title()}." for s in pair), score]
            )
        lines.writerow(["Nothing known", "aa", 5])
    dsn = server.conninfo(db.info.dbname)
    words.main([f"--data={data}", f"--out={data}", f"--dsn={dsn}", "--vectors=bert", "--epochs=5"])

    table = {(method, width): scores for method, width, *scores in rows(data / "words.md")}
    cosines = [1 - cosine(*VECTORS[pair].mean(1)) for pair in pairs]
    expected = 1, np.corrcoef(cosines, judged)[0, 1], 0
    assert list(map(float, table["original", "130"])) == pytest.approx(expected, abs=6e-4)
    assert len(table) == 9
    assert float(table["NSA-AE", "64"][2]) < float(table["AE", "64"][2])
