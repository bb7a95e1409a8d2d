"""From float weights to ONNX, and from there to static int8."""

import copy
import io
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn

from station.errors import StationError
from station.vision.bundle import Bundle, Manifest, Thresholds, checksum
from station.vision.network import INPUT, OUTPUTS, padded
from station.vision.photo import Picture

from .network import Yolo
from .rounding import round_weights

SCALED = "scaled"


class _ChannelsLast(nn.Module):
    """onnxruntime's int8 convolutions are channels-last, so these transposes cancel its own."""

    def __init__(self, network: Yolo) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> list[Tensor]:
        levels = self.network(pictures.permute(0, 3, 1, 2))
        return [logits.permute(0, 2, 3, 1) for level in levels for logits in level]


def _traced(network: Yolo) -> onnx.ModelProto:
    file = io.BytesIO()
    axes = {name: {1: f"{name}_rows", 2: f"{name}_columns"} for name in [SCALED, *OUTPUTS]}
    with warnings.catch_warnings(category=DeprecationWarning, action="ignore"):
        torch.onnx.export(
            _ChannelsLast(network).eval(),
            (torch.zeros(1, 64, 64, 3),),
            file,  # type: ignore[arg-type]
            input_names=[SCALED],
            output_names=OUTPUTS,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _taking_bytes(model: onnx.ModelProto) -> bytes:
    """Makes the input uint8. onnxruntime folds the scaling into the first int8 convolution."""
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.array(1 / 255, np.float32), "byte_scale"))
    graph.initializer.append(numpy_helper.from_array(np.array(0, np.uint8), "byte_zero"))
    scaling = helper.make_node("DequantizeLinear", [INPUT, "byte_scale", "byte_zero"], [SCALED])
    graph.node.insert(0, scaling)
    graph.input[0].name = INPUT
    graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
    return model.SerializeToString()


def _bundled(network: Yolo, onnx: bytes) -> Bundle:
    manifest = Manifest(
        name=str(network.design),
        subject=network.subject,
        classes=network.classes,
        input_px=network.input_px,
        thresholds=Thresholds(),
        sha256=checksum(onnx),
    )
    return Bundle(manifest, onnx)


def float_bundle(network: Yolo) -> Bundle:
    return _bundled(network, _taking_bytes(_traced(network)))


class _Calibration:
    def __init__(self, pictures: Iterable[Picture]) -> None:
        self._feeds = ({SCALED: padded(p)[None].astype(np.float32) / 255} for p in pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def int8_bundle(network: Yolo, calibration: Iterable[Picture]) -> Bundle:
    rounded = copy.deepcopy(network)
    round_weights(rounded)
    with tempfile.TemporaryDirectory() as folder:
        prepared, quantized = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        quantization.quant_pre_process(_traced(rounded), prepared, skip_symbolic_shape=True)
        # SimAM divides by variances that span orders of magnitude: that arithmetic stays float.
        simam = [
            node.name
            for node in onnx.load(prepared).graph.node
            if "/simam/" in node.name or node.op_type == "BatchNormalization"
        ]
        quantization.quantize_static(
            prepared,
            quantized,
            _Calibration(calibration),
            per_channel=True,
            reduce_range=True,  # The grid of `round_weights`.
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            nodes_to_exclude=simam,
        )
        model = _taking_bytes(onnx.load(quantized))
    if left := float_convolutions(model):
        raise StationError(f"{left} convolutions would still run in float.")
    return _bundled(network, model)


def optimized_operators(model: bytes) -> Counter[str]:
    """The operators that onnxruntime really runs, after its own fusions."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.optimized_model_filepath = str(Path(folder, "optimized.onnx"))
        onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        nodes = onnx.load(options.optimized_model_filepath).graph.node
    return Counter(node.op_type for node in nodes)


def float_convolutions(model: bytes) -> int:
    operators = optimized_operators(model)
    return sum(n for name, n in operators.items() if "Conv" in name and name != "QLinearConv")
