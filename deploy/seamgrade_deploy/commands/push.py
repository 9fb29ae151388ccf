"""`seamgrade push`."""

from pathlib import Path
from typing import Any

import click

from seamgrade_deploy.commands.options import ToStations, installing, sending


@click.command(cls=ToStations)
@installing
@sending
def push(model: Path, shadow: bool, force: bool, **sending_options: Any) -> None:
    """Send a signed model to stations through the broker.

    A model of the recipe in use goes live at once; any other is installed for later selection.
    An offline station gets it when it returns. The exit status is 0 only if every station confirmed.
    """
    from seamgrade_deploy.outcomes import send_and_show
    from seamgrade_deploy.plans import installation

    change = installation(model, shadow=shadow, force=force)
    send_and_show(lambda *_: change, **sending_options)
