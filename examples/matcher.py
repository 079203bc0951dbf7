"""A graph network, trained for the distance that the index searches."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch_geometric.nn import DenseGINConv

from examples.molecules import Graphs, Task
from graphhash.torch import TransportDistance


class Matcher(nn.Module):
    """A GIN, with embeddings of 0 for padding. Subgraph distance needs it to end in softplus."""

    def __init__(self, task: Task, width: int, hidden: int, layers: int, softplus: bool) -> None:
        super().__init__()
        kinds = int(max(task.corpus.atoms.max(), task.queries.atoms.max()))
        self.atoms = nn.Embedding(kinds + 1, hidden)
        self.layers = nn.ModuleList(
            DenseGINConv(
                nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden))
            )
            for _ in range(layers)
        )
        self.head = nn.Linear(hidden, width)
        self.end = nn.Softplus() if softplus else nn.Identity()

    def forward(self, graphs: Graphs) -> Tensor:
        x, bonds = self.atoms(graphs.atoms), graphs.bonds.float()
        for layer in self.layers:
            x = x + layer(x, bonds)
        return self.end(self.head(x)) * (graphs.atoms > 0)[..., None]

    def fit(self, task: Task, steps: int, rate: float, batch: int) -> None:
        """Learn to put each truly nearer graph ahead of each farther one, by the true gap."""
        distance = TransportDistance(task.insert_cost)
        optimizer = torch.optim.Adam(self.parameters(), rate)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for _ in range(steps):
            queries = task.training[torch.randint(len(task.training), (batch,))]
            graphs = torch.randint(len(task.corpus), (batch,))
            found = distance(self(task.corpus[graphs]), self(task.queries[queries])[:, None])
            truth = task.truth[queries[:, None], graphs].float()
            gap, true_gap = (d[:, None] - d[..., None] for d in (found, truth))
            loss = (true_gap - gap)[true_gap > 0].relu().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

    @torch.no_grad()
    def embed(self, graphs: Graphs) -> Iterator[Tensor]:
        """Each graph's matrix, without its padding."""
        for start in range(0, len(graphs), 256):
            batch = graphs[start : start + 256]
            real = batch.atoms > 0
            yield from self(batch)[real].split(real.sum(1).tolist())
