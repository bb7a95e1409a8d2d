"""Stands in for picamera2 0.3.38, which imports only on a Pi.

It keeps that library's signatures, its order of calls and its byte order. The file named by
FAKE_CAMERA may hold "absent", "hang" or "crash"; the last two happen once.
"""

import os
import time
from pathlib import Path

import numpy as np

SCRIPT = Path(os.environ["FAKE_CAMERA"])


class Picamera2:
    sensor_resolution = (4056, 3040)

    @staticmethod
    def global_camera_info():
        return [] if SCRIPT.read_text() == "absent" else [{"Model": "imx477", "Num": 0}]

    def __init__(self, camera_num=0):
        self.global_camera_info()[camera_num]
        self.camera_controls = {"ExposureTime": (60, 674181621, 20000)}
        self.camera_config, self.started = None, False

    def create_still_configuration(self, main=(), *, buffer_count=1, queue=True):
        return {"main": {"format": "BGR888", "size": self.sensor_resolution} | dict(main)}

    def configure(self, camera_config):
        if self.started:
            raise RuntimeError("Camera must be stopped before configuring")
        self.camera_config = camera_config

    def start(self):
        self.started = True

    def stop(self):
        self.started = False

    def capture_array(self, name="main"):
        mishap = SCRIPT.read_text()
        SCRIPT.write_text("")
        if mishap == "crash":
            os._exit(1)
        if mishap == "hang" or not self.started:
            time.sleep(3600)
        stream = self.camera_config[name]
        red = {"RGB888": (0, 0, 255), "BGR888": (255, 0, 0)}[stream["format"]]
        return np.full((*stream["size"][::-1], 3), red, np.uint8)
