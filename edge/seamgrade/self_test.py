"""The test card that travels in a model file, to show that a machine grades as the trainer did."""

import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.errors import ModelError
from seamgrade.model import Engine
from seamgrade.vision.observation import observe

#: In grades. OpenCV rounds differently on ARM and between its versions.
TOLERANCE = 0.05


def draw_cards(lamps: int) -> Frame:
    """(cards, lamps, height, width): a flat and a puckered seam."""
    y, x = np.mgrid[-48:48, 0:256]
    across = y - (x - 128) / 40
    weave = np.random.default_rng(0).integers(0, 2, (8, 256))[y % 8, x] * 12
    cloth = 120 + weave + 100 * np.exp(-np.square(across / 1.2))
    folds = np.sin(x / 3) * np.exp(-np.square(across / 16))
    cards = [[cloth * (1 + side * depth * folds) for side in (1, -1)[:lamps]] for depth in (0.03, 0.15)]
    return np.clip(np.array(cards), 0, 255).astype(np.uint8)


def score_cards(engine: Engine, cards: Frame) -> Floats:
    views = [observe(*card).view for card in cards]
    return np.array([engine(view.straightened)[1][0] if view else np.nan for view in views])


def check_cards(engine: Engine, cards: Frame, expected: Floats) -> None:
    scores = score_cards(engine, cards)
    if not np.allclose(scores, expected, rtol=TOLERANCE / 5, atol=TOLERANCE):
        raise ModelError(f"failed its self-test: scored {scores.round(2)}, not {expected.round(2)}")
