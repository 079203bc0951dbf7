"""The tests of the documentation cannot pass by overlooking an example."""

import pytest
from manual import examples, page, rows_shown

EXAMPLE = "```sql\nSELECT 1;\n```\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("No code.", "no example"),
        (EXAMPLE + EXAMPLE.replace("sql", "SQL"), "passed over"),
        (EXAMPLE + EXAMPLE.replace("sql", "sql title"), "passed over"),
        (EXAMPLE + EXAMPLE.replace("```", "  ```"), "passed over"),
        (EXAMPLE + "\nIt prints:\n\n```text\n1\n```\n", "astray"),
    ],
)
def test_an_example_that_would_not_be_checked_is_a_failure(text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        examples(text, "sql")


def test_a_missing_heading_is_a_failure():
    with pytest.raises(AssertionError, match="no heading"):
        page("README.md", "## No such section")


def test_rows_that_cannot_be_read_are_a_failure():
    assert rows_shown("SELECT 1, 2;\n--  a | b\n--  1 | 2\n") == [(1, 2)]
    with pytest.raises(ValueError, match=r"2\.5"):
        rows_shown("SELECT 1, 2.5;\n--  a | b\n--  1 | 2.5\n")
