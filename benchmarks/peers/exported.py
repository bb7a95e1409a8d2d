"""An exported YOLO as a contender: exported.py FOLDER RUNTIME THREADS.

Around the network there is only OpenCV, which is quicker than Ultralytics' own predictor.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from contender import Look, serve

# Ultralytics' defaults.
LEAST_SCORE, OVERLAP, GREY = 0.25, 0.7, 114

Run = Callable[[np.ndarray], np.ndarray]


def blob(picture: np.ndarray, px: int) -> tuple[np.ndarray, float]:
    scale = px / max(picture.shape)
    picture = cv2.resize(picture, None, fx=scale, fy=scale) if scale != 1 else picture
    below, right = (px - side for side in picture.shape[:2])
    square = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=[GREY] * 3)
    planes = np.stack(cv2.split(square)[::-1])
    return np.multiply(planes[None], 1 / 255, dtype=np.float32), scale


def _onnxruntime(folder: Path, int8: bool, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Or it would go on spinning into the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(
        folder / ("int8.onnx" if int8 else "model.onnx"), options
    )
    return lambda blob: session.run(None, {"images": blob})[0][0]


def _openvino(folder: Path, int8: bool, threads: int) -> Run:
    import openvino

    options = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    options |= {} if int8 else {"INFERENCE_PRECISION_HINT": "f32"}
    path = folder / ("int8.xml" if int8 else "model.onnx")
    compiled = openvino.Core().compile_model(path, "CPU", options)
    return lambda blob: compiled(blob)[0][0]


def _ncnn(folder: Path, int8: bool, threads: int) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute = threads, False
    net.load_param(str(folder / "model_ncnn_model/model.ncnn.param"))
    net.load_model(str(folder / "model_ncnn_model/model.ncnn.bin"))

    def run(blob: np.ndarray) -> np.ndarray:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(blob[0]))
            return np.array(extractor.extract("out0")[1])

    return run


class Exported:
    def __init__(self, folder: Path, runtime: str, threads: int) -> None:
        load = {"ORT": _onnxruntime, "OpenVINO": _openvino, "NCNN": _ncnn}[runtime.split()[0]]
        self.run = load(folder, runtime.endswith("int8"), threads)
        self.px, self.classes = json.loads((folder / "about.json").read_text())
        cv2.setNumThreads(threads)

    def detect(self, picture: np.ndarray, min_score: float = LEAST_SCORE) -> list[dict]:
        pixels, scale = blob(picture, self.px)
        cells = self.run(pixels)
        cells = cells[:, cells[4:].max(0) >= min_score].T
        scores, labels = cells[:, 4:].max(1), cells[:, 4:].argmax(1)
        corners, sizes = (cells[:, :2] - cells[:, 2:4] / 2) / scale, cells[:, 2:4] / scale
        kept = cv2.dnn.NMSBoxesBatched(np.hstack([corners, sizes]), scores, labels, 0, OVERLAP)
        boxes = np.hstack([corners, corners + sizes]).clip(0, picture.shape[1::-1] * 2)
        return [
            {"label": self.classes[labels[n]], "score": float(scores[n]), "box": boxes[n].tolist()}
            for n in kept
        ]


def start() -> tuple[Look, Callable[[], object]]:
    model = Exported(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
    blank, _ = blob(np.full((model.px, model.px, 3), GREY, np.uint8), model.px)

    def look(photo: Path, min_score: float | None) -> dict:
        picture = cv2.imread(str(photo))
        height, width = picture.shape[:2]
        detections = model.detect(picture, min_score or LEAST_SCORE)
        return {"width": width, "height": height, "detections": detections}

    return look, lambda: model.run(blank)


if __name__ == "__main__":
    serve(start)
