"""The index and the planner's hooks change no answer, for tables and queries that nobody chose."""

import math
from collections import Counter

import pytest
from filter_types import OWN_TYPES
from generated.trial import QUERIES_PER_TABLE, Trial, WrongAnswer

TRAITS = ["all", "nodematrix", "labelgraph", "partitioned", "prepared"]
TRAITS += ["nearest", "within", "lateral", "join", "exists", "summary"]
OUTCOMES = ["run", "used the index", "and found rows"]


@pytest.fixture(autouse=True)
def prepare_database(db):
    db.execute(OWN_TYPES)
    db.prepare_threshold = None  # the trials deallocate all prepared statements


def print_summary(counts):
    print(f"\n{counts['tables']:,} tables and {counts['changes']:,} changes")
    print(f"{'queries':12}", *(f"{outcome:>15}" for outcome in OUTCOMES))
    for trait in TRAITS:
        print(f"{trait:12}", *(f"{counts[trait, outcome]:>15,}" for outcome in OUTCOMES))


def test_random_queries_have_the_answers_of_a_scan(db, pytestconfig):
    first, counts = pytestconfig.getoption("seed"), Counter()
    tables = math.ceil(pytestconfig.getoption("queries") / QUERIES_PER_TABLE)
    try:
        for seed in range(first, first + tables):
            Trial(db, seed, counts).run()
    finally:
        print_summary(counts)
    assert counts["all", "used the index"] > counts["all", "run"] / 2
    for trait in TRAITS:
        assert counts[trait, "and found rows"] > counts[trait, "run"] / 8, trait


def test_an_approximate_search_is_caught(db):
    with pytest.raises(WrongAnswer, match=r"Repeat with --seed=\d+(?s:.*)ORDER BY"):
        for seed in range(20):
            Trial(db, seed, Counter(), {"graphhash.candidates": 1}).run()
