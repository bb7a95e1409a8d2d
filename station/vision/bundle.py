"""A model bundle: a folder with an ONNX file and the manifest that describes it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from station.errors import StationError, explain

SHIPPED = Path(__file__).with_name("bundles")
MANIFEST_FILE = "manifest.json"
MODEL_FILE = "model.onnx"
UNNAMED = "other_insect"

Subject = Literal["insects", "leaves"]
Share = Annotated[float, Field(gt=0, lt=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Thresholds(_Strict):
    found: Share = Field(0.35, description="From this score on, a box is counted as an insect.")
    named: Share = Field(0.7, description=f"Below these odds, its species is {UNNAMED}.")
    overlap: Share = Field(0.5, description="Boxes with a higher IoU are one insect.")


class Source(_Strict):
    name: str
    terms: str


class Accuracy(_Strict):
    """COCO's AP at IoU 0.5, through the station's pipeline."""

    photos: int
    map50: float
    ap50: dict[str, float]
    boxes: dict[str, int]
    count_error: float


class Card(_Strict):
    """What only a model's maker can know."""

    terms: str = ""
    training_data: list[Source] = []
    flightless: list[str] = Field([], description=f"In a trap's counts, these are {UNNAMED}.")


class Manifest(Card):
    format: Literal[1] = 1
    name: str
    subject: Subject = Field("insects", description="A photo of leaves is never cut into tiles.")
    classes: list[str] = Field(min_length=1)
    input_px: int = Field(ge=32, le=864, description="The longer side of a whole photo's view.")
    thresholds: Thresholds
    sha256: str
    accuracy: dict[str, Accuracy] = {}


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    onnx: bytes

    def amended(self, **fields: object) -> "Bundle":
        return Bundle(self.manifest.model_copy(update=fields), self.onnx)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MODEL_FILE).write_bytes(self.onnx)
        (folder / MANIFEST_FILE).write_text(self.manifest.model_dump_json(indent=2) + "\n", "utf-8")


def checksum(onnx: bytes) -> str:
    return hashlib.sha256(onnx).hexdigest()


def _shipped() -> list[str]:
    return sorted(folder.name for folder in SHIPPED.iterdir())


def bundle_folder(name_or_path: str) -> Path:
    if name_or_path in _shipped():
        return SHIPPED / name_or_path
    path = Path(name_or_path)
    return path.parent if path.name in (MODEL_FILE, MANIFEST_FILE) else path


def load_bundle(name_or_path: str) -> Bundle:
    folder = bundle_folder(name_or_path)
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST_FILE).read_text("utf-8-sig"))
        onnx = (folder / MODEL_FILE).read_bytes()
    except (OSError, UnicodeDecodeError):
        raise StationError(
            f"No model {name_or_path!r}. Name a shipped one ({', '.join(_shipped())}) or a "
            f"folder with a readable {MANIFEST_FILE} and {MODEL_FILE}."
        ) from None
    except ValidationError as error:
        raise StationError(f"{folder / MANIFEST_FILE}: {explain(error)}") from None
    if checksum(onnx) != manifest.sha256:
        raise StationError(f"{folder / MODEL_FILE} does not match its checksum. Copy it again.")
    return Bundle(manifest, onnx)
