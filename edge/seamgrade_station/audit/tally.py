"""Counting the selected results, a page of the table at a time: linear time, and flat memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from seamgrade_station.audit.selection import Selection
from seamgrade_station.records.database import Database

PAGE_ROWS = 5000
MOST_GROUPS = 50
MOST_PERIODS = 62


class Period(NamedTuple):
    name: str
    #: For strftime, in SQLite and in Python alike.
    key: str
    label: str
    shortest: timedelta


PERIODS = (
    Period("minute", "%Y-%m-%d %H:%M", "%H:%M", timedelta(minutes=1)),
    Period("hour", "%Y-%m-%d %H", "%H:00", timedelta(hours=1)),
    Period("day", "%Y-%m-%d", "%d %b", timedelta(days=1)),
    Period("month", "%Y-%m", "%b %Y", timedelta(days=28)),
    Period("year", "%Y", "%Y", timedelta(days=365)),
)


class Group(NamedTuple):
    """Results that are alike in all that the report tells apart."""

    period: str
    verdict: str
    grade: float | None
    borderline: int
    reason: str | None
    recipe: str | None
    model: str | None
    machine: str | None
    order: str | None
    seams: int
    synchronised: int
    first: str
    last: str


@dataclass
class Counts:
    seams: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    grades: Counter[float] = field(default_factory=Counter)
    borderline: int = 0
    first: str = "9999"
    last: str = ""

    def add(self, group: Group) -> None:
        self.seams += group.seams
        self.verdicts[group.verdict] += group.seams
        if group.grade is not None:
            self.grades[group.grade] += group.seams
        self.borderline += group.borderline * group.seams
        self.first, self.last = min(self.first, group.first), max(self.last, group.last)

    def share(self, verdict: str) -> float:
        return self.verdicts[verdict] / self.seams

    @property
    def mean_grade(self) -> float | None:
        graded = self.grades.total()
        return sum(grade * count for grade, count in self.grades.items()) / graded if graded else None


class Breakdown(dict[str | None, Counts]):
    """Counts for the first names met, and for the rest together."""

    def __init__(self) -> None:
        super().__init__()
        self.rest = Counts()

    def add(self, name: str | None, group: Group) -> None:
        if name not in self and len(self) < MOST_GROUPS:
            self[name] = Counts()
        self.get(name, self.rest).add(group)


class Tally:
    def __init__(self, database: Database, selection: Selection) -> None:
        self._database = database
        self._where, self._parameters = selection.condition()
        self.first_seq, self.last_seq, first, last = self._extent(selection)
        length = datetime.fromisoformat(last) - datetime.fromisoformat(first) if first else timedelta(0)
        self.period = next((one for one in PERIODS if length <= MOST_PERIODS * one.shortest), PERIODS[-1])
        self.total, self.unsynchronised = Counts(), 0
        self.periods: dict[str, Counts] = defaultdict(Counts)
        self.models: dict[tuple[str | None, str], Counts] = defaultdict(Counts)
        self.machines, self.orders = Breakdown(), Breakdown()
        self.reasons: Counter[str] = Counter()
        for group in self._groups():
            self._add(group)

    def within(self, first_seq: int, last_seq: int) -> tuple[str, list[object]]:
        """SQL for the selected results among these."""
        bounds = [max(first_seq, self.first_seq), min(last_seq, self.last_seq)]
        return f"seq BETWEEN ? AND ? AND {self._where}", [*bounds, *self._parameters]

    def count(self, first_seq: int, last_seq: int, kind: str = "1") -> int:
        where, parameters = self.within(first_seq, last_seq)
        query = f"SELECT count(*) FROM results WHERE {where} AND {kind}"
        return int(self._database.connection.execute(query, parameters).fetchone()[0])

    def _extent(self, selection: Selection) -> tuple[int, int, str, str]:
        """Found through an index. A clock that was set back leaves times out of step with `seq`."""
        where, parameters = "time >= ? AND time < ?", list(selection.span())
        if selection.order is not None:
            where, parameters = f'"order" = ? AND {where}', [selection.order, *parameters]
        query = f"SELECT min(seq), max(seq), min(time), max(time) FROM results WHERE {where}"
        first_seq, last_seq, first, last = self._database.connection.execute(query, parameters).fetchone()
        return first_seq or 1, last_seq or 0, first, last

    def _groups(self) -> Iterator[Group]:
        for first in range(self.first_seq, self.last_seq + 1, PAGE_ROWS):
            where, parameters = self.within(first, first + PAGE_ROWS - 1)
            query = f"""
                SELECT strftime('{self.period.key}', time, 'localtime'), verdict, grade, borderline, reason,
                    recipe, model, machine, "order", count(*), sum(clock_synced), min(time), max(time)
                FROM results WHERE {where} GROUP BY 3, 1, 2, 4, 5, 6, 7, 8, 9 ORDER BY min(seq)
            """
            yield from map(Group._make, self._database.connection.execute(query, parameters).fetchall())

    def _add(self, group: Group) -> None:
        self.total.add(group)
        self.periods[group.period].add(group)
        self.machines.add(group.machine, group)
        self.orders.add(group.order, group)
        self.unsynchronised += group.seams - group.synchronised
        if group.model:
            self.models[group.recipe, group.model].add(group)
        if group.reason:
            self.reasons[group.reason] += group.seams
