"""The agreement between a model's results and the labels of the same pictures."""

from collections.abc import Sequence

import numpy as np

from seamgrade.arrays import Floats
from seamgrade_trainer.agreement import Agreement, agreement
from seamgrade_trainer.assessment import Outcome


def agreement_of(outcomes: Sequence[Outcome], grades: Sequence[float], pass_grade: float) -> Agreement:
    return agreement(
        [outcome.label for outcome in outcomes],
        predicted_grades(outcomes),
        pass_grade,
        grades=grades,
        borderline=[outcome.result.borderline for outcome in outcomes],
        specimens=[specimen_of(outcome) for outcome in outcomes],
    )


def predicted_grades(outcomes: Sequence[Outcome]) -> Floats:
    """NaN where a picture was ungraded."""
    return np.array([outcome.result.grade for outcome in outcomes], float)


def specimen_of(outcome: Outcome) -> str:
    """A picture that names no specimen is one of its own."""
    return outcome.specimen or str(outcome.image)
