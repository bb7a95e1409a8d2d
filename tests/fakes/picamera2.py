"""Stands in for picamera2 0.3.38, which imports only on a Pi.

It keeps that library's signatures, its errors, its queue of jobs and its byte order. The file
named by FAKE_CAMERA may hold "absent", "busy", "lens", "stuck lens", "hang" or "crash"; the last
two happen once.
"""

import os
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np

SCRIPT = Path(os.environ["FAKE_CAMERA"])


class Picamera2:
    sensor_resolution = (4056, 3040)

    @staticmethod
    def global_camera_info():
        return [] if SCRIPT.read_text() == "absent" else [{"Model": "imx477", "Num": 0}]

    def __init__(self, camera_num=0):
        if camera_num >= len(self.global_camera_info()):
            raise RuntimeError(f"No camera number {camera_num} found")
        if SCRIPT.read_text() == "busy":
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        self.camera_controls = {"ExposureTime": (60, 674181621, 20000)}
        if "lens" in SCRIPT.read_text():
            self.camera_controls["AfMode"] = (0, 2, 0)
        self.camera_config, self.started, self._jobs = {}, False, []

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

    def autofocus_cycle(self, wait=None):
        if "AfMode" not in self.camera_controls:
            raise RuntimeError("Control AfMode is not advertised by libcamera")
        if SCRIPT.read_text() == "stuck lens" or not self.started:
            self._jobs.append(job := Future())
            job.result(timeout=None if wait is True else wait)
        return True

    def cancel_all_and_flush(self):
        self._jobs = []

    def capture_array(self, name="main"):
        mishap = SCRIPT.read_text()
        SCRIPT.write_text("")
        if mishap == "crash":
            os._exit(1)
        if mishap == "hang" or self._jobs or not self.started:
            time.sleep(3600)
        stream = self.camera_config[name]
        red = {"RGB888": (0, 0, 255), "BGR888": (255, 0, 0)}[stream["format"]]
        return np.full((*stream["size"][::-1], 3), red, np.uint8)
