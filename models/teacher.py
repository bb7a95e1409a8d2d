"""Distillation from DINOv2, which knows far more of insects than a few thousand boxes teach.

It looks at each photo once, before training. Its features are then turned and cropped along
with the photo, so that a training step costs almost nothing more.
"""

from dataclasses import replace

import cv2
import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

from station.vision.boxes import Floats

from .dataset import Labelled
from .device import autocast, best_device
from .mobilenet import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB
from .network import Channels, doubled

TEACHER = "facebook/dinov2-small"
PATCH_PX = 14
PATCHES_ALONG = 20
HINT_CHANNELS = 128
BACKGROUND_WEIGHT = 0.25
LOSS_WEIGHT = 3.0


def _features(teacher: nn.Module, photo: Labelled, device: str) -> Tensor:
    shape = np.array(photo.picture.shape[:2])
    rows, columns = np.maximum(1, (shape * PATCHES_ALONG / shape.max()).round()).astype(int)
    size = columns * PATCH_PX, rows * PATCH_PX
    rgb = cv2.resize(photo.picture, size, interpolation=cv2.INTER_AREA)[..., ::-1] / 255
    pixels = torch.from_numpy((rgb - IMAGENET_MEAN_RGB) / IMAGENET_STD_RGB).float()
    with autocast(device):
        tokens = teacher(pixels.permute(2, 0, 1)[None].to(device)).last_hidden_state
    return tokens[0, 1:].view(rows, columns, -1).half().cpu()


def _on_insects(photo: Labelled, features: Tensor) -> Tensor:
    inside = torch.zeros(features.shape[:2], dtype=torch.bool)
    per_px = np.array(features.shape[1::-1]) / photo.picture.shape[1::-1]
    for left, top, right, bottom in (photo.truth[:, :4].clip(0) * np.tile(per_px, 2)).astype(int):
        inside[top : bottom + 1, left : right + 1] = True
    return inside


@torch.no_grad()
def with_hints(photos: list[Labelled]) -> list[Labelled]:
    """A hint's direction is the teacher's feature, and its length how much that place matters."""
    from transformers import AutoModel

    device = best_device()
    teacher = AutoModel.from_pretrained(TEACHER).to(device).eval()
    maps = [
        _features(teacher, photo, device)
        for photo in track(photos, description="Asking the teacher")
    ]
    masks = [_on_insects(photo, features) for photo, features in zip(photos, maps, strict=True)]

    # Keep the directions in which insects differ from each other.
    sample = torch.cat([m[inside][::7] for m, inside in zip(maps, masks, strict=True)]).float()
    mean = sample.mean(0)
    axes = torch.linalg.eigh(sample.T.cov()).eigenvectors[:, -HINT_CHANNELS:]

    def hints(features: Tensor, inside: Tensor) -> Floats:
        direction = functional.normalize((features.float() - mean) @ axes, dim=-1)
        return (direction * torch.where(inside, 1, BACKGROUND_WEIGHT)[..., None]).numpy()

    return [replace(p, hints=hints(m, i)) for p, m, i in zip(photos, maps, masks, strict=True)]


class Pupil(nn.Module):
    """Reads the teacher's features off the neck. Only training has it."""

    def __init__(self, channels: Channels) -> None:
        super().__init__()
        self.middle, self.coarse = (nn.Conv2d(c, HINT_CHANNELS, 1) for c in channels[1:])

    def forward(self, maps: list[Tensor], samples: list[Labelled]) -> Tensor:
        """The loss: one less the cosine, weighted by each hint's length."""
        hinted = [n for n, sample in enumerate(samples) if sample.hints is not None]
        if not hinted:
            return maps[0].new_zeros((), dtype=torch.float32)
        hints = torch.stack([torch.from_numpy(samples[n].hints) for n in hinted]).to(maps[0].device)
        coarse = doubled(self.coarse(maps[2][hinted]))
        guess = (self.middle(maps[1][hinted]) + coarse).permute(0, 2, 3, 1).float()
        agreement = (functional.normalize(guess, dim=-1) * hints).sum()
        return LOSS_WEIGHT * (1 - agreement / hints.norm(dim=-1).sum().clamp(min=1))
