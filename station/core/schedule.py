"""When it is night."""

from datetime import datetime, timedelta

from .settings import TrapSettings
from .state import Now, Sky


def watch_sky(sky: Sky, lux: float | None, settings: TrapSettings, now: Now) -> Sky:
    if lux is None:
        changing = is_night_by_clock(settings, now.local) != sky.dark
    else:
        # The wide gap between the two limits keeps the lamp's own glow from passing for dawn.
        changing = lux >= settings.dawn_lux if sky.dark else lux <= settings.dusk_lux
    if not changing:
        return Sky(sky.dark)
    since_s = now.trap_s if sky.changing_since_s is None else sky.changing_since_s
    if now.trap_s - since_s >= 60 * settings.confirm_minutes:
        return Sky(not sky.dark)
    return Sky(sky.dark, since_s)


def is_night_by_clock(settings: TrapSettings, local: datetime) -> bool:
    start = datetime.combine(local.date(), settings.start_time, local.tzinfo)
    return (local - start) % timedelta(days=1) < timedelta(hours=settings.hours)
