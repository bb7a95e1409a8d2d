"""Float weights on disk: safetensors, with what the network is in the header."""

import json
from pathlib import Path
from typing import cast

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from station.errors import StationError
from station.vision.bundle import Subject

from .design import parse_design
from .network import Yolo

FORMAT = "1"
SHIPPED = Path(__file__).with_name("shipped")


def save_weights(network: Yolo, path: Path) -> None:
    header = {
        "format": FORMAT,
        "design": str(network.design),
        "classes": json.dumps(network.classes),
        "input_px": str(network.input_px),
        "subject": network.subject,
    }
    save_file({name: t.contiguous() for name, t in network.state_dict().items()}, path, header)


def shipped_weights() -> dict[str, Path]:
    return {path.stem: path for path in SHIPPED.glob("*.safetensors")}


def load_weights(name_or_path: str | Path) -> Yolo:
    shipped = shipped_weights()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise StationError(
            f"{path} is neither a shipped model ({', '.join(shipped)}) nor weights: {error}."
        ) from None
    if header.get("format") != FORMAT:
        raise StationError(f"{path} was not written by this version of `station model train`.")
    classes, input_px = json.loads(header["classes"]), int(header["input_px"])
    subject = cast(Subject, header.get("subject", "insects"))
    network = Yolo(parse_design(header["design"]), classes, input_px, subject)
    network.load_state_dict(load_file(path))
    return network.eval()


def transfer(source: Yolo, network: Yolo) -> None:
    """Copies all weights but those of classes that the source does not have."""
    if source.design != network.design:
        raise StationError(f"Those weights are of a {source.design}, not of a {network.design}.")
    weights = source.state_dict()
    for name, fresh in network.state_dict().items():
        if ".classes." in name:
            for number, label in enumerate(network.classes):
                if label in source.classes:
                    fresh[number] = weights[name][source.classes.index(label)]
            weights[name] = fresh
    network.load_state_dict(weights)
