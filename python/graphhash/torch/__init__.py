"""The extension's measures as differentiable PyTorch modules. Needs the `torch` extra."""

from graphhash.torch.nsa import NSALoss

__all__ = ["NSALoss"]
