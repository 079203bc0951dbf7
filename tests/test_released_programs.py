"""Programs written for each release give the answers that it gave, and use all that it added."""

import pytest
from releases import RELEASED, RELEASES, go_back, stages, up_to, update
from releases.programs import agree, check_answers, run_python, run_sql, statements
from releases.surface import unused_in_python, unused_in_sql

LATEST = RELEASES[-1]


@pytest.fixture(params=stages(RELEASES), ids=" ".join)
def release(request, installation, db):
    """A release, whose extension `db` then has, or had before an update."""
    release, stage = request.param
    go_back(installation, db, release)
    if stage == "updated":
        update(db)
    return release


def python_sources(release):
    """Those of the releases before it too, as below."""
    paths = (path for earlier in up_to(release) for path in (RELEASED / earlier).glob("*.py"))
    return [path.read_text("utf-8") for path in paths]


def all_statements(release):
    return [line for earlier in up_to(release) for line in (*statements(earlier), "RESET ALL")]


def test_sql_gives_the_recorded_answers(db, release):
    check_answers(run_sql(db, release), release, "program")


@pytest.mark.parametrize("name", ["client", pytest.param("extras", marks=pytest.mark.torch)])
def test_python_gives_the_recorded_answers(server, db, release, name):
    check_answers(run_python(server, db, release, name), release, name)


@pytest.mark.parametrize("release", RELEASES)
def test_the_programs_use_all_that_was_released(installation, db, release):
    go_back(installation, db, release)
    assert unused_in_sql(db, release, all_statements(release)) == set()
    assert unused_in_python(release, python_sources(release)) == set()


@pytest.mark.parametrize(
    ("left_out", "missed"),
    [
        ("::numeric[]::nodematrix", "cast from numeric[] to nodematrix"),
        ("y::real[]", "function nsa_agg(real[],real[],double precision)"),
        ("<-@", "operator <-@(nodematrix,nodematrix)"),
        ("USING hash", "operator class nodematrix_ops for access method hash"),
        ("debiased =>", "debiased of function cka(nodematrix,nodematrix,boolean)"),
        ("SET graphhash.threads", "graphhash.threads"),
        ("bandwidth", "bandwidth"),
        ("filtered ON", "operator class uuid_ops for access method graphhash"),
        ("USING graphhash (g ", "function labelgraph_support(internal)"),
    ],
)
def test_sql_that_a_program_leaves_out_is_noticed(installation, db, left_out, missed):
    go_back(installation, db, LATEST)
    fewer = [statement for statement in all_statements(LATEST) if left_out not in statement]
    assert missed in unused_in_sql(db, LATEST, fewer)


@pytest.mark.parametrize(
    ("left_out", "missed"),
    [
        ("--dsn", "--dsn"),
        ("--pairs", "--pairs"),
        ("first_id", "load(first_id)"),
        ("heatmap", "heatmap"),
        ("from_bytes", "from_bytes(data)"),
    ],
)
def test_python_that_a_program_leaves_out_is_noticed(left_out, missed):
    fewer = [source.replace(left_out, "other") for source in python_sources(LATEST)]
    assert missed in unused_in_python(LATEST, fewer)


@pytest.mark.parametrize(
    ("found", "recorded", "expected"),
    [
        ("0.2887701 | t", "0.2887699 | t", True),
        ("0.2887701 | f", "0.2887699 | t", False),
        ("0.2888701", "0.2887699", False),
        ("NULL", "0.2887699", False),
        ("[[4.5000001]]", "[[4.5]]", False),
        ("1234567891", "1234567890", False),
        ("1 | 2", "1", False),
        ("1", "1 | 0.2887699", False),
    ],
)
def test_only_the_last_digits_of_a_rounded_number_may_differ(found, recorded, expected):
    assert agree(found, recorded) == expected
