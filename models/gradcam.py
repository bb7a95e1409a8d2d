"""Grad-CAM: which parts of a photo the float network's surest detection rests on."""

import cv2
import numpy as np
import torch

from station.vision.network import padded
from station.vision.photo import Picture, resized

from .network import Yolo


def heat_map(network: Yolo, picture: Picture) -> Picture:
    shown = resized(picture, network.input_px)
    pixels = torch.from_numpy(padded(shown)).permute(2, 0, 1)[None] / 255
    fine, middle, coarse = network.backbone(pixels)
    levels = network.predict(network.neck(fine, middle, network.tail(coarse)))
    scores = [level.found + level.classes.log_softmax(1).amax(1) for level in levels]
    surest = torch.stack([score.max() for score in scores]).max()
    (gradient,) = torch.autograd.grad(surest, middle)
    heat = (gradient.mean((2, 3), keepdim=True) * middle).sum(1)[0].relu().detach().numpy()
    full = cv2.resize(heat / (heat.max() + 1e-12), (pixels.shape[3], pixels.shape[2]))
    colours = cv2.applyColorMap((255 * full).astype(np.uint8), cv2.COLORMAP_TURBO)
    return np.asarray(
        cv2.addWeighted(shown, 0.55, colours[: len(shown), : shown.shape[1]], 0.45, 0)
    )
