"""A stand-in for picamera2, with a sensor that tests can point at a picture, freeze and unplug.

In another process, put this folder on PYTHONPATH and set FAKE_CAMERA to a folder that holds scene.png.
Creating a file there called `unplugged`, `wedged` or `frozen` brings on that fault.
"""

import os
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

#: New controls act this many frames later, as on a Pi.
CONTROL_DELAY_FRAMES = 3
METERED = {"ExposureTime": 8000, "AnalogueGain": 1.5, "LensPosition": 4.0}


class Sensor:
    def __init__(self, folder=None):
        self._folder = folder and Path(folder)
        picture = self._folder and cv2.imread(str(self._folder / "scene.png"), cv2.IMREAD_GRAYSCALE)
        self.scene = lambda: picture
        self.frame_s = 0.005
        self.faults = set()
        self.controls = {
            "ExposureTime": (26, 33_000, 20_000),
            "AnalogueGain": (1.0, 16.0, 1.0),
            "LensPosition": (0.0, 15.0, 1.0),
            **dict.fromkeys(["AfMode", "AwbEnable", "ColourGains", "FrameDurationLimits"], (0, 0, 0)),
            **dict.fromkeys(["NoiseReductionMode", "Sharpness"], (0, 0, 0)),
        }
        self.camera = None
        self._frames, self._last = 0, None
        self._noise = np.random.default_rng(0).integers(0, 3, 4_000_000, np.uint8)

    def has(self, fault):
        return fault in self.faults or bool(self._folder and (self._folder / fault).exists())

    def read(self):
        if self._last is None or not self.has("frozen"):
            scene, self._frames = self.scene(), self._frames + 1
            noise = self._noise[self._frames * 7 % 1_000_003 :][: scene.size].reshape(scene.shape)
            self._last = cv2.add(scene, noise)
        return self._last


sensor = Sensor(os.environ.get("FAKE_CAMERA"))


class Picamera2:
    def __init__(self, camera_num=0, tuning=None):
        if camera_num != 0:
            raise IndexError("list index out of range")
        self._sensor, sensor.camera = sensor, self
        self.tuning, self.camera_controls = tuning, sensor.controls
        self.camera_properties = {"Model": "imx708"}
        self.controls, self._pending = {}, []
        self.held, self.flushes, self.closed, self._job_waits = 0, [], False, False

    @staticmethod
    def load_tuning_file(tuning_file):
        return {"version": 2, "algorithms": [{"rpi.contrast": {"ce_enable": 1}}]}

    @staticmethod
    def find_tuning_algo(tuning, name):
        return tuning["algorithms"][0][name]

    def create_video_configuration(self, **choices):
        return choices

    def configure(self, camera_config):
        self._check(camera_config["controls"])
        self.controls |= camera_config["controls"]
        mode = {"output_size": (2304, 1296), "bit_depth": 10} | camera_config["sensor"]
        self._configuration = camera_config | {"sensor": mode}

    def camera_configuration(self):
        return self._configuration

    def start(self):
        self._started = True

    def set_controls(self, controls):
        self._check(controls)
        self._pending += [{}] * (CONTROL_DELAY_FRAMES - len(self._pending)) + [controls]

    @contextmanager
    def captured_request(self, wait=None, flush=None):
        assert self._started and wait and flush, "a capture must be bounded, and be of a new frame"
        self._wedge()
        if self._sensor.has("unplugged"):
            time.sleep(wait)
            self._job_waits = True
            raise TimeoutError
        self.flushes.append(flush)
        del self.flushes[:-100]
        time.sleep(max(flush - time.monotonic_ns(), 0) / 1e9 + self._sensor.frame_s)
        self.controls |= self._pending.pop(0) if self._pending else {}
        self.held += 1
        try:
            yield SimpleNamespace(buffer=self._buffer(), get_metadata=self._metadata)
        finally:
            self.held -= 1

    def cancel_all_and_flush(self):
        self._job_waits = False

    def close(self):
        self._wedge()
        assert not self._job_waits, "a capture that timed out must be cancelled"
        self.closed = True

    def _wedge(self):
        while self._sensor.has("wedged"):
            threading.Event().wait(0.05)

    def _check(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")

    def _buffer(self):
        """YUV420: colour planes below the grey one, and padding at the end of each row."""
        width, height = self._configuration["main"]["size"]
        buffer = np.full((height * 3 // 2, width + 20), 128, np.uint8)
        buffer[:height, :width] = self._sensor.read()
        return buffer

    def _metadata(self):
        found = {
            name: self.controls.get(name) or METERED[name] for name in METERED.keys() & self.camera_controls
        }
        longest = self.controls.get("FrameDurationLimits", (33_333,))[0]
        found["ExposureTime"] = min(found["ExposureTime"], longest) // 13 * 13
        return found | {"DigitalGain": 1.01, "ScalerCrop": (0, 0, 4608, 2592)}


@contextmanager
def MappedArray(request, stream, write=True):
    yield SimpleNamespace(array=request.buffer)
    request.buffer[:] = 0  # It goes back to the camera.
