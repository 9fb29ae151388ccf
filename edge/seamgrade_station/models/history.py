"""Who changed a station's models, and when: one line of JSON for each event."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from seamgrade.limits import MB
from seamgrade.terminal import printable
from seamgrade_station.machine import utc_now

log = logging.getLogger(__name__)

_CURRENT, _EARLIER = "model-history.jsonl", "model-history.1.jsonl"
_ROTATE_AT_BYTES = 4 * MB


class Event(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    time: str
    event: str
    recipe: str
    model: str | None
    by: str
    detail: str = ""


def record(state_dir: Path, event: str, recipe: str, model: str | None, by: str, detail: str = "") -> None:
    said = printable(f"{event}: recipe {recipe}, model {model or 'none'}, by {by}. {detail}".strip())
    log.log(logging.WARNING if event == "backed_out" else logging.INFO, "%s", said)
    line = msgspec.json.encode(
        Event(time=utc_now(), event=event, recipe=recipe, model=model, by=by, detail=detail)
    )
    path = state_dir / _CURRENT
    try:
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            after_torn_line = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * after_torn_line + line + b"\n")
            file.flush()
            os.fsync(file.fileno())
        if path.stat().st_size > _ROTATE_AT_BYTES:
            path.replace(state_dir / _EARLIER)
    except OSError as error:
        log.error("cannot add to %s: %s", path, error.strerror)


def read_history(state_dir: Path) -> list[Event]:
    """Oldest first, without any line that a power cut tore."""
    events = []
    for path in filter(Path.exists, (state_dir / _EARLIER, state_dir / _CURRENT)):
        for line in path.read_bytes().splitlines():
            with suppress(msgspec.DecodeError, UnicodeError):
                events.append(msgspec.json.decode(line, type=Event))
    return events
