"""The shipped int8 models under an emulated Cortex-A72, beside float. `make bench-a72`."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from scoring import map50

from station.vision.bundle import load_bundle
from station_models.evaluate import MIN_SCORE
from station_models.export import float_bundle
from station_models.formats import sound_dataset
from station_models.weights import load_weights

A72 = Path("build/a72").absolute()
EMULATED = [A72 / "qemu/bin/qemu-execve-aarch64", "-cpu", "cortex-a72", "-L", A72 / "root"]
# The emulator takes seconds for a close-up, so only every so many are tried.
EVERY = 5


def main(data: Path) -> None:
    detect = ["-m", "station", "detect", "--json", "--min-score", MIN_SCORE, "--model"]
    arm_python = [*EMULATED, A72 / "root/usr/bin/python3.11"]
    arm_paths = {"PYTHONHOME": str(A72 / "root/usr"), "PYTHONPATH": str(A72 / "packages")}
    for model in ("pests", "leaves"):
        whole = sound_dataset(data / model)
        dataset = replace(whole, entries=whole.split("val")[::EVERY])
        with tempfile.TemporaryDirectory() as floats:
            thresholds = load_bundle(model).manifest.thresholds
            float_bundle(load_weights(model)).amended(thresholds=thresholds).save(Path(floats))
            exact, here = (
                map50([sys.executable, *detect, m], dataset, "val") for m in (floats, model)
            )
        there = map50([*arm_python, *detect, model], dataset, "val", **arm_paths)
        print(
            f"{model} val, {len(dataset.entries)} photos: mAP50 {exact:.3f} in float, "
            f"{here:.3f} in int8 here, {there:.3f} on the A72",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
