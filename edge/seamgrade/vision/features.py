"""The features of a straightened seam, by the name of their set."""

from seamgrade.arrays import Floats
from seamgrade.vision.published import HARMONICS, fractal_dimension, intensity_curves, magnitudes, roughness
from seamgrade.vision.relief import fold_strength, relief
from seamgrade.vision.settings import Pipeline

__all__ = ["HARMONICS", "measure", "spectra", "worst_column"]


def spectra(patch: Floats) -> Floats:
    """(4, HARMONICS): the `fft` features are the means of columns `first - 1` to `last - 1`."""
    return magnitudes(intensity_curves(patch))


def measure(patch: Floats, pipeline: Pipeline) -> Floats:
    """The (d,) float32 features that `pipeline` names."""
    match pipeline.features:
        case "relief":
            return relief(patch)
        case "roughness":
            return roughness(intensity_curves(patch))
        case "fractal":
            return fractal_dimension(intensity_curves(patch))
        case "fft":
            first, last = pipeline.fft_window
            mean: Floats = spectra(patch)[:, first - 1 : last].mean(axis=1)
            return mean


def worst_column(patch: Floats) -> int:
    return int(fold_strength(patch).argmax())
