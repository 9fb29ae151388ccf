"""`seamgrade promote`."""

from typing import Any

import click

from seamgrade_deploy.commands.options import ToStations, choosing_recipe, sending


@click.command(cls=ToStations)
@choosing_recipe
@sending
def promote(recipe: str | None, **sending_options: Any) -> None:
    """Make each station's shadow model its live one.

    The exit status is 0 only if every station confirmed.
    """
    from seamgrade_deploy.outcomes import send_and_show
    from seamgrade_deploy.plans import promotion

    send_and_show(lambda station, _: promotion(station, recipe), **sending_options)
