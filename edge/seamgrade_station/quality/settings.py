"""The [quality] table of station.toml."""

from typing import Annotated

import msgspec


class QualitySettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    #: The page asks for a reference check when the last one is older than this.
    check_every_hours: Annotated[float, msgspec.Meta(gt=0, le=10_000)] = 8
    stop_after_failed_check: bool = True
