"""Noticing that scores are sliding: a self-starting CUSUM chart.

The usual level and scatter are learnt from the scores themselves. Each score adds its shortfall from that
level, less a slack, to a sum that never goes below zero; the alarm stands from when the sum reaches its
limit until it is back at zero.
"""

import math

import msgspec
import numpy as np

WARM_UP = 15
BASELINE = 200
#: In grades. However even a process is, a smaller fall than this is not worth an alarm.
LEAST_SLACK = 0.18
LEAST_SCATTER = 0.15
#: In scatters.
SLACK = 0.5
LIMIT = 7.0
LARGEST_STEP = 2.5

_RECENT = 10


class DriftChart(msgspec.Struct):
    """Plain data, so that it can be stored over a restart."""

    alarm: bool = False
    level: float = 0.0
    scatter: float = 0.0
    #: Widens the limit when neighbouring seams resemble each other, as those of one bundle do.
    persistence: float = 1.0
    fall: float = 0.0
    rise: float = 0.0
    baseline: list[float] = []
    to_learn: int = BASELINE
    #: Scores since `fall` left zero. They join the baseline only once it returns, so no slide is learnt.
    doubted: list[float] = []
    recent: list[float] = []

    @property
    def learning(self) -> bool:
        return len(self.baseline) < WARM_UP

    @property
    def recent_level(self) -> float:
        return sum(self.recent) / len(self.recent)

    def add(self, score: float) -> None:
        self.recent = [*self.recent[1 - _RECENT :], score]
        if not self.learning:
            self._accumulate(score)
        if self.alarm:
            self.doubted = []
        elif self.to_learn > 0:
            self.doubted = [*self.doubted[1 - BASELINE :], score]
            if self.fall == 0:
                self._learn()

    def _accumulate(self, score: float) -> None:
        # A short baseline gives an uncertain level and scatter, so it gets more room.
        doubt = 1 / math.sqrt(len(self.baseline))
        slack = max(SLACK * self.scatter, LEAST_SLACK) + 0.5 * doubt * self.scatter
        limit = LIMIT * self.scatter * self.persistence * (1 + doubt)
        # One wild seam is a fail, not a trend.
        largest = LARGEST_STEP * self.scatter + LEAST_SLACK
        shortfall = min(max(self.level - score, -largest), largest)
        self.fall = min(max(self.fall + shortfall - slack, 0), limit)
        self.alarm = self.fall == limit or (self.alarm and self.fall > 0)
        self.rise = max(self.rise - shortfall - slack, 0)
        if self.rise >= limit:  # The process has improved: hold it to its new level.
            self.rise, self.to_learn = 0, BASELINE

    def _learn(self) -> None:
        self.baseline = (self.baseline + self.doubted)[-BASELINE:]
        self.to_learn -= len(self.doubted)
        self.doubted = []
        self.level = sum(self.baseline) / len(self.baseline)
        deviations = np.array(self.baseline) - self.level
        squares = float(deviations @ deviations)
        self.scatter = max(math.sqrt(squares / len(deviations)), LEAST_SCATTER)
        likeness = min(max(float(deviations[1:] @ deviations[:-1]) / (squares + 1e-9), 0), 0.7)
        self.persistence = (1 + likeness) / (1 - likeness)
