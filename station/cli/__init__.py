"""The `station` command. Each subcommand imports what it needs when it runs, to start quickly."""

import sys

import typer

from station.errors import StationError

from . import backup, bench, cloud, detect, export, model, panel, service, system

app = typer.Typer(
    help="A light trap that lures, photographs and counts corn pests.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(service.run)
app.command()(service.sim)
app.command()(panel.panel)
app.command()(service.doctor)
app.command()(service.flash)
app.command()(detect.detect)
app.command()(bench.bench)
app.command()(export.export)
app.command()(backup.backup)
app.command()(backup.restore)
app.add_typer(cloud.app, name="cloud")
app.add_typer(system.system, name="system")
app.command(context_settings=model.PASS_EVERYTHING)(model.model)


def main() -> None:
    try:
        app(prog_name="station")
    except (StationError, OSError) as error:
        sys.exit(str(error))
