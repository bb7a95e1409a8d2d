"""The station's state in a person's words. The touchscreen and the page only lay them out."""

from collections import Counter
from typing import Any

from station.core.machine import SENSOR_NAMES, Actuator
from station.core.state import Phase
from station.insight.nights import Night, total_of
from station.insight.species import spoken
from station.records import CaptureRecord, ScoutingRecord, Status
from station.words import Say

View = dict[str, Any]

DOING = {
    Phase.IDLE: "Waiting",
    Phase.PREHEAT: "Heating up",
    Phase.LURE: "Luring",
    Phase.KILL: "Killing the catch",
    Phase.DROP_TO_DRYER: "Into the dryer",
    Phase.DRY: "Drying the catch",
    Phase.DROP_TO_BELT: "Onto the belt",
    Phase.SHAKE: "Spreading it out",
    Phase.PHOTO: "Taking the photo",
    Phase.CLEAR: "Clearing the belt",
}
UNITS = {
    "lux": "{:.0f} lux",
    "rain_mm": "{:.1f} mm",
    "air_c": "{:.1f} °C",
    "humidity_pct": "{:.0f}%",
    "kill_c": "{:.0f} °C",
    "dry_c": "{:.0f} °C",
    "battery_v": "{:.1f} V",
    "lamp_a": "{:.1f} A",
    "wind_m_s": "{:.1f} m/s",
    "wind_deg": "{:.0f}°",
    "pressure_kpa": "{:.1f} kPa",
}
NIGHT_STATES = {
    "caught": "Counted",
    "none_caught": "None caught",
    "partly_counted": "Partly counted",
    "camera_down": "Camera down",
    "did_not_run": "Did not run",
    "waiting": "Not yet",
}
DARK_LUX = 100


def _reading(status: Status, sensor: str, say: Say) -> str:
    value = getattr(status.sensors, sensor)
    if value is None:
        return say(status.sensor_qualities.get(sensor, "unknown"))
    return say("wet" if value else "dry") if sensor == "rain" else UNITS[sensor].format(value)


def _output(status: Status, name: Actuator, say: Say) -> View:
    on = status.actuators.get(name, False)
    state = (("shut", "open") if name.endswith("flap") else ("off", "on"))[on]
    state = state if status.mcu else "unknown"
    return {"name": name, "label": say(spoken(name)), "on": on, "text": say(state)}


def species(counts: dict[str, int] | None, say: Say) -> list[tuple[str, str]]:
    return [(say(spoken(name)), str(n)) for name, n in Counter(counts).most_common()]


def trap_view(status: Status, say: Say) -> View:
    asleep = status.rain_sleep and status.sensors.rain is not None
    doing = "Asleep" if asleep else "Stopped" if status.hold else DOING[status.phase]
    weather = ("air_c", "humidity_pct", "wind_m_s")
    return {
        "station": status.station,
        "simulated": status.simulated,
        "time": f"{status.time:%H:%M}",
        "dark": status.sensors.lux is not None and status.sensors.lux < DARK_LUX,
        "mode": status.mode,
        "trapping": status.trapping,
        "held": bool(status.hold),
        "doing": say(doing),
        "why": say(" ".join(filter(None, [status.hold, status.next]))),
        "faults": [say(message) for message in status.faults.values()],
        "weather": "  ·  ".join(
            _reading(status, name, say)
            for name in weather
            if getattr(status.sensors, name) is not None
        )
        or say("unknown"),
        "sensors": [
            (say(label), _reading(status, name, say)) for name, label in SENSOR_NAMES.items()
        ],
        "outputs": [_output(status, name, say) for name in Actuator],
    }


def night_mark(night: Night, label: str | None = None) -> str:
    """A count that is not whole has a +, and a night without one says why not."""
    if night.counts is None:
        return "?" if night.state == "camera_down" else "–"
    total = total_of(night.counts, label)
    return f"{total}+" if night.state == "partly_counted" else str(total)


def night_view(night: Night, say: Say) -> View:
    total, mark = night.counts and sum(night.counts.values()), night_mark(night)
    return {
        "night": str(night.night),
        "day": night.night.day,
        "total": None if night.counts is None else total or 0,
        "mark": f"{total / 1000:.0f}k" if total and total > 999 else mark,
        "species": species(night.counts, say),
    }


def photo_view(record: CaptureRecord | ScoutingRecord, say: Say) -> View:
    if isinstance(record, ScoutingRecord):
        result, path = record.note, "scouting"
    elif record.counts is None or record.new_counts is None:
        result, path = say(f"Not counted. {record.problem}"), "captures"
    else:
        found, new = sum(record.counts.values()), sum(record.new_counts.values())
        result, path = say(f"{found} found, {new} new"), "captures"
        result += f". {say(record.warning)}" if record.warning else ""
    return {
        "id": record.id,
        "time": f"{record.time:%Y-%m-%d %H:%M}",
        "result": result,
        "species": species(record.counts, say),
        "picture": f"{path}/{record.id}/annotated",
    }
