"""What the MCU's faults and warnings mean, and what to do about them."""

from .machine import SENSOR_NAMES, Readings

_CLEARING = "Then, with the door open, turn the service switch on for 3 seconds and off again."
MCU_FAULTS = {
    f"{key}_{fault}": f"The {chamber} chamber{problem}"
    for key, chamber in (("kill", "kill"), ("dry", "drying"))
    for fault, problem in (
        ("overheated", f" has overheated. Check both heater relays. {_CLEARING}"),
        ("stuck", f" got hot with its heater off. Replace that heater's relay. {_CLEARING}"),
        ("cold", f" does not warm. Check its heater, thermal fuse and thermometer. {_CLEARING}"),
        ("probe", "'s thermometer gives no true reading. Check its cable."),
    )
} | {
    "battery_low": "The battery is low. The trap goes on when it has charged to 12.4 V.",
    "motor_too_long": "A motor, a flap or the fill light was on for too long. It rests 2 minutes.",
    "night_too_long": (
        "The lamp or a heater has been on for 20 hours, so the trap rests for an hour. "
        "Check that the light sensor is not covered."
    ),
}
MCU_WARNINGS = {
    "lamp_dead": "The lamp draws no current, so nothing is lured. Check its tube and its cable.",
    "watchdog": "The MCU hung, and its watchdog reset it. If this recurs, check its supply.",
    "pi_restarted": "The Pi fell silent, and the MCU cycled its power. Check its log and its card.",
    "crystal": "The MCU's 8 MHz crystal does not run. It goes on with its internal oscillator.",
    "clock_crystal": "The MCU's clock crystal does not run, so a power cut loses the time.",
}
# The chambers' thermometers have faults of their own, and what is absent may not be fitted.
_WATCHED = ("lux", "air_c", "battery_v", "lamp_a", "wind_m_s", "pressure_kpa")


def mcu_warnings(readings: Readings) -> dict[str, str]:
    """What needs attention, and does not stop the trap."""
    warnings = {name: MCU_WARNINGS[name] for name in sorted(readings.warnings)}
    failed = [name for name in _WATCHED if readings.qualities.get(name) in ("stale", "faulty")]
    if failed:
        warnings["sensors"] = " ".join(f"{SENSOR_NAMES[n]} has no good reading." for n in failed)
        warnings["sensors"] += " Check the cables."
    return warnings
