"""The extension's measures as differentiable PyTorch modules. Needs the `torch` extra."""

from graphhash.torch._nsa import NSALoss
from graphhash.torch._transport import TransportDistance

__all__ = ["NSALoss", "TransportDistance"]
