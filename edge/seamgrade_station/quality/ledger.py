"""A folder of numbered JSON files. Each is written whole, so damage to one costs no other."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, Literal, TypeVar

import msgspec

from seamgrade.errors import SeamgradeError
from seamgrade.files import write_whole
from seamgrade.versioned import NewerFormat, decode_versioned

log = logging.getLogger(__name__)

Document = TypeVar("Document")


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    number: int
    time: str


Kind = TypeVar("Kind", bound=Entry)


def read_document(path: Path, kind: type[Document]) -> Document | None:
    """None if the file is absent or damaged."""
    try:
        return decode_versioned(path.read_bytes(), kind)
    except FileNotFoundError:
        return None
    except NewerFormat as error:
        raise SeamgradeError(f"{path}: {error}") from error
    except msgspec.DecodeError as error:
        log.warning("%s is damaged, and is left out: %s", path, error)
        return None


def write_document(path: Path, document: msgspec.Struct) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, msgspec.json.encode(document))


class Ledger(Generic[Kind]):
    def __init__(self, state_dir: Path, name: str, kind: type[Kind]) -> None:
        self.folder, self._kind = state_dir / "quality" / name, kind

    def last_number(self) -> int:
        return max(self._numbers(), default=0)

    def get(self, number: int) -> Kind | None:
        return read_document(self._path(number), self._kind)

    def oldest_first(self) -> Iterator[Kind]:
        return filter(None, map(self.get, sorted(self._numbers())))

    def newest_first(self) -> Iterator[Kind]:
        return filter(None, map(self.get, sorted(self._numbers(), reverse=True)))

    def put(self, entry: Kind) -> None:
        write_document(self._path(entry.number), entry)

    def remove(self, number: int) -> None:
        self._path(number).unlink(missing_ok=True)

    def _numbers(self) -> Iterator[int]:
        return (int(path.stem) for path in self.folder.glob("*.json") if path.stem.isdecimal())

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:06}.json"
