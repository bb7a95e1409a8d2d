"""Rounds weights to the int8 model's grid, more carefully than the quantizer would."""

import torch
from torch import Tensor, nn

# 7 bits: with 8, AVX2 without VNNI saturates, and finds other boxes than a Pi does.
LEVELS = 64


def _keeping_sums(exact: Tensor, rounded: Tensor) -> Tensor:
    """Rounds the closest calls of each last axis the other way, until its sum is nearly exact."""
    error = rounded - exact
    surplus = error.sum(-1, keepdim=True).round()
    rank = (error * surplus.sign()).argsort(-1, descending=True).argsort(-1)
    return rounded - surplus.sign() * (rank < surplus.abs())


@torch.no_grad()
def round_weights(module: nn.Module) -> None:
    """Plain rounding leaves an edge filter sensitive to brightness, so each keeps its sum.

    The grid is per output channel, so folding BatchNorm in later leaves the weights on it.
    """
    for conv in module.modules():
        if isinstance(conv, nn.Conv2d):
            weight = conv.weight
            step = weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / LEVELS
            exact = (weight / step).flatten(2)
            kernels = _keeping_sums(exact, exact.round())
            filters = _keeping_sums(exact.flatten(1), kernels.flatten(1))
            weight.copy_(filters.view(weight.shape) * step)
