"""The rules were tuned on seeds below 100. These tests use others."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from station.archive import About, Setup, SetupChange
from station.errors import StationError
from station.insight.advice import UNREVIEWED
from station.insight.alerts import alerts
from station.insight.degree_days import Total
from station.insight.flights import flights
from station.insight.hours import Hour
from station.insight.nights import Catch, catches_by_night, dates, nights
from station.insight.season import Season, season
from station.insight.species import load_species
from station.insight.trends import by_year
from station.notify import Ledger
from station.sim.season import LOCAL_SPECIES, simulated_season

SPECIES = load_species()
FIRST, LAST, DAY = date(2027, 5, 1), date(2027, 9, 1), timedelta(days=1)
NIGHT_S = 9 * 3600


def after(night, catches, hours=(), choices=LOCAL_SPECIES, entered=None):
    now = datetime.combine(night + DAY, time(13), UTC)
    so_far = {day: catch for day, catch in catches.items() if day <= night}
    hours = [hour for hour in hours if hour.start < now]
    return season(so_far, hours, SPECIES, choices, entered or {}, now)


def simulated_nights(seed, **options):
    made = simulated_season(LAST, seed, **options)
    return made, nights(catches_by_night(made.batches), made.hours, made.first, LAST, LAST + DAY)


def catching(moths, others=0, reviewed=False):
    """A night for each number of armyworms, and downtime for None."""
    return {
        FIRST + n * DAY: Catch(
            {"armyworm": count, "other_insect": others},
            NIGHT_S,
            {} if reviewed else {"armyworm": count},
        )
        for n, count in enumerate(moths)
        if count is not None
    }


def flights_in(catches):
    last = max(catches, default=FIRST)
    return flights(nights(catches, [], FIRST, last, last + DAY), "armyworm")


def starts(catches):
    return [(flight.start - FIRST).days for flight in flights_in(catches)]


def test_the_start_and_the_peak_of_each_flight_are_found_within_two_nights():
    errors = {"start": [], "peak": []}
    for seed in range(1000, 1025):
        made, counted = simulated_nights(seed)
        for label in LOCAL_SPECIES:
            known = [flight for flight in made.flights if flight.label == label]
            for true, found in zip(known, flights(counted, label), strict=True):
                for what in errors if true.end < LAST else ["start"]:
                    day = getattr(true, what)
                    if all(abs((day - down).days) > 2 for down in made.downtime):
                        errors[what].append(abs((getattr(found, what) - day).days))
    for nights_off in errors.values():
        assert sum(off <= 2 for off in nights_off) >= 0.97 * len(nights_off) > 70


@pytest.mark.parametrize("by_catch_per_night", [50, 540, 5000])
def test_a_season_of_misnamed_by_catch_raises_no_flight(by_catch_per_night):
    for seed in range(1000, 1006):
        made, counted = simulated_nights(
            seed, with_flights=False, by_catch_per_night=by_catch_per_night
        )
        assert any(set(batch.unreviewed) & set(LOCAL_SPECIES) for batch in made.batches)
        assert [flight for label in LOCAL_SPECIES for flight in flights(counted, label)] == []


def test_reviewed_moths_need_not_stand_above_the_misnamed_ones():
    moths = [0] * 5 + [4] * 5
    assert starts(catching(moths, others=1000)) == []
    assert starts(catching(moths, others=1000, reviewed=True)) == [5]


def test_one_good_night_is_no_flight():
    assert starts(catching([0, 0, 0, 40, 0, 0, 0])) == []


def test_a_week_of_downtime_is_no_decline_and_does_not_end_the_flight():
    catches = catching([0] * 5 + [20] * 14 + [None] * 7 + [20] * 4)
    for night in dates(FIRST + 19 * DAY, max(catches)):
        found = after(night, catches)
        (trend,) = found.trends
        (flight,) = trend.flights
        assert trend.direction in ("steady", "unknown")
        assert (flight.is_over, flight.peak) == (False, None)
    rates = [week.per_hour and round(week.per_hour["armyworm"], 2) for week in found.weeks[2:]]
    assert rates == [2.22, 2.22, 2.22, None]  # The last has only tonight.
    assert after(FIRST + 25 * DAY, catching([20] * 19 + [2] * 7)).trends[0].direction == "falling"


def test_a_start_or_a_peak_beside_downtime_is_marked_as_uncertain():
    (late,) = flights_in(catching([0] * 5 + [None] * 7 + [30, 25, 15, 9, 4] + [0] * 6))
    assert (late.start_is_uncertain, late.peak_is_uncertain) == (True, True)
    (seen,) = flights_in(catching([0] * 5 + [9, 20, 30, 20, 9] + [0] * 6))
    assert (seen.start_is_uncertain, seen.peak_is_uncertain) == (False, False)


def test_a_flight_is_found_over_a_steady_catch_and_after_a_winter():
    found = flights_in(catching([4] * 30 + [15, 30, 45, 30, 15] + [4] * 8))
    assert [(flight.start - FIRST).days for flight in found] == [0, 30]
    assert found[1].peak == FIRST + 32 * DAY
    assert starts(catching([0, 9, 9, 9] + [None] * 200 + [9, 9, 9])) == [1, 204]


def test_a_flight_that_overloads_the_belt_is_still_a_flight():
    heap = {"armyworm": 900}
    catches = catching([0] * 5)
    catches |= {FIRST + n * DAY: Catch(heap, 0, heap, heap, warned=18) for n in (5, 6)}
    assert starts(catches) == [5]


@given(
    st.lists(st.none() | st.integers(0, 3) | st.integers(0, 80), max_size=60), st.integers(0, 60)
)
def test_later_nights_never_move_the_start_of_a_flight(moths, so_far):
    early, late = starts(catching(moths[:so_far], 300)), starts(catching(moths, 300))
    assert early == late[: len(early)]


def test_through_a_season_each_flight_alerts_once_and_advice_only_says_to_scout():
    made = simulated_season(LAST, 1000)
    catches, sent, advice = catches_by_night(made.batches), {}, set()
    for night in dates(made.first, LAST)[1::2]:
        found = after(night, catches, made.hours)
        sent |= {alert.key: alert for alert in alerts(found, {}, sent) if alert.is_new}
        advice.update(found.advice)
    assert [alert.label for alert in sent.values()] == [flight.label for flight in made.flights]
    assert all(alert.unreviewed and UNREVIEWED in alert.text for alert in sent.values())
    assert {line.kind for line in advice} >= {"scout_now", "scout_later", "disease", "set_up"}
    for line in advice:
        assert line.source and line.text.endswith(f"Source: {line.source}.")
        assert "scout" in line.text.lower() and "spray" not in line.text.lower()
        assert (UNREVIEWED in line.text) == line.unreviewed == ("a flight began" in line.text)


def test_a_threshold_alerts_once_an_episode():
    catches, sent = catching([2, 12, 15, 3, None, None, None, 14, 1, 1, 1, 10] + [0] * 9), []
    for night in dates(FIRST, max(catches)):
        found = alerts(after(night, catches), {"armyworm": 10}, sent)
        sent += [alert.key for alert in found if alert.is_new]
    assert [key for key in sent if key.startswith("threshold")] == [
        "threshold/armyworm/2027-05-02",
        "threshold/armyworm/2027-05-12",
    ]
    assert alerts(after(max(catches), catches), {"armyworm": 10}) == []


def test_a_threshold_holds_for_a_class_however_its_model_spells_it():
    saved = SetupChange(thresholds={"Stem-Borer": 10}).thresholds
    found = alerts(after(FIRST, {FIRST: Catch({"Stem-Borer": 12}, 9 * 3600)}), saved)
    assert [alert.key for alert in found] == [f"threshold/Stem-Borer/{FIRST}"]


def test_a_review_that_moves_the_start_does_not_alert_again():
    night = FIRST + 7 * DAY
    (first,) = alerts(after(night, catching([0, 0, 0, 5, 9, 12, 15, 20])), {})
    reviewed = after(night, catching([0, 0, 0, 0, 9, 12, 15, 20], reviewed=True))
    (moved,) = alerts(reviewed, {})
    assert moved.key != first.key and not moved.unreviewed
    assert [alert.is_new for alert in alerts(reviewed, {}, [first.key])] == [False]


def test_a_flight_on_the_heels_of_another_alerts_too():
    catches, sent, new = catching([4] * 80 + [15, 30, 45, 30, 15]), set(), []
    for night in catches:
        found = alerts(after(night, catches), {}, sent)
        new += [(alert.night - FIRST).days for alert in found if alert.is_new]
        sent.update(alert.key for alert in found)
    assert new == [0, 80]


def test_a_catch_that_outlasts_the_seasons_nights_does_not_alert_again():
    catches, setup = catching([10] * 300), Setup(thresholds={"armyworm": 5}).model_dump_json()
    kept = json.dumps({"sent": {f"{k}/armyworm/{FIRST}": 2e9 for k in ("flight", "threshold")}})
    for night in list(catches)[5::10]:
        about = About("north", False, datetime.combine(night, time(13), UTC), None, None)
        archive = SimpleNamespace(
            about=lambda about=about: about,
            species=lambda: SPECIES,
            catches=lambda first, last: {
                day: catches[day] for day in catches if first <= day < last
            },
            hours=lambda *_: [],
            events=lambda *_: [SimpleNamespace(message=setup)],
        )
        ledger = Ledger(kept, about.now.timestamp())
        ledger.note_season(archive, "")
        ledger.send("", about)  # With no address, this fails if anything is due.
        kept = ledger.dump()
    forgetful = Ledger(None, about.now.timestamp())
    forgetful.note_season(archive, "")
    with pytest.raises(StationError, match="could not be sent"):
        forgetful.send("", about)


def test_advice_asks_for_the_species_and_then_dates_the_hatch():
    start = datetime.combine(FIRST, time(0), UTC)
    hours = [Hour(start + timedelta(hours=n), air_min_c=20, air_max_c=30) for n in range(24 * 9)]
    catches = catching([0, 0, 0, 9, 12, 15, 20], reviewed=True)

    def advice(species):
        found = after(max(catches), catches, hours, {"armyworm": species})
        return " ".join(line.text for line in found.advice if line.label == "armyworm")

    assert "Scout the crop now" in advice("") and "choose the local species" in advice("")
    assert "add its degree-days" in advice("oriental_armyworm")
    # 14.5 degree-days a day reach 134 on the tenth day after the flight began.
    assert "Egg hatch: 2027-05-14 (projected). Larvae: scout from 2027-05-14" in advice(
        "true_armyworm"
    )
    assert "unchecked" in advice("true_armyworm")
    hours = [replace(hour, air_min_c=None) for hour in hours]
    assert "incomplete" in advice("true_armyworm") and "Scout for eggs" in advice("true_armyworm")


def weather(daily_c):
    start = datetime.combine(FIRST, time(0), UTC)
    return [
        Hour(start + timedelta(days=day, hours=hour), air_min_c=air_c, air_max_c=air_c)
        for day, air_c in enumerate(daily_c)
        for hour in range(24)
    ]


def scouting(night, catches, hours, entered=None):
    found = after(FIRST + night * DAY, catches, hours, {"armyworm": "true_armyworm"}, entered)
    return [line.text for line in found.advice if line.kind.startswith("scout")]


def test_an_entered_total_does_not_silence_a_flight():
    catches, hours = catching([0] * 3 + [20] * 14), weather([25] * 18)
    (line,) = scouting(16, catches, hours)
    assert "Larvae: scout now" in line and line.count("True armyworm") == 1
    assert scouting(16, catches, hours, {"true_armyworm": Total(FIRST + 15 * DAY, 900)}) == [line]


def test_without_an_air_sensor_an_entered_total_still_says_to_scout():
    def advice(total, days_later=0):
        entered = {"european_corn_borer": Total(FIRST, total)}
        found = after(FIRST + days_later * DAY, {}, entered=entered)
        (line,) = [line for line in found.advice if line.label == "corn_borer"]
        return line.text

    assert "First-generation larvae: scout now." in advice(850)
    assert "First-generation larvae: scout now." in advice(850, days_later=5)
    assert "Enter a newer total" in advice(600)
    assert "Enter a newer total" in advice(850, days_later=40)


def test_scouting_ends_in_the_cold_and_the_spring_does_not_bring_it_back():
    catches = catching([0] * 3 + [9, 20, 30, 20, 9] + [0] * 200)
    hours = weather([25] * 20 + [5] * 150 + [25] * 20)
    assert "Larvae: scout now" in scouting(30, catches, hours)[0]
    assert scouting(45, catches, hours) == scouting(180, catches, hours) == []
    assert "Larvae: scout now" in scouting(60, catching([0] * 3 + [20] * 60), hours)[0]


@pytest.mark.parametrize("winter", [None, 0])
def test_the_first_catch_is_this_seasons_whether_or_not_the_trap_ran_all_winter(winter):
    catches = catching([0] * 200 + [9, 9, 9] + [winter] * 160 + [0, 2, 1])
    (trend,) = after(max(catches), catches).trends
    assert (trend.first_catch, trend.caught, trend.unreviewed) == (FIRST + 364 * DAY, 3, 3)
    assert trend.flights == []


def test_neither_a_months_breakdown_nor_a_southern_new_year_begins_a_season():
    catches = catching([None] * 190 + [1] * 20 + [None] * 30 + [1] * 20)
    (trend,) = after(max(catches), catches).trends
    assert (trend.first_catch, trend.caught) == (date(2027, 11, 7), 40)


def test_a_new_station_has_tonight_and_nothing_else():
    found = after(FIRST, {})
    assert [(night.night, night.state) for night in found.nights] == [(FIRST + DAY, "waiting")]
    assert found.trends == alerts(found, {"armyworm": 1}) == []


def test_a_simulated_season_repeats_with_its_seed_and_goes_through_json():
    last, zone = date(2028, 1, 20), ZoneInfo("America/Chicago")
    made = simulated_season(last, 7, zone)
    assert made == simulated_season(last, 7, zone) != simulated_season(last, 8, zone)
    now = datetime(2028, 1, 21, 13, tzinfo=zone)
    found = season(catches_by_night(made.batches), made.hours, SPECIES, LOCAL_SPECIES, {}, now)
    states = {night.night: night.state for night in found.nights}
    assert {states[night] for night in made.downtime} == {"did_not_run"}
    assert "camera_down" in {states[night] for night in made.camera_down}
    assert [year.start.year for year in by_year(found.nights)] == [2027, 2028]
    adapter = TypeAdapter(Season)
    assert adapter.validate_json(adapter.dump_json(found)) == found
