"""Taking triggers from any thread, one at a time."""

import queue
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from seamgrade_station.outputs.panel import Panel
from seamgrade_station.outputs.pins import Pins
from seamgrade_station.outputs.signals import Signal
from seamgrade_station.settings import GpioTrigger

if TYPE_CHECKING:
    from seamgrade_station.journal import Job

#: Past this many triggers during one inspection, the rest are only counted, as lost.
MAX_REFUSED = 100


class Trigger(NamedTuple):
    source: str
    at_ns: int
    id: str | None
    #: As they stood when it came. Those of the next seam may be set before the loop gets to this one.
    recipe: str | None
    job: "Job"


class Triggers:
    """`lock` also guards the showing of a result, so no trigger can come between the check and the lamp."""

    def __init__(self, panel: Panel, recipe_and_job: Callable[[], tuple[str | None, "Job"]]) -> None:
        self._panel, self._recipe_and_job = panel, recipe_and_job
        self.lock = threading.Condition()
        self._accepted: Trigger | None = None
        self._busy = self._woken = False
        #: Those that came while busy. Each still gets a result.
        self.refused: list[Trigger] = []
        self.uncounted = 0

    def fire(self, source: str, trigger_id: str | None = None, at_ns: int | None = None) -> None:
        """The last result is withdrawn before this returns, even if the loop is waiting for the camera."""
        with self.lock:
            trigger = Trigger(source, at_ns or time.monotonic_ns(), trigger_id, *self._recipe_and_job())
            if not self._busy:
                self._busy, self._accepted = True, trigger
                self._panel.show(Signal("busy"))
                self.lock.notify()
            elif len(self.refused) < MAX_REFUSED:
                self.refused.append(trigger)
            else:
                self.uncounted += 1

    def fire_if_idle(self, source: str) -> None:
        with self.lock:
            if not self._busy:
                self.fire(source)

    def wake(self) -> None:
        with self.lock:
            self._woken = True
            self.lock.notify()

    def take(self, timeout_s: float) -> Trigger | None:
        with self.lock:
            self.lock.wait_for(lambda: self._accepted or self._woken, timeout_s)
            trigger, self._accepted, self._woken = self._accepted, None, False
            return trigger

    def finish(self) -> tuple[list[Trigger], int]:
        """With `lock` held: take the next trigger again, and hand over those refused meanwhile."""
        refused, uncounted = self.refused, self.uncounted
        self._busy, self.refused, self.uncounted = False, [], 0
        return refused, uncounted


def watch_pedal(pins: Pins, settings: GpioTrigger, triggers: Triggers) -> Callable[[], None]:
    """Returns what stops it. Any exception ends lgpio's thread, so its callback only takes the time."""
    presses: queue.SimpleQueue[int] = queue.SimpleQueue()

    def relay() -> None:
        while at_ns := presses.get():
            triggers.fire("gpio", at_ns=at_ns)

    pins.watch(settings, lambda: presses.put(time.monotonic_ns()))
    threading.Thread(target=relay, name="pedal", daemon=True).start()
    return lambda: presses.put(0)
