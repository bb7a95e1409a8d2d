"""How to train, and the named ways to."""

from dataclasses import dataclass, replace
from typing import Literal

from station.vision.bundle import Subject

from .design import LEAF_SWITCHES, PEST_SWITCHES, Design, Switch

FAST_RMS = Design(fast=True, switches=frozenset(PEST_SWITCHES))


@dataclass(frozen=True)
class Recipe:
    design: Design = FAST_RMS
    input_px: int = 320
    crop_px: int = 288
    # "trap" mixes in mosaics and drawn trap scenes. The others are the papers' augmentations.
    views: Literal["trap", "leaf", "pest-paper", "leaf-paper"] = "trap"
    teacher: bool = True
    # An epoch is as many pictures as the train splits have photos.
    epochs: float = 94
    batch: int = 16
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    # Pretrained features are worth more than a few thousand photos: move them gently, and
    # leave the first layers, which are the dearest to train, as they are.
    backbone_rate_share: float = 0.35
    freeze_early_layers: bool = True
    # The pest paper's transfer: the backbone rests this long, and then every rate is halved.
    frozen_epochs: float = 0
    # Stop after this many epochs without a better mAP50 on val, and keep the best. 0 never looks.
    patience: int = 0
    seed: int = 0

    @property
    def subject(self) -> Subject:
        return "leaves" if self.views.startswith("leaf") else "insects"


USUAL_PRESET = {"insects": "pests", "leaves": "leaves"}
_PAPER = Recipe(
    input_px=640,
    crop_px=640,
    teacher=False,
    optimizer="sgd",
    weight_decay=5e-4,
    backbone_rate_share=1,
    freeze_early_layers=False,
)
_PEST_PAPER = replace(
    _PAPER,
    design=Design(fast=False, switches=frozenset(PEST_SWITCHES)),
    views="pest-paper",
    epochs=220,
    batch=32,
    learning_rate=1e-3,
    patience=30,
)
PRESETS = {
    "pests": Recipe(),
    "leaves": Recipe(
        design=Design(fast=True, switches=frozenset({Switch.M, *LEAF_SWITCHES})),
        input_px=256,
        crop_px=256,
        views="leaf",
        epochs=110,
    ),
    "pest-paper": _PEST_PAPER,
    "pest-paper-transfer": replace(_PEST_PAPER, frozen_epochs=50),
    "leaf-paper": replace(
        _PAPER,
        design=Design(fast=False, switches=frozenset(LEAF_SWITCHES)),
        views="leaf-paper",
        epochs=200,
        batch=64,
        learning_rate=1e-2,  # The paper gives none. This is the usual one for YOLO under SGD.
    ),
}
