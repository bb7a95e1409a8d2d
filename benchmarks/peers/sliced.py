"""A YOLO under SAHI, as a contender: sliced.py FOLDER RUNTIME THREADS."""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from contender import PX, Look, serve
from exported import LEAST_SCORE, Exported
from sahi import AutoDetectionModel, DetectionModel, ObjectPrediction
from sahi.predict import get_sliced_prediction
from sahi.utils.compatibility import fix_full_shape_list, fix_shift_amount_list

TILE_OVERLAP = 0.2


class SlicedExport(DetectionModel):
    def set_model(self, model: Exported) -> None:
        self.model = model

    def perform_inference(self, image: np.ndarray) -> None:
        self._original_predictions = self.model.detect(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))

    def _create_object_prediction_list_from_original_predictions(
        self, shift_amount_list: list, full_shape_list: list
    ) -> None:
        self._object_prediction_list_per_image = [
            [
                ObjectPrediction(
                    found["box"],
                    self.model.classes.index(found["label"]),
                    found["label"],
                    score=found["score"],
                    shift_amount=fix_shift_amount_list(shift_amount_list)[0],
                    full_shape=fix_full_shape_list(full_shape_list)[0],
                )
                for found in self._original_predictions
            ]
        ]


def box(prediction: ObjectPrediction) -> list[float]:
    return list(map(float, prediction.bbox.to_xyxy()))


def start() -> tuple[Look, None]:
    folder, runtime, threads = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    if runtime == "PyTorch":
        model = AutoDetectionModel.from_pretrained(
            "ultralytics", str(folder / "model.pt"), confidence_threshold=LEAST_SCORE, image_size=PX
        )
        model.perform_inference(np.zeros((PX, PX, 3), np.uint8))  # Which sets threads of its own.
    else:
        model = SlicedExport(model=Exported(folder, runtime, threads))
    torch.set_num_threads(threads)

    def look(photo: Path, _: float | None) -> dict:
        seen = get_sliced_prediction(
            str(photo), model, PX, PX, TILE_OVERLAP, TILE_OVERLAP, verbose=0
        )
        detections = [
            {"label": p.category.name, "score": float(p.score.value), "box": box(p)}
            for p in seen.object_prediction_list
        ]
        return {"width": seen.image_width, "height": seen.image_height, "detections": detections}

    return look, None


if __name__ == "__main__":
    serve(start)
