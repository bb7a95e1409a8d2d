"""Makes a bundle from float weights. It reads train and val splits, and never a test split."""

import tomllib
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from station.errors import StationError, explain
from station.vision.bundle import Accuracy, Bundle, Card, Manifest, Thresholds, checksum
from station.vision.detector import Detector
from station.vision.tiles import OVERVIEW_PX

from .dataset import read_truth, split_photos
from .evaluate import evaluate
from .export import float_onnx, int8_onnx
from .mixture import Mixture
from .network import RmsYolo

CALIBRATION_PICTURES = 192
THRESHOLDS = np.arange(20, 71) / 100


def read_card(path: Path) -> Card:
    try:
        return Card.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise StationError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise StationError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _count_errors(detector: Detector, dataset: Path) -> np.ndarray:
    """On val, at each of THRESHOLDS."""
    miscounted, insects = np.zeros(len(THRESHOLDS)), 0
    for path in split_photos(dataset, "val"):
        photo = detector.read(path)
        true = len(read_truth(path, photo.width, photo.height))
        scores = detector.find(photo, THRESHOLDS[0]).found
        miscounted += abs((scores >= THRESHOLDS[:, None]).sum(1) - true)
        insects += true
    return miscounted / max(1, insects)


def measure(bundle: Bundle, datasets: list[Path], split: str) -> dict[str, Accuracy]:
    detector = Detector(bundle)
    return {f"{d.resolve().name} {split}": evaluate(detector, d, split) for d in datasets}


def make_bundle(
    network: RmsYolo, mixture: Mixture, datasets: list[Path], name: str, card: Card, margin: float
) -> Bundle:
    """Refused if int8 costs more than `margin` of mAP50 on any of the val splits."""

    def bundled(onnx: bytes, thresholds: Thresholds) -> Bundle:
        facts = {"name": name, "classes": mixture.classes, "sha256": checksum(onnx)}
        return Bundle(Manifest(**dict(card), **facts, thresholds=thresholds), onnx)

    validated = [dataset for dataset in datasets if (dataset / "images" / "val").is_dir()]
    if not validated:
        raise StationError("None of the data sets has a val split to check the model on.")
    rng = np.random.default_rng(0)
    pictures = (mixture.draw(rng, OVERVIEW_PX).picture for _ in range(CALIBRATION_PICTURES))
    onnx = int8_onnx(network, pictures)

    detector = Detector(bundled(onnx, Thresholds()))
    errors = np.mean([_count_errors(detector, dataset) for dataset in validated], axis=0)
    thresholds = Thresholds(found=float(THRESHOLDS[errors.argmin()]))

    bundle = bundled(onnx, thresholds)
    accuracy = measure(bundle, validated, "val")
    for split, exact in measure(bundled(float_onnx(network), thresholds), validated, "val").items():
        print(f"{split}: mAP50 {exact.map50:.3f} in float, {accuracy[split].map50:.3f} in int8")
        if exact.map50 - accuracy[split].map50 > margin:
            raise StationError(f"int8 loses more than {margin:g} of mAP50 on {split}.")
    return bundle.with_accuracy(accuracy)
