"""The two layers that every block is made of."""

from torch import Tensor, nn


class Conv(nn.Module):
    """Convolution, BatchNorm and, unless `linear`, ReLU6.

    ReLU6 disappears into the range of a quantized convolution, so the exported graph stays in
    int8 from one layer to the next.
    """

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
        self.act: nn.Module = nn.Identity() if linear else nn.ReLU6()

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
