"""Django's fields, distances, lookups, index and migration for nodematrix and labelgraph."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from django import forms
from django.contrib.postgres.indexes import PostgresIndex
from django.contrib.postgres.operations import CreateExtension
from django.core.exceptions import ValidationError
from django.db import connections, models, router
from psycopg import sql

from graphhash import _graph, _matrix
from graphhash._graph import GraphFormat

__all__ = [
    "EditDistance",
    "GraphhashExtension",
    "GraphhashIndex",
    "LabelGraphField",
    "NodeMatrixField",
    "SubgraphDistance",
]


class GraphhashExtension(CreateExtension):
    """The migration operation that creates the extension."""

    def __init__(self) -> None:
        super().__init__("graphhash")


class GraphhashIndex(PostgresIndex):
    """An index `USING graphhash`. `options` are those of its WITH, such as {"hash": "fourier"}."""

    suffix = "graphhash"

    def __init__(
        self, *expressions: Any, options: Mapping[str, str | float] | None = None, **kwargs: Any
    ) -> None:
        self.options = dict(options or {})
        super().__init__(*expressions, **kwargs)

    def deconstruct(self) -> Any:
        _, args, kwargs = super().deconstruct()
        options = {"options": self.options} if self.options else {}
        return "graphhash.django.GraphhashIndex", args, kwargs | options

    def get_with_params(self) -> list[str]:
        return [
            sql.SQL("{} = {}").format(sql.Identifier(name), value).as_string()
            for name, value in self.options.items()
        ]


class _Empty:
    """Django asks whether a value is in a list of empty ones, which an array cannot answer."""

    def __contains__(self, value: Any) -> bool:
        return value is None or (isinstance(value, str) and not value)


class _TextInput(forms.CharField):
    def __init__(self, field: "_GraphField", **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"widget": forms.Textarea, "empty_value": None}
        super().__init__(**defaults | kwargs)
        self.to_text = field.get_prep_value

    def prepare_value(self, value: Any) -> Any:
        return value if isinstance(value, str) else self.to_text(value)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


class _GraphField(models.Field):
    """Values travel as text, so no connection needs registering."""

    type_name: ClassVar[str]
    query_function: ClassVar[str]
    ball_function: ClassVar[str]
    cost_names: ClassVar[tuple[str, ...]]
    empty_strings_allowed = False
    empty_values: Any = _Empty()

    def cast_db_type(self, connection: Any) -> str:
        return self.type_name

    def value_to_string(self, obj: models.Model) -> Any:
        return self.get_prep_value(self.value_from_object(obj))

    def formfield(self, *args: Any, **kwargs: Any) -> Any:
        if "form_class" not in kwargs:
            kwargs.update(form_class=_TextInput, field=self)
        return super().formfield(*args, **kwargs)


class NodeMatrixField(_GraphField):
    """A `nodematrix(width)` column, which takes arrays and tensors and returns arrays."""

    type_name, query_function, ball_function = "nodematrix", "graph_query", "graph_ball"
    cost_names = ("insert_cost", "delete_cost")

    def __init__(self, *args: Any, width: int | None = None, **kwargs: Any) -> None:
        self.width = width
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        return name, path, args, kwargs | ({} if self.width is None else {"width": self.width})

    def db_type(self, connection: Any) -> str:
        return "nodematrix" if self.width is None else f"nodematrix({self.width:d})"

    def from_db_value(self, value: Any, *_: Any) -> Any:
        return _matrix.from_text(value) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str | None:
        return _matrix.to_text(self.from_db_value(value))

    def to_python(self, value: Any) -> Any:
        try:
            matrix = _matrix.as_matrix(self.from_db_value(value))
        except (ValueError, TypeError) as error:
            raise ValidationError(f"This is not a matrix: {error}", code="invalid") from None
        if matrix is not None and self.width not in (None, matrix.shape[1]):
            message = f"The matrix has width {matrix.shape[1]}, and must have {self.width}."
            raise ValidationError(message, code="invalid")
        return matrix


class LabelGraphField(_GraphField):
    """A `labelgraph` column, which takes SMILES, JSON, NetworkX graphs and PyG `Data`.

    It returns what `graphs` says: "networkx", "pyg" or "text".
    """

    type_name, query_function, ball_function = "labelgraph", "ged_query", "ged_ball"
    cost_names = ("insert_cost", "delete_cost", "relabel_cost")

    def __init__(self, *args: Any, graphs: GraphFormat = "networkx", **kwargs: Any) -> None:
        self.graphs = _graph.checked_format(graphs)
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        graphs = {} if self.graphs == "networkx" else {"graphs": self.graphs}
        return name, path, args, kwargs | graphs

    def db_type(self, connection: Any) -> str:
        return "labelgraph"

    def from_db_value(self, value: Any, *_: Any) -> Any:
        if value is None:
            return None
        return _graph.from_text(_graph.labelgraph(value), self.graphs)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else _graph.labelgraph(value)

    def clean(self, value: Any, model_instance: models.Model | None) -> Any:
        """Only the server can say whether a text is a graph."""
        value = super().clean(value, model_instance)
        try:
            text = self.get_prep_value(value)
        except ValueError as error:
            raise ValidationError(str(error), code="invalid") from None
        alias = router.db_for_write(self.model, instance=model_instance)
        with connections[alias].cursor() as cursor:
            cursor.execute("SELECT graph_input_error(%s)", [text])
            if why := cursor.fetchone()[0]:
                raise ValidationError(why, code="invalid")
        return value


def _operand(query: Any, field: Any, compiler: Any) -> tuple[str, list[Any]]:
    """SQL for a graph or an expression, as the type of the field that it is compared with."""
    if not hasattr(query, "as_sql"):
        query = models.Value(field.get_prep_value(query))
    text, parameters = compiler.compile(query)
    return f"({text})::{field.type_name}", list(parameters)


def _call(function: str, operand: tuple[str, list[Any]], *numbers: float) -> tuple[str, list[Any]]:
    text, parameters = operand
    return f"{function}({text}{', %s' * len(numbers)})", [*parameters, *map(float, numbers)]


def _checked(costs: Sequence[float], field: _GraphField) -> Sequence[float]:
    if len(costs) > len(field.cost_names):
        raise TypeError(f"the costs of a {type(field).__name__} are {', '.join(field.cost_names)}")
    return costs


class _Distance(models.Func):
    operator: ClassVar[str]
    fields: ClassVar[tuple[type[_GraphField], ...]]
    output_field: Any = models.FloatField()

    def __init__(self, column: Any, query: Any, *costs: float) -> None:
        self.costs = costs
        is_expression = hasattr(query, "resolve_expression")
        super().__init__(column, query if is_expression else models.Value(_text(query)))

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> Any:
        column, query = self.get_source_expressions()
        field = column.output_field
        if not isinstance(field, self.fields):
            names = " or a ".join(kind.__name__ for kind in self.fields)
            raise TypeError(f"{type(self).__name__} takes a {names}, not {field}")
        left, parameters = compiler.compile(column)
        operand = _operand(query, field, compiler)
        if any(cost != 1 for cost in self.costs):
            operand = _call(field.query_function, operand, *_checked(self.costs, field))
        return f"({left} {self.operator} {operand[0]})", (*parameters, *operand[1])


def _text(query: Any) -> str | None:
    if isinstance(query, str | dict) or _graph.is_networkx(query) or _graph.is_pyg(query):
        return _graph.labelgraph(query)
    return _matrix.to_text(query)


class EditDistance(_Distance):
    """`column <-> query`. Only a LabelGraphField has a `relabel_cost`."""

    operator, fields = "<->", (NodeMatrixField, LabelGraphField)

    def __init__(
        self,
        column: Any,
        query: Any,
        insert_cost: float = 1,
        delete_cost: float = 1,
        relabel_cost: float = 1,
    ) -> None:
        relabelling = () if relabel_cost == 1 else (relabel_cost,)
        super().__init__(column, query, insert_cost, delete_cost, *relabelling)


class SubgraphDistance(_Distance):
    """`column @-> query`, of a NodeMatrixField."""

    operator, fields = "@->", (NodeMatrixField,)

    def __init__(self, column: Any, query: Any) -> None:
        super().__init__(column, query)


class _Operator(models.Lookup):
    operator: ClassVar[str]

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        left, parameters = self.process_lhs(compiler, connection)
        right, more = self.right(compiler)
        return f"{left} {self.operator} {right}", (*parameters, *more)

    def right(self, compiler: Any) -> tuple[str, list[Any]]:
        return _operand(self.rhs, self.lhs.output_field, compiler)


@NodeMatrixField.register_lookup
@LabelGraphField.register_lookup
class Within(_Operator):
    """`column__within=(query, radius)`, with any costs after the radius."""

    lookup_name, operator = "within", "<@"

    def get_prep_lookup(self) -> Any:
        if not isinstance(self.rhs, tuple) or len(self.rhs) < 2:
            raise ValueError("within takes a tuple of a query, a radius and any costs")
        query, self.radius, *self.costs = self.rhs
        return query if hasattr(query, "as_sql") else _text(query)

    def right(self, compiler: Any) -> tuple[str, list[Any]]:
        field = self.lhs.output_field
        costs = _checked(self.costs, field)
        return _call(field.ball_function, super().right(compiler), self.radius, *costs)


@LabelGraphField.register_lookup
class Contains(_Operator):
    lookup_name, operator = "contains", "@>"


@LabelGraphField.register_lookup
class ContainedBy(_Operator):
    lookup_name, operator = "contained_by", "<@"


@LabelGraphField.register_lookup
class Isomorphic(_Operator):
    lookup_name, operator = "isomorphic", "~="
