"""A station's archive in one of the formats, as a ZIP."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import IO, Literal, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

from station.archive import Archive, Logged, nights_of, setup_of
from station.errors import StationError
from station.insight.nights import night_of
from station.insight.species import local_species
from station.records import CaptureRecord, EventRecord, Record, ScoutingRecord, Telemetry
from station.vision.bundle import load_bundle

from .camtrap import Site, write_camtrap
from .tables import StationNights, write_tables
from .yolo import write_yolo

Format = Literal["csv", "camtrap", "yolo", "reviewed"]
AnyRecord = TypeVar("AnyRecord", bound=Record)


def exporter(
    archive: Archive, kind: Format, first: date | None, last: date | None, contact: str
) -> Callable[[IO[bytes]], None]:
    """Raises now what can be known now, so that a download does not begin and then break off."""
    about = archive.about()

    def records(table: Logged, model: type[AnyRecord]) -> Iterator[AnyRecord]:
        every = map(model.model_validate_json, archive.history(table))
        return (r for r in every if (first or date.min) <= night_of(r.time) <= (last or date.max))

    def captures() -> Iterator[CaptureRecord]:
        return (c for c in records("captures", CaptureRecord) if c.counts is not None or c.problem)

    def counted() -> Iterator[CaptureRecord]:
        """A simulated past has counts without boxes."""
        return (c for c in captures() if c.detections is not None or c.problem)

    def tables(zipped: ZipFile) -> None:
        write_tables(
            zipped,
            nights=[StationNights(about.station, about.simulated, nights_of(archive, first, last))],
            captures=captures(),
            scouting=records("scouting", ScoutingRecord),
            telemetry=records("telemetry", Telemetry),
            events=records("events", EventRecord),
        )

    def camtrap(zipped: ZipFile) -> None:
        # Whatever it was called then, they are this station's.
        own = (capture.model_copy(update={"station": about.station}) for capture in counted())
        title = f"Light trap {about.station}"
        sites = {about.station: site}
        write_camtrap(
            zipped, own, archive.photo, sites, title=title, contact=contact, created=about.now
        )

    def yolo(zipped: ZipFile) -> None:
        classes = load_bundle("pests").manifest.classes
        write_yolo(zipped, counted(), archive.photo, classes, only_reviewed=kind == "reviewed")

    if kind == "camtrap":
        site = _site(archive)
    boxed = (c for c in counted() if c.detections is not None)
    if kind == "reviewed":
        if not any(c.is_reviewed and archive.photo(c) for c in boxed):
            raise StationError("No photo has had all of its boxes reviewed yet.")
    elif kind != "csv" and not any(kind == "camtrap" or archive.photo(c) for c in boxed):
        raise StationError("There are no photos in those nights.")

    def write(file: IO[bytes]) -> None:
        with ZipFile(file, "w", ZIP_DEFLATED) as zipped:
            {"csv": tables, "camtrap": camtrap}.get(kind, yolo)(zipped)

    return write


def _site(archive: Archive) -> Site:
    about, species = archive.about(), archive.species()
    position = (about.latitude, about.longitude)
    if about.simulated and None in position:
        position = 0, 0
    if position[0] is None or position[1] is None:
        raise StationError("Camtrap DP needs a place. Set station.latitude and station.longitude.")
    local = local_species(species, setup_of(archive).species)
    names = {label: species[key].scientific_name for label, key in local.items()}
    return Site(position[0], position[1], {label: name for label, name in names.items() if name})
