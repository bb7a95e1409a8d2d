"""What a season must show. The tests that import these give them their `season`."""

from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

from soak import faults
from soak.surroundings import DAY, HOUR, MINUTE, local

# Records bear whole seconds.
CLOSE_S = 5
# These may cost a photo: the last three put the fill light out.
SPOIL_PHOTOS = {
    faults.dead_camera,
    faults.full_disk,
    faults.open_door,
    faults.flat_battery,
    faults.mcu_reset,
}
FAULT_NAMES = {
    faults.flat_battery: "battery_low",
    faults.dead_lamp: "lamp_dead",
    faults.dead_camera: "camera",
    faults.pulled_cable: "mcu",
    faults.full_disk: "disk",
}
MOST_GROWTH = {"kb": 3000, "threads": 1, "files": 2, "children": 0}
# The detector's memory reaches its level in a few steps of 10 MB or so. One of them may come late.
DETECTOR_STEP_KB = 16_000


def _rows_by_flash(season):
    for flash in season.field.flashes:
        from_s, to_s = flash.from_s - CLOSE_S, flash.to_s + CLOSE_S
        yield flash, [row for row in season.captures if from_s <= row["time_s"] <= to_s]


def _is_spoilt(season, row):
    window = row["time_s"] - CLOSE_S, row["time_s"] + MINUTE
    return any(f.do in SPOIL_PHOTOS and f.overlaps(*window) for f in season.field.plan)


def test_every_fault_happened_and_nothing_crashed(season):
    assert [fault for fault in season.field.plan if fault.ended_s is None] == []
    assert "Traceback" not in season.logs


def test_no_output_was_ever_unsafe(season):
    assert season.field.rules.unsafe == {}


def test_each_batch_that_was_swept_off_the_belt_is_on_the_server_once(season):
    by_batch = defaultdict(dict)
    for flash, rows in _rows_by_flash(season):
        by_batch[flash.batch] |= {row["id"]: row for row in rows if not row["command"]}
    assert season.field.swept
    for batch in season.field.swept:
        rows = list(by_batch[batch].values())
        assert rows, f"batch {batch} is lost"
        counted = [row["time"] for row in rows if row["counts"] is not None]
        assert len(counted) <= 1, f"batch {batch} is doubled"
        for row in rows:
            assert not row["problem"] or _is_spoilt(season, row), row
    of_batches = {id for batch, rows in by_batch.items() if batch for id in rows}
    strays = [c for c in season.captures if not c["command"] and c["id"] not in of_batches]
    assert strays == [], "No batch lay under the camera at that time."


def test_what_the_station_has_acknowledged_is_on_both_servers(season):
    assert season.captures == season.own_captures
    commands = Counter(row["command"] for row in season.captures if row["command"])
    assert commands == Counter(season.field.asked_for)
    assert season.with_photo == {row["id"] for row in season.captures if row["has_photo"]}
    last_heard = {row["id"]: row["time"] for row in season.at_broker}
    assert last_heard == {row["id"]: row["time"] for row in season.captures}
    assert season.nights[:-1] == season.own_nights[:-1]


def test_every_night_that_could_run_did(season):
    # A computer that stalls for seconds makes the MCU seem silent, and the trap preheats again.
    dark = {local(n * DAY).date(): s for n, s in season.field.rules.dark_s.items() if s > HOUR / 2}
    assert dark == {}


def test_the_server_tells_of_each_night_what_the_pins_did(season):
    field = season.field
    *nights, _tonight = season.nights
    assert [n["night"] for n in nights] == [
        str(local(n * DAY).date()) for n in range(len(field.usage))
    ]
    for n, night in enumerate(nights):
        lamp_hours = field.lamp_s[n] / HOUR
        rows = [row for row in season.captures if row["time_s"] // DAY == n]
        batches = [row for row in rows if not row["command"]]
        counted = [row for row in batches if row["counts"] is not None]
        by_hour = sum(h["hour"]["lamp_s"] for h in season.hours if h["time_s"] // DAY == n) / HOUR
        facts = night, lamp_hours, by_hour, [(r["time"], r["lamp_s"]) for r in batches]
        assert abs(night["lamp_hours"] - lamp_hours) < 0.5, facts
        assert abs(by_hour - lamp_hours) < 0.5, facts
        if not lamp_hours and not any(row["counts"] for row in counted):
            assert (night["state"], night["counts"]) == ("did_not_run", {}), facts
        elif not counted:
            assert (night["state"], night["counts"]) == ("camera_down", {}), facts
        elif len(counted) == len(batches) and lamp_hours > 4:
            assert night["state"] == "caught", facts
            assert abs(night["counted_hours"] - lamp_hours) < 0.5, facts
        if counted and lamp_hours:
            caught = sum((Counter(row["new_counts"]) for row in rows), Counter())
            assert night["counts"] == caught, facts


def _stood(season, name, fault):
    """Whether the server had that fault as standing at some time of this one."""
    told = [e for e in season.events if e["value"] == name and e["time_s"] <= fault.ended_s + 60]
    return any(e["kind"] == "fault" and e["time_s"] >= fault.began_s - CLOSE_S for e in told) or (
        told and told[-1]["kind"] == "fault"
    )


def test_whatever_stopped_the_trap_or_cost_a_photo_was_reported(season):
    field = season.field
    for fault in field.plan:
        others = {f.do for f in field.plan if f.overlaps(fault.began_s, fault.ended_s)} - {fault.do}
        is_unheard = others & (faults.BOOTS | {faults.pulled_cable})
        during = [r for r in season.telemetry if fault.began_s <= r["time_s"] <= fault.ended_s]
        events = [e for e in season.events if fault.overlaps(e["time_s"] - HOUR, e["time_s"] + 5)]
        if is_unheard:
            continue
        match fault.do:
            case faults.rain:
                is_told = any(e["kind"] == "rain_sleep" and e["value"] for e in events)
                assert is_told or any(row["rain_sleep"] for row in during), fault
            case faults.mcu_reset:
                assert any(e["kind"] == "mcu_reset" for e in events), fault
            case faults.dead_camera if not any(
                fault.began_s < flash.from_s < fault.ended_s for flash in field.flashes
            ):
                pass
            case faults.dead_lamp if others & {faults.rain, faults.open_door, faults.flat_battery}:
                pass
            case do if do in FAULT_NAMES:
                assert _stood(season, FAULT_NAMES[do], fault), fault


def test_nothing_was_reported_that_did_not_happen(season):
    causes = {name: {do} for do, name in FAULT_NAMES.items()} | {
        "photo": SPOIL_PHOTOS,
        "watchdog": {faults.mcu_reset},
    }
    # These come a real time after their cause, or from a computer that stalls.
    late = {"uplink", "cloud", "outbox", "mcu", "detector", "photo", "watchdog"}
    for event in season.events:
        if event["kind"] == "fault" and event["value"] not in late:
            window = event["time_s"] - DAY, event["time_s"] + CLOSE_S
            happened = {fault.do for fault in season.field.plan if fault.overlaps(*window)}
            assert happened & causes.get(event["value"], set()), event


def growth(usage, role):
    """Of that process's last life: nights, figures at both ends, and the largest rise of memory."""
    life = [day[role] for day in usage if day.get(role, {}).get("pid") == usage[-1][role]["pid"]]
    quarter = max(1, len(life) // 4)
    ends = life[:quarter], life[-quarter:]
    figures = {k: [median(day[k] for day in end) for end in ends] for k in MOST_GROWTH}
    step_kb = max([0, *(after["kb"] - before["kb"] for before, after in pairwise(life))])
    return len(life), figures, step_kb


def test_memory_threads_and_open_files_are_flat(season):
    usage = season.field.usage
    for role, share in {"service": 2 / 3, "camera": 1 / 3, "detector": 1 / 3}.items():
        nights, figures, step_kb = growth(usage, role)
        print(role, f"over {nights} nights:", figures, f"largest step {step_kb} KB")
        assert nights >= int(share * len(usage))
        one_step = {"kb": min(step_kb, DETECTOR_STEP_KB)} if role == "detector" else {}
        for name, (first, last) in figures.items():
            assert last - first - one_step.get(name, 0) <= MOST_GROWTH[name], (
                role,
                name,
                first,
                last,
            )
