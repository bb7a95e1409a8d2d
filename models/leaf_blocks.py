"""The leaf paper's AFE, ADown and CAS, by its equations 1 to 10."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import Conv


def _depthwise(channels: int, kernel: int = 3, *, stride: int = 1, linear: bool = False) -> Conv:
    return Conv(channels, channels, kernel, stride=stride, groups=channels, linear=linear)


class AFE(nn.Module):
    """Wide context beside sharpened detail, in place of a bottleneck.

    The paper leaves open the groups of its 7x7 convolution, the form of its refinement and the
    width of its perceptron. These choices fit its table of sizes.
    """

    EXPANSION = 3

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.norm = nn.LayerNorm(channels)
        self.position = _depthwise(channels, linear=True)
        self.compress = Conv(channels, half)
        self.context = Conv(half, half, 7)
        self.refine = Conv(2 * half, half, 3)
        self.attention = Conv(half, half, linear=True)
        wide = self.EXPANSION * channels
        self.fuse = nn.Sequential(
            Conv(2 * half, wide), _depthwise(wide), Conv(wide, channels, linear=True)
        )

    def forward(self, x: Tensor) -> Tensor:
        normal = self.norm(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        embedded = self.compress(self.position(normal) + normal)
        smooth = functional.avg_pool2d(embedded, 3, 1, 1)
        sharpened = self.refine(torch.cat([embedded - smooth, smooth], 1))
        detail = sharpened * self.attention(embedded).sigmoid()
        return x + self.fuse(torch.cat([self.context(embedded), detail], 1))


class ADown(nn.Module):
    """Halves the map: one half of the channels by pooling, the other by a strided convolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.pooled = nn.Sequential(nn.AvgPool2d(2), Conv(inputs // 2, outputs // 2))
        self.strided = Conv(inputs // 2, outputs // 2, 3, stride=2)
        self.split_at = inputs // 2

    def forward(self, x: Tensor) -> Tensor:
        left, right = x[:, : self.split_at], x[:, self.split_at :]
        return torch.cat([self.pooled(left), self.strided(right)], 1)


class _Context(nn.Module):
    """The paper's Φ: the map weighted by place, plus the map weighted by channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.by_place = nn.Sequential(_depthwise(channels), nn.Conv2d(channels, 1, 1))
        self.by_channel = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(channels, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x * (self.by_place(x).sigmoid() + self.by_channel(x).sigmoid())


class CASAttention(nn.Module):
    """Adds query and key where self-attention multiplies them, so its cost is linear."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = (
            nn.Sequential(Conv(channels, channels, linear=True), _Context(channels))
            for _ in range(2)
        )
        self.value = Conv(channels, channels, linear=True)
        self.mix = _depthwise(channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(self.query(x) + self.key(x)) * self.value(x)
