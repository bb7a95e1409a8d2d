"""Ultralytics' side of against_yolo.py. It runs in build/peers, with Ultralytics' own defaults.

yolo_peer.py train DATA.yaml PX CPU_SECONDS FOLDER
yolo_peer.py detect WEIGHTS PX PHOTO...
"""

import json
import sys
import time
from pathlib import Path
from unittest import mock

from ultralytics import YOLO
from ultralytics.engine import trainer


def train(data: str, px: str, cpu_seconds: str, folder: str) -> None:
    # Its time limit goes by the wall clock, which other work on the machine would eat into.
    with mock.patch.object(trainer, "time", mock.Mock(wraps=time, time=time.process_time)):
        YOLO("yolo11n.yaml").train(
            data=data,
            imgsz=int(px),
            time=float(cpu_seconds) / 3600,
            project=Path(folder).resolve(),
            name="yolo11n",
            exist_ok=True,
            cache="ram",
            val=False,
            plots=False,
            device="cpu",
        )


def detect(weights: str, px: str, *photos: str) -> None:
    model = YOLO(weights)
    for photo in photos:
        [seen] = model.predict(photo, imgsz=int(px), conf=0.001, max_det=500, verbose=False)
        detections = [
            {"label": model.names[int(label)], "score": score, "box": box}
            for *box, score, label in seen.boxes.data.tolist()
        ]
        height, width = seen.orig_shape
        print(
            json.dumps({"photo": photo, "width": width, "height": height, "detections": detections})
        )


if __name__ == "__main__":
    {"train": train, "detect": detect}[sys.argv[1]](*sys.argv[2:])
