"""The manual's examples give what they show, and its links lead somewhere."""

import re

import manual
import pytest
from reader import follow

from harness.installation import PROJECT

EXAMPLES = {name: manual.before_extras(manual.runnable(name)) for name in manual.PAGES}
OTHER_PAGES = [
    str(path.relative_to(PROJECT))
    for folder in ("bench", "crates")
    for path in sorted((PROJECT / folder).rglob("*.md"))
]
CODE = ["bench", "crates", "demo", "examples", "harness", "python/graphhash", "sql", "src", "tests"]
SELECT = "```sql\nSELECT 1;\n```\n"


@pytest.mark.parametrize("name", [name for name in EXAMPLES if EXAMPLES[name]])
def test_the_examples_give_what_they_show(db, tmp_path, name):
    follow(EXAMPLES[name], db, tmp_path)


def anchors(text):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", manual.BLOCK.sub("", text), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(text):
    prose = re.sub(r"`[^`\n]*`", "", manual.BLOCK.sub("", text))
    return [link for link in re.findall(r"\]\(([^)]*)\)", prose) if "://" not in link]


def broken_links(path):
    def is_broken(link):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        return not target.exists() or (anchor and anchor not in anchors(target.read_text()))

    return list(filter(is_broken, links(path.read_text())))


@pytest.mark.parametrize("name", manual.PAGES + OTHER_PAGES)
def test_every_link_has_its_target(name):
    assert broken_links(PROJECT / name) == []


def test_the_readme_leads_to_every_page():
    assert set(manual.PAGES) - set(links(manual.page("README.md"))) == {"README.md"}


def test_the_pages_that_the_code_names_exist():
    files = [path for folder in CODE for path in (PROJECT / folder).rglob("*")]
    sources = [PROJECT / "Makefile", *(f for f in files if f.suffix in (".py", ".rs", ".sql"))]
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named and named <= set(manual.PAGES)


def test_the_targets_of_make_exist():
    makefile = manual.page("Makefile")
    rules = re.findall(r"^([\w% -]+):(?!=)", makefile, re.M)
    patterns = [target.replace("%", ".+") for rule in rules for target in rule.split()]
    text = "".join(map(manual.page, manual.PAGES))
    targets = set(re.findall(r"(?:`|^|sudo )make ([a-z][\w-]*)(?=[` \n])", text, re.M))
    assert "test" in targets
    assert [t for t in targets if not any(re.fullmatch(p, t) for p in patterns)] == []


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "b.md").write_text("## The `x` type, again\n\n```sh\n# comment\n```\n")
    good, bad = ["#a", "b.md", "b.md#the-x-type-again"], ["#b", "c.md", "b.md#comment"]
    (tmp_path / "a.md").write_text("# A\n" + " ".join(f"[x]({link})" for link in good + bad))
    assert broken_links(tmp_path / "a.md") == bad


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (SELECT.replace("sql", ""), "passed over"),
        (SELECT.replace("sql", "sql title"), "passed over"),
        (SELECT.replace("```", "  ```"), "passed over"),
        ("Run:\n\n    SELECT 1;\n", "passed over"),
        (SELECT + "\nIt prints:\n\n```text\n1\n```\n", "astray"),
        (SELECT.replace("sql", "pgsql"), "nothing runs"),
        (SELECT.replace(";", ""), "semicolon"),
        (SELECT.replace(";", " WHERE false;"), "no rows"),
        (SELECT.replace(";", ";\n-- 2"), "other rows"),
        (SELECT.replace(";", ";\n-- 1\n-- 1"), "other rows"),
        (SELECT.replace(";", ".26;\n-- 1.2"), "other rows"),
        ("```python\nprint(1)\n```\n", "something else"),
        ("```sh\necho 1\n```\n\n```text\n2\n```\n", "something else"),
        ("```sh\ngraphhash load absent.csv --table t\n```\n", "absent.csv"),
    ],
)
def test_an_example_that_is_wrong_or_would_not_be_run_is_a_failure(db, tmp_path, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow(manual.blocks(text), db, tmp_path)
