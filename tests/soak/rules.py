"""What the pins may do and must do, judged at every step and with nothing from the station."""

from collections import Counter

from soak.surroundings import DAY, HOUR, MINUTE, local

MOTORS = {"kill_flap", "dry_flap", "vibrator", "conveyor"}
HOT = {"lamp", "kill_heater", "dry_heater", "heat_relay"}
HOTTEST_C = 95
LEASE_S = 5
LONGEST_ON_S = dict.fromkeys([*MOTORS, "fill_light"], 2 * MINUTE)
# Dawn has to be confirmed, and a batch that rain held up is dried by day.
LONGEST_BY_DAY_S = {"lamp": HOUR, "heat_relay": 2.5 * HOUR}
# To confirm dusk or wait after rain, and then to preheat.
STARTS_WITHIN_S = 45 * MINUTE


def is_night(season_s):
    return 8 * HOUR <= season_s % DAY < 17 * HOUR


class Rules:
    def __init__(self):
        self.unsafe, self.stuck_on, self.dark_s = {}, set(), Counter()
        self._on_s, self._could_run_s = Counter(), 0

    def _forbid(self, now_s, what, has_happened):
        if has_happened:
            self.unsafe.setdefault(what, f"{local(now_s):%d %b %H:%M}")

    def look(self, now_s, pins, world, silent_s):
        held, is_safe = world.conditions, pins == {"rain_flap"}
        for what, has_happened in {
            "lamp or heat in rain": held.rain and pins & HOT,
            "drain shut in rain": held.rain and "rain_flap" not in pins,
            "on with the door open": held.door_open and not is_safe,
            "on without the Pi": silent_s > LEASE_S and not is_safe,
            "too hot": max(world.kill_c, world.dry_c) > HOTTEST_C,
            "two motors at once": len(pins & MOTORS) > 1,
        }.items():
            self._forbid(now_s, what, has_happened)

    def pass_time(self, now_s, seconds, pins, may_run):
        limits = LONGEST_ON_S | ({} if is_night(now_s) else LONGEST_BY_DAY_S)
        self._on_s = Counter({pin: self._on_s[pin] + seconds for pin in pins & limits.keys()})
        self.stuck_on = {pin for pin, on_s in self._on_s.items() if on_s > limits[pin]}
        self._forbid(now_s, f"on for too long: {sorted(self.stuck_on)}", self.stuck_on)
        if self._could_run_s > STARTS_WITHIN_S and "lamp" not in pins:
            self.dark_s[now_s // DAY] += seconds
        self._could_run_s = self._could_run_s + seconds if may_run and is_night(now_s) else 0
