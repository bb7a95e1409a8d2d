"""When the trap sleeps for rain."""

from dataclasses import replace

from .machine import Sensors
from .settings import TrapSettings
from .state import Now, Rain, RainWatch


def watch_rain(watch: RainWatch, sensors: Sensors, settings: TrapSettings, now: Now) -> RainWatch:
    # A silent plate counts as rain: a night lost is cheaper than a flooded kill chamber.
    if sensors.rain is None:
        return replace(watch, hold=Rain.UNKNOWN)
    if sensors.rain:
        # Dew wets the plate but never tips the gauge, and needs no delay once it has gone.
        dew = sensors.rain_mm is not None and sensors.rain_mm == watch.last_dry_mm
        return RainWatch(Rain.WET, watch.last_dry_mm, watch.last_rain_s if dew else now.trap_s)
    delay_s = 60 * settings.rain_delay_minutes
    if watch.last_rain_s is not None and now.trap_s - watch.last_rain_s < delay_s:
        return RainWatch(Rain.DRYING, sensors.rain_mm, watch.last_rain_s)
    return RainWatch(None, sensors.rain_mm)
