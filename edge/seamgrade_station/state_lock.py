"""Keeping a second station out of a state folder. SQLite's lock is portable, and dies with its process."""

import sqlite3
from pathlib import Path

from seamgrade.errors import SeamgradeError

_NAME = "station.lock"


class AlreadyRunning(SeamgradeError):
    """Another station holds the state folder."""


def lock_state(state_dir: Path) -> sqlite3.Connection:
    """The lock is held until the connection is closed."""
    state_dir.mkdir(parents=True, exist_ok=True)
    try:
        lock = sqlite3.connect(state_dir / _NAME, timeout=0.2, isolation_level=None, check_same_thread=False)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise AlreadyRunning(f"{state_dir}: another station is running with this state folder") from error
        raise SeamgradeError(f"{state_dir / _NAME}: {error}") from error
    return lock


def is_running(state_dir: Path) -> bool:
    try:
        if (state_dir / _NAME).exists():
            lock_state(state_dir).close()
    except AlreadyRunning:
        return True
    return False
