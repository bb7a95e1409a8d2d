"""The training loop: AdamW on a cosine schedule, an average of the weights, resumable."""

import copy
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from station.errors import StationError

from .dataset import Labelled
from .device import autocast, best_device
from .loss import detection_loss
from .mixture import Mixture
from .network import RmsYolo
from .rounding import round_weights
from .teacher import Pupil
from .weights import save_weights

CHECKPOINT_STEPS = 250


@dataclass(frozen=True)
class Recipe:
    steps: int = 14_000
    batch: int = 16
    crop_px: int = 288
    learning_rate: float = 2e-3
    # Pretrained features are worth more than a few thousand photos: move them gently.
    backbone_rate_share: float = 0.35
    weight_decay: float = 0.05
    teacher: bool = True
    seed: int = 0


def _losses(
    network: RmsYolo, pupil: Pupil, samples: list[Labelled], device: str
) -> dict[str, Tensor]:
    pictures = torch.from_numpy(np.stack([sample.picture for sample in samples])).to(device)
    truths = [torch.from_numpy(sample.truth).to(device) for sample in samples]
    with autocast(device):
        maps = network.features(pictures.permute(0, 3, 1, 2) / 255)
        levels, hints = network.predict(maps), pupil(maps, samples)
    return detection_loss(levels, truths, pictures.shape[1]) | {"hints": hints}


def _optimizer(network: RmsYolo, pupil: Pupil, recipe: Recipe) -> torch.optim.AdamW:
    groups = [
        {
            "params": [p for p in part.parameters() if p.requires_grad and (p.ndim > 1) == decays],
            "lr": recipe.learning_rate * (recipe.backbone_rate_share if name == "backbone" else 1),
            "weight_decay": recipe.weight_decay if decays else 0,
        }
        for name, part in [*network.named_children(), ("pupil", pupil)]
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def _rate_share(step: int, steps: int) -> float:
    warm_up = min(1.0, (step + 1) / min(300, steps))
    return warm_up * (0.02 + 0.49 * (1 + math.cos(math.pi * step / steps)))


@torch.no_grad()
def _follow(average: RmsYolo, network: RmsYolo, step: int) -> None:
    share = max(0.001, 10 / (step + 10))
    pairs = zip(average.state_dict().values(), network.state_dict().values(), strict=True)
    for kept, current in pairs:
        if kept.is_floating_point():
            kept.lerp_(current, share)


def train(
    network: RmsYolo,
    mixture: Mixture,
    recipe: Recipe,
    run: Path,
    report: Callable[[int, dict[str, float]], None],
) -> Path:
    """Trains into the folder `run`, or goes on from its checkpoint. Returns the weights' path."""
    device = best_device()
    torch.set_flush_denormal(True)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for layer in network.backbone.early_layers():
        layer.eval().requires_grad_(False)
        round_weights(layer)  # Rounding hurts most here, so the rest learns to live with it.
    average = copy.deepcopy(network)
    pupil = Pupil().to(device)
    optimizer = _optimizer(network, pupil, recipe)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: _rate_share(n, recipe.steps))
    parts: dict[str, Any] = {
        "network": network,
        "average": average,
        "pupil": pupil,
        "optimizer": optimizer,
        "schedule": schedule,
    }

    run.mkdir(parents=True, exist_ok=True)
    checkpoint, weights = run / "checkpoint.pt", run / "weights.safetensors"
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        if saved["recipe"] != asdict(recipe):
            raise StationError(f"{run} holds a run with another recipe: {saved['recipe']}.")
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    for step in range(schedule.last_epoch, recipe.steps):
        # Seeded by the step, so a resumed run sees the pictures that an unbroken one would.
        rng = np.random.default_rng([recipe.seed, step])
        samples = [mixture.draw(rng, recipe.crop_px) for _ in range(recipe.batch)]
        losses = _losses(network, pupil, samples, device)
        optimizer.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10, foreach=True)
        optimizer.step()
        schedule.step()
        _follow(average, network, step)
        report(step + 1, {name: loss.item() for name, loss in losses.items()})

        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
            save_weights(average, mixture.classes, weights)
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save({"recipe": asdict(recipe), **state}, checkpoint.with_suffix(".tmp"))
            checkpoint.with_suffix(".tmp").replace(checkpoint)
    return weights
