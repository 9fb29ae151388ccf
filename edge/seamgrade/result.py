"""What grading one seam gives."""

from typing import Literal

import msgspec

Verdict = Literal["pass", "fail", "ungraded"]


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """docs/grading.md describes each field."""

    verdict: Verdict
    grade: float | None = None
    score: float | None = None
    reason: str | None = None
    borderline: bool = False
    model: str | None = None
    worst_x: float | None = None
    worst_y: float | None = None


def ungraded(reason: str, model: str | None = None) -> Result:
    return Result(verdict="ungraded", reason=reason, model=model)


def plain_number(grade: float) -> float:
    """3 for 3.0, so that whole grades are written without a decimal point."""
    return int(grade) if grade == int(grade) else float(grade)
