"""The commands that work on a station's data folder."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from station.logs import log_to_stderr
from station.system.places import HERE

DataDir = Annotated[Path, Option(help="Holds the settings, the token, the store and the photos.")]


def _iso_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a time like 2027-06-01T20:00.") from None


def run(data_dir: DataDir = HERE.data) -> None:
    """Run the station on a Raspberry Pi."""
    from station.app.launch import run_on_pi

    log_to_stderr()
    run_on_pi(data_dir)


def flash(
    firmware: Annotated[Path, Argument(help="From `make firmware`.")] = Path(
        "/opt/station/firmware.bin"
    ),
    data_dir: DataDir = HERE.data,
) -> None:
    """Update the MCU from the Pi. Stop the station first. It is safe to repeat."""
    from station.app.launch import flash_mcu

    flash_mcu(data_dir, firmware)
    print("The firmware is written and verified, and it answers.")


def doctor(data_dir: DataDir = HERE.data) -> None:
    """Check each part of the station, running or not, and say what to do about a failure."""
    from station.app.launch import self_test

    checks = self_test(data_dir)
    for check in checks:
        print(f"{check.result:<7}{check.name}: {check.message}")
    raise typer.Exit(any(check.result == "failed" for check in checks))


def sim(
    data_dir: DataDir,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="8080 unless set. 0 takes any free one.")
    ] = None,
    station_id: Annotated[str | None, Option("--id", help="The name in MQTT topics.")] = None,
    speed: Annotated[float, Option(min=1, max=1000, help="Times faster than real time.")] = 1,
    start: Annotated[
        datetime | None,
        Option(parser=_iso_time, metavar="ISO-TIME", help="Today at dusk unless given."),
    ] = None,
    photos: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Shown to the camera in turn.")
    ] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="As mqtt://127.0.0.1:1883.")] = None,
    cloud: Annotated[
        str | None, Option(metavar="URL", help="A fleet server, as http://TOKEN@127.0.0.1:8000.")
    ] = None,
    season: Annotated[
        bool, Option("--season", help="Give a new data folder 120 simulated nights of the past.")
    ] = False,
    show_login: Annotated[
        bool, Option("--show-login", help="Put the token in the printed address.")
    ] = False,
) -> None:
    """Run the same station on simulated hardware, on loopback."""
    from station.app.launch import run_simulated

    log_to_stderr()
    run_simulated(
        data_dir,
        port=port,
        station_id=station_id,
        speed=speed,
        start=start,
        photos=photos,
        mqtt_url=mqtt,
        cloud_url=cloud,
        season=season,
        show_login=show_login,
    )
