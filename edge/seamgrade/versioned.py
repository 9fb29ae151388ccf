"""JSON documents that carry their format's version, in a field called `format`."""

from typing import TypeVar

import msgspec

Document = TypeVar("Document")


class NewerFormat(msgspec.ValidationError):
    def __init__(self, found: int, known: int) -> None:
        super().__init__(f"format {found} is newer than this seamgrade reads ({known}); upgrade seamgrade")


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(content: bytes, kind: type[Document], known: int = 1) -> Document:
    """Raises msgspec.DecodeError, of which NewerFormat is one kind."""
    try:
        found = msgspec.json.decode(content, type=_Versioned).format
        if found > known:
            raise NewerFormat(found, known)
        return msgspec.json.decode(content, type=kind)
    except (UnicodeError, RecursionError) as error:
        raise msgspec.DecodeError("JSON is malformed") from error
