"""The extension's measures and network as PyTorch modules. Needs the `torch` extra."""

from graphhash.torch._nsa import NSALoss
from graphhash.torch._transport import TransportDistance
from graphhash.torch.model import GraphModel

__all__ = ["GraphModel", "NSALoss", "TransportDistance"]
