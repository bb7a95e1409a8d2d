"""`station system`: the owner's key, and what the systemd units run."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from station.logs import log_to_stderr

system = typer.Typer(help="Sign models with the owner's key.", no_args_is_help=True)
system.callback()(log_to_stderr)

Keys = Annotated[Path, Option(help="The folder of owner.key and owner.pem.")]


@system.command()
def key(keys: Keys) -> None:
    """Make the owner's key. Stations take updates only with its signature."""
    from station.system.signing import make_key

    make_key(keys)
    print(f"Your key is in {keys}. Keep a copy: without it, you cannot update your stations.")


@system.command()
def sign(
    model: Annotated[str, Argument(help="A shipped model, or the folder of your own.")],
    keys: Keys,
    output: Annotated[Path, Option(dir_okay=False, help="The ZIP to write.")],
) -> None:
    """Sign a model, for a USB stick or the cloud."""
    from station.system.signing import sign_model

    sign_model(model, keys, output)
    print(f"Wrote {output}.")


@system.command(hidden=True)
def boot() -> None:
    from station.system import boot, places

    boot.boot(places.HERE)


@system.command(hidden=True)
def watch() -> None:
    from station.system import places, watch

    watch.watch(places.HERE)


@system.command(hidden=True)
def stick(device: Path) -> None:
    from station.system import places, stick

    stick.take_from_device(device, places.HERE)


@system.command(hidden=True)
def begin_trial() -> None:
    from station.system import places, trial

    trial.begin(places.HERE)


@system.command(hidden=True)
def judge_trial(minutes: Annotated[float, Option(envvar="STATION_TRIAL_MINUTES")] = 10) -> None:
    from station.system import places, trial

    trial.judge(places.HERE, 60 * minutes)
