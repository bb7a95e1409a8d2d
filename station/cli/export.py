"""`station export`: a station's data in the formats of other tools."""

from contextlib import suppress
from datetime import date
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Option

from station.errors import StationError
from station.system.places import HERE

from .service import DataDir


class Format(StrEnum):
    CSV = auto()
    CAMTRAP = auto()
    YOLO = auto()
    REVIEWED = auto()
    REPORT = auto()


def _night(text: str) -> date:
    with suppress(ValueError):
        if 1970 <= (night := date.fromisoformat(text.strip())).year < 2200:
            return night
    raise typer.BadParameter(f"{text!r} is not a date like 2027-06-01.")


def export(
    out: Annotated[Path, Option(help="A .zip, or a new folder. For the report, an .html file.")],
    kind: Annotated[
        Format,
        Option(
            "--format",
            case_sensitive=False,
            help="reviewed: YOLO labels of the reviewed photos alone. report: a week, to print.",
        ),
    ] = Format.CSV,
    data_dir: DataDir = HERE.data,
    first: Annotated[date | None, Option(parser=_night, metavar="NIGHT")] = None,
    last: Annotated[date | None, Option(parser=_night, metavar="NIGHT")] = None,
    contact: Annotated[str, Option(help="Whom a Camtrap DP package names.")] = "The trap's owner",
) -> None:
    """Export CSV, Camtrap DP, YOLO labels or the weekly report, whether or not the station runs."""
    import tempfile
    import zipfile

    from station.app.archive import archive_in
    from station.config import SettingsFile
    from station.export.archive import Format as Zipped
    from station.export.archive import exporter
    from station.web.season_page import report_html

    if first and last and first > last:
        raise StationError(f"--first {first} is after --last {last}.")
    if first and kind == Format.REPORT:
        raise StationError("The report covers the seven nights up to --last, so leave out --first.")
    if kind != Format.REPORT and out.suffix.lower() == ".csv":
        raise StationError(f"That is several files. Name a folder, or {out.with_suffix('.zip')}.")
    is_folder = kind != Format.REPORT and out.suffix.lower() != ".zip"
    if is_folder and out.exists() and (out.is_file() or any(out.iterdir())):
        raise StationError(f"{out} is there already. Name a new folder, or a .zip.")
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with archive_in(data_dir) as archive, tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        draft = Path(scratch) / "draft"
        with draft.open("wb") as file:
            if kind == Format.REPORT:
                language = SettingsFile(data_dir).current.display.language
                file.write(report_html(archive, last, language).encode())
            else:
                exporter(archive, cast("Zipped", kind.value), first, last, contact)(file)
        if is_folder:
            with zipfile.ZipFile(draft) as zipped:
                zipped.extractall(out)
        else:
            draft.replace(out)
    print(f"Written to {out}.")
