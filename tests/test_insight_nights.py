from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from station.core.machine import Sensors
from station.insight.diseases import disease_weather
from station.insight.hours import Hour, with_sample
from station.insight.nights import Batch, catches_by_night, night_of, nights
from station.insight.trends import by_week, by_year

CHICAGO, SHANGHAI = ZoneInfo("America/Chicago"), ZoneInfo("Asia/Shanghai")
DUSK = datetime(2027, 6, 1, 20, tzinfo=UTC)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def watched(start, hours, zone=lambda _: CHICAGO):
    """The lamp shines from 20:00 to 05:00 by the station's clock. Hours are kept as JSON is."""
    stored, hour = {}, None
    for n in range(hours * 6):
        moment = start.astimezone(UTC) + n * timedelta(minutes=10)
        local = moment.astimezone(zone(moment))
        hour = with_sample(hour, local, Sensors(air_c=20), not 5 <= local.hour < 20, 600)
        stored[hour.start.isoformat()] = hour
    adapter = TypeAdapter(list[Hour])
    return adapter.validate_json(adapter.dump_json(list(stored.values())))


@pytest.mark.parametrize(
    ("evening", "length", "lamp"),
    [(date(2027, 3, 13), 23, 8), (date(2027, 11, 6), 25, 10), (date(2027, 12, 31), 24, 9)],
)
def test_a_night_is_right_across_daylight_saving_and_the_new_year(evening, length, lamp):
    noon = datetime(evening.year, evening.month, evening.day, 12, tzinfo=CHICAGO)
    found = nights({}, watched(noon - DAY, 96), evening - DAY, evening + DAY, evening + 3 * DAY)
    assert [(n.weather.observed_hours, n.lamp_hours) for n in found] == [
        (24, 9),
        (length, lamp),
        (24, 9),
    ]


def test_the_half_minute_before_a_dead_lamp_is_noticed_is_no_night_without_moths():
    catches, evening = catches_by_night([Batch(DUSK, 30, {}, {})]), DUSK.date()
    [night] = nights(catches, [], evening, evening, evening + DAY)
    assert (night.state, night.counts) == ("did_not_run", None)


def test_a_change_of_time_zone_moves_noon_and_loses_no_hour():
    change = datetime(2027, 6, 2, 15, tzinfo=UTC)
    start = datetime(2027, 6, 1, 12, tzinfo=CHICAGO)
    hours = watched(start, 59, lambda moment: CHICAGO if moment < change else SHANGHAI)
    found = nights({}, hours, date(2027, 6, 1), date(2027, 6, 3), date(2027, 6, 9))
    assert [n.weather.observed_hours for n in found] == [22, 13, 24]
    assert [n.lamp_hours for n in found] == [9, 6, 9]


@given(st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.timezones()))  # noqa: DTZ001
def test_a_night_bears_the_date_of_its_evening(local):
    assert night_of(local) == local.date() - DAY * (local.hour < 12)


@given(st.lists(st.tuples(st.none() | st.floats(-20, 45), st.floats(0.5, 50)), max_size=60))
def test_an_hour_has_the_mean_and_extremes_of_the_readings_that_there_were(samples):
    hour = Hour(DUSK)
    for air_c, elapsed_s in samples:
        hour = with_sample(hour, DUSK, Sensors(air_c=air_c), False, elapsed_s)
    good = [(c, s) for c, s in samples if c is not None]
    mean = sum(c * s for c, s in good) / sum(s for _, s in good) if good else None
    assert hour.air_c == pytest.approx(mean, abs=1e-9)
    assert hour.air_max_c == max((c for c, _ in good), default=None)
    assert hour.air_min_c == min((c for c, _ in good), default=None)
    assert (hour.humidity_pct, hour.wet_s, hour.rain_mm) == (None, None, None)


def test_rain_adds_up_across_a_reset_and_the_hour_but_not_across_downtime():
    hour, totals = None, []
    for minute, gauge_mm in [(0, 7), (10, 9), (20, None), (30, 0.5), (61, 2), (600, 30), (601, 31)]:
        sensors = Sensors(rain=True, rain_mm=gauge_mm)
        hour = with_sample(hour, DUSK + timedelta(minutes=minute), sensors, False, 1)
        totals.append(hour.rain_mm)
    assert totals == [0, 2, 2, 2.5, 1.5, 0, 1]
    assert hour.wet_s == 2


def one_night(lamp_hours, photos, tonight=False):
    hours = [Hour(DUSK + n * HOUR, 3600, 3600) for n in range(lamp_hours)]
    batches = [Batch(DUSK, 3600 * h, counts, counts or {}, warned) for h, counts, warned in photos]
    day = DUSK.date()
    return nights(catches_by_night(batches), hours, day, day, day if tonight else day + DAY)[0]


MOTHS = {"armyworm": 6}


@pytest.mark.parametrize(
    ("lamp_hours", "photos", "state", "counts", "per_hour"),
    [
        (4, [(2, MOTHS, False), (2, MOTHS, False)], "caught", {"armyworm": 12}, 3),
        (4, [(4, {}, False)], "none_caught", {}, 0),
        (0, [], "did_not_run", None, None),
        (0, [(0, {}, False)], "did_not_run", None, None),
        (0, [(0, MOTHS, False)], "caught", MOTHS, None),
        (4, [], "camera_down", None, None),
        (4, [(4, None, False)], "camera_down", None, None),
        (4, [(4, {}, True)], "partly_counted", {}, None),
        (0, [(0, {}, True)], "did_not_run", None, None),
        (4, [(2, MOTHS, False), (2, None, False)], "partly_counted", MOTHS, 3),
        (4, [(2, MOTHS, False), (2, MOTHS, True)], "partly_counted", {"armyworm": 12}, 3),
    ],
)
def test_none_caught_did_not_run_and_camera_down_differ(
    lamp_hours, photos, state, counts, per_hour
):
    night = one_night(lamp_hours, photos)
    assert (night.state, night.counts, night.per_hour("armyworm")) == (state, counts, per_hour)
    for period in by_week([night]) + by_year([night]):
        assert (period.counts, period.lamp_hours) == (counts, lamp_hours)
        assert period.is_whole == (state in ("caught", "none_caught", "did_not_run"))


def test_tonight_is_not_blamed_for_the_batch_that_is_still_drying():
    assert one_night(1, [], tonight=True).state == "waiting"
    assert one_night(2, [(1, MOTHS, False)], tonight=True).state == "caught"
    assert one_night(2, [(1, None, False)], tonight=True).state == "camera_down"
    assert one_night(2, [(1, {}, True)], tonight=True).state == "partly_counted"


@pytest.mark.parametrize(
    ("air_c", "humidity", "wet_s", "hours", "favoured"),
    [
        (27, 92, 0, range(12), [12, 0, 0]),
        (27, 92, 0, range(11), [0, 0, 0]),
        (20, 99, 0, range(7), [0, 7, 7]),
        (20, 99, 0, [0, 1, 2, 3, 5, 6, 7, 8], [0, 0, 0]),
        (14, 99, 0, range(7), [0, 0, 7]),
        (20, None, 3600, range(6), [None, 6, None]),
        (None, 99, 3600, range(12), [None, None, None]),
    ],
)
def test_only_a_long_enough_spell_favours_a_disease(air_c, humidity, wet_s, hours, favoured):
    spell = [Hour(DUSK + n * HOUR, air_c=air_c, humidity_pct=humidity, wet_s=wet_s) for n in hours]
    found = disease_weather(spell, DUSK.date())
    assert [disease.recent_hours for disease in found] == favoured
