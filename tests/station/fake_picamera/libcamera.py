"""The few names of libcamera that the station uses."""

from types import SimpleNamespace

ColorSpace = SimpleNamespace(Sycc=lambda: "sYCC")
controls = SimpleNamespace(
    AfModeEnum=SimpleNamespace(Manual="manual", Continuous="continuous"),
    draft=SimpleNamespace(NoiseReductionModeEnum=SimpleNamespace(Off="off")),
)
