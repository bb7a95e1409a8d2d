import csv
import io
import json
import re
from datetime import date, datetime, timedelta, timezone
from types import SimpleNamespace
from zipfile import ZipFile

import frictionless
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.archive import About
from station.core.machine import Sensors
from station.errors import StationError
from station.export.archive import exporter
from station.export.camtrap import STANDARD, Site, write_camtrap
from station.export.tables import StationNights, write_tables
from station.export.yolo import write_yolo
from station.insight.hours import Hour
from station.insight.nights import Catch, nights
from station.records import CaptureRecord, EventRecord, Review, ScoutingRecord, Telemetry
from station.spelling import as_key
from station.vision.bundle import load_bundle
from station.vision.detection import Detection, tally
from station.vision.photo import jpeg_bytes
from station_models.formats import sound_dataset

DUSK = datetime(2027, 6, 1, 21, 0, 0, 123456, timezone(timedelta(hours=8)))
STAMP = {"station": "北田", "simulated": True, "time": DUSK, "boot_id": "b", "uptime_s": 1}
PREVIEW = jpeg_bytes(np.full((30, 40, 3), 200, np.uint8))
SITES = {"北田": Site(40.1, 116.3, {"armyworm": "Spodoptera frugiperda"})}
FORMULA = '=1+1, "moth"'
MODEL = [
    Detection("armyworm", 0.9, (400, 300, 800, 600)),
    Detection("corn_borer", 0.6, (3900, 2900, 4010, 3000)),
    Detection("other_insect", 0.5, (0, 0, 100, 100)),
]


def capture(number, detections, not_new=(), **more):
    counted = detections is not None
    new = [found for n, found in enumerate(detections or []) if n not in not_new]
    fields = {
        **STAMP,
        "time": DUSK + timedelta(days=number),
        "id": f"c{number}",
        "command": None,
        "has_photo": counted,
        "mid_batch": False,
        "model": "pests",
        "width": 4000,
        "height": 3000,
        "detections": detections,
        "counts": tally(detections) if counted else None,
        "new_counts": tally(new) if counted else None,
        "not_new": list(not_new),
        "lamp_s": 1800,
    }
    return CaptureRecord(**fields | more)


def captures():
    renamed, drawn = Detection(FORMULA, 1, MODEL[1].box), Detection("armyworm", 1, (9, 9, 99, 99))
    whole = Review(
        first=MODEL, verdicts={0: MODEL[0], 1: renamed, 2: None, 3: drawn}, by="Li", time=DUSK
    )
    yield capture(0, MODEL, not_new=[2])
    yield capture(1, [MODEL[0], renamed, drawn], review=whole)
    yield capture(2, MODEL, review=whole.model_copy(update={"verdicts": {0: MODEL[0]}}))
    yield capture(3, [])
    yield capture(4, None, problem="The camera is down.")
    yield capture(5, MODEL[:1], has_photo=False, warning="The belt did not clear.")


def photo_of(capture):
    return PREVIEW if capture.has_photo else None


def zipped(write, *arguments, **options):
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        write(archive, *arguments, **options)
    return ZipFile(content)


def rows(archive, name, *columns):
    table = csv.DictReader(io.StringIO(archive.read(f"{name}.csv").decode("utf-8-sig"), newline=""))
    return [tuple(row[column] for column in columns) for row in table]


def test_the_tables_have_chinese_names_and_keep_a_formula_as_text():
    scouted = ScoutingRecord(
        **STAMP, id="s", note="@row 3", model="leaves", model_sha256="", width=1, height=1,
        detections=[], counts={"rust": 2},
    )  # fmt: skip
    frost = Telemetry(
        **STAMP,
        mode="auto",
        rain_sleep=False,
        phase="idle",
        actuators={},
        sensors=Sensors(air_c=-2),
    )
    archive = zipped(write_tables, captures=captures(), scouting=[scouted], telemetry=[frost])
    assert archive.read("captures.csv").startswith("\ufeffstation,simulated,time".encode())
    table = rows(archive, "captures", "id", "species", "species_zh", "count", "new", "reviewed")
    assert ("c0", "corn_borer", "玉米螟", "1", "1", "no") in table
    assert ("c0", "other_insect", "其他昆虫", "1", "0", "no") in table
    assert ("c1", f"'{FORMULA}", f"'{FORMULA}", "1", "1", "whole") in table
    assert table[-3:-1] == [("c3", "", "", "0", "0", "no"), ("c4", "", "", "", "", "no")]
    assert rows(archive, "scouting", "station", "species_zh", "note") == [
        ("北田", "锈病", "'@row 3")
    ]
    assert rows(archive, "telemetry", "simulated", "air_c", "lux") == [("True", "-2", "")]


@settings(max_examples=40)
@given(st.text(st.sampled_from("=+-@ \t\r\n,\"'a螟"), min_size=1))
def test_any_text_comes_back_whole_and_none_as_a_formula(message):
    event = EventRecord(**STAMP, kind="fault", value="belt", message=message)
    ((cell,),) = rows(zipped(write_tables, events=[event]), "events", "message")
    assert cell in (message, f"'{message}")
    assert not cell.lstrip().startswith(tuple("=+-@"))


def test_the_nights_table_tells_the_states_apart():
    first, second, last = date(2027, 6, 1), date(2027, 6, 2), date(2027, 6, 4)
    catches = {first: Catch({"armyworm": 9}, 7200, {"armyworm": 4}), second: Catch({}, 7200)}
    found = nights(catches, [Hour(DUSK + timedelta(days=2), 3600, 3600)], first, last, date.max)
    archive = zipped(write_tables, nights=[StationNights("north", False, found)])
    assert rows(
        archive, "nights", "night", "state", "lamp_hours", "count", "unreviewed", "per_hour"
    ) == [
        ("2027-06-01", "caught", "2.0", "9", "4", "4.5"),
        ("2027-06-02", "none_caught", "2.0", "0", "0", "0.0"),
        ("2027-06-03", "camera_down", "1.0", "", "", ""),
        ("2027-06-04", "did_not_run", "0.0", "", "", ""),
    ]


def camtrap(records, sites=SITES):
    return zipped(write_camtrap, records, photo_of, sites, title="Corn", contact="Li", created=DUSK)


def of(kind, **constraints):
    return {"type": kind, "constraints": constraints}


KEY, NEEDED = of("string", required=True, unique=True), of("string", required=True)
TIME = {"type": "datetime", "format": "%Y-%m-%dT%H:%M:%S%z"}
NEEDED_TIME = TIME | {"constraints": {"required": True}}
PLACE, SIDE = of("number", minimum=0, maximum=1), of("number", minimum=1e-15, maximum=1)
# The standard's columns in its order, with its rules for those that are required or that we fill.
RULES = {
    "deployments": {
        "deploymentID": KEY,
        **dict.fromkeys(["locationID", "locationName"]),
        "latitude": of("number", required=True, minimum=-90, maximum=90),
        "longitude": of("number", required=True, minimum=-180, maximum=180),
        "coordinateUncertainty": None,
        **dict.fromkeys(["deploymentStart", "deploymentEnd"], NEEDED_TIME),
        **dict.fromkeys(["setupBy", "cameraID", "cameraModel", "cameraDelay", "cameraHeight"]),
        **dict.fromkeys(["cameraDepth", "cameraTilt", "cameraHeading", "detectionDistance"]),
        **dict.fromkeys(["timestampIssues", "baitUse"], of("boolean")),
        **dict.fromkeys(["featureType", "habitat", "deploymentGroups", "deploymentTags"]),
        "deploymentComments": None,
    },
    "media": {
        "mediaID": KEY,
        "deploymentID": NEEDED,
        "captureMethod": of("string", enum=["activityDetection", "timeLapse"]),
        "timestamp": NEEDED_TIME,
        "filePath": of("string", required=True, pattern=r"(?![./~])(?!.*\.\.).+"),
        "filePublic": of("boolean", required=True),
        "fileName": None,
        "fileMediatype": of("string", required=True, pattern="(image|video|audio)/.*"),
        **dict.fromkeys(["exifData", "favorite", "mediaComments"]),
    },
    "observations": {
        "observationID": KEY,
        "deploymentID": NEEDED,
        **dict.fromkeys(["mediaID", "eventID"]),
        **dict.fromkeys(["eventStart", "eventEnd"], NEEDED_TIME),
        "observationLevel": of("string", required=True, enum=["media", "event"]),
        "observationType": of("string", required=True, enum=["animal", "blank", "unclassified"]),
        **dict.fromkeys(["cameraSetupType", "scientificName"]),
        "count": of("integer", minimum=1),
        **dict.fromkeys(["lifeStage", "sex", "behavior", "individualID"]),
        **dict.fromkeys(["individualPositionRadius", "individualPositionAngle", "individualSpeed"]),
        **{"bboxX": PLACE, "bboxY": PLACE, "bboxWidth": SIDE, "bboxHeight": SIDE},
        "classificationMethod": of("string", enum=["human", "machine"]),
        "classifiedBy": None,
        "classificationTimestamp": TIME,
        "classificationProbability": PLACE,
        **dict.fromkeys(["observationTags", "observationComments"]),
    },
}


def complaints(folder):
    """Of frictionless, with RULES in place of the addresses that it would fetch."""
    package = json.loads((folder / "datapackage.json").read_text("utf-8"))
    assert package.pop("profile") == f"{STANDARD}/camtrap-dp-profile.json"
    for resource in package["resources"]:
        name = resource["name"]
        assert resource["schema"] == f"{STANDARD}/{name}-table-schema.json"
        resource["schema"] = {
            "fields": [
                {"name": key, **(rule or of("string"))} for key, rule in RULES[name].items()
            ],
            "foreignKeys": [
                {"fields": key, "reference": {"resource": table, "fields": key}}
                for key, table in [("deploymentID", "deployments"), ("mediaID", "media")]
                if key in RULES[name] and table != name
            ],
        }
    (folder / "offline.json").write_text(json.dumps(package))
    return {kind for (kind,) in frictionless.validate(folder / "offline.json").flatten(["type"])}


def test_the_camtrap_package_passes_frictionless_and_a_damaged_one_does_not(tmp_path):
    archive = camtrap(captures())
    archive.extractall(tmp_path)
    assert complaints(tmp_path) == set()
    assert [archive.read(path) for (path,) in rows(archive, "media", "filePath")] == [PREVIEW] * 4
    media = tmp_path / "media.csv"
    media.write_bytes(media.read_bytes().replace(b"_c1,", b"_c9,").replace(b"timeLapse", b"often"))
    assert complaints(tmp_path) == {"foreign-key", "constraint-error"}


def test_camtrap_events_add_up_to_the_catch_and_say_who_named_it():
    archive = camtrap(captures())
    columns = "observationLevel", "observationType", "scientificName", "count", "classifiedBy"
    events = [
        (event[-2:], *rest)
        for event, level, *rest in rows(archive, "observations", "eventID", *columns)
        if level == "event"
    ]
    assert events == [
        ("c0", "animal", "Spodoptera frugiperda", "1", "pests"),
        ("c0", "animal", "Crambidae", "1", "pests"),
        ("c1", "animal", "Spodoptera frugiperda", "2", "Li"),
        ("c1", "animal", "Insecta", "1", "Li"),
        ("c2", "animal", "Spodoptera frugiperda", "1", "Li"),
        ("c2", "animal", "Crambidae", "1", "pests"),
        ("c2", "animal", "Insecta", "1", "pests"),
        ("c3", "blank", "", "", ""),
        ("c4", "unclassified", "", "", ""),
        ("c5", "animal", "Spodoptera frugiperda", "1", "pests"),
    ]
    methods = set(rows(archive, "observations", "classifiedBy", "classificationMethod"))
    assert methods == {("pests", "machine"), ("Li", "human"), ("", "")}
    package = json.loads(archive.read("datapackage.json"))
    assert package["title"] == "Simulated: Corn"
    assert package["temporal"] == {"start": "2027-06-01", "end": "2027-06-06"}
    assert len(package["taxonomic"]) == 3
    assert rows(archive, "deployments", "deploymentID") == [("simulated:北田",)]


def test_camtrap_needs_a_place_and_a_photo():
    with pytest.raises(StationError, match="latitude and longitude of 北田"):
        camtrap(captures(), {})
    with pytest.raises(StationError, match="no photos"):
        camtrap([])


def test_the_training_kit_reads_the_yolo_export(tmp_path):
    zipped(write_yolo, captures(), photo_of, ["aphid", "armyworm"]).extractall(tmp_path / "all")
    dataset = sound_dataset(tmp_path / "all")
    assert dataset.classes == ["aphid", "armyworm", "corn_borer", "other_insect", as_key(FORMULA)]
    boxes = {entry.photo.stem[-2:]: entry.boxes for entry in dataset.entries}
    assert {name: len(found) for name, found in boxes.items()} == {
        "c0": 3,
        "c1": 3,
        "c2": 3,
        "c3": 0,
    }
    assert boxes["c0"][0] == pytest.approx([0.1, 0.1, 0.2, 0.2, 1])

    reviewed = zipped(write_yolo, captures(), photo_of, only_reviewed=True)
    reviewed.extractall(tmp_path / "reviewed")
    assert [entry.photo.stem[-2:] for entry in sound_dataset(tmp_path / "reviewed").entries] == [
        "c1"
    ]
    assert b"0 are model-labelled and 1 simulated" in reviewed.read("data.yaml")


@pytest.mark.parametrize(("nights", "train", "val"), [(1, 1, 0), (2, 1, 1), (10, 8, 2)])
def test_one_night_in_five_is_held_out_and_no_name_leaves_its_folder(nights, train, val):
    for first in range(5):
        records = (capture(first + n, MODEL, station="../../up") for n in range(nights))
        archive = zipped(write_yolo, records, photo_of)
        folders = [name.rpartition("/")[0] for name in archive.namelist()]
        assert (folders.count("images/train"), folders.count("images/val")) == (train, val)
        assert set(re.findall(r"images/\w+", archive.read("data.yaml").decode())) <= set(folders)


def exported(kind, *records):
    archive = SimpleNamespace(
        about=lambda: About("north", True, DUSK + timedelta(days=9), None, None),
        catches=lambda *_: {},
        lamp_s=lambda *_: {},
        hours=lambda *_: [],
        history=lambda _: (record.model_dump_json() for record in records),
        photo=photo_of,
    )
    content = io.BytesIO()
    exporter(archive, kind, None, None, "Li")(content)
    return ZipFile(content)


def test_a_class_has_the_shipped_models_number_in_every_export(tmp_path):
    for n, found in enumerate(MODEL):
        exported("yolo", capture(0, [found])).extractall(tmp_path / str(n))
        dataset = sound_dataset(tmp_path / str(n))
        assert dataset.classes == load_bundle("pests").manifest.classes
        assert dataset.classes[int(dataset.entries[0].boxes[0][4])] == found.label


def test_nights_whose_photos_failed_or_are_gone_give_no_empty_export():
    with pytest.raises(StationError, match="no photos"):
        exported("yolo", capture(0, None, problem="Down."), capture(1, MODEL, has_photo=False))


def test_a_visit_is_exported_with_the_day_that_it_was_on():
    visit = EventRecord(**STAMP, kind="visit", value="moved", day=date(2027, 5, 20))
    assert rows(zipped(write_tables, events=[visit]), "events", "day") == [("2027-05-20",)]
