"""The manual's pages and their examples. Passing over an example is a failure."""

import re
from typing import NamedTuple

from harness.installation import PROJECT

PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(f"docs/{path.name}" for path in PROJECT.glob("docs/*.md")),
]
# These sections need more than a new database, so the tests named run their examples.
TESTED_APART = {
    "docs/gpu.md": ["## Turning it on"],  # test_gpu_answers.py
    "docs/python.md": [
        "### Django",  # test_client_django.py
        "## Other languages",  # test_client_languages.py
    ],
    "docs/shards.md": [  # test_shards.py and test_shards_graphs.py
        "## Setting up",
        "## Searching",
        "## Labelled graphs",
        "## Approximate search",
        "## Looking inside",
    ],
}

FENCE = re.compile(r"^[ >]*(?:```|~~~)", re.M)
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.M | re.S)
INDENTED_CODE = re.compile(r"\n\n {4,}(SELECT|CREATE|INSERT|ALTER|SET|WITH|import|graphhash) ")
NEEDS_EXTRAS = re.compile(r"\btorch\b|\bplot\b|^graphhash train", re.M)
INSTALLERS = {"docker", "export", "git", "make", "pip", "sudo"}
STATEMENT = re.compile(r"\s*(.*?;)(?: +--[^\n]*)?\n((?:--[^\n]*\n)*)", re.S)


class Example(NamedTuple):
    language: str
    code: str
    output: str  # the block of text that follows it, or else ''


def page(name):
    return (PROJECT / name).read_text()


def section(name, heading):
    """A heading of a page and all that is under it."""
    level = heading.index(" ")
    found = re.findall(
        rf"^{re.escape(heading)}\n.*?(?=^#{{2,{level}}} |\Z)", page(name), re.M | re.S
    )
    assert len(found) == 1, f"{name} has no single heading {heading}"
    return found[0]


def blocks(text):
    found = [Example(*parts) for parts in BLOCK.findall(text)]
    fences = sum(4 if example.output else 2 for example in found)
    assert len(FENCE.findall(text)) == fences, "an example was passed over"
    assert not INDENTED_CODE.search(BLOCK.sub("", text)), "an example was passed over"
    assert all(example.language != "text" for example in found), "an output is astray"
    return found


def examples(text, language):
    found = [example.code for example in blocks(text) if example.language == language]
    assert found, f"there is no example in {language}"
    return found


def builds_or_installs(example):
    """Such commands change the machine, and are the only ones that no test of the manual runs."""
    programs = {line.partition(" ")[0] for line in example.code.splitlines()}
    return example.language == "sh" and programs <= INSTALLERS


def runnable(name):
    """The examples of a page that a reader runs in turn."""
    text = page(name)
    for heading in TESTED_APART.get(name, []):
        text = text.replace(section(name, heading), "")
    return [example for example in blocks(text) if not builds_or_installs(example)]


def before_extras(examples):
    """Those before the first that needs a package which "make test" does not install."""
    needs = [bool(NEEDS_EXTRAS.search(example.code)) for example in examples]
    return examples[: [*needs, True].index(True)]


def statements(script):
    """Each statement, and the rows of cells in the comments under it."""
    assert not STATEMENT.sub("", script), "a statement does not end its line with a semicolon"
    return [
        (statement, [[cell.strip() for cell in line[2:].split("|")] for line in rows.splitlines()])
        for statement, rows in STATEMENT.findall(script)
    ]


def rows_shown(script):
    """The rows of integers under the last statement of an SQL example, below any column names."""
    *_, (_, rows) = statements(script)
    return [tuple(map(int, row)) for row in rows if not all(map(str.isidentifier, row))]
