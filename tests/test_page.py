"""The page, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def test_the_printed_link_shows_the_night_its_photo_the_rain_and_an_outage(station, page):
    station.sim("--show-login")
    assert f"{station.url}#token={station.token}" in station.log
    page.goto(f"{station.url}#token={station.token}")
    expect(page.get_by_text("Simulated")).to_be_visible()
    expect(page.locator("#photo")).to_have_js_property("naturalWidth", 1600)
    expect(page.locator("#counts")).to_contain_text("other insect")
    assert station.token not in page.url
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    station.weather(rain=True)
    expect(page.locator("#doing")).to_contain_text("It is raining")
    station.stop()
    expect(page.get_by_text("does not answer")).to_be_visible()


def test_it_asks_for_the_token_and_shows_a_fault_as_plain_text(station, page):
    station.configure('[trap]\ntrigger = "<b>bold</b>"')
    station.sim(speed=1)
    page.goto(station.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("not this station's token")).to_be_visible()
    page.get_by_label("Token").fill(station.token)
    page.keyboard.press("Enter")
    expect(page.locator("#faults")).to_contain_text("<b>bold</b>")
