"""What `train` and `evaluate` found out about a model, for the terminal and the report to show."""

from dataclasses import dataclass, field
from pathlib import Path

from seamgrade.result import Result


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A graded picture, and what a model that had not learnt from it made of it."""

    image: Path
    image_b: Path | None = None
    label: float
    #: Each rater's grade, by name.
    ratings: dict[str, float] = field(default_factory=dict)
    fabric: str | None = None
    result: Result


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    """Agreement on unseen pictures after learning from this many specimens."""

    specimens: int
    exact: float
    within_one: float


@dataclass(frozen=True, kw_only=True)
class Assessment:
    name: str
    model_id: str
    data: Path
    grades: list[float]
    pass_grade: float
    outcomes: list[Outcome]
    cross_validated: bool
    #: Why the model is unfit for use, one sentence each. Empty when it is fit.
    objections: list[str]
    notes: list[str] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)
    #: Pictures whose label is likely to be wrong.
    doubtful: list[Outcome] = field(default_factory=list)
    #: Groups of pictures that are nearly the same.
    duplicates: list[list[Path]] = field(default_factory=list)
