"""Task-aligned assignment, and the BCE, CIoU and DFL losses of YOLO11."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from .network import BOX_BINS, Level

CELLS_PER_INSECT = 10
# A box narrower than this may hold no cell's centre at stride 8, and would never be learned.
SMALLEST_TARGET_PX = 10
WEIGHTS = {"found": 1.0, "classes": 1.0, "ciou": 5.0, "dfl": 1.0}


def overlap(a: Tensor, b: Tensor) -> Tensor:
    """IoU of boxes (x1, y1, x2, y2) that broadcast against each other."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).relu()
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return shared.prod(-1) / (areas - shared.prod(-1) + 1e-7)


def complete_overlap(a: Tensor, b: Tensor) -> Tensor:
    """CIoU (Zheng et al. 2020): IoU less penalties for the centres' distance and the shape."""
    iou = overlap(a, b)
    hull = torch.maximum(a[:, 2:], b[:, 2:]) - torch.minimum(a[:, :2], b[:, :2])
    apart = (a[:, :2] + a[:, 2:] - b[:, :2] - b[:, 2:]) / 2
    slants = [torch.atan2(x[:, 2] - x[:, 0], x[:, 3] - x[:, 1] + 1e-7) for x in (a, b)]
    shape = (2 / math.pi * (slants[0] - slants[1])).square()
    trade_off = (shape / (1 - iou + shape + 1e-7)).detach()
    return iou - apart.square().sum(1) / (hull.square().sum(1) + 1e-7) - trade_off * shape


@torch.no_grad()
def assign(
    centres: Tensor, boxes: Tensor, found: Tensor, truth: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For one picture: the cells that answer for an insect, which one, and their target score."""
    middle = (truth[:, None, :2] + truth[:, None, 2:]) / 2
    reach = (truth[:, None, 2:] - truth[:, None, :2]).clamp(min=SMALLEST_TARGET_PX) / 2
    inside = ((centres - middle).abs() < reach).all(-1)
    iou = overlap(truth[:, None], boxes) * inside
    fitness = found.sqrt() * iou.pow(4)
    best = fitness.topk(CELLS_PER_INSECT, dim=1).indices
    chosen = torch.zeros_like(inside).scatter_(1, best, True) & inside
    # A cell that two insects want goes to the one that it fits better.
    owner = (iou * chosen).argmax(0)
    chosen &= owner == torch.arange(len(truth), device=truth.device)[:, None]
    fitness, iou = fitness * chosen, iou * chosen
    target = fitness / (fitness.amax(1, keepdim=True) + 1e-12) * iou.amax(1, keepdim=True)
    insects, cells = chosen.nonzero(as_tuple=True)
    return cells, insects, target[insects, cells]


def _cells(levels: list[Level], picture_px: int) -> tuple[Tensor, Tensor]:
    """The centre and the stride of every cell, in the order of the flattened levels."""
    centres, strides = [], []
    for level in levels:
        rows, columns = level.found.shape[2:]
        grid = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1)
        centres.append((grid + 0.5) * (picture_px / columns))
        strides.append(torch.full((len(grid), 1), picture_px / columns))
    device = levels[0].found.device
    return torch.cat(centres).to(device), torch.cat(strides).to(device)


def _boxes(sides: Tensor, centres: Tensor, strides: Tensor) -> Tensor:
    bins = torch.arange(BOX_BINS, dtype=sides.dtype, device=sides.device)
    reach = sides.unflatten(-1, (4, BOX_BINS)).softmax(-1) @ bins * strides
    return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)


def _distribution_loss(sides: Tensor, reach: Tensor) -> Tensor:
    """DFL: each side's mass belongs on the two bins around its true distance."""
    bins = torch.arange(BOX_BINS, device=sides.device)
    wanted = (1 - (reach.clamp(0, BOX_BINS - 1)[..., None] - bins).abs()).relu()
    return -(wanted * sides.unflatten(-1, (4, BOX_BINS)).log_softmax(-1)).sum(-1).mean(-1)


def detection_loss(levels: list[Level], truths: list[Tensor], picture_px: int) -> dict[str, Tensor]:
    """The weighted terms for a batch. Each truth has rows of (x1, y1, x2, y2, class)."""
    found, classes, sides = (
        torch.cat([x.permute(0, 2, 3, 1).flatten(1, 2) for x in maps], 1).float()
        for maps in zip(*levels, strict=True)
    )
    found = found.squeeze(-1)
    centres, strides = _cells(levels, picture_px)
    guesses = _boxes(sides.detach(), centres, strides)

    target = torch.zeros_like(found)
    matched = found.new_zeros(*found.shape, 5)
    # Without this, one card with fifty flies outweighs fifty close-ups.
    emphasis = torch.ones_like(found)
    for n, truth in enumerate(truths):
        if len(truth):
            cells, insects, scores = assign(centres, guesses[n], found[n].sigmoid(), truth[:, :4])
            target[n, cells], matched[n, cells] = scores, truth[insects]
            emphasis[n] = len(truth) ** -0.5

    picture, cell = target.nonzero(as_tuple=True)
    weight, truth = (target * emphasis)[picture, cell], matched[picture, cell]
    sides, centres, strides = sides[picture, cell], centres[cell], strides[cell]
    reach = torch.cat([centres - truth[:, :2], truth[:, 2:4] - centres], 1) / strides
    naming = functional.cross_entropy(
        classes[picture, cell], truth[:, 4].long(), reduction="none", label_smoothing=0.05
    )
    terms = {
        "found": functional.binary_cross_entropy_with_logits(
            found, target, emphasis, reduction="sum"
        ),
        "classes": naming @ weight,
        "ciou": (1 - complete_overlap(_boxes(sides, centres, strides), truth[:, :4])) @ weight,
        "dfl": _distribution_loss(sides, reach) @ weight,
    }
    return {name: WEIGHTS[name] * term / weight.sum().clamp(min=1) for name, term in terms.items()}
