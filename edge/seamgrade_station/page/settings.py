"""The [page] table of station.toml."""

from pathlib import Path
from typing import Annotated

import msgspec

from seamgrade.web.address import check_access

USUAL_PORT = 8470


class PageSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    host: Annotated[str, msgspec.Meta(min_length=1)] = "127.0.0.1"
    #: None is the usual port or, if another program has that, any free one.
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    token: str | None = None
    token_file: Path | None = None

    def __post_init__(self) -> None:
        if self.token is not None and self.token_file:
            raise ValueError("give a token or a token file, not both")
        if not self.token_file:
            check_access(self.host, self.token)

    def __repr__(self) -> str:
        return f"PageSettings({self.host}:{self.port})"  # Never the token.
