"""The [updates] and [scanner] tables of station.toml."""

from pathlib import Path

import msgspec


class UpdateSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    trusted_keys: list[Path] = []
    #: None is the folder `drop` in the state folder.
    drop_folder: Path | None = None


class ScannerSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    device: Path
