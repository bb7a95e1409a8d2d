"""What goes wrong. Each is a generator that does it to the field, and yields the time to wait."""

import os
import random
import signal
from dataclasses import dataclass

from soak.surroundings import DAY, HOUR, MINUTE, START


@dataclass
class Fault:
    """It begins once it is due and, if it names a pin, that pin is on."""

    do: object
    due_s: float
    lasts_s: float = 0
    pin: str | None = None
    began_s: float | None = None
    ended_s: float | None = None

    def overlaps(self, from_s, to_s):
        return self.began_s <= to_s and self.ended_s >= from_s


def _holding(field, seconds, **conditions):
    world = field.world
    before = world.conditions.model_dump(include=set(conditions))
    world.conditions = world.conditions.model_copy(update=conditions)
    yield seconds
    world.conditions = world.conditions.model_copy(update=before)


def rain(field, seconds):
    yield from _holding(field, seconds, rain=True)


def open_door(field, seconds):
    yield from _holding(field, seconds, door_open=True)


def flat_battery(field, seconds):
    yield from _holding(field, seconds, battery_v=10.8)


def dead_lamp(field, seconds):
    yield from _holding(field, seconds, broken="lamp")


def camera_hang(field, _):
    field.around.hangs = 1
    while field.around.hangs:
        yield MINUTE


def dead_camera(field, seconds):
    field.around.hangs = 10**6
    yield seconds
    field.around.hangs = 0


def inference_crash(field, _):
    """Frozen first, so that it dies with a photo in its hands."""
    while not (pid := field.child("detector")):
        yield MINUTE
    os.kill(pid, signal.SIGSTOP)
    photos = len(field.flashes)
    while len(field.flashes) == photos:
        yield MINUTE
    yield 10 * MINUTE
    os.kill(pid, signal.SIGKILL)


def mcu_reset(field, _):
    field.firmware.reset("watchdog")
    yield 10 * MINUTE


def serial_noise(field, seconds):
    field.cable.damage = 0.05
    yield seconds
    field.cable.damage = 0


def pulled_cable(field, seconds):
    field.cable.is_in = False
    yield seconds
    field.cable.is_in = True


def outage(field, seconds):
    """Afterwards connections break at random for a while, also before an acknowledgement."""
    for way in field.ways:
        way.go_down()
    yield seconds
    for way in field.ways:
        way.is_down, way.cut_after = False, range(6000, 30_000)
    yield seconds
    for way in field.ways:
        way.cut_after = None


def full_disk(field, seconds):
    with field.station.full_disk():
        yield seconds


def dead_pi(field, seconds):
    """The MCU runs on."""
    field.kill_pi()
    yield seconds
    field.boot_pi()


def power_cut(field, seconds, clock_error_s=None):
    field.kill_pi()
    field.has_power = False
    yield seconds
    field.firmware.reset("power")
    field.has_power = True
    field.boot_pi(clock_error_s)


def _wrong_boot(field, seconds, clock_error_s, off_s=MINUTE):
    yield from power_cut(field, off_s, clock_error_s)
    yield seconds
    field.around.clock_error_s, field.around.synchronized = 0, True


def boot_in_1970(field, seconds):
    yield from _wrong_boot(field, seconds, -START.timestamp() - field.now_s)


def boot_in_the_future(field, seconds):
    yield from _wrong_boot(field, seconds, 400.3 * DAY)


def boot_at_the_last_known_time(field, seconds):
    yield from _wrong_boot(field, seconds, -2 * HOUR, off_s=2 * HOUR)


def _jump(field, seconds, by_s):
    """A time server that is wrong for a while."""
    field.around.clock_error_s = by_s
    yield seconds
    field.around.clock_error_s = 0


def clock_ahead(field, seconds):
    yield from _jump(field, seconds, field.chance.uniform(HOUR, 3 * DAY))


def clock_back(field, seconds):
    yield from _jump(field, seconds, -field.chance.uniform(HOUR, 3 * DAY))


BOOTS = {dead_pi, power_cut, boot_in_1970, boot_in_the_future, boot_at_the_last_known_time}
OF_CHILDREN = {camera_hang, dead_camera, inference_crash}
# Of each set, one at a time. What waits in memory for a full disk cannot outlive the power.
EXCLUSIVE = [
    BOOTS | {clock_ahead, clock_back},
    BOOTS | {full_disk},
    BOOTS | {inference_crash},
    {camera_hang, dead_camera},
]
PINS = [None, "kill_flap", "dry_flap", "vibrator", "fill_light", "conveyor"]
# On what share of the nights each comes, and for how many hours at most.
ODDS = {
    rain: (0.3, 4),
    open_door: (0.06, 1),
    flat_battery: (0.04, 4),
    dead_lamp: (0.03, 4),
    camera_hang: (0.15, 0),
    dead_camera: (0.05, 4),
    inference_crash: (0.15, 0),
    mcu_reset: (0.15, 0),
    serial_noise: (0.1, 0.7),
    pulled_cable: (0.05, 4),
    outage: (0.12, 30),
    full_disk: (0.06, 4),
    clock_ahead: (0.06, 8),
    clock_back: (0.06, 8),
}
WHOLE_NIGHTS = [rain, flat_battery, dead_lamp, dead_camera, pulled_cable, full_disk, power_cut]


def at(night, hour):
    """Of that night's evening, or before noon of its morning."""
    return night * DAY + (hour - 12) % 24 * HOUR


def each_kind_once():
    """Three nights. The second is rained off."""
    return [
        Fault(boot_in_1970, at(0, 21), 2 * HOUR, "fill_light"),
        Fault(rain, at(0, 2), 0.3 * HOUR, "fill_light"),
        Fault(clock_back, at(1, 14), 3 * HOUR),
        Fault(rain, at(1, 19), 11 * HOUR),
        Fault(outage, at(1, 22), 4 * HOUR),
        Fault(inference_crash, at(2, 20), pin="vibrator"),
        Fault(camera_hang, at(2, 20)),
        Fault(mcu_reset, at(2, 20), pin="conveyor"),
        Fault(clock_ahead, at(2, 21), 3 * HOUR),
        Fault(serial_noise, at(2, 22), 15 * MINUTE),
        Fault(full_disk, at(2, 23), 2 * HOUR),
        Fault(pulled_cable, at(2, 3), 0.5 * HOUR, "fill_light"),
    ]


def seeded(seed, nights):
    """The Pi boots in the first third only, and its children are left alone in the last."""
    chance, plan = random.Random(seed), []

    def add(do, night, most_hours):
        due_s = at(night, 20) + chance.uniform(0, 7 * HOUR)
        plan.append(
            Fault(do, due_s, chance.uniform(0.25, 1) * most_hours * HOUR, chance.choice(PINS))
        )

    first_third = range(1, nights // 3 - 1)
    boots = sorted(BOOTS, key=lambda do: do.__name__)
    for n, night in enumerate(first_third[::3]):
        add(boots[n % len(boots)], night, 6)
    lost = dict(zip(first_third[1::3], WHOLE_NIGHTS, strict=False))
    plan += [Fault(do, at(night, 18), 14 * HOUR) for night, do in lost.items()]
    for night in range(1, nights - 3):
        for do, (share, most_hours) in ODDS.items():
            if chance.random() < share and (do not in OF_CHILDREN or night < nights * 2 / 3 - 3):
                add(do, night, most_hours)
    return plan
