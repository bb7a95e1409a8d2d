"""The ways to take over a data folder and its trap. Simulation is asked for, never a fallback."""

from datetime import datetime
from pathlib import Path

from station.camera import PiCamera
from station.clock import SystemClock
from station.config import SettingsFile
from station.mcu.flash import flash

from .folder import occupied
from .service import Hardware, serve


def run_on_pi(folder: Path) -> None:
    with occupied(folder):
        serve(folder, Hardware(SystemClock(), PiCamera()), {}, show_login=False)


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
    show_login: bool,
) -> None:
    from station.sim.camera import DrawnCamera, SlideShow
    from station.sim.clock import SimClock
    from station.sim.firmware import HostFirmware, build_firmware
    from station.sim.rig import Rig
    from station.sim.routes import sim_routes
    from station.sim.world import World

    world = World()
    camera = SlideShow(photos) if photos else DrawnCamera(world)
    with occupied(folder), HostFirmware(build_firmware(folder)) as firmware:
        clock = SimClock(folder, start, speed)
        rig = Rig(world, firmware, clock)
        hardware = Hardware(clock, camera, True, [clock.keep, rig.run], sim_routes(world))
        options: dict[str, dict[str, object]] = {
            "station": {"id": station_id},
            "mcu": {"port": firmware.port},
            "web": {"host": "127.0.0.1", "port": port},
            "mqtt": {"url": mqtt_url},
        }
        serve(folder, hardware, options, show_login=show_login)
