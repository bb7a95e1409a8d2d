"""Camtrap DP 1.0.2. Event-level observations add up to the catch. Media-level ones are boxes."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zipfile import ZipFile

from station.errors import StationError
from station.records import CaptureRecord
from station.review import boxes_in

from .photos import PhotoOf, add_photo, file_stem, insects_in
from .sheet import Row, waiting_sheet

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
COLUMNS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty
        deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight
        cameraDepth cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType
        habitat deploymentGroups deploymentTags deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName
        fileMediatype exifData favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd
        observationLevel observationType cameraSetupType scientificName count lifeStage sex behavior
        individualID individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY
        bboxWidth bboxHeight classificationMethod classifiedBy classificationTimestamp
        classificationProbability observationTags observationComments""",
}
# What a class is known to be, as long as nobody has said which species is local.
TAXA = {
    "aphid": "Aphididae",
    "armyworm": "Noctuidae",
    "bollworm": "Noctuidae",
    "corn_borer": "Crambidae",
    "cutworm": "Noctuidae",
    "grasshopper": "Orthoptera",
    "mite": "Acari",
    "mole_cricket": "Gryllotalpidae",
    "white_grub": "Scarabaeidae",
}


@dataclass(frozen=True)
class Site:
    latitude: float
    longitude: float
    scientific_names: Mapping[str, str] = field(default_factory=dict)
    """For a class, its local species."""


def _stamp(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def _batch_start(capture: CaptureRecord) -> datetime:
    return capture.time - timedelta(seconds=capture.lamp_s)


def _deployment_id(capture: CaptureRecord) -> str:
    return f"simulated:{capture.station}" if capture.simulated else capture.station


def _observations(capture: CaptureRecord, site: Site, has_photo: bool) -> Iterator[Row]:
    def animal(label: str, is_reviewed: bool, *tags: str) -> Row:
        review = capture.review if is_reviewed else None
        return {
            "observationType": "animal",
            "scientificName": site.scientific_names.get(label) or TAXA.get(label, "Insecta"),
            "classificationMethod": "human" if review else "machine",
            "classifiedBy": review.by if review else capture.model,
            "classificationTimestamp": review and _stamp(review.time),
            "observationTags": " | ".join([f"class:{label.replace('|', '/')}", *tags]),
        }

    event = {"observationLevel": "event", "eventStart": _stamp(_batch_start(capture))}
    caught = (box for box in boxes_in(capture) if box.is_new and not box.is_deleted)
    catch = Counter((box.found.label, box.is_reviewed) for box in caught)
    for (label, is_reviewed), count in catch.items():
        yield {**event, **animal(label, is_reviewed), "count": count}
    if not catch:
        is_blank = capture.counts is not None and not capture.warning and not capture.mid_batch
        yield {**event, "observationType": "blank" if is_blank else "unclassified"}
    for insect in insects_in(capture) if has_photo else []:
        yield {
            **animal(insect.label, insect.is_reviewed, f"new:{str(insect.is_new).lower()}"),
            **dict(zip(("bboxX", "bboxY", "bboxWidth", "bboxHeight"), insect.box, strict=True)),
            "observationLevel": "media",
            "mediaID": file_stem(capture),
            "eventStart": _stamp(capture.time),
            "count": 1,
            "classificationProbability": None if insect.is_reviewed else insect.score,
        }


def _media(capture: CaptureRecord, path: str) -> Row:
    return {
        "mediaID": file_stem(capture),
        "deploymentID": _deployment_id(capture),
        "captureMethod": None if capture.command else "timeLapse",
        "timestamp": _stamp(capture.time),
        "filePath": path,
        "filePublic": "false",
        "fileMediatype": "image/jpeg",
    }


@dataclass
class _Deployment:
    station: str
    simulated: bool
    site: Site
    start: datetime
    end: datetime

    def row(self) -> Row:
        return {
            "locationName": self.station,
            "cameraID": self.station,
            "latitude": self.site.latitude,
            "longitude": self.site.longitude,
            "deploymentStart": _stamp(self.start),
            "deploymentEnd": _stamp(self.end),
            "baitUse": "true",
            "deploymentTags": f"bait:light | simulated:{str(self.simulated).lower()}",
        }


def _descriptor(
    deployments: list[_Deployment], taxa: set[str], title: str, contact: str, created: datetime
) -> Row:
    title = f"Simulated: {title}" if any(d.simulated for d in deployments) else title
    return {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "title": title,
        "created": _stamp(created),
        "contributors": [{"title": contact, "role": "contact"}],
        "project": {
            "title": title,
            "samplingDesign": "targeted",
            "captureMethod": ["timeLapse"],
            "individualAnimals": False,
            "observationLevel": ["media", "event"],
        },
        "spatial": {
            "type": "MultiPoint",
            "coordinates": [[d.site.longitude, d.site.latitude] for d in deployments],
        },
        "temporal": {
            "start": str(min(d.start.date() for d in deployments)),
            "end": str(max(d.end.date() for d in deployments)),
        },
        "taxonomic": [{"scientificName": name} for name in sorted(taxa)],
        "resources": [
            {
                "name": name,
                "path": f"{name}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{STANDARD}/{name}-table-schema.json",
            }
            for name in COLUMNS
        ],
    }


def _site(sites: Mapping[str, Site], station: str) -> Site:
    site = sites.get(station)
    if not site or not (abs(site.latitude) <= 90 and abs(site.longitude) <= 180):
        raise StationError(f"Camtrap DP needs the latitude and longitude of {station}. Set them.")
    return site


def write_camtrap(
    archive: ZipFile,
    captures: Iterable[CaptureRecord],
    photo_of: PhotoOf,
    sites: Mapping[str, Site],
    *,
    title: str,
    contact: str,
    created: datetime,
) -> None:
    """One deployment a station, from its first capture to its last. `sites` go by station."""
    deployments: dict[str, _Deployment] = {}
    taxa: set[str] = set()
    files = {
        name: waiting_sheet(archive, name, columns.split()) for name, columns in COLUMNS.items()
    }
    with files["media"] as add_media, files["observations"] as add_observation:
        for capture in captures:
            site, start = _site(sites, capture.station), _batch_start(capture)
            key, stem = _deployment_id(capture), file_stem(capture)
            so_far = deployments.setdefault(
                key, _Deployment(capture.station, capture.simulated, site, start, capture.time)
            )
            so_far.start, so_far.end = min(so_far.start, start), max(so_far.end, capture.time)
            if path := add_photo(archive, "media", capture, photo_of):
                add_media(_media(capture, path))
            shared = {
                "deploymentID": key,
                "eventID": stem,
                "eventEnd": _stamp(capture.time),
                "observationComments": capture.problem or capture.warning,
            }
            for n, row in enumerate(_observations(capture, site, bool(path))):
                add_observation({"observationID": f"{stem}_{n}", **shared, **row})
                if name := row.get("scientificName"):
                    taxa.add(str(name))
    if not deployments:
        raise StationError("There are no photos to export in that time.")
    with files["deployments"] as add_deployment:
        for key, deployment in deployments.items():
            add_deployment({"deploymentID": key, **deployment.row()})
    descriptor = _descriptor(list(deployments.values()), taxa, title, contact, created)
    archive.writestr("datapackage.json", json.dumps(descriptor, ensure_ascii=False, indent=2))
