"""Starts the scripts of benchmarks/peers, which run in an environment of their own."""

import os
import subprocess
from pathlib import Path

from contender import PX

from station.vision.bundle import load_bundle
from station_models.dataset import Dataset

HERE = Path(__file__).parent
OUT = Path("build/peer-models").absolute()
PYTHON = Path("build/peers/bin/python").absolute()
NETWORKS = ("YOLO11n", "YOLO26n")
ARM_RUNTIMES = ("ORT fp32", "ORT int8", "NCNN fp32")
RUNTIMES = (*ARM_RUNTIMES, "OpenVINO fp32", "OpenVINO int8")
CALIBRATION_PHOTOS = 60
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(HERE),
    "YOLO_CONFIG_DIR": str(OUT),
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
}


def script(name: str) -> Path:
    return HERE / "peers" / name


def run(name: str, *arguments: object) -> None:
    """What it prints goes to a log."""
    OUT.mkdir(parents=True, exist_ok=True)
    with (OUT / f"{name}.log").open("w") as log:
        command = [PYTHON, script(name), *map(str, arguments)]
        if subprocess.run(command, env=ENVIRONMENT, stdout=log, stderr=log).returncode:
            raise SystemExit(f"{name} has failed. See {log.name}.")


def trained(network: str) -> Path | None:
    weights = OUT / network.lower() / "trained.pt"
    return weights if weights.exists() else None


def exported(network: str, dataset: Dataset, px: int = PX) -> Path:
    """The folder of its exports, made once. Without `make bench-yolo` it is untrained."""
    folder, weights = OUT / f"{network}-{px}", trained(network)
    done = folder / "about.json"
    if not done.exists() or (weights and weights.stat().st_mtime > done.stat().st_mtime):
        classes = ",".join(load_bundle("pests").manifest.classes)
        photos = [entry.photo for entry in dataset.split("train")]
        calibration = photos[:: len(photos) // CALIBRATION_PHOTOS]
        run("export.py", weights or f"{network.lower()}.yaml", folder, px, classes, *calibration)
    return folder
