"""The pest paper's R and S. Its M is in mobilenet.py."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import Conv


class RFB(nn.Module):
    """3x3 and 5x5 branches beside a dilated view of the input."""

    def __init__(self, inputs: int, outputs: int, spatial: Callable[..., nn.Module]) -> None:
        super().__init__()
        half = outputs // 2
        self.reduce = Conv(inputs, half)
        self.near = spatial(half, half, 3)
        self.far = spatial(half, half, 5)
        self.align = Conv(2 * half, half, linear=True)
        self.dilated = spatial(inputs, half, 3, dilation=2)

    def forward(self, x: Tensor) -> Tensor:
        reduced = self.reduce(x)
        branches = self.align(torch.cat([self.near(reduced), self.far(reduced)], 1))
        return torch.cat([branches, self.dilated(x)], 1)


class SlicedSimAM(nn.Module):
    """Weights each cell by how far it stands out from its slice of the map.

    Slices have a fixed size rather than a fixed number, so an insect gets the same weight in a
    small photo as in a large tile.
    """

    SLICE_CELLS = 4

    def forward(self, features: Tensor) -> Tensor:
        spread = (features - self._slice_mean(features)).square()
        energy = (spread / (self._slice_mean(spread) + 1e-4)).mean(1, keepdim=True)
        # The paper prints sigmoid(1/E), which would damp what stands out. Its prose and SimAM
        # both raise it, and so does this.
        return features * energy.sigmoid()

    def _slice_mean(self, x: Tensor) -> Tensor:
        means = functional.avg_pool2d(x, self.SLICE_CELLS, ceil_mode=True)
        spread = functional.interpolate(means, scale_factor=self.SLICE_CELLS)
        return spread[:, :, : x.shape[2], : x.shape[3]]


class ConvSWS(Conv):
    """Convolution, sliced SimAM, BatchNorm."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, *, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride=stride)
        self.simam = SlicedSimAM()

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.norm(self.simam(self.conv(x))))
