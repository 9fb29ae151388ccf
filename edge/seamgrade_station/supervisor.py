"""Watching the loop from outside: the watchdog, the status, and when to give up."""

import math
import threading
import time
from collections.abc import Callable

from seamgrade.errors import SeamgradeError
from seamgrade_station import systemd
from seamgrade_station.cameras import CameraError
from seamgrade_station.kept import Document, Kept
from seamgrade_station.loop import Loop
from seamgrade_station.outputs.panel import Panel

#: How long a fault shows, so that it is seen and heard, before the station exits to be started afresh.
FAULT_SHOWN_S = 1.5
#: A run this long ends a series of camera failures.
_SOUND_RUN_S = 60
_TICK_S = 0.1
_FAILURES_BEFORE_ADVICE = 3


class CameraFailures(Document, frozen=True, kw_only=True):
    in_a_row: int = 0


def count_camera_failure(failures: Kept[CameraFailures], error: SeamgradeError) -> SeamgradeError:
    """The error to report. A restart does not cure a driver that has locked up."""
    if not isinstance(error, CameraError):
        return error
    failures.value = CameraFailures(in_a_row=failures.value.in_a_row + 1)
    if failures.value.in_a_row < _FAILURES_BEFORE_ADVICE:
        return error
    advice = f"that is {failures.value.in_a_row} camera failures in a row: switch the station off and on"
    return CameraError(f"{error}; {advice}", error.reason)


class Supervisor:
    """Touches neither disk nor camera, so it goes on when they hang."""

    def __init__(
        self,
        loop: Loop,
        panel: Panel,
        failures: Kept[CameraFailures],
        report: Callable[[], None],
        delivered: Callable[[], bool],
        end: Callable[[SeamgradeError | None], None],
    ) -> None:
        self._loop, self._panel, self._failures = loop, panel, failures
        self._report, self._delivered, self._end = report, delivered, end
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="supervisor", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _work(self) -> None:
        started, ill_ticks = time.monotonic(), 0
        period_s, fed_at = systemd.watchdog_period_s(), -math.inf
        while not self._closed.wait(_TICK_S):
            now = time.monotonic()
            self._report()
            failure = self._loop.failure or self._panel.failure
            if not failure and not self._panel.stalled_s and self._panel.progress_at > fed_at + period_s:
                systemd.notify("WATCHDOG=1")
                fed_at = now
            # Ticks are counted, not time: after the whole process was frozen, the loop gets its chance.
            ill_ticks = ill_ticks + 1 if failure or self._panel.stalled_s else 0
            if ill_ticks * _TICK_S >= FAULT_SHOWN_S:
                stalled = CameraError(
                    "the station has stalled, most likely waiting for the camera", "stalled"
                )
                self._end(count_camera_failure(self._failures, failure or stalled))
                return
            if now - started > _SOUND_RUN_S and not ill_ticks:
                self._failures.value = CameraFailures()
            if self._loop.finished and self._delivered():
                self._end(None)
                return
