"""The network that `graph_embed(g, model)` runs, as a PyTorch module."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
import torch
from torch import Tensor, nn

from graphhash._plain import Graph
from graphhash.torch import _inputs, _model_file
from graphhash.torch._inputs import DIRECTIONS, FEATURES, MAX_INPUT, Inputs

Task = Literal["edit", "subgraph"]

MAX_STATE = 2
MAX_ROW_SUM = 62  # of the magnitudes of weights, with room for rounding below the server's 63
MAX_LABELS = 65_535
VALUE_STEPS, WEIGHT_STEPS, OUTPUT_STEPS = 1024, 4096, 4096  # in a unit
MATRICES = ("structure", "updates", "readout")
WEIGHTS = (*MATRICES, "relays")


class GraphModel(nn.Module):
    """A message-passing network over node labels, edge labels and directions.

    All labels that are not listed share one vector. A model for the `subgraph` task takes the
    magnitude of each weight, so that a graph's rows never exceed those of one that contains it.
    After `eval()` it rounds as the server does, and gives the server's bits but no gradient.
    """

    centres: Tensor

    def __init__(
        self,
        node_labels: Iterable[str],
        edge_labels: Iterable[str],
        task: Task = "edit",
        *,
        width: int = 32,
        hidden: int = 32,
        layers: int = 4,
    ) -> None:
        super().__init__()
        if task not in get_args(Task):
            raise ValueError(f"task must be one of {get_args(Task)}, not {task!r}")
        if hidden not in range(16, 129, 16):
            raise ValueError(f"hidden must be a multiple of 16 from 16 to 128, not {hidden}")
        for name, size, most in ("width", width, 256), ("layers", layers, 8):
            if not 1 <= size <= most:
                raise ValueError(f"{name} must be from 1 to {most}, not {size}")
        self.task, self.width, self.hidden, self.layers = task, width, hidden, layers
        self.node_labels, self.edge_labels = _rows(node_labels), _rows(edge_labels)

        def matrix(*shape: int, gain: float) -> Tensor:
            weights = torch.randn(shape) * gain / shape[-1] ** 0.5
            # Dense weights of one sign would make all units alike.
            is_strong = torch.rand(shape) < 3 / shape[-1]
            return weights.abs() / 50 + is_strong * gain / 2 if task == "subgraph" else weights

        self.nodes = nn.Parameter(torch.randn(len(self.node_labels) + 1, hidden) / 2)
        self.structure = nn.Parameter(matrix(hidden, FEATURES, gain=0.5))
        self.edges = nn.Parameter(torch.randn(layers, len(self.edge_labels) + 1, hidden) / 4)
        self.directions = nn.Parameter(torch.randn(layers, DIRECTIONS, hidden) / 8)
        self.relays = nn.Parameter(torch.rand(layers, hidden))
        self.updates = nn.Parameter(matrix(layers, hidden, 2 * hidden, gain=0.7))
        self.biases = nn.Parameter(torch.full((layers, hidden), 0.25))
        self.readout = nn.Parameter(matrix(width, FEATURES + (2 * layers + 1) * hidden, gain=0.2))
        # A layer's inputs are taken relative to these, which makes it far easier to train.
        self.register_buffer("centres", torch.zeros(layers, 2 * hidden))

    def extra_repr(self) -> str:
        return f"task={self.task}, width={self.width}, hidden={self.hidden}, layers={self.layers}"

    def prepare(self, graphs: Iterable[Any]) -> list[Inputs]:
        """Reads NetworkX graphs, PyG `Data` or a `labelgraph`'s text, once for many steps."""
        plain = [Graph.of(graph) for graph in graphs]
        return _inputs.prepare(plain, self.node_labels, self.edge_labels, self.task == "subgraph")

    def forward(self, graphs: Sequence[Inputs]) -> Tensor:
        """Shape (graphs, nodes, width), with rows of zeros as padding, for `TransportDistance`."""
        rows = self.rows(graphs)
        sizes = torch.tensor([len(graph.labels) for graph in graphs], device=rows.device)
        is_node = torch.arange(int(sizes.max()), device=rows.device) < sizes[:, None]
        padded = rows.new_zeros(is_node.numel(), self.width)
        padded = padded.index_add(0, is_node.flatten().nonzero()[:, 0], rows)
        return padded.view(*is_node.shape, self.width)

    def rows(self, graphs: Sequence[Inputs]) -> Tensor:
        """The rows of all the graphs, end to end."""
        values, tensors = self._values(graphs)
        rows = torch.cat(values, 1) @ tensors["readout"].T
        return self._rounded(rows, OUTPUT_STEPS).to(self.readout.dtype)

    @torch.no_grad()
    def centre(self, graphs: Sequence[Inputs]) -> None:
        """Shifts each layer so that its units respond to such graphs. Call it before training."""
        for layer in range(self.layers):
            values, _ = self._values(graphs)
            self.centres[layer] = torch.cat(values[2 * layer + 1 : 2 * layer + 3], 1).mean(0)

    def to_bytes(self) -> bytes:
        """A safetensors file, which the server casts from `bytea` to `graphmodel`."""
        tensors = self._tensors(rounded=True)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("the model has a weight that is NaN or infinite")
        arrays = {
            name: (tensor * _steps(name)).to(torch.int16).cpu().numpy()
            for name, tensor in tensors.items()
        }
        labels = list(self.node_labels), list(self.edge_labels)
        return _model_file.write(_model_file.Contents(self.task, *labels, arrays))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The model in such a file, in evaluation mode."""
        task, node_labels, edge_labels, arrays = _model_file.read(data)
        try:
            (layers, hidden), (width, _) = arrays["biases"].shape, arrays["readout"].shape
            model = cls(node_labels, edge_labels, task, width=width, hidden=hidden, layers=layers)
            state = {name: torch.tensor(array) / _steps(name) for name, array in arrays.items()}
            model.load_state_dict(state | {"centres": model.centres})
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"the file's tensors are not those of a model: {error}") from None
        return model.eval()

    def _tensors(self, rounded: bool) -> dict[str, Tensor]:
        """The parameters as the server has them: within its limits, and with no centres."""
        tensors: dict[str, Tensor] = dict(self.named_parameters())
        if self.task == "subgraph":
            tensors |= {name: tensors[name].abs() for name in WEIGHTS}
        for name in MATRICES:
            matrix = tensors[name]
            tensors[name] = matrix / (matrix.abs().sum(-1, keepdim=True) / MAX_ROW_SUM).clamp(min=1)
        tensors["biases"] = self.biases - (tensors["updates"] * self.centres[:, None]).sum(-1)
        for name, tensor in tensors.items():
            steps = _steps(name)
            tensor = tensor.clamp(-(2**15) / steps, (2**15 - 1) / steps)
            tensors[name] = (
                (tensor.detach().double() * steps).round() / steps if rounded else tensor
            )
        return tensors

    def _values(self, graphs: Sequence[Inputs]) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Each node's features, its first state, and each layer's sum of messages and new state."""
        t = self._tensors(rounded=not self.training)
        labels, features, arcs = _inputs.joined(graphs)
        kinds = arcs[:, 2] * DIRECTIONS + arcs[:, 3]
        label, hearer, speaker, kind, reply = (
            torch.from_numpy(numbers.astype(np.int64)).to(self.nodes.device)
            for numbers in (labels, arcs[:, 0], arcs[:, 1], kinds, _inputs.replies(arcs))
        )

        def state(inputs: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
            total = self._rounded(torch.addmm(bias, inputs, matrix.T), VALUE_STEPS)
            return nn.functional.hardtanh(total, 0, MAX_STATE)

        values = [torch.from_numpy(features).to(t["nodes"])]
        values.append(state(values[0], t["structure"], t["nodes"].index_select(0, label)))
        shifts = (t["edges"][:, :, None] + t["directions"][:, None]).flatten(1, 2)
        messages = None
        for shift, relay, update, bias in zip(
            shifts, t["relays"], t["updates"], t["biases"], strict=True
        ):
            said = values[-1].index_select(0, speaker) + shift.index_select(0, kind)
            if messages is not None:
                others = values[-2].index_select(0, speaker) - messages.index_select(0, reply)
                others = nn.functional.hardtanh(others, -1, MAX_STATE)
                said = said + self._rounded(relay * others, VALUE_STEPS)
            messages = nn.functional.hardtanh(said, 0, MAX_STATE)
            sums = torch.zeros_like(values[-1]).index_add_(0, hearer, messages)
            values.append(nn.functional.hardtanh(sums, -1, MAX_INPUT))
            values.append(state(torch.cat(values[-2:], 1), update, bias))
        return values, t

    def _rounded(self, values: Tensor, steps: int) -> Tensor:
        return values if self.training else (values * steps + 0.5).floor() / steps


def _steps(name: str) -> int:
    return WEIGHT_STEPS if name in WEIGHTS else VALUE_STEPS


def _rows(labels: Iterable[str]) -> dict[str, int]:
    """Each label's row in a table of vectors. Row 0 is for all others."""
    rows = {label: row for row, label in enumerate(sorted(set(labels)), 1)}
    if len(rows) > MAX_LABELS:
        raise ValueError(f"a model can know {MAX_LABELS:,} labels of a kind, not {len(rows):,}")
    for label in rows:
        if not isinstance(label, str) or "\0" in label or len(label.encode()) > 255:
            raise ValueError(f"a label is text of at most 255 bytes with no NUL, not {label!r:.40}")
    return rows
