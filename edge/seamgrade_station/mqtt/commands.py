"""Deciding which commands to carry out."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from seamgrade.errors import SeamgradeError
from seamgrade_station.mqtt.messages import Command, Reply, Text

log = logging.getLogger(__name__)

Kind = TypeVar("Kind", bound=Command)

MAX_COMMAND_BYTES = 4096
_IDS_REMEMBERED = 1000


class _Named(msgspec.Struct):
    id: Text


class Commands:
    def __init__(self) -> None:
        self._handlers: dict[str, tuple[type[Command], Callable[[Any], None]]] = {}
        self._done: dict[tuple[str, str], None] = {}

    def add(self, name: str, kind: type[Kind], handler: Callable[[Kind], None]) -> None:
        self._handlers[name] = kind, handler

    def take(self, name: str, payload: bytes, retained: bool) -> Reply:
        command_id = None
        try:
            if len(payload) > MAX_COMMAND_BYTES:
                raise SeamgradeError(f"larger than the limit of {MAX_COMMAND_BYTES} bytes")
            with suppress(msgspec.DecodeError):
                command_id = msgspec.json.decode(payload, type=_Named).id
            self._carry_out(name, payload, retained)
        except (SeamgradeError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            log.warning("ignored the command %.50s: %s", name, error)
            return Reply(command=name[:200], id=command_id, ok=False, error=str(error))
        return Reply(command=name, id=command_id, ok=True)

    def _carry_out(self, name: str, payload: bytes, retained: bool) -> None:
        if name not in self._handlers:
            raise SeamgradeError(f"this station takes the commands {', '.join(sorted(self._handlers))}")
        if retained:
            raise SeamgradeError("it was retained, so it is an old one")
        kind, handler = self._handlers[name]
        command = msgspec.json.decode(payload, type=kind)
        if command.expires < (now := datetime.now(UTC)):
            raise SeamgradeError(f"it has expired; the station's clock says {now:%Y-%m-%dT%H:%M:%SZ}")
        if (name, command.id) in self._done:
            raise SeamgradeError("a command with this id has already been carried out")
        handler(command)
        self._done[name, command.id] = None
        if len(self._done) > _IDS_REMEMBERED:
            del self._done[next(iter(self._done))]
