"""The station's detector as a contender: ours.py MODEL THREADS."""

import sys
from collections.abc import Callable

import numpy as np
from contender import PX, Look, serve

from station.vision.bundle import load_bundle
from station.vision.detector import Detector
from station.vision.network import Network


def start() -> tuple[Look, Callable[[], object]]:
    bundle = load_bundle(sys.argv[1])
    detector, network = Detector(bundle, int(sys.argv[2])), Network(bundle)
    blank = np.zeros((PX, PX, 3), np.uint8)
    return (
        lambda photo, min_score: vars(detector.detect(detector.read(photo), min_score)),
        lambda: network.look(blank, 0.5),
    )


if __name__ == "__main__":
    serve(start)
