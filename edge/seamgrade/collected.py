"""The folder in which a station hands its specimens to the workstation. docs/page.md describes it."""

from pathlib import Path
from typing import Literal

import msgspec

from seamgrade.errors import SeamgradeError
from seamgrade.manifest import CameraSettings

LABELS = "labels.csv"
CAMERA = "camera.json"
COLUMNS = ("image", "image_b", "specimen", "fabric")


class _CameraFile(msgspec.Struct):
    format: Literal[1]
    camera: CameraSettings


def encode_camera(settings: CameraSettings) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_CameraFile(1, settings))) + b"\n"


def read_camera(folder: Path) -> CameraSettings:
    """The settings that a data set was collected with; none if it did not come from a station."""
    path = folder / CAMERA
    try:
        return msgspec.json.decode(path.read_bytes(), type=_CameraFile).camera
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError as error:
        raise SeamgradeError(
            f"{path}: damaged, or from a newer seamgrade ({error}); download the data set again"
        ) from error
