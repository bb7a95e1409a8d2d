"""YOLO11's own blocks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import Conv, separable

Unit = Callable[[int], nn.Module]
"""Makes a block that keeps its number of channels."""


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def bottleneck(channels: int, hidden: int | None = None) -> nn.Module:
    hidden = hidden or channels // 2
    return Residual(Conv(channels, hidden, 3), Conv(hidden, channels, 3))


def separable_bottleneck(channels: int) -> nn.Module:
    return nn.Sequential(separable(channels, channels), separable(channels, channels))


class C3k(nn.Module):
    """The unit of the deeper C3k2 blocks: two units at half the width, and a bypass."""

    def __init__(self, channels: int, unit: Unit = lambda c: bottleneck(c, c)) -> None:
        super().__init__()
        half = channels // 2
        self.units = nn.Sequential(Conv(channels, half), unit(half), unit(half))
        self.bypass = Conv(channels, half)
        self.merge = Conv(2 * half, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.units(x), self.bypass(x)], 1))


class C3k2(nn.Module):
    def __init__(self, inputs: int, outputs: int, unit: Unit, share: float = 0.5) -> None:
        super().__init__()
        hidden = int(outputs * share)
        # Two convolutions rather than one and a split, which would copy the map in int8.
        self.bypass = Conv(inputs, hidden)
        self.enter = Conv(inputs, hidden)
        self.bottleneck = unit(hidden)
        self.merge = Conv(3 * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        return self.merge(torch.cat([self.bypass(x), entered, self.bottleneck(entered)], 1))


class SPPF(nn.Module):
    """A pyramid of three chained max-pools."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.reduce = Conv(inputs, inputs // 2)
        self.merge = Conv(4 * (inputs // 2), outputs)

    def forward(self, x: Tensor) -> Tensor:
        pyramid = [self.reduce(x)]
        for _ in range(3):
            pyramid.append(functional.max_pool2d(pyramid[-1], 5, 1, 2))
        return self.merge(torch.cat(pyramid, 1))


class SelfAttention(nn.Module):
    """Heads of 64 channels with keys of 32, and a depthwise convolution to tell position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = channels // 64
        self.query, self.key = (Conv(channels, channels // 2, linear=True) for _ in range(2))
        self.value = Conv(channels, channels, linear=True)
        self.position = Conv(channels, channels, 3, groups=channels, linear=True)
        self.project = Conv(channels, channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        values = self.value(x)
        query, key, value = (
            part.reshape(x.shape[0], self.heads, -1, x.shape[2] * x.shape[3]).transpose(2, 3)
            for part in (self.query(x), self.key(x), values)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)
        return self.project(mixed.transpose(2, 3).reshape(values.shape) + self.position(values))


class C2PSA(nn.Module):
    """Attention and a small perceptron on one half of the channels."""

    def __init__(self, channels: int, attention: Unit) -> None:
        super().__init__()
        half = channels // 2
        self.bypass = Conv(channels, half)
        self.attended = nn.Sequential(
            Conv(channels, half),
            Residual(attention(half)),
            Residual(Conv(half, 2 * half), Conv(2 * half, half, linear=True)),
        )
        self.merge = Conv(2 * half, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.bypass(x), self.attended(x)], 1))
