"""A real station whose camera looks at simulated seams."""

import json
import urllib.request
from contextlib import contextmanager
from functools import lru_cache
from urllib.error import HTTPError
from urllib.parse import urlencode

import numpy as np

from seamgrade_station.config import read_config
from seamgrade_station.records.database import Database
from seamgrade_station.station import Station
from seamgrade_trainer.simulator import Rig, Seam, photograph
from tests.support import free_port, wait_until

MARKUP = """=1+1 <img src=x onerror="alert(1)"> 'é' & co"""


@lru_cache(8)
def _scene(seam, rig):
    return photograph(seam, rig)


class BenchCamera:
    def __init__(self):
        self.seam, self.rig = Seam(5, seed=1), Rig()
        self.mode = {"kind": "usb", "size": [self.rig.width_px, self.rig.height_px]}
        self._exposure, self._random = {"exposure_us": 4000.0, "gain": 1.0}, np.random.default_rng(0)

    def capture(self, after_ns, lamp=0):
        frame = _scene(self.seam, self.rig)
        return frame ^ self._random.integers(0, 2, frame.shape, np.uint8)

    def expose(self, exposure):
        self._exposure |= exposure

    def set_automatic(self):
        self._exposure["exposure_us"] = 4000.0 / self.rig.brightness

    def exposure(self):
        return dict(self._exposure)

    def close(self):
        pass


class Bench:
    def __init__(self, folder, model=None, broker=None, name="line-1", trigger="manual", hold_s=600, more=""):
        self.camera, port = BenchCamera(), free_port()
        self.url, self.state_dir, self.config = (
            f"http://127.0.0.1:{port}",
            folder / "state",
            folder / "s.toml",
        )
        lines = [f"station = {json.dumps(name)}", f"model = {json.dumps(str(model))}" if model else ""]
        lines += ['[camera]\nkind = "usb"\ntimeout_seconds = 30', f'[trigger]\nkind = "{trigger}"']
        lines += [f'[lamps]\nkind = "tower"\npins = [17, 27, 22]\nbackend = "mock"\nhold_seconds = {hold_s}']
        lines += [f"[page]\nport = {port}", f"[mqtt]\nport = {broker.port}" if broker else "", more]
        self.config.write_text("\n".join(lines), "utf-8")

    @contextmanager
    def running(self):
        with Station(read_config(self.config), self.camera) as self.station:
            self._records = []
            self.station.on_record(lambda record, _frames: self._records.append(record))
            wait_until(lambda: self.station.health().epoch, what="the records")
            self.station.look()
            yield self

    def grade(self, grade, seed=1):
        self.camera.seam, before = Seam(grade, seed), len(self._records)
        self.station.trigger("test")
        return wait_until(lambda: self._records[before:], what="a result")[0]

    def light(self, brightness):
        self.camera.rig = Rig(brightness=brightness)

    def stored(self):
        with Database.read(self.state_dir) as database:
            return list(database.records())

    def get(self, path, **query):
        return self._open(f"{self.url}{path}?{urlencode(query)}")

    def post(self, path, **form):
        """The page that follows, or the refusal."""
        return self._open(self.url + path, urlencode(form).encode()).decode()

    def _open(self, url, body=None):
        try:
            with urllib.request.urlopen(url, body, timeout=60) as answer:
                return answer.read()
        except HTTPError as refusal:
            assert refusal.code != 500
            return refusal.read()
