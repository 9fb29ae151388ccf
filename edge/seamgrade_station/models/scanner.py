"""A keyboard-type barcode scanner, read as a Linux input device, since a station has no terminal."""

import logging
import os
import select
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from seamgrade.names import MAX_RECIPE_LETTERS

log = logging.getLogger(__name__)

#: `struct input_event` and the other numbers are from linux/input.h.
EVENT = struct.Struct("llHHi")
_EV_KEY, _EVIOCGRAB = 1, 0x40044590
_RELEASED, _PRESSED = 0, 1
_SHIFTS, _ENDS = {42, 54}, {15, 28, 96}  # Tab, Enter and the keypad's Enter each end a code.
#: The rows of a US keyboard, by the code of their first key.
_ROWS = {
    2: ("1234567890-=", "!@#$%^&*()_+"),
    16: ("qwertyuiop[]", "QWERTYUIOP{}"),
    30: ("asdfghjkl;'`", 'ASDFGHJKL:"~'),
    43: ("\\zxcvbnm,./", "|ZXCVBNM<>?"),
    57: (" ", " "),
    71: ("789-456+1230.", "789-456+1230."),
}
KEYS = {first + i: pair for first, row in _ROWS.items() for i, pair in enumerate(zip(*row, strict=True))}
_RETRY_S = _END_OF_CODE_S = 0.5


class Scanner:
    def __init__(self, device: Path, scanned: Callable[[str], None]) -> None:
        self._device, self._scanned = device, scanned
        self._closing = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._listen, name="scanner", daemon=True).start()

    def close(self) -> None:
        self._closing.set()

    def _listen(self) -> None:
        """The scanner may be unplugged and plugged in again at any time."""
        last_complaint = None
        while not self._closing.is_set():
            try:
                for code in self._codes():
                    last_complaint = None
                    self._scanned(code)
            except OSError as error:
                if error.strerror != last_complaint:
                    log.error("cannot read the barcode scanner %s: %s", self._device, error.strerror)
                last_complaint = error.strerror
            self._closing.wait(_RETRY_S)

    def _codes(self) -> Iterator[str]:
        typed, shifted = "", False
        for key, action in self._keys():
            if key in _SHIFTS:
                shifted = action != _RELEASED
            elif action == _PRESSED and key in KEYS:
                typed = (typed + KEYS[key][shifted])[: MAX_RECIPE_LETTERS + 1]
            elif typed and (key is None or key in _ENDS):
                yield typed
                typed = ""

    def _keys(self) -> Iterator[tuple[int | None, int]]:
        """A key of None is a pause, which ends the code of a scanner that sends no Enter."""
        import fcntl  # Not on Windows, where the demo also runs.

        device = os.open(self._device, os.O_RDONLY | os.O_NONBLOCK)
        try:
            with suppress(OSError):
                fcntl.ioctl(device, _EVIOCGRAB, 1)  # Keeps scans away from the login prompt.
            while not self._closing.is_set():
                if not select.select([device], [], [], _END_OF_CODE_S)[0]:
                    yield None, _RELEASED
                    continue
                events = os.read(device, 64 * EVENT.size)
                if not events or len(events) % EVENT.size:
                    raise OSError(0, "not an input device; name one from /dev/input/by-id")
                yield from ((key, act) for *_, kind, key, act in EVENT.iter_unpack(events) if kind == _EV_KEY)
        finally:
            os.close(device)
