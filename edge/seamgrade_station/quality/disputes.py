"""Grades that someone disagrees with. The picture joins a data set, to be rated blind with the rest."""

import threading
from pathlib import Path

from seamgrade.errors import SeamgradeError
from seamgrade_station.machine import utc_now
from seamgrade_station.quality.ledger import Entry, Ledger
from seamgrade_station.quality.result_frames import ResultFrames
from seamgrade_station.quality.specimens import Specimens
from seamgrade_station.records.record import Record

MOST_NAME_LETTERS, MOST_NOTE_LETTERS = 100, 500


class Dispute(Entry, frozen=True, kw_only=True):
    #: A copy, which outlives the database.
    record: Record
    by: str
    #: What the grade should have been, if they said.
    grade: float | None
    note: str
    #: Where the picture went; None if it had not been kept.
    data_set: str | None = None
    specimen: int | None = None
    picture: str | None = None


def dispute_log(state_dir: Path) -> Ledger[Dispute]:
    return Ledger(state_dir, "disputes", Dispute)


class Disputes:
    def __init__(self, state_dir: Path, specimens: Specimens, frames: ResultFrames) -> None:
        self._log, self._specimens, self._frames = dispute_log(state_dir), specimens, frames
        self._lock = threading.RLock()
        self._by_result: dict[str, Dispute] | None = None

    def of(self, record: Record) -> Dispute | None:
        return self._all().get(record.id)

    def usual_set(self, record: Record) -> str:
        """The set named as the recipe is, or else the one last added to."""
        named, sets = self._specimens.set_called(record.recipe or "default"), self._specimens.data_sets()
        return named if named in sets else next(reversed(sets), named)

    def add(self, record: Record, by: str, grade: float | None, note: str, data_set: str | None) -> Dispute:
        with self._lock:
            if earlier := self.of(record):
                raise SeamgradeError(f"result {record.seq} has already been disputed, by {earlier.by}")
            specimen = None
            if frames := self._frames.of(record):
                data_set = data_set or self.usual_set(record)
                specimen = self._specimens.add(data_set, self._only_fabric(data_set), frames, None)
            dispute = Dispute(
                number=self._log.last_number() + 1,
                time=utc_now(),
                record=record,
                by=by,
                grade=grade,
                note=note,
                data_set=specimen.data_set if specimen else None,
                specimen=specimen.number if specimen else None,
                picture=specimen.pictures[0] if specimen else None,
            )
            self._log.put(dispute)
            self._all()[record.id] = dispute
        return dispute

    def _only_fabric(self, data_set: str) -> str:
        fabrics = {specimen.fabric for specimen in self._specimens.data_sets().get(data_set, [])}
        return fabrics.pop() if len(fabrics) == 1 else ""

    def _all(self) -> dict[str, Dispute]:
        with self._lock:
            if self._by_result is None:
                self._by_result = {dispute.record.id: dispute for dispute in self._log.newest_first()}
            return self._by_result
