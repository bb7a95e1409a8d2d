"""Float weights on disk: safetensors, with the class names in the header."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from station.errors import StationError

from .network import RmsYolo

FORMAT = "1"


def save_weights(network: RmsYolo, classes: list[str], path: Path) -> None:
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    save_file(tensors, path, {"format": FORMAT, "classes": json.dumps(classes)})


def load_weights(path: Path) -> tuple[RmsYolo, list[str]]:
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise StationError(f"{path}: cannot be read: {error}.") from None
    if header.get("format") != FORMAT:
        raise StationError(f"{path} was not written by this version of `station model train`.")
    classes = json.loads(header["classes"])
    network = RmsYolo(len(classes))
    network.load_state_dict(load_file(path))
    return network.eval(), classes
