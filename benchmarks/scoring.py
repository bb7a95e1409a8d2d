"""Scores any program that prints what `station detect --json --min-score` prints."""

import json
import os
import subprocess
from pathlib import Path

from station.vision.detection import Detection, Finding
from station_models.dataset import Dataset
from station_models.evaluate import accuracy_of, try_looking


def map50(command: list[object], dataset: Dataset, split: str, **environment: str) -> float:
    photos = [entry.photo for entry in dataset.split(split)]
    words, env = [*map(str, command), *photos], os.environ | environment
    printed = subprocess.run(words, check=True, stdout=subprocess.PIPE, env=env).stdout
    findings = {}
    for line in (json.loads(text) for text in printed.splitlines() if text.startswith(b"{")):
        boxes = [Detection(**found) for found in line["detections"]]
        findings[Path(line["photo"])] = Finding(line["width"], line["height"], boxes)
    return accuracy_of(try_looking(lambda photo: (findings[photo],) * 2, dataset, split)).map50
