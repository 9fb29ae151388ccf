"""`seamgrade rollback`."""

from typing import Any

import click

from seamgrade_deploy.commands.options import ToStations, choosing_recipe, sending


@click.command(cls=ToStations)
@choosing_recipe
@click.option("--shadow", is_flag=True, help="Remove the shadow instead, and leave the live model.")
@sending
def rollback(recipe: str | None, shadow: bool, **sending_options: Any) -> None:
    """Put stations back on their previous model.

    A station keeps its model if its last push is still pending, or if it refused what the others are running.
    The exit status is 0 only if every station confirmed.
    """
    from seamgrade_deploy import plans
    from seamgrade_deploy.outcomes import send_and_show

    if shadow:
        send_and_show(lambda station, _: plans.shadow_removal(station, recipe), **sending_options)
    else:
        send_and_show(lambda station, named: plans.rollback(station, recipe, named), **sending_options)
