"""Whether a picture is like those that a model learnt from."""

from seamgrade.arrays import Floats
from seamgrade.vision.settings import Familiar


def learn_familiar(traits: Floats) -> Familiar:
    """From the (pictures, traits) matrix of the training set."""
    return Familiar(low=(traits.min(axis=0) - 1).tolist(), high=(traits.max(axis=0) + 1).tolist())


def objection(familiar: Familiar, traits: Floats) -> str | None:
    """The reason not to grade a picture with these traits, if there is one."""
    inside = all(
        low <= value <= high for low, value, high in zip(familiar.low, traits, familiar.high, strict=True)
    )
    return None if inside else "unfamiliar"
