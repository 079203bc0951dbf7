"""What a release offers, and which of that its programs leave out."""

import ast
import importlib
import inspect
import json
import re
import subprocess
import sys
from collections import defaultdict

import psycopg

from graphhash.__main__ import COMMANDS
from releases import RELEASED

MODULES = ["graphhash", *(f"graphhash.{m}" for m in ("django", "plot", "sqlalchemy", "torch"))]
# Methods that only SQLAlchemy, Django or PyTorch calls.
HOOKS = re.compile(
    r"_.*|.*_processor|get_.*|compare_values|extra_repr|deconstruct|db_type|from_db_value|to_python|clean"
)
# Only the extension itself calls these.
INTERNAL = re.compile(r"function graphhash_(radius|nearest_statement)\(")
# The server has no catalog of these.
INDEX_OPTIONS = ["hash", "form", "insert_cost", "delete_cost", "reach", "bandwidth", "bits", "seed"]

MEMBERS = """
    SELECT classid, objid, pg_describe_object(classid, objid, 0) FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'graphhash')"""
# A view's rule names what its query was resolved to. An array type counts with its element,
# and a support function with its operator class.
USED = """
    WITH RECURSIVE used (class, id) AS (
        SELECT refclassid, refobjid FROM pg_depend WHERE objid = ANY (%s::oid[])
        UNION
        SELECT refclassid, refobjid FROM used JOIN pg_depend ON (classid, objid) = (class, id)
    )
    SELECT class, id FROM used
    UNION SELECT 'pg_type'::regclass, typarray FROM used JOIN pg_type ON oid = id
    UNION SELECT 'pg_proc'::regclass, amproc FROM used JOIN pg_amproc ON amprocfamily = id"""
RULE = """
    SELECT oid, ev_action::text, ARRAY(SELECT refobjid FROM pg_depend WHERE objid = r.oid)
    FROM pg_rewrite AS r WHERE ev_class = %s::regclass"""
# A call that was written as a cast, or that the parser added as one.
CAST = re.compile(r":funcid (\d+) :funcresulttype \d+ \S+ \w+ \S+ \w+ :funcformat [12] ")
ARGUMENTS = """
    SELECT oid, name FROM pg_proc, unnest(proargnames, proargmodes) AS a (name, mode)
    WHERE prokind = 'f' AND coalesce(mode, 'i') = 'i' AND name <> ''"""


def describe(db):
    """The part of today's surface that the install script does not show."""
    db.execute("LOAD 'graphhash'")
    settings = db.execute("SELECT name FROM pg_settings WHERE name LIKE 'graphhash.%' ORDER BY 1")
    helps = ([sys.executable, "-m", "graphhash", command, "-h"] for command in COMMANDS)
    usage = "".join(subprocess.check_output(command, text=True) for command in helps)
    modules = map(importlib.import_module, MODULES)
    public = [getattr(module, name) for module in modules for name in module.__all__]
    return {
        "settings": [name for (name,) in settings],
        "index options": INDEX_OPTIONS,
        "flags": sorted(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage))),
        "python": sorted({name for thing in public for name in _python_names(thing)}),
    }


def _python_names(thing):
    """`f` and `f(argument)` for a function or a class, and for each of the class's methods."""
    if thing.__name__ != "Comparator":  # a column has its methods, and nobody makes one
        yield thing.__name__
        parameters = inspect.signature(thing).parameters.values()
        arguments = {p.name for p in parameters if "*" not in str(p)} - {"self"}
        yield from (f"{thing.__name__}({argument})" for argument in arguments)
    for name, member in vars(thing).items():
        if (callable(member) or isinstance(member, classmethod)) and not HOOKS.fullmatch(name):
            yield from _python_names(getattr(thing, name))


def recorded(release):
    return json.loads((RELEASED / release / "surface.json").read_text())


def unused_in_python(release, sources):
    """The calls, named arguments and flags that none of the sources has."""
    used = set()
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            used |= {name, *(f"{name}({keyword.arg})" for keyword in node.keywords)}
        elif isinstance(node, ast.Constant):
            used.add(node.value)
    surface = recorded(release)
    return {*surface["python"], *surface["flags"]} - used


def unused_in_sql(db, release, statements):
    """Runs statements, and gives the objects, named arguments, settings and options they lack."""
    roots, casts, named, succeeded = [], set(), defaultdict(set), []
    for number, statement in enumerate(statements):
        try:
            db.execute(statement)
        except psycopg.Error:
            continue
        succeeded.append(statement)
        if statement.startswith("SELECT") and "pg_settings" not in statement:
            db.execute(f"CREATE VIEW query{number} AS SELECT FROM ({statement}) AS query")
            [(rule, tree, objects)] = db.execute(RULE, [f"query{number}"])
            roots.append(rule)
            casts.update(map(int, CAST.findall(tree)))
            for id in objects:
                named[id].update(re.findall(r"(\w+) =>", statement))
        roots += [id for (id,) in db.execute("SELECT indexrelid FROM pg_index")]

    used = set(db.execute(USED, [roots]))
    used.update(
        db.execute("SELECT tableoid, oid FROM pg_cast WHERE castfunc = ANY (%s)", [[*casts]])
    )
    members = db.execute(MEMBERS).fetchall()
    unused = {name for catalog, id, name in members if (catalog, id) not in used}
    names = {id: name for _, id, name in members}
    for id, argument in db.execute(ARGUMENTS):
        if id in names and argument not in named[id]:
            unused.add(f"{argument} of {names[id]}")
    unused = {name for name in unused if not INTERNAL.search(name)}

    surface, script = recorded(release), "\n".join(succeeded)
    options = " ".join(re.findall(r"USING graphhash .* WITH \(([^)]*)\)", script))
    unused |= {name for name in surface["settings"] if f"SET {name} =" not in script}
    return unused | set(surface["index options"]) - set(re.findall(r"(\w+) =", options))
