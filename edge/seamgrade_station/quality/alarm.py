"""The retained message on the `alarm` topic. docs/quality.md describes it."""

from typing import Literal

import msgspec

from seamgrade_station.quality.checks import Check
from seamgrade_station.quality.drift_watch import Slide


class Alarm(msgspec.Struct, frozen=True, kw_only=True):
    schema: Literal[1] = 1
    station: str
    active: bool
    #: For a person to read; empty when all is well.
    text: str
    drift: list[Slide]
    check_failed: bool
    last_check: Check | None
