"""Migrates and uses the manual's Django app. Its arguments are the driver and an empty folder."""

import os
import sys
from importlib import import_module
from pathlib import Path

import django
import manual
import networkx as nx
import numpy as np
import pytest
from django.conf import settings
from django.core import serializers
from django.core.management import call_command
from django.db import connection
from django.db.models import F, OuterRef, Subquery
from django.forms import modelform_factory

import graphhash

EXAMPLES = manual.blocks(manual.section("docs/python.md", "### Django"))
FIRST_MIGRATION, MODELS, QUERIES = (example.code for example in EXAMPLES)
NEAR = np.array([[1, 2.5]])
QUERY = np.array([[1, 3]])


def migrate(driver, folder):
    (folder / "lab/migrations").mkdir(parents=True)
    (folder / "lab/models.py").write_text(MODELS)
    (folder / "lab/migrations/__init__.py").touch()
    (folder / "lab/migrations/0001_extension.py").write_text(FIRST_MIGRATION)
    sys.path.append(str(folder))
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
    settings.configure(
        INSTALLED_APPS=["lab"],
        DATABASES={"default": database},
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    )
    psycopg = sys.modules["psycopg"]
    if driver == "psycopg2":
        sys.modules["psycopg"] = None  # Django prefers it
    import_module("django.db.backends.postgresql.base")

    sys.modules["psycopg"] = psycopg
    django.setup()
    call_command("makemigrations", "lab")
    call_command("migrate")
    call_command("makemigrations", "--check")


def ids(rows):
    return sorted(row.id for row in rows)


def search(molecules):
    from graphhash.django import EditDistance, SubgraphDistance

    connection.cursor().execute("SET enable_seqscan = off")
    for distance, expected in [
        (EditDistance("embedding", QUERY), [(2, 0.5), (1, 6), (3, 14)]),
        (EditDistance("embedding", QUERY, insert_cost=2), [(2, 0.5), (1, 12), (3, 28)]),
        (SubgraphDistance("embedding", QUERY + 5), [(3, 0), (1, 7), (2, 10.5)]),
    ]:
        nearest = molecules.annotate(distance=distance).order_by("distance")[:3]
        assert [(row.id, row.distance) for row in nearest] == expected
        assert "by_embedding" in nearest.explain()
    apart = EditDistance("embedding", OuterRef("embedding"))
    others = molecules.exclude(id=OuterRef("id")).annotate(apart=apart).order_by("apart")
    assert molecules.annotate(other=Subquery(others.values("id")[:1])).get(id=2).other == 1

    assert ids(molecules.filter(embedding__within=(QUERY, 6))) == [1, 2]
    assert ids(molecules.filter(embedding__within=(QUERY.tolist(), 6, 2, 1))) == [2]
    assert ids(molecules.filter(embedding=NEAR)) == [2]
    assert ids(molecules.filter(g__contains="CO")) == [1, 2, 3]
    assert ids(molecules.filter(g__contained_by=molecules.get(id=1).g)) == [1, 3]
    assert ids(molecules.filter(g__isomorphic="OC1=CC=CC=C1")) == [2]
    assert ids(molecules.filter(g__contains=F("g"))) == [1, 2, 3]
    assert "by_graph" in molecules.filter(g__contains="CO").explain()


def search_by_edits(molecules):
    """The rows are ethanol, phenol and methanol. Phenol has 5 atoms and 6 bonds more than CN."""
    from graphhash.django import EditDistance, SubgraphDistance

    for costs, expected in [
        ({}, [(3, 1), (1, 3), (2, 12)]),
        ({"relabel_cost": 0.25}, [(3, 0.25), (1, 2.25), (2, 11.25)]),
        ({"insert_cost": 2, "delete_cost": 0.5, "relabel_cost": 0}, [(3, 0), (1, 4), (2, 22)]),
    ]:
        nearest = molecules.annotate(edits=EditDistance("g", "CN", **costs)).order_by("edits")[:3]
        assert [(row.id, row.edits) for row in nearest] == expected
        assert "by_graph" in nearest.explain()
    apart = EditDistance("g", OuterRef("g"), delete_cost=0.5)
    methanol = molecules.filter(id=3).annotate(apart=apart).values("apart")
    assert molecules.annotate(apart=Subquery(methanol)).get(id=1).apart == 1

    assert ids(molecules.filter(g__within=("CN", 3))) == [1, 3]
    assert ids(molecules.filter(g__within=("CN", 3, 1, 1, 1.5))) == [3]
    assert ids(molecules.filter(g__within=(molecules.get(id=3).g, 0, 0))) == [1, 2, 3]
    assert ids(molecules.filter(g__within=(F("g"), 0))) == [1, 2, 3]
    assert "by_graph" in molecules.filter(g__within=("CN", 3)).explain()

    for mistake, message in [
        (molecules.order_by(EditDistance("embedding", QUERY, relabel_cost=2)), "the costs of a"),
        (molecules.filter(embedding__within=(QUERY, 1, 1, 1, 1)), "are insert_cost, delete_cost$"),
        (molecules.order_by(SubgraphDistance("g", "CN")), "takes a NodeMatrixField, not"),
    ]:
        with pytest.raises(TypeError, match=message):
            list(mistake)


def edit(model):
    row = model.objects.get(id=3)
    row.embedding *= 2
    row.g.nodes[1]["label"] = "N"
    row.full_clean()
    row.save()
    [copy] = serializers.deserialize("json", serializers.serialize("json", [row]))
    copy.save()
    assert model.objects.get(g__isomorphic="CN").embedding.tolist() == [[18, 18]]
    row.embedding, row.g = QUERY, nx.path_graph(2)
    model.objects.bulk_update([row], ["embedding", "g"])
    assert model.objects.get(embedding=QUERY, g=nx.path_graph(2)).id == 3

    form = modelform_factory(model, fields=["g", "embedding"])
    assert "[[1.0,3.0]]" in str(form(instance=row))
    assert form({"g": "C1", "embedding": "[[1]]"}).errors.keys() == {"g", "embedding"}
    form({"g": "N", "embedding": "[[7, 8]]"}, instance=row).save()
    assert model.objects.get(g="N").embedding.tolist() == [[7, 8]]


def main(driver, folder):
    migrate(driver, Path(folder))
    from lab.models import Molecule

    exec(QUERIES, page := {"Molecule": Molecule})
    for name in ("alcohols", "analogues", "fewest_edits", "nearest"):
        assert ids(page[name]) == [1]
    pairs = zip(["c1ccccc1O", "CO", None], [NEAR, np.array([[9, 9]]), None], strict=True)
    Molecule.objects.bulk_create(Molecule(g=g, embedding=matrix) for g, matrix in pairs)
    search(Molecule.objects)
    search_by_edits(Molecule.objects)
    edit(Molecule)
    graphhash.load(connection.connection, "lab_molecule", ["S"])
    assert Molecule.objects.get(g__contains="S").id == 5
    call_command("migrate", "lab", "zero")
    print(connection.Database.__name__)


if __name__ == "__main__":
    main(*sys.argv[1:])
