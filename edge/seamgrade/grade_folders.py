"""The grade that a folder's name stands for."""

import re
import unicodedata
from pathlib import Path

# Only words that mean a grade: folders such as `fabric-1` or `day 2` must not be taken for labels.
_GRADE_FOLDER = re.compile(
    r"(?:grade|level|class|rating|score|ss|g|l|grau|grado|n[ií]vel|niveau|note|stufe)?[\s_-]*"
    r"(\d{1,2}(?:[.,]\d+)?)(?:[\s_(-]\D*)?",
    re.IGNORECASE,
)


def folder_grade(root: Path, picture: Path) -> float | None:
    """The grade named by the subfolder of `root` that holds the picture, if it names one."""
    top, *below = picture.relative_to(root).parts
    match = _GRADE_FOLDER.fullmatch(unicodedata.normalize("NFC", top).strip())
    return float(match[1].replace(",", ".")) if match and below else None
