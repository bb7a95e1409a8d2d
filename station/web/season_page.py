"""The season and the weekly report as HTML, for the phone page, the dashboard and `export`."""

from datetime import date, datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from station.archive import Archive, season_of, setup_of, species_of, visits_of, years_of
from station.insight.nights import added, night_of
from station.insight.season import Season
from station.insight.species import candidates, local_species, spoken
from station.records import Visit
from station.spelling import as_key
from station.vision.bundle import UNNAMED
from station.words import Language, speaking

from . import charts
from .wording import NIGHT_STATES, night_mark

TEMPLATES = Path(__file__).with_name("templates")
STYLE = Path(__file__).with_name("static") / "season.css"
MOST_CHARTS = 8
REPORT_NIGHTS = 7
REPORT_CHART_NIGHTS = 42


@cache
def templates(folder: Path = TEMPLATES) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"spoken": spoken, "figure": _figure, "part": partial(quote, safe="")}
    environment.filters["as_key"] = as_key
    environment.globals |= {"charts": charts, "mark": night_mark, "states": NIGHT_STATES}
    return environment


def _figure(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None else f"{value:.{decimals}f}"


def _facts(archive: Archive, season: Season, language: Language) -> dict[str, Any]:
    # Pests in flight first, and the by-catch last.
    trends = sorted(season.trends, key=lambda t: (t.label == UNNAMED, not t.flights))
    return {
        "say": speaking(language),
        "language": language,
        "about": archive.about(),
        "season": season,
        "trends": trends,
        "visits": visits_of(archive),
    }


def season_html(archive: Archive, language: Language, review: str, *, may_change: bool) -> str:
    """`review` is the address of the review page."""
    season, species, setup = (
        season_of(archive, archive.about().now),
        species_of(archive)[0],
        setup_of(archive),
    )
    facts = _facts(archive, season, language)
    page = templates().get_template("season.html")
    return page.render(
        facts,
        calendar=charts.Calendar(season.nights),
        most_charts=MOST_CHARTS,
        years=years_of(archive, season),
        species=species,
        candidates=candidates(species),
        local=local_species(species, setup.species),
        setup=setup,
        kinds_of_visit=get_args(Visit),
        review=review,
        may_change=may_change,
    )


def report_html(archive: Archive, last: date | None, language: Language) -> str:
    """It needs no other file."""
    now = archive.about().now
    if last and last < night_of(now) - timedelta(days=1):
        now = datetime.combine(last + timedelta(days=1), time(12), now.tzinfo)
    season = season_of(archive, now)
    shown = [night for night in season.nights if night.night <= (last or season.tonight)]
    shown = shown or season.nights
    if len(shown) > 1 and shown[-1].state == "waiting":
        shown.pop()
    week = shown[-REPORT_NIGHTS:]
    page = templates().get_template("report.html")
    return page.render(
        _facts(archive, season, language),
        calendar=charts.Calendar(shown[-REPORT_CHART_NIGHTS:]),
        week=week,
        caught=added(night.counts for night in week),
        unreviewed=added(night.unreviewed for night in week),
        style=STYLE.read_text(),
    )
