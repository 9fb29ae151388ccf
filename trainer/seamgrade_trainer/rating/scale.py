"""The grades that a rater can give, and the key for each."""

import re
from collections.abc import Iterable

from seamgrade.errors import SeamgradeError
from seamgrade.web.filters import number

WHOLE_GRADES = (1.0, 2.0, 3.0, 4.0, 5.0)
HALF_GRADES = tuple(steps / 2 for steps in range(2, 11))

# On a QWERTY keyboard Q lies between 1 and 2, W between 2 and 3, and so on.
_SPARE_KEYS = "qwertyuiopasdfghjkl"
_GRADE = re.compile(r"\d{1,3}([.,]\d{1,2})?", re.ASCII)


class Scale:
    def __init__(self, grades: Iterable[float]) -> None:
        self.grades = sorted(set(grades))
        if not 2 <= len(self.grades) <= len(_SPARE_KEYS):
            raise SeamgradeError(f"a scale must have 2 to {len(_SPARE_KEYS)} grades, not {len(self.grades)}")
        spare = iter(_SPARE_KEYS)
        self.keys = {grade: number(grade) if grade in range(10) else next(spare) for grade in self.grades}

    @classmethod
    def listed(cls, text: str) -> "Scale":
        return cls(map(_read_grade, re.split(r"[,;\s]+", text.strip())))

    @classmethod
    def holding(cls, used: set[float]) -> "Scale | None":
        """Another scale is not guessed from some of its grades: raters would be shown the wrong ends."""
        usual = next((grades for grades in (WHOLE_GRADES, HALF_GRADES) if used <= set(grades)), None)
        return cls(usual) if usual else None

    def grade_called(self, typed: str) -> float:
        if (grade := _read_grade(typed.strip())) not in self.keys:
            raise SeamgradeError(
                f"{number(grade)} is not one of the grades {', '.join(map(number, self.grades))}."
            )
        return grade


def _read_grade(text: str) -> float:
    if not _GRADE.fullmatch(text):
        raise SeamgradeError(f"“{text[:20]}” is not a grade such as 3 or 3.5.")
    return float(text.replace(",", "."))
