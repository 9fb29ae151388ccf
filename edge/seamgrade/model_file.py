"""The .seam file: a zip of manifest, weights, ONNX graph and self-test. It holds data only."""

import hashlib
import io
import zipfile
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from seamgrade.errors import ModelError
from seamgrade.head import Head
from seamgrade.manifest import Manifest
from seamgrade.model import Model, numpy_engine
from seamgrade.onnx_engine import onnx_engine
from seamgrade.self_test import check_cards, draw_cards, score_cards

EngineName = Literal["numpy", "onnx"]


def pack_model(manifest: Manifest, head: Head, graph: bytes) -> bytes:
    """The bytes of a model file. The same model always gives the same bytes."""
    cards = draw_cards(manifest.pipeline.lamps)
    weights = {name: getattr(head, name) for name in ("b", "z", "thresholds", "centres", "kernel_scale")}
    members = {
        "weights.npz": _npz({name: array for name, array in weights.items() if array is not None}),
        "model.onnx": graph,
        "selftest.npz": _npz(
            {"cards": cards, "scores": score_cards(numpy_engine(manifest.pipeline, head), cards)}
        ),
    }
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    described = msgspec.json.format(msgspec.json.encode(msgspec.structs.replace(manifest, hashes=hashes)))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in {"manifest.json": described, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _npz(arrays: dict[str, Any]) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return packed.getvalue()


def parse_model(content: bytes, engine: EngineName = "numpy") -> Model:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        described = archive.read("manifest.json")
        manifest = msgspec.json.decode(described, type=Manifest)
        head = Head(np.array(manifest.grades, float), **np.load(io.BytesIO(archive.read("weights.npz"))))
        run = (
            onnx_engine(archive.read("model.onnx"))
            if engine == "onnx"
            else numpy_engine(manifest.pipeline, head)
        )
        test = np.load(io.BytesIO(archive.read("selftest.npz")))
    check_cards(run, test["cards"], test["scores"])
    return Model(hashlib.sha256(described).hexdigest()[:16], manifest, head, run)


def load_model(path: str | Path, engine: EngineName = "numpy") -> Model:
    try:
        return parse_model(Path(path).read_bytes(), engine)
    except (OSError, zipfile.BadZipFile, ModelError) as error:
        raise ModelError(f"{path}: {error}") from error
