"""Unpacking a station's download over the round before it."""

import re
import shutil
import tempfile
import zipfile
import zlib
from filecmp import cmp
from itertools import count
from pathlib import Path, PurePosixPath

from seamgrade.collected import CAMERA
from seamgrade.data_set import LABELS_NAME
from seamgrade.errors import SeamgradeError
from seamgrade.picture_paths import list_pictures

MAX_FILES = 250_000
#: Pictures hardly shrink in a zip, so one that claims to grow by more than this holds something else.
MAX_GROWTH = 20
_SMALL_BYTES = 64_000_000


def folder_for(archive: Path) -> Path:
    """Beside the zip. A browser saves a second download as `name (1).zip`, which is the same data set."""
    return archive.with_name(re.sub(r"(?<=\S) ?\(\d+\)$", "", archive.stem))


def unpack(archive: Path, folder: Path) -> Path | None:
    """Add to `folder`, losing nothing in it. Returns where its table was put, if that had to make way."""
    table = folder / LABELS_NAME
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent, prefix=".unpacking-") as scratch:
        unpacked = _extract(archive, Path(scratch))
        if not (pictures := list_pictures(unpacked)):
            raise SeamgradeError(f"{archive}: holds no pictures")
        earlier = {picture: folder / picture.relative_to(unpacked) for picture in pictures}
        for picture, path in earlier.items():
            if path.exists() and not cmp(picture, path, shallow=False):
                raise SeamgradeError(
                    f"{archive}: {path} is another picture, so this is another data set;"
                    " give it a folder of its own with --into"
                )
        if (
            all(map(Path.exists, [table, *earlier.values()]))
            and table.stat().st_mtime > archive.stat().st_mtime
        ):
            return None  # the same download again, or an older one
        kept = _keep_if_changed(table, unpacked / LABELS_NAME)
        # The table goes last, so that it never lists a picture that has not arrived.
        for file in sorted(unpacked.rglob("*"), key=lambda file: file.name == LABELS_NAME):
            target = folder / file.relative_to(unpacked)
            if file.is_file() and (file.name in (LABELS_NAME, CAMERA) or not target.exists()):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target)
        return kept


def _extract(archive: Path, scratch: Path) -> Path:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [
                one for one in opened.infolist() if "__MACOSX" not in PurePosixPath(one.filename).parts
            ]
            size = sum(member.file_size for member in members)
            if len(members) > MAX_FILES:
                raise SeamgradeError(f"{archive}: more than the limit of {MAX_FILES:,} files")
            if size > max(_SMALL_BYTES, MAX_GROWTH * archive.stat().st_size):
                raise SeamgradeError(f"{archive}: unpacks to more than {MAX_GROWTH} times its size")
            opened.extractall(scratch, members)  # keeps every member inside the folder, whatever its name
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise SeamgradeError(f"{archive}: not a whole zip file ({error}); download it again") from error
    inside = list(scratch.iterdir())
    return inside[0] if len(inside) == 1 and (inside[0] / LABELS_NAME).is_file() else scratch


def _keep_if_changed(table: Path, new: Path) -> Path | None:
    """Copy the table aside, unless the new one only adds rows to it."""
    if not table.exists() or not new.exists() or new.read_bytes().startswith(table.read_bytes()):
        return None
    names = (table.with_name(f"{table.stem}-before-{number}.csv") for number in count(1))
    shutil.copy2(table, kept := next(name for name in names if not name.exists()))
    return kept
