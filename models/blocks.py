"""The layers that RMS-YOLOv11 is made of.

Every activation is ReLU6: it disappears into the range of a quantized convolution, so the
exported graph stays in int8 from one layer to the next.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Conv(nn.Module):
    """Convolution, BatchNorm and, unless `linear`, ReLU6."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        *,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
        linear: bool = False,
    ) -> None:
        super().__init__()
        padding = dilation * (kernel // 2)
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)
        self.act = nn.Identity() if linear else nn.ReLU6()

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.norm(self.conv(x)))


def separable(
    inputs: int, outputs: int, kernel: int = 3, *, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    """A depthwise and a pointwise convolution in place of a full one."""
    return nn.Sequential(
        Conv(inputs, inputs, kernel, stride=stride, groups=inputs, dilation=dilation),
        Conv(inputs, outputs),
    )


class ConvSWS(Conv):
    """The paper's S: a convolution weighted by SimAM within slices of the map, then BatchNorm.

    Slices have a fixed size rather than a fixed number, so an insect gets the same weight in a
    small photo as in a large tile.
    """

    SLICE_CELLS = 4

    def forward(self, x: Tensor) -> Tensor:
        features = self.conv(x)
        return self.act(self.norm(features * self.salience(features)))

    def salience(self, features: Tensor) -> Tensor:
        spread = (features - self._slice_mean(features)).square()
        energy = (spread / (self._slice_mean(spread) + 1e-4)).mean(1, keepdim=True)
        # The paper prints sigmoid(1/E), which would damp what stands out. Its prose and SimAM
        # both raise it, and so does this.
        return energy.sigmoid()

    def _slice_mean(self, x: Tensor) -> Tensor:
        means = functional.avg_pool2d(x, self.SLICE_CELLS)
        return functional.interpolate(means, scale_factor=self.SLICE_CELLS)


class RFB(nn.Module):
    """The paper's R: 3x3 and 5x5 branches beside a dilated view of the input."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.reduce = Conv(inputs, half)
        self.near = separable(half, half, 3)
        self.far = separable(half, half, 5)
        self.align = Conv(2 * half, half, linear=True)
        self.dilated = separable(inputs, half, dilation=2)

    def forward(self, x: Tensor) -> Tensor:
        reduced = self.reduce(x)
        branches = self.align(torch.cat([self.near(reduced), self.far(reduced)], 1))
        return torch.cat([branches, self.dilated(x)], 1)


class InvertedResidual(nn.Module):
    """MobileNetV2's block: expand, filter each channel, project."""

    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = inputs * expansion
        self.layers = nn.Sequential(
            *([Conv(inputs, wide)] if expansion > 1 else []),
            Conv(wide, wide, 3, stride=stride, groups=wide),
            Conv(wide, outputs, linear=True),
        )
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.residual else self.layers(x)


class SPPF(nn.Module):
    """YOLO11's pyramid of three chained max-pools."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.reduce = Conv(inputs, inputs // 2)
        self.merge = Conv(4 * (inputs // 2), outputs)

    def forward(self, x: Tensor) -> Tensor:
        pyramid = [self.reduce(x)]
        for _ in range(3):
            pyramid.append(functional.max_pool2d(pyramid[-1], 5, 1, 2))
        return self.merge(torch.cat(pyramid, 1))


class SeparableC3k2(nn.Module):
    """YOLO11's neck block with separable convolutions in its bottleneck."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        # Two convolutions rather than one and a split, which would copy the map in int8.
        self.bypass = Conv(inputs, half)
        self.enter = Conv(inputs, half)
        self.bottleneck = nn.Sequential(separable(half, half), separable(half, half))
        self.merge = Conv(3 * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        return self.merge(torch.cat([self.bypass(x), entered, self.bottleneck(entered)], 1))
