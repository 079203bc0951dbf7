"""The extension's measures as differentiable PyTorch modules. Needs the `torch` extra."""

from graphhash.torch.nsa import NSALoss
from graphhash.torch.transport import TransportDistance

__all__ = ["NSALoss", "TransportDistance"]
