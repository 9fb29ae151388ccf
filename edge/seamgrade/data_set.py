"""What the commands take as DATA and INPUT: pictures, folders of them, and tables that list them."""

import os
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from seamgrade.arrays import Frame
from seamgrade.errors import SeamgradeError
from seamgrade.picture_paths import PICTURE_SUFFIXES, PictureFinder, list_pictures
from seamgrade.pictures import PictureError, read_picture
from seamgrade.tables import TABLE_SUFFIXES, Row, Table, read_table

LABELS_NAME = "labels.csv"
#: Written by `seamgrade label`, apart from labels.csv, which each download from a station replaces.
RATINGS_NAME = "ratings.csv"

# Only words that mean a grade: folders such as `fabric-1` or `day 2` must not be taken for labels.
_GRADE_FOLDER = re.compile(
    r"(?:grade|level|class|rating|score|ss|g|l|grau|grado|n[ií]vel|niveau|note|stufe)?[\s_-]*"
    r"(\d{1,2}(?:[.,]\d+)?)(?:[\s_(-]\D*)?",
    re.IGNORECASE,
)
_RATER_COLUMN = re.compile(r"rater(?:[\s_-]|(?=\d))(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    """One seam: its picture or pair of pictures, and what is known of it."""

    image: Path
    image_b: Path | None = None
    #: The table's own grade, or else the lower median of the ratings.
    grade: float | None = None
    ratings: dict[str, float] = field(default_factory=dict)
    fabric: str | None = None
    specimen: str | None = None
    #: Where it is listed, for messages.
    origin: str = ""

    def read(self) -> tuple[Frame, Frame | None]:
        frame = read_picture(self.image)
        if self.image_b is None:
            return frame, None
        frame_b = read_picture(self.image_b)
        if frame_b.shape != frame.shape:
            raise PictureError(f"{self.image_b}: not the same size as {self.image}")
        return frame, frame_b


def read_data(path: Path, *, graded: bool = True) -> list[Sample]:
    """A table, a folder that holds one, or a folder per grade. Some samples may have no grade yet.

    Unless `graded`, none need have one, any folder of pictures will do, and its ratings are not looked at.
    """
    path = _table_in(path, RATINGS_NAME, LABELS_NAME) if graded else _table_in(path, LABELS_NAME)
    if path.is_dir():
        pictures = _pictures_in(path)
        if not graded and any(_folder_grade(path, picture) is None for picture in pictures):
            return [Sample(picture, origin=str(picture)) for picture in pictures]
        return [_graded_by_folder(path, picture) for picture in pictures]
    if path.suffix.lower() in PICTURE_SUFFIXES:
        raise SeamgradeError(f"{path}: one picture is not a data set; give a table or a folder")
    samples = _graded_by_table(path)
    _check_pictures(samples)
    if graded and all(sample.grade is None for sample in samples):
        raise SeamgradeError(f"{path}: no grades; fill in a column 'grade', or 'rater_1', 'rater_2', ...")
    return samples


def read_input(path: Path, *, pairs: bool = False) -> list[Sample]:
    """The seams to grade in a picture, a folder or a table. Whether each can be read shows when it is.

    With `pairs`, a folder's labels.csv says which pictures belong together; without, `image_b` is left out.
    """
    if pairs:
        path = _table_in(path, LABELS_NAME)
    if path.is_dir():
        return [Sample(picture) for picture in _pictures_in(path)]
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return [Sample(path)]
    samples = (sample for sample, _ in _listed(path, read_table(path)))
    return [sample if pairs else replace(sample, image_b=None) for sample in samples]


def _table_in(path: Path, *names: str) -> Path:
    return next((path / name for name in names if (path / name).is_file()), path)


def _pictures_in(folder: Path) -> list[Path]:
    if not (pictures := list_pictures(folder)):
        raise SeamgradeError(f"{folder}: holds no pictures")
    return pictures


def _folder_grade(folder: Path, picture: Path) -> float | None:
    top, *below = picture.relative_to(folder).parts
    match = below and _GRADE_FOLDER.fullmatch(top.strip())
    return float(match[1].replace(",", ".")) if match else None


def _graded_by_folder(folder: Path, picture: Path) -> Sample:
    if (grade := _folder_grade(folder, picture)) is None:
        raise SeamgradeError(
            f"{picture}: not in a folder named for its grade, such as '3', 'level_3' or 'Grade 3.5';"
            " move it, or give a table of grades"
        )
    return Sample(picture, grade=grade, origin=str(picture))


def _graded_by_table(path: Path) -> list[Sample]:
    table, samples = read_table(path), []
    raters = {match[1]: name for name in table.header if (match := _RATER_COLUMN.fullmatch(name))}
    for sample, row in _listed(path, table):
        ratings = {
            rater: rating for rater, name in raters.items() if (rating := row.number(name)) is not None
        }
        if (grade := row.number("grade")) is None and ratings:
            grade = statistics.median_low(ratings.values())
        samples.append(replace(sample, grade=grade, ratings=ratings))
    return samples


def _listed(path: Path, table: Table) -> Iterator[tuple[Sample, Row]]:
    if not table.rows:
        raise SeamgradeError(f"{path}: lists no pictures")
    finder = PictureFinder(path.parent)
    for row in table.rows:
        if not (image := row.text("image")):
            raise SeamgradeError(f"{row.origin}: the image cell is empty")
        sample = Sample(
            finder.find(image),
            finder.find(image_b) if (image_b := row.text("image_b")) else None,
            fabric=row.text("fabric") or None,
            specimen=row.text("specimen") or None,
            origin=row.origin,
        )
        yield sample, row


def _check_pictures(samples: list[Sample]) -> None:
    listed_at: dict[str, str] = {}
    pairs = any(sample.image_b for sample in samples)
    for sample in samples:
        if pairs and not sample.image_b:
            raise SeamgradeError(f"{sample.origin}: no image_b, though other rows have one")
        for picture in filter(None, (sample.image, sample.image_b)):
            if not os.path.isfile(picture):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
                raise SeamgradeError(f"{sample.origin}: no such picture: {picture}")
            if (name := os.path.normpath(picture)) in listed_at:
                raise SeamgradeError(f"{sample.origin}: {picture.name} is also listed at {listed_at[name]}")
            listed_at[name] = sample.origin
