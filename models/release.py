"""Makes a bundle from float weights. It reads train and val splits, and never a test split."""

import numpy as np

from station.errors import StationError
from station.vision.bundle import Bundle, Thresholds
from station.vision.detector import Detector

from .dataset import Dataset, with_val
from .evaluate import evaluate
from .export import float_bundle, int8_bundle
from .mixture import Mixture
from .network import Yolo

CALIBRATION_PICTURES = 192
THRESHOLDS = np.arange(20, 71) / 100


def _count_errors(detector: Detector, dataset: Dataset) -> np.ndarray:
    """On val, at each of THRESHOLDS."""
    miscounted, insects = np.zeros(len(THRESHOLDS)), 0
    for entry in dataset.split("val"):
        scores = detector.find(detector.read(entry.photo), THRESHOLDS[0]).found
        miscounted += abs((scores >= THRESHOLDS[:, None]).sum(1) - len(entry.boxes))
        insects += len(entry.boxes)
    return miscounted / max(1, insects)


def make_bundle(network: Yolo, mixture: Mixture, datasets: list[Dataset], margin: float) -> Bundle:
    """Refused if int8 costs more than `margin` of mAP50 on any of the val splits."""
    validated, rng = with_val(datasets), np.random.default_rng(0)
    bundle = int8_bundle(network, (mixture.draw(rng).picture for _ in range(CALIBRATION_PICTURES)))

    untuned = Detector(bundle)
    errors = np.mean([_count_errors(untuned, dataset) for dataset in validated], axis=0)
    thresholds = Thresholds(found=float(THRESHOLDS[errors.argmin()]))
    int8, exact = (
        Detector(b.amended(thresholds=thresholds)) for b in (bundle, float_bundle(network))
    )

    accuracy = {}
    for dataset in validated:
        ours, ideal = (evaluate(detector, dataset, "val") for detector in (int8, exact))
        print(f"{dataset.name} val: mAP50 {ideal.map50:.3f} in float, {ours.map50:.3f} in int8")
        if ideal.map50 - ours.map50 > margin:
            raise StationError(f"int8 loses more than {margin:g} of mAP50 on {dataset.name}.")
        accuracy[f"{dataset.name} val"] = ours
    return bundle.amended(thresholds=thresholds, accuracy=accuracy)
