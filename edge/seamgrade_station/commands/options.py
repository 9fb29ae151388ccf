"""What the station's commands share."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    "config_file",
    required=True,
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    help="The station's settings, station.toml.",
)
