"""Puts a network together from a `Design`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from station.vision.bundle import Subject

from .blocks import Conv, separable
from .design import Design, Switch
from .leaf_blocks import AFE, ADown, CASAttention
from .mobilenet import MobileNetV2
from .pest_blocks import RFB, ConvSWS
from .yolo_blocks import C2PSA, SPPF, C3k, C3k2, SelfAttention, bottleneck, separable_bottleneck

BOX_BINS = 16

Channels = tuple[int, int, int]
"""At strides 8, 16 and 32."""


class Level(NamedTuple):
    """The logits of one stride. An insect is found first and named second."""

    found: Tensor
    classes: Tensor
    sides: Tensor


def _block(
    design: Design, inputs: int, outputs: int, *, deep: bool = False, share: float = 0.5
) -> C3k2:
    if Switch.AFE in design:
        return C3k2(inputs, outputs, (lambda c: C3k(c, AFE)) if deep else AFE, share)
    if design.fast:
        return C3k2(inputs, outputs, separable_bottleneck, share)
    return C3k2(inputs, outputs, C3k if deep else bottleneck, share)


def _halving(design: Design, inputs: int, outputs: int, *, in_neck: bool = False) -> nn.Module:
    if Switch.ADOWN in design:
        return ADown(inputs, outputs)
    if design.fast:
        return separable(inputs, outputs, stride=2)
    return (ConvSWS if in_neck and Switch.S in design else Conv)(inputs, outputs, 3, stride=2)


class Backbone(nn.Module):
    """YOLO11n's own."""

    channels = (128, 128, 256)

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.to_fine = nn.Sequential(
            Conv(3, 16, 3, stride=2),
            _halving(design, 16, 32),
            _block(design, 32, 64, share=0.25),
            _halving(design, 64, 64),
            _block(design, 64, 128, share=0.25),
        )
        self.to_middle, self.to_coarse = (
            nn.Sequential(_halving(design, 128, width), _block(design, width, width, deep=True))
            for width in self.channels[1:]
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.to_fine(x)
        middle = self.to_middle(fine)
        return fine, middle, self.to_coarse(middle)


def _tail(design: Design, inputs: int, outputs: int) -> nn.Sequential:
    if Switch.R in design:
        tail = [RFB(inputs, outputs, separable if design.fast else Conv), SPPF(outputs, outputs)]
    else:
        tail = [SPPF(inputs, outputs)]
    if Switch.CAS in design:
        tail.append(C2PSA(outputs, CASAttention))
    elif not design.fast:
        tail.append(C2PSA(outputs, SelfAttention))
    return nn.Sequential(*tail)


class Neck(nn.Module):
    """A PAN: top-down, then bottom-up."""

    def __init__(self, design: Design, inputs: Channels) -> None:
        super().__init__()
        self.channels = fine, middle, coarse = (48, 96, 160) if design.fast else (64, 128, 256)
        self.enter_fine: nn.Module = nn.Identity()
        self.narrow: nn.Module = nn.Identity()
        if design.fast:
            # Conv-SWS is meant for small targets, so here it sits where the finest map enters.
            self.enter_fine = (ConvSWS if Switch.S in design else Conv)(inputs[0], inputs[0])
            self.narrow = Conv(middle, fine)
        self.down_middle = _block(design, inputs[2] + inputs[1], middle)
        self.down_fine = _block(design, (fine if design.fast else middle) + inputs[0], fine)
        self.shrink_fine = _halving(design, fine, fine, in_neck=True)
        self.up_middle = _block(design, fine + middle, middle)
        self.shrink_middle = _halving(design, middle, middle, in_neck=True)
        self.up_coarse = _block(design, middle + inputs[2], coarse, deep=True)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> list[Tensor]:
        middle = self.down_middle(torch.cat([doubled(coarse), middle], 1))
        fine = self.down_fine(torch.cat([doubled(self.narrow(middle)), self.enter_fine(fine)], 1))
        middle = self.up_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.up_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return [fine, middle, coarse]


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2)


class Head(nn.Module):
    """The anchor-free, decoupled head of one stride. Decoding stays outside the graph."""

    def __init__(self, design: Design, channels: int, classes: int) -> None:
        super().__init__()
        spatial = separable if design.fast else Conv
        narrow = min(channels, 64)
        wide = channels if design.fast else narrow
        self.box_branch = nn.Sequential(spatial(channels, narrow, 3), spatial(narrow, narrow, 3))
        self.class_branch = nn.Sequential(separable(channels, wide), separable(wide, wide))
        self.sides = nn.Conv2d(narrow, 4 * BOX_BINS, 1)
        self.classes = nn.Conv2d(wide, classes, 1)
        self.found = nn.Conv2d(wide, 1, 1)
        with torch.no_grad():
            # Start from rare, small boxes: most cells are background.
            self.found.get_parameter("bias").fill_(-4.6)
            self.sides.get_parameter("bias").copy_(-0.4 * torch.arange(BOX_BINS).repeat(4))

    def forward(self, x: Tensor) -> Level:
        features = self.class_branch(x)
        return Level(self.found(features), self.classes(features), self.sides(self.box_branch(x)))


class Yolo(nn.Module):
    """Takes BGR in 0..1, in multiples of 32 px. It is trained for photos shown at `input_px`."""

    def __init__(
        self, design: Design, classes: list[str], input_px: int, subject: Subject = "insects"
    ) -> None:
        super().__init__()
        self.design, self.classes, self.input_px, self.subject = design, classes, input_px, subject
        self.backbone = MobileNetV2() if Switch.M in design else Backbone(design)
        fine, middle, coarse = self.backbone.channels
        deepest = 192 if design.fast else 256
        self.tail = _tail(design, coarse, deepest)
        self.neck = Neck(design, (fine, middle, deepest))
        self.heads = nn.ModuleList(Head(design, c, len(classes)) for c in self.neck.channels)
        if not design.fast:
            for part in self.children():
                if not isinstance(part, MobileNetV2):
                    _use_silu(part)

    def forward(self, pictures: Tensor) -> list[Level]:
        return self.predict(self.features(pictures))

    def features(self, pictures: Tensor) -> list[Tensor]:
        fine, middle, coarse = self.backbone(pictures)
        return self.neck(fine, middle, self.tail(coarse))

    def predict(self, maps: list[Tensor]) -> list[Level]:
        return [head(x) for head, x in zip(self.heads, maps, strict=True)]


def _use_silu(part: nn.Module) -> None:
    for layer in list(part.modules()):
        if isinstance(layer, Conv) and isinstance(layer.act, nn.ReLU6):
            layer.act = nn.SiLU()
