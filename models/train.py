"""The training loop: a cosine schedule, an average of the weights, resumable."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from station.errors import StationError

from .dataset import Labelled
from .device import autocast, best_device
from .loss import detection_loss
from .mixture import Mixture
from .mobilenet import MobileNetV2
from .network import Yolo
from .recipe import Recipe
from .rounding import round_weights
from .teacher import Pupil
from .weights import load_weights, save_weights, transfer

CHECKPOINT_STEPS = 250
WARM_UP_STEPS = 300
SGD_MOMENTUM = 0.937


@dataclass
class Standing:
    """How far a run is. With `patience`, also its best so far."""

    steps: int
    step: int = 0
    best_map50: float = -1
    best_step: int = 0


def starting_network(recipe: Recipe, classes: list[str], start: str) -> Yolo:
    """`start` is "imagenet", "scratch", a shipped model or a run's weights."""
    torch.manual_seed(recipe.seed)
    network = Yolo(recipe.design, classes, recipe.input_px, recipe.subject)
    if start == "imagenet":
        if not isinstance(network.backbone, MobileNetV2):
            raise StationError("Only the M backbone has ImageNet weights. Use --from scratch.")
        network.backbone.load_imagenet()
    elif start != "scratch":
        transfer(load_weights(start), network)
    return network


def _losses(network: Yolo, pupil: Pupil, samples: list[Labelled], device: str) -> dict[str, Tensor]:
    pictures = torch.from_numpy(np.stack([sample.picture for sample in samples])).to(device)
    truths = [torch.from_numpy(sample.truth).to(device) for sample in samples]
    with autocast(device):
        maps = network.features(pictures.permute(0, 3, 1, 2) / 255)
        levels, hints = network.predict(maps), pupil(maps, samples)
    return detection_loss(levels, truths, pictures.shape[1]) | {"hints": hints}


def _optimizer(network: Yolo, pupil: Pupil, recipe: Recipe) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [p for p in part.parameters() if (p.ndim > 1) == decays],
            "share": recipe.backbone_rate_share if part is network.backbone else 1,
            "weight_decay": recipe.weight_decay if decays else 0,
        }
        for part in [*network.children(), pupil]
        for decays in (True, False)
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=SGD_MOMENTUM, nesterov=True)
    return torch.optim.AdamW(groups, fused=True)


def rate_share(step: int, steps: int) -> float:
    warm_up = min(1.0, (step + 1) / min(WARM_UP_STEPS, 1 + steps // 5))
    return warm_up * (0.02 + 0.49 * (1 + math.cos(math.pi * step / steps)))


def _rest(network: Yolo, resting: list[nn.Module]) -> None:
    network.train().requires_grad_(True)
    for layer in resting:
        layer.eval().requires_grad_(False)


@torch.no_grad()
def _follow(average: Yolo, network: Yolo, step: int) -> None:
    share = max(0.001, 10 / (step + 10))
    pairs = zip(average.state_dict().values(), network.state_dict().values(), strict=True)
    for kept, current in pairs:
        if kept.is_floating_point():
            kept.lerp_(current, share)


class _Checkpoint:
    def __init__(self, path: Path, identity: str, parts: dict[str, Any]) -> None:
        self._path, self._identity, self._parts = path, identity, parts

    def resume(self, steps: int) -> Standing:
        if not self._path.exists():
            return Standing(steps)
        saved = torch.load(self._path, map_location="cpu")
        if saved["identity"] != self._identity:
            raise StationError(f"{self._path.parent} holds another run: {saved['identity']}.")
        for name, part in self._parts.items():
            part.load_state_dict(saved[name])
        return Standing(**saved["standing"])

    def save(self, standing: Standing) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        draft = self._path.with_suffix(".tmp")
        torch.save({"identity": self._identity, "standing": vars(standing), **state}, draft)
        draft.replace(self._path)


def train(
    network: Yolo,
    mixture: Mixture,
    recipe: Recipe,
    start: str,
    run: Path,
    report: Callable[[Standing, dict[str, float]], None],
    validate: Callable[[Yolo], float],
) -> Path:
    """Trains into the folder `run`, or goes on from its checkpoint. Returns the weights' path."""
    device = best_device()
    torch.set_flush_denormal(True)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    early: list[nn.Module] = []
    if recipe.freeze_early_layers and isinstance(network.backbone, MobileNetV2):
        early = network.backbone.early_layers()
        for layer in early:
            round_weights(layer)  # Rounding hurts most here, so the rest learns to live with it.
    average, pupil = copy.deepcopy(network).eval(), Pupil(network.neck.channels).to(device)
    optimizer = _optimizer(network, pupil, recipe)

    run.mkdir(parents=True, exist_ok=True)
    weights, epoch_steps = run / "weights.safetensors", math.ceil(mixture.photos / recipe.batch)
    options = vars(recipe) | {"design": str(recipe.design), "start": start}
    checkpoint = _Checkpoint(
        run / "checkpoint.pt",
        f"{options}, {mixture.photos} of {mixture.classes}",
        {"network": network, "average": average, "pupil": pupil, "optimizer": optimizer},
    )
    standing = checkpoint.resume(math.ceil(recipe.epochs * epoch_steps))

    while (step := standing.step) < standing.steps:
        frozen = step < recipe.frozen_epochs * epoch_steps
        _rest(network, [network.backbone] if frozen else early)
        rate = recipe.learning_rate * rate_share(step, standing.steps)
        for group in optimizer.param_groups:
            group["lr"] = rate * group["share"] / (2 if recipe.frozen_epochs and not frozen else 1)

        # Seeded by the step, so a resumed run sees the pictures that an unbroken one would.
        rng = np.random.default_rng([recipe.seed, step])
        losses = _losses(network, pupil, [mixture.draw(rng) for _ in range(recipe.batch)], device)
        optimizer.zero_grad()
        # The papers' SGD rates are for a loss that is summed over the batch.
        scale = recipe.batch if recipe.optimizer == "sgd" else 1
        (torch.stack(list(losses.values())).sum() * scale).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 10, foreach=True)
        optimizer.step()
        _follow(average, network, step)
        standing.step += 1
        report(standing, {name: loss.item() for name, loss in losses.items()})

        interval = epoch_steps if recipe.patience else CHECKPOINT_STEPS
        if standing.step % interval == 0 or standing.step == standing.steps:
            if not recipe.patience:
                save_weights(average, weights)
            elif (map50 := validate(average)) > standing.best_map50:
                standing.best_map50, standing.best_step = map50, standing.step
                save_weights(average, weights)
            elif standing.step - standing.best_step >= recipe.patience * epoch_steps:
                standing.steps = standing.step
            checkpoint.save(standing)
    return weights
