"""A folder with station.toml in it, and ways to watch the station that runs from it."""

import csv
import importlib.util
import io
import json
import os
import sys
import uuid
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2

from seamgrade_station.config import read_config
from seamgrade_station.records.database import Database
from seamgrade_station.station import Station
from tests.support import run_cli, start_cli, wait_until
from tests.support.models import model_giving, seam_frames

FAKE_PICAMERA = Path(__file__).with_name("fake_picamera")
PINS = {"red": 17, "amber": 27, "green": 22, "buzzer": 23, "light_a": 5, "light_b": 6}
PLC = {"ready": 12, "busy": 13, "valid": 16, "pass": 19, "no_fault": 20, "heartbeat": 21}
LIVE = {"kind": "picamera2", "size": [700, 240]}
LIGHTING = {"pins": [PINS["light_a"], PINS["light_b"]]}
_NAMES = {pin: name for name, pin in (PINS | PLC).items()}


class Workbench:
    """A tower and a PLC on mock pins, a folder camera, and a model that gives `grade`.

    A table given by keyword is merged with the usual one, or replaces it if it names a `kind`. None drops it.
    """

    def __init__(self, folder, grade=4, frames=1, broker=None, **tables):
        self.folder, self.state, self.config = folder, folder / "state", folder / "station.toml"
        self.log, self.records = folder / "station.log", []
        (folder / "frames").mkdir(parents=True, exist_ok=True)
        for seed in range(4):
            cv2.imwrite(str(folder / "frames" / f"{seed}.png"), seam_frames(seed)[0])
        cv2.imwrite(str(folder / "scene.png"), seam_frames(0, frames)[0])
        if grade is not None:
            (folder / "m.seam").write_bytes(model_giving(grade, lamps=frames))
        self.settings = {
            "station": "s1",
            "model": None if grade is None else "m.seam",
            "camera": {"kind": "folder", "path": "frames", "loop": True, "timeout_seconds": 30},
            "trigger": {"kind": "manual"},
            "lamps": {
                "pins": [17, 27, 22],
                "buzzer": 23,
                "backend": "mock",
                "hold_seconds": 600,
                "trace": "pins",
            },
            "plc": PLC,
            "mqtt": broker and {"host": broker.host, "port": broker.port},
            "page": {"enabled": False},
        }
        self.set(**tables)
        # Metering takes seconds, and has a test of its own.
        self.state.mkdir(exist_ok=True)
        if self.settings["camera"]["kind"] != "folder":
            metered = {
                "format": 1,
                "kind": self.settings["camera"]["kind"],
                "exposure": {"exposure_us": 8000},
            }
            (self.state / "calibration.json").write_text(json.dumps(metered))

    def set(self, **tables):
        for name, table in tables.items():
            merged = isinstance(table, dict) and ("kind" not in table or name == "lamps")
            self.settings[name] = (self.settings.get(name) or {}) | table if merged else table
        plain = [
            f"{key} = {json.dumps(value)}" for key, value in self.settings.items() if isinstance(value, str)
        ]
        for name, table in self.settings.items():
            if isinstance(table, dict):
                plain += [f"[{name}]", *(f"{k} = {json.dumps(v)}" for k, v in table.items() if v is not None)]
        self.config.write_text("\n".join(plain) + "\n")

    @contextmanager
    def running(self):
        """In this process."""
        self.station = Station(read_config(self.config))
        self.station.on_record(lambda record, _: self.records.append(record))
        with self.station:
            yield self.station

    @contextmanager
    def process(self, **env):
        """In a process of its own, with its output in `log`."""
        search = os.pathsep.join(filter(None, [str(FAKE_PICAMERA), os.environ.get("PYTHONPATH")]))
        env = {"PYTHONPATH": search, "FAKE_CAMERA": self.folder} | env
        with ExitStack() as stack:
            yield stack.enter_context(start_cli("run", "--config", self.config, log=self.log, env=env))
            with redirect_stdout(None):  # The log is shown only after a failure.
                stack.close()

    def grade(self):
        count = len(self.records)
        self.station.trigger("page")
        return self.wait_for_records(count + 1)[count]

    def wait_for_records(self, count):
        wait_until(lambda: len(self.records) >= count, what=f"{count} record(s)")
        return self.records

    def changes(self):
        """(time, output, level) of each change of a mock pin so far."""
        trace = self.folder / "pins"
        lines = trace.read_text().split("\n")[:-1] if trace.exists() else []
        return [
            (each["time"], _NAMES.get(each["pin"], each["pin"]), each["level"])
            for each in map(json.loads, lines)
        ]

    def trace_size(self):
        return sum(trace.stat().st_size for trace in self.folder.glob("pins"))

    def high(self):
        levels = {name: level for _, name, level in self.changes()}
        return {name for name, level in levels.items() if level}

    def rises(self, *names):
        return [name for _, name, level in self.changes() if level and name in names]

    def wait_for_green(self):
        wait_until(lambda: self.high() >= {"green", "pass", "valid"}, what="green")

    def wait_for_no_green(self):
        wait_until(lambda: not self.high() & {"green", "pass"}, what="green to go out")

    def stored(self):
        with Database.read(self.state) as database:
            return list(database.records())

    def exported(self):
        return list(csv.DictReader(io.StringIO(run_cli("export", "--config", self.config).stdout)))


@contextmanager
def fake_picamera():
    """Yields the sensor of a new stand-in, which `import picamera2` gives meanwhile."""
    modules = {}
    for name in ("picamera2", "libcamera"):
        spec = importlib.util.spec_from_file_location(name, FAKE_PICAMERA / f"{name}.py")
        modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(modules[name])
    sensor = modules["picamera2"].sensor
    sensor.scene = lambda: seam_frames()[0]
    with importing(modules):
        try:
            yield sensor
        finally:
            sensor.faults.clear()


@contextmanager
def importing(modules):
    """Unlike patch.dict, this leaves alone whatever else is imported meanwhile."""
    before = {name: sys.modules.pop(name) for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(before)


def light_by_lamps(sensor, station, dead=None, room_light=0.0):
    """Show the sensor the seam as lit by whichever of the station's two lamps is on."""
    pins = {name: station.pins.factory.pin(PINS[name]) for name in ("light_a", "light_b")}
    frames = dict(zip(pins, seam_frames(0, 2), strict=True))

    def scene():
        lit = [name for name, pin in pins.items() if pin.state and name != dead]
        return frames[lit[0]] if lit else cv2.convertScaleAbs(frames["light_a"], alpha=room_light)

    sensor.scene = scene


def command(seconds=600, **fields):
    expires = datetime.now(UTC) + timedelta(seconds=seconds)
    return {"id": uuid.uuid4().hex, "expires": expires.isoformat()} | fields
