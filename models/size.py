"""A network's size, counted as the papers count it."""

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from .design import Design
from .network import Yolo


def size_of(design: Design, classes: int, side_px: int) -> tuple[float, float]:
    """Millions of parameters with BatchNorm folded in, and GFLOPs of the convolutions."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network = Yolo(design, [""] * classes, side_px).eval()
        network(torch.zeros(1, 3, side_px, side_px))
    folded = sum(m.num_features for m in network.modules() if isinstance(m, nn.BatchNorm2d))
    parameters = sum(p.numel() for p in network.parameters()) - folded
    return parameters / 1e6, counter.get_flop_counts()["Global"][torch.ops.aten.convolution] / 1e9
