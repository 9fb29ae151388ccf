"""The features of a straightened seam, by the name of their set."""

from seamgrade.arrays import Floats
from seamgrade.vision.published import (
    fractal_dimension,
    intensity_curves,
    magnitudes,
    roughness,
    window_means,
)
from seamgrade.vision.relief import fold_strength, relief
from seamgrade.vision.settings import Pipeline


def spectra(patch: Floats) -> Floats:
    """(4, HARMONICS): the magnitudes that the `fft` features average."""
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
            return window_means(spectra(patch), pipeline.fft_window)


def worst_column(patch: Floats) -> int:
    return int(fold_strength(patch).argmax())
