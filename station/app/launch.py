"""The ways to take over a data folder and its trap. Simulation is asked for, never a fallback."""

from contextlib import closing
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from station.camera import PiCamera
from station.client import Client
from station.clock import SystemClock
from station.config import SettingsFile
from station.errors import StationError
from station.mcu.flash import flash
from station.mcu.link import Link
from station.programs import run
from station.records import Check
from station.store import Store
from station.vision.photo import jpeg_bytes

from .doctor import examine
from .folder import Occupied, occupied
from .parts import Hardware, Parts
from .service import serve
from .upkeep import Upkeep


def _power_off() -> None:
    try:
        run("systemctl", "poweroff")
    except StationError as error:
        raise StationError(f"The Pi does not shut down: {error}") from None


def run_on_pi(folder: Path) -> None:
    with occupied(folder):
        while serve(folder, Hardware(SystemClock(), PiCamera(), _power_off), {}, show_login=False):
            pass


def self_test(folder: Path) -> list[Check]:
    """A running station tests itself. Otherwise its parts are opened for the purpose."""
    try:
        with occupied(folder):
            return _test_at_rest(folder)
    except Occupied:
        client = Client(None, folder / "token")
        return [Check(**check) for check in client.call("POST", "self-test")["items"]]


def _test_at_rest(folder: Path) -> list[Check]:
    file = SettingsFile(folder)
    with (
        closing(Store(folder)) as store,
        closing(Link(file.current.mcu.port)) as link,
        closing(PiCamera()) as camera,
    ):
        parts = Parts(folder, file, file.current, store, Hardware(SystemClock(), camera))
        return examine(
            replace(Upkeep(parts).patient(), readings=link.take_leave, photo=camera.shoot)
        )


def flash_mcu(folder: Path, firmware: Path) -> None:
    """Holds the data folder, so that no station can start and speak into the update."""
    with occupied(folder):
        flash(firmware, SettingsFile(folder).current.mcu.port)


def run_simulated(
    folder: Path,
    *,
    port: int | None,
    station_id: str | None,
    speed: float,
    start: datetime | None,
    photos: Path | None,
    mqtt_url: str | None,
    cloud_url: str | None,
    season: bool,
    show_login: bool,
) -> None:
    from station.sim.camera import DrawnCamera, SlideShow
    from station.sim.clock import SimClock
    from station.sim.drawing import draw_belt
    from station.sim.firmware import HostFirmware, build_firmware
    from station.sim.rig import Rig
    from station.sim.routes import sim_routes
    from station.sim.world import World

    from .past import seed_season

    world = World()
    camera = SlideShow(photos) if photos else DrawnCamera(world)
    with occupied(folder), HostFirmware(build_firmware(folder)) as firmware:
        clock = SimClock(folder, start, speed)
        rig = Rig(world, firmware, clock)
        hardware = Hardware(
            clock, camera, simulated=True, loops=[clock.keep, rig.run], routes=sim_routes(world)
        )
        if season:
            photo = camera.shoot() if photos else jpeg_bytes(draw_belt(world.fallen(24)))
            hardware = replace(hardware, prepare=partial(seed_season, clock.now().local, photo))
        options: dict[str, dict[str, object]] = {
            "station": {"id": station_id},
            "mcu": {"port": firmware.port},
            "web": {"host": "127.0.0.1", "port": port},
            "mqtt": {"url": mqtt_url},
            "cloud": {"url": cloud_url},
        }
        while serve(folder, hardware, options, show_login=show_login):
            pass
