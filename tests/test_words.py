"""Whatever either interface can say, it can say in Chinese."""

import re
from pathlib import Path

import pytest

from station.config import Settings
from station.core import holds
from station.core.machine import SENSOR_NAMES, Actuator
from station.core.mcu_faults import MCU_FAULTS, MCU_WARNINGS
from station.core.settings import Section
from station.vision.bundle import load_bundle
from station.web.wording import DOING, spoken
from station.words import catalogue, translated

STATION = Path(__file__).parents[1] / "station"
# A literal that begins as a sentence does, and is no docstring.
PHRASE = r'(?<!")f?"([A-Z](?:[a-z ][^"]*)?)"(?!")'
NOT_SHOWN = {"Version", "Cache-Control", "Sharpness", "A button has failed.", "S"}


def phrases():
    yield from (*MCU_FAULTS.values(), *MCU_WARNINGS.values(), holds.PREHEAT_FAILED)
    yield from (*DOING.values(), *SENSOR_NAMES.values(), *map(spoken, Actuator))
    yield from (f"{rain}, so the kill heater stays off." for rain in holds.RAIN.values())
    for model in ("pests", "leaves"):
        manifest = load_bundle(model).manifest
        yield from (manifest.terms, *map(spoken, manifest.classes))
    for _, section in Settings():
        for field in type(section).model_fields.values() if isinstance(section, Section) else []:
            yield from (field.title, field.description)
    web = STATION / "web"
    yield from re.findall(r"data-say[^>]*>([^<]+)<", (web / "static/index.html").read_text())
    for script in web.glob("static/*.js"):
        yield from re.findall(r'say\("([^"]+)"\)', script.read_text())
    sources = [*STATION.glob("panel/*page*.py"), *map(STATION.joinpath, SPEAKERS)]
    for found in (re.findall(PHRASE, path.read_text()) for path in sources):
        yield from (re.sub(r"\{.*?\}", "7", phrase) for phrase in set(found) - NOT_SHOWN)


SPEAKERS = [
    *(f"panel/{name}.py" for name in ("app", "calls", "dialogs")),
    *("web/views.py", "web/wording.py", "core/outlook.py", "core/operator.py", "app/doctor.py"),
]


def test_the_catalogue_has_every_phrase():
    english = re.compile(r"[A-Za-z][a-z]{2,} [a-z]+|^[A-Z][a-z]+\.?$")
    assert {phrase for phrase in phrases() if english.search(translated(phrase, "zh"))} == set()


def test_each_translation_has_the_blanks_of_its_key():
    assert all(key.count("{}") == text.count("{}") for key, text in catalogue("zh").items())


@pytest.mark.parametrize("text", ["{0.__class__} exploded.", "Faults: {}", "", "a. B. {"])
def test_braces_and_unknown_words_pass_through(text):
    assert translated(text, "zh") in (text, "故障：{} 项")  # noqa: RUF001
