"""RMS-YOLOv11, in the fast form that the station ships: a separable neck and head, no C2PSA."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import RFB, SPPF, Conv, ConvSWS, SeparableC3k2, separable
from .mobilenet import MobileNetV2

BOX_BINS = 16


class Level(NamedTuple):
    """The logits of one stride. An insect is found first and named second."""

    found: Tensor
    classes: Tensor
    sides: Tensor


class Neck(nn.Module):
    """YOLO11's PAN: top-down, then bottom-up."""

    channels = (48, 96, 160)

    def __init__(self, inputs: tuple[int, int, int]) -> None:
        super().__init__()
        fine, middle, coarse = self.channels
        # Conv-SWS is meant for small targets, so it sits where the finest map enters.
        self.enter_fine = ConvSWS(inputs[0], inputs[0])
        self.down_middle = SeparableC3k2(inputs[2] + inputs[1], middle)
        self.narrow = Conv(middle, fine)
        self.down_fine = SeparableC3k2(fine + inputs[0], fine)
        self.shrink_fine = separable(fine, fine, stride=2)
        self.up_middle = SeparableC3k2(fine + middle, middle)
        self.shrink_middle = separable(middle, middle, stride=2)
        self.up_coarse = SeparableC3k2(middle + inputs[2], coarse)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> list[Tensor]:
        middle = self.down_middle(torch.cat([_doubled(coarse), middle], 1))
        fine = self.down_fine(torch.cat([_doubled(self.narrow(middle)), self.enter_fine(fine)], 1))
        middle = self.up_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.up_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return [fine, middle, coarse]


def _doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2)


class Head(nn.Module):
    """The anchor-free, decoupled head of one stride. Decoding stays outside the graph."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        narrow = min(channels, 64)
        self.box_branch = nn.Sequential(separable(channels, narrow), separable(narrow, narrow))
        self.class_branch = nn.Sequential(*(separable(channels, channels) for _ in range(2)))
        self.sides = nn.Conv2d(narrow, 4 * BOX_BINS, 1)
        self.classes = nn.Conv2d(channels, classes, 1)
        self.found = nn.Conv2d(channels, 1, 1)
        with torch.no_grad():
            # Start from rare, small boxes: most cells are background.
            self.found.get_parameter("bias").fill_(-4.6)
            self.sides.get_parameter("bias").copy_(-0.4 * torch.arange(BOX_BINS).repeat(4))

    def forward(self, x: Tensor) -> Level:
        features = self.class_branch(x)
        return Level(self.found(features), self.classes(features), self.sides(self.box_branch(x)))


class RmsYolo(nn.Module):
    """Takes BGR in 0..1, with sides that are multiples of 32."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = MobileNetV2()
        fine, middle, coarse = self.backbone.channels
        self.tail = nn.Sequential(RFB(coarse, 192), SPPF(192, 192))
        self.neck = Neck((fine, middle, 192))
        self.heads = nn.ModuleList(Head(channels, classes) for channels in self.neck.channels)

    def forward(self, pictures: Tensor) -> list[Level]:
        return self.predict(self.features(pictures))

    def features(self, pictures: Tensor) -> list[Tensor]:
        fine, middle, coarse = self.backbone(pictures)
        return self.neck(fine, middle, self.tail(coarse))

    def predict(self, maps: list[Tensor]) -> list[Level]:
        return [head(x) for head, x in zip(self.heads, maps, strict=True)]
