"""A folder of numbered JSON files. Each is written whole, so damage to one costs no other."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from seamgrade.files import write_whole
from seamgrade_station.kept import Document, read_document

_REMOVED = ".removed"


class Entry(Document, frozen=True, kw_only=True):
    number: int
    time: str


Kind = TypeVar("Kind", bound=Entry)


def write_document(path: Path, document: msgspec.Struct) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, msgspec.json.encode(document))


class Ledger(Generic[Kind]):
    def __init__(self, state_dir: Path, name: str, kind: type[Kind]) -> None:
        self.folder, self._kind = state_dir / "quality" / name, kind

    def last_number(self) -> int:
        return max([*self._numbers(), *self._numbers(_REMOVED)], default=0)

    def get(self, number: int) -> Kind | None:
        return read_document(self._path(number), self._kind)

    def oldest_first(self) -> Iterator[Kind]:
        return filter(None, map(self.get, sorted(self._numbers())))

    def newest_first(self) -> Iterator[Kind]:
        return filter(None, map(self.get, sorted(self._numbers(), reverse=True)))

    def put(self, entry: Kind) -> None:
        write_document(self._path(entry.number), entry)

    def remove(self, numbers: Iterable[int]) -> None:
        """Leaves a mark of the highest, so that no number is given again."""
        for path in map(self._path, numbers):
            with suppress(FileNotFoundError):
                path.replace(path.with_suffix(_REMOVED))
        for outdated in sorted(self.folder.glob(f"*{_REMOVED}"))[:-1]:
            outdated.unlink()

    def _numbers(self, suffix: str = ".json") -> Iterator[int]:
        return (int(path.stem) for path in self.folder.glob(f"*{suffix}") if path.stem.isdecimal())

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:06}.json"
