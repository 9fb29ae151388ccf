"""An assessment broken down by rater, fabric and grade."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from seamgrade_trainer.agreement import Agreement, RaterComparison, compare_raters
from seamgrade_trainer.assessment import Assessment, Outcome
from seamgrade_trainer.outcome_agreement import agreement_of, predicted_grades, specimen_of

#: Rules of thumb. The two grades that meet at the pass line decide verdicts, so they deserve more.
SPECIMENS_PER_GRADE = 8
SPECIMENS_AT_PASS_LINE = 15

Key = TypeVar("Key")


@dataclass(frozen=True)
class GradeSupply:
    grade: float
    specimens: int
    lacking: int


def by_rater(assessment: Assessment) -> list[RaterComparison]:
    outcomes = assessment.outcomes
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.ratings)
    ratings = {name: np.array([outcome.ratings.get(name) for outcome in outcomes], float) for name in names}
    specimens = [specimen_of(outcome) for outcome in outcomes]
    return compare_raters(ratings, predicted_grades(outcomes), assessment.pass_grade, specimens)


def by_fabric(assessment: Assessment) -> dict[str, Agreement]:
    """Empty if the data names no fabric; otherwise pictures without one are listed under ""."""
    fabrics = _grouped(assessment.outcomes, lambda outcome: outcome.fabric or "")
    return {
        fabric: agreement_of(fabrics[fabric], assessment.grades, assessment.pass_grade)
        for fabric in sorted(fabrics, key=lambda name: (not name, name.casefold()))
        if any(fabrics)
    }


def supply(assessment: Assessment, grades: list[float]) -> list[GradeSupply]:
    """How many specimens each of the ascending `grades` has, and how many more it should have."""
    labelled = _grouped(assessment.outcomes, lambda outcome: outcome.label)
    failing = sum(grade < assessment.pass_grade for grade in grades)
    rows = []
    for place, grade in enumerate(grades):
        wanted = SPECIMENS_AT_PASS_LINE if place in (failing - 1, failing) else SPECIMENS_PER_GRADE
        held = len({specimen_of(outcome) for outcome in labelled[grade]})
        rows.append(GradeSupply(grade, held, max(wanted - held, 0)))
    return rows


def worst_misses(assessment: Assessment) -> list[Outcome]:
    """Wrongly graded pictures: false passes first, then false fails, each by how far off the score was."""

    def harm(outcome: Outcome) -> tuple[bool, bool, bool, float]:
        result, good = outcome.result, outcome.label >= assessment.pass_grade
        false_pass = result.verdict == "pass" and not good
        false_fail = result.verdict == "fail" and good
        off_by = abs((result.score or 0) - outcome.label)
        return false_pass and not result.borderline, false_pass, false_fail, off_by

    misses = [outcome for outcome in assessment.outcomes if outcome.result.grade not in (None, outcome.label)]
    return sorted(misses, key=harm, reverse=True)


def refusals(assessment: Assessment) -> dict[str | None, list[Outcome]]:
    ungraded = [outcome for outcome in assessment.outcomes if outcome.result.grade is None]
    return dict(_grouped(ungraded, lambda outcome: outcome.result.reason))


def _grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Key]) -> defaultdict[Key, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return groups
