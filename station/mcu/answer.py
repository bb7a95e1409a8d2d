"""Puts the MCU's answer to an order together from its frames, and into the core's words."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from station.core.machine import Actuator, Readings, Sensors, Vitals

from . import wire

SENSORS = tuple(wire.COUNTS_PER_UNIT)


def mask(names: Collection[str], bits: Sequence[str]) -> int:
    return sum(1 << bits.index(name) for name in names)


def names_in(value: int, bits: Sequence[str]) -> frozenset[str]:
    return frozenset(name for n, name in enumerate(bits) if value >> n & 1)


class McuAnswer:
    """The frames may come from several repeats of one order. Of each kind, the latest holds."""

    def __init__(self, wind_in_hundredths: bool = False) -> None:
        self._counts = wire.COUNTS_PER_UNIT | ({"wind_m_s": 100} if wind_in_hundredths else {})
        self._sensors: dict[str, wire.Reading] = {}
        self._report: wire.Report | None = None
        self._vitals: wire.Vitals | None = None
        self._rtc: wire.Rtc | None = None

    def add(self, part: wire.Message) -> None:
        # On a bad line, one damaged frame in 65,536 has the right CRC.
        match part:
            case wire.Reading(sensor, quality, _):
                if sensor < len(SENSORS) and quality < len(wire.QUALITY_NAMES):
                    self._sensors[SENSORS[sensor]] = part
            case wire.Vitals() if part.reset < len(wire.RESET_NAMES):
                self._vitals = part
            case wire.Report():
                self._report = part
            case wire.Rtc():
                self._rtc = part

    def readings(self, ordered: frozenset[Actuator]) -> Readings | None:
        """None while a part is missing."""
        report, vitals, rtc = self._report, self._vitals, self._rtc
        if not (report and vitals and rtc and len(self._sensors) == len(SENSORS)):
            return None
        qualities = {name: wire.QUALITY_NAMES[self._sensors[name].quality] for name in SENSORS}
        good = (name for name in SENSORS if qualities[name] == "good")
        values = {name: self._sensors[name].value / self._counts[name] for name in good}
        plate = values.pop("rain", None)
        time = datetime.fromtimestamp(rtc.time_s, UTC) if rtc.time_s else None
        return Readings(
            ordered=ordered,
            outputs=frozenset(map(Actuator, names_in(report.outputs, wire.OUTPUT_BITS))),
            faults=names_in(report.faults, wire.FAULT_BITS),
            service_switch=bool(report.service_switch),
            sensors=Sensors(rain=None if plate is None else bool(plate), **values),
            qualities=qualities,
            warnings=names_in(report.warnings, wire.WARNING_BITS),
            vitals=Vitals(vitals.uptime_s, wire.RESET_NAMES[vitals.reset], time),
        )
