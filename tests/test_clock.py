"""A clock that jumps, and the records that it dates."""

from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from station.app.journal import Journal
from station.app.timekeeper import Timekeeper
from station.clock import SystemClock
from station.core.state import Now
from station.insight.hours import Hour
from station.records import HourRecord
from station.store import Store

BOOTED = datetime(2027, 6, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


class HandClock(SystemClock):
    uptime, error, synchronized = timedelta(), timedelta(), True

    def read(self):
        seconds = self.uptime.total_seconds()
        return Now(seconds, seconds, BOOTED + self.uptime + self.error)

    def is_synchronized(self):
        return self.synchronized

    def off_by(self):
        return self.now().local - BOOTED - self.uptime


@pytest.mark.parametrize("jump", [5 * HOUR, -5 * HOUR])
def test_a_jump_from_the_networks_time_counts_only_when_it_has_lasted_a_day(jump):
    clock, seen = HandClock(), []
    for error in [0 * HOUR, *[jump] * 20, 0 * HOUR, *[jump] * 26]:
        clock.uptime, clock.error = clock.uptime + HOUR, error
        seen.append(clock.off_by())
    assert seen == [0 * HOUR] * 46 + [jump] * 2


def test_without_the_networks_time_any_setting_counts_at_once():
    clock = HandClock()
    for clock.synchronized, clock.error in [(False, 99 * HOUR), (False, -HOUR), (True, 0 * HOUR)]:
        assert clock.off_by() == clock.error


def test_a_step_that_makes_up_for_drift_leaves_earlier_records_alone(tmp_path):
    clock = HandClock()
    with closing(Store(tmp_path)) as store:
        journal = Journal(store, clock, "s1", simulated=True)
        timekeeper = Timekeeper(store, journal, clock)
        journal.change("mode", "auto")
        for clock.error in map(timedelta, [0, 0, 0], [0, 0, 90]):
            clock.uptime += 240 * HOUR
            timekeeper.look()
        assert clock.off_by() == timedelta(seconds=90)
        assert [event.time for event in store.events("mode", 9)] == [BOOTED]


def test_an_hour_that_a_wrong_clock_has_split_is_put_together(tmp_path):
    def part(boot_id, start, seconds, air_c):
        air = {"air_c": air_c, "air_min_c": air_c, "air_max_c": air_c, "air_s": seconds}
        hour = Hour(start, observed_s=seconds, lamp_s=seconds, rain_mm=1, **air)
        stamp = {"station": "s1", "simulated": True, "boot_id": boot_id, "uptime_s": 600}
        store.hours.keep(HourRecord(**stamp, time=start, hour=hour), is_over=False)

    with closing(Store(tmp_path)) as store:
        part("before the power cut", BOOTED, 1200, 20)
        part("after it", datetime.fromtimestamp(0, UTC), 600, 14)
        store.hours.correct_times("after it", BOOTED + HOUR / 3)
        part("after it", BOOTED, 1800, 10)
        [hour] = store.hours.of_nights(date.min, date.max)
    assert (hour.start, hour.lamp_s, hour.rain_mm) == (BOOTED, 3600, 3)
    assert (hour.air_min_c, hour.air_c, hour.air_max_c) == (10, 14, 20)
