"""The examples in the documentation. Finding none is a failure, as is passing over one."""

import re

from harness.installation import PROJECT

FENCE = re.compile(r"^ *(?:```|~~~)+ *(\w+)", re.M)
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.M | re.S)


def page(name, start=""):
    """A page, from the heading `start` on."""
    text = (PROJECT / name).read_text()
    assert start in text, f"{name} has no heading {start}"
    return text[text.index(start) :]


def examples_and_outputs(text, language):
    """Each block of code in a language, with the block of text that follows it, or else ''."""
    blocks = BLOCK.findall(text)
    found = [(code, output) for kind, code, output in blocks if kind == language]
    fences = [kind.lower() for kind in FENCE.findall(text)]
    assert found, f"there is no example in {language}"
    assert len(found) == fences.count(language), "an example was passed over"
    assert sum(bool(output) for *_, output in blocks) == fences.count("text"), "an output is astray"
    return found


def examples(text, language):
    return [code for code, _ in examples_and_outputs(text, language)]


def rows_shown(script):
    """The rows of integers in the comments that end an SQL example, below any column names."""
    lines = [line[2:].split("|") for line in script.splitlines() if line.startswith("--")]
    has_names = lines and all(cell.strip().isidentifier() for cell in lines[0])
    rows = [tuple(map(int, line)) for line in (lines[1:] if has_names else lines)]
    assert rows or not lines, "column names are shown, but no rows"
    return rows
