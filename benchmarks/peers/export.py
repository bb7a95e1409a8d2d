"""Exports a network for every runtime: export.py WEIGHTS-OR-YAML FOLDER PX CLASSES PHOTO..."""

import json
import sys
from pathlib import Path

import cv2
import nncf
import onnx
import openvino
import torch
from exported import blob
from onnxruntime import quantization
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, blobs: list) -> None:
        self._feeds = ({"images": blob} for blob in blobs)

    def get_next(self) -> dict | None:
        return next(self._feeds, None)


def untrained(design: str, classes: int, blobs: list) -> DetectionModel:
    """With settled BatchNorms, or its activations would fade into slow, denormal numbers."""
    network = DetectionModel(design, nc=classes, verbose=False).train()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        network(torch.cat([torch.from_numpy(blob) for blob in blobs[:8]]))
    return network


def decoding_nodes(graph: onnx.GraphProto) -> list[str]:
    """What follows the last convolutions. In int8, it would round every score to zero."""
    makers = {name: node for node in graph.node for name in node.output}
    names, wanted = set(), [output.name for output in graph.output]
    while wanted:
        node = makers.get(wanted.pop())
        if node and node.name not in names and (node.op_type != "Conv" or "dfl" in node.name):
            names.add(node.name)
            wanted += node.input
    return sorted(names)


def main(source: str, folder: Path, px: int, classes: list[str], photos: list[str]) -> None:
    blobs = [blob(cv2.imread(photo), px)[0] for photo in photos]
    folder.mkdir(exist_ok=True)
    model = YOLO(source)
    if source.endswith(".yaml"):
        model.model = untrained(source, len(classes), blobs)
        model.model.names, model.model.args = dict(enumerate(classes)), {}
    torch.save({"model": model.model, "train_args": {}}, folder / "model.pt")
    for runtime in ("onnx", "ncnn"):
        YOLO(folder / "model.pt").export(format=runtime, imgsz=px)
    exact = folder / "model.onnx"
    decoding = decoding_nodes(onnx.load(exact).graph)
    # Ultralytics' own int8 export leaves every activation in float, and is slower than this.
    quantization.quantize_static(
        exact,
        folder / "int8.onnx",
        Calibration(blobs),
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_exclude=decoding,
    )
    quantized = nncf.quantize(
        openvino.Core().read_model(exact),
        nncf.Dataset(blobs),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(blobs),
        ignored_scope=nncf.IgnoredScope(names=decoding, validate=False),
    )
    openvino.save_model(quantized, folder / "int8.xml")
    (folder / "about.json").write_text(json.dumps([px, list(model.model.names.values())]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4].split(","), sys.argv[5:])
