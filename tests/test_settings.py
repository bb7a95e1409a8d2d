import re
import tomllib
from datetime import time

import pytest

from station.config import Settings, SettingsFile
from station.config.file import template
from station.errors import StationError
from station.insight.species import load_species


def load(folder, content):
    (folder / "settings.toml").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return SettingsFile(folder)


def test_the_file_that_a_new_station_writes_holds_the_defaults_once_uncommented(tmp_path):
    assert SettingsFile(tmp_path).current == Settings()
    file = load(tmp_path, re.sub(r"(?m)^# (\w+ = )", r"\1", template()))
    assert (file.mistake, file.current) == (None, Settings())
    assert (tmp_path / "settings.toml").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "spelled",
    [
        '"20:30"',
        "20:30:00",
        '"8:30 PM"',
        '" 20.30"',
        '"20:30:00"',
        '"20h30"',
        '"8:30 p.m."',
        '"20\uff1a30"',
        '"8:30\u202fPM"',
    ],
)
def test_a_file_as_notepad_saves_it_is_understood(tmp_path, spelled):
    file = load(tmp_path, f'\ufeff[trap]\r\n\r\ntrigger = "Clock"\r\nstart_time = {spelled}\r\n')
    assert (file.current.trap.trigger, file.current.trap.start_time) == ("clock", time(20, 30))


def test_keys_and_words_may_be_in_any_case_and_a_change_keeps_their_spelling(tmp_path):
    file = load(
        tmp_path,
        '[Trap]\nHOURS = 4\nstart-time = "21:00"\n[web]\nhost = "Local"\n'
        '[STATION]\nid = " North "\nLatitude = "\u221241,5°"\n'
        '[mqtt]\nurl = "mqtts://me:Pw@broker.example "\nprofile = "Home Assistant"',
    )
    read = file.current
    assert (file.mistake, read.trap.hours, read.trap.start_time) == (None, 4, time(21))
    assert (read.station.id, read.station.position[0], read.web.host) == ("North", -41.5, "local")
    assert (read.mqtt.url, read.mqtt.profile) == ("mqtts://me:Pw@broker.example", "home_assistant")
    file.change({"trap": {"hours": 5}})
    assert (file.mistake, file.current.trap.hours) == (None, 5)
    assert "[Trap]\nHOURS = 5" in (tmp_path / "settings.toml").read_text()


def test_an_edit_that_is_taken_back_is_noticed(tmp_path):
    file = load(tmp_path, "[trap]\nhours = 4")
    for hours, applies in [(99, 4), (4, 4), (5, 5), (4, 4)]:
        (tmp_path / "settings.toml").write_text(f"[trap]\nhours = {hours}")
        file.reload()
        assert (file.current.trap.hours, bool(file.mistake)) == (applies, hours != applies)


def test_a_file_that_has_not_changed_is_not_parsed_again_even_with_a_mistake(tmp_path, monkeypatch):
    file, parsed, loads = load(tmp_path, "[trap]\nhours = 4"), [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(text) or loads(text))
    for text in (edits := ["[trap]\nhours = 99", "[trap]\nhours = 5"]):
        (tmp_path / "settings.toml").write_text(text)
        for _ in range(3):
            file.reload()
    assert parsed == edits


def test_a_species_file_may_be_typed_as_freely(tmp_path):
    path = tmp_path / "species.toml"
    typed = (
        '\ufeff["Asian Corn-Borer"]\r\n\r\nLabel = "Corn Borer"\r\nSOURCE = "Ours"\r\n'
        'Unit = "\u2103"\r\nBase = " 10"\r\nMethod = "Sine Intermediate"\r\n'
        'After-Flight = [{ Name = "Eggs", At = 60 }]\r\n'
    )
    path.write_text(typed)
    read = load_species(tmp_path)["asian_corn_borer"]
    assert (read.label, read.unit, read.base) == ("corn_borer", "C", 10)
    assert (read.method, read.after_flight[0].at) == ("sine_intermediate", 60)
    for content, words in [
        (f"{typed}[asian_corn_borer]".encode(), "asian_corn_borer is given twice"),
        (typed.encode("utf-16"), "Save it as UTF-8"),
    ]:
        path.write_bytes(content)
        with pytest.raises(StationError, match=words):
            load_species(tmp_path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[trap]\ntemperature_c = 120", ["trap.temperature_c = 120", "90"]),
        ("[trap]\ntemprature_c = 80", ["trap.temprature_c is not a known key"]),
        ("[trap]\nhours = nan", ["trap.hours"]),
        ("[trap]\nstart_time = 20", ["trap.start_time = 20", "20:30"]),
        ('[trap]\nstart_time = "25:00"', ["trap.start_time = '25:00'", "23"]),
        ("[trap]\ninterval_minutes = 5", ["interval_minutes = 5", "at least 15"]),
        ('[station]\nid = "a/#"', ["station.id = 'a/#'"]),
        ('[mqtt]\nurl = "mqtt://me:secret@broker.example"', ["mqtts://", "allow_plain"]),
        ('[mqtt]\nurl = "http://me:secret@broker.example"', ["mqtts://"]),
        ("[trap]\nhours = 5\nHours = 6", ["hours is given twice"]),
        ("", ["is empty"]),
        ("format = 2", ["format = 2"]),
        ("[trap\n", ["line 1"]),
        ("[trap]".encode("utf-16"), ["UTF-8"]),
        pytest.param("#" * 70_000, ["64 KB"], id="huge"),
        pytest.param("a = " + "[" * 20_000, ["TOML"], id="deep"),
    ],
)
def test_a_mistake_is_named_and_the_last_good_settings_apply(tmp_path, content, words):
    load(tmp_path, "[trap]\nhours = 4")
    file = load(tmp_path, content)
    assert file.current.trap.hours == 4
    assert all(word in file.mistake for word in words), file.mistake
    assert "secret" not in file.mistake


def test_quotes_around_a_number_do_no_harm_but_true_is_no_number(tmp_path):
    assert load(tmp_path, '[trap]\nhours = "8.5"').current.trap.hours == 8.5
    for value in ('"8,5"', "true"):
        assert "trap.hours" in load(tmp_path, f"[trap]\nhours = {value}").mistake
