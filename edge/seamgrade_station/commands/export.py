"""`seamgrade export`."""

from pathlib import Path

import click

from seamgrade_station.commands.options import config_option


@click.command()
@config_option
def export(config_file: Path) -> None:
    """Write every stored result to standard output, as CSV. The station may be running."""
    import io
    import sys

    from seamgrade_station.config import read_config
    from seamgrade_station.records.database import Database
    from seamgrade_station.records.export import write_csv

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    with Database.read(read_config(config_file).state_dir) as database:
        write_csv(database, sys.stdout)
