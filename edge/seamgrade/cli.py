"""The `seamgrade` command. Each package registers its subcommands as entry points."""

from importlib.metadata import distribution

import click

from seamgrade.errors import SeamgradeError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(distribution("seamgrade").entry_points.select(group="seamgrade.commands").names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        found = distribution("seamgrade").entry_points.select(group="seamgrade.commands", name=cmd_name)
        return next((entry.load() for entry in found), None)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SeamgradeError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="seamgrade")
def main() -> None:
    """Grade seam pucker with a camera."""
