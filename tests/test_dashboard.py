"""The fleet's dashboard and the review, in Chromium."""

import re
import tomllib

import pytest
from fleet import capture, record, status
from playwright.sync_api import expect
from running import NOON, cli, eventually

DESK = {"width": 1200, "height": 900}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.fixture
def dashboard(cloud, page):
    cloud.start()
    link = cli("cloud", "add-user", "ann", "--role", "Operator", "--data-dir", cloud.folder).stdout
    page.set_viewport_size(DESK)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(link.strip())
    expect(page.get_by_role("heading", name="No stations yet")).to_be_visible()
    return page


def test_from_a_link_to_a_password_a_station_and_its_commands(dashboard, cloud, station):
    page = dashboard
    page.get_by_role("link", name="Choose a password").click()
    page.get_by_label("New password").fill("corn and clover")
    button(page, "Set the password").click()
    expect(page.get_by_label("Old password")).to_be_visible()
    button(page, "Log out").click()
    page.wait_for_url(re.compile("/login"))
    page.goto(f"{cloud.url}/login?next=//elsewhere.invalid/")
    page.get_by_label("Name").fill("Ann")
    page.get_by_label("Password").fill("corn and clover")
    button(page, "Log in").click()
    page.wait_for_url(f"{cloud.url}/")

    page.get_by_label("A new station's name").fill("s1")
    button(page, "Add the station").click()
    expect(page.locator("#secret pre")).to_contain_text("[cloud]")
    card = page.locator("#secret pre").text_content()
    assert tomllib.loads(card)["station"] == {"id": "s1"}
    page.get_by_role("link", name="s1").click()
    page.get_by_role("link", name="Control").click()
    cloud.command(action="capture", expires="2020-01-01T00:00Z")
    button(page, "Lamp").click()
    button(page, "Manual mode").click()
    states = page.locator(".state")
    expect(states).to_have_text(["Queued", "Queued", "Expired"])
    station.configure(card)
    station.sim(start=NOON, speed=1)
    expect(states).to_have_text(["Done", "Failed", "Expired"])
    expect(button(page, "Manual mode")).to_have_attribute("aria-pressed", "true")

    page.get_by_text("Settings, PIN and token").click()
    page.get_by_role("combobox").select_option("station.place")
    page.get_by_label("Value").fill("<i>North</i>")
    button(page, "Change the setting").click()
    eventually(lambda: station.status()["health"]["place"] == "<i>North</i>")
    button(page, "Photo").click()
    eventually(
        lambda: (
            cloud.captures()
            and cloud.request("GET", f"stations/s1/captures/{cloud.captures()[0]['id']}/photo").ok
        )
    )
    page.get_by_role("link", name="Photos").click()
    page.wait_for_function("() => document.querySelector('.gallery img')?.naturalWidth === 700")
    expect(page.get_by_role("heading", name="<i>North</i>")).to_be_visible()


def test_the_morning_and_the_season_show_text_as_text(dashboard, cloud):
    page, mean = dashboard, '"><img src=x onerror=alert(1)>/x'
    cloud.add("quiet")
    cloud.tell(
        cloud.add(),
        ("captures", capture(counts={mean: 3})),
        ("events", record(kind="visit", value="moved", message=mean)),
        ("status", status(faults={"lamp_dead": mean})),
    )
    page.reload()
    expect(page.get_by_role("heading", name="1 of 2 stations needs a visit")).to_be_visible()
    expect(page.get_by_text(f"Lamp dead {mean}")).to_be_visible()
    with page.expect_download() as download:
        button(page, "CSV").click()
    assert "onerror" in download.value.path().read_text()
    page.get_by_role("link", name="s1").first.click()
    page.get_by_label(re.compile("^Corn borer.*European")).select_option("european_corn_borer")
    page.get_by_label(re.compile("onerror.*Alert from")).fill("4")
    button(page, "Save").first.click()
    expect(page.get_by_label("European corn borer: Degree-days since")).to_be_attached()
    page.get_by_text("Local species and thresholds").click()
    total = page.locator("form", has_text="European corn borer: Degree-days")
    total.get_by_label("Degree-days since").fill("700")
    total.locator("[type=date]").fill("2027-05-31")
    with page.expect_navigation():
        button(total, "Save").click()
    assert cloud.get("stations/s1/season/setup") == {
        "species": {"corn_borer": "european_corn_borer"},
        "totals": {"european_corn_borer": {"day": "2027-05-31", "degree_days": 700}},
        "thresholds": {mean.replace(" ", "_"): 4},
    }
    expect(page.locator(".advice", has_text="Source:").first).to_contain_text("scout")
    page.get_by_text("Visits", exact=True).click()
    button(page, "Log the visit").click()
    expect(page.locator("svg").first.locator(".visit")).to_have_count(2)
    assert page.locator("img").count() == 0


def test_a_review_by_keyboard_on_the_stations_own_page(station, page, belt_photo):
    station.sim("--photos", belt_photo.parent, start=NOON, speed=1)
    station.command(action="capture")
    page.set_viewport_size(DESK)
    page.goto(f"{station.url}#token={station.token}")
    page.get_by_role("link", name="Season and advice").click()
    expect(page.get_by_role("link", name="not reviewed").first).to_be_visible()
    page.get_by_role("link", name="Photos").click()
    page.get_by_role("link", name="Review the counts").click()
    expect(page.locator(".crops button")).to_have_count(12)
    for key in ("Enter", "d", "4", "ArrowRight", "n"):
        page.keyboard.press(key)
    page.keyboard.type("Dark Sword-grass\n")
    page.keyboard.press("p")
    photo = page.locator(".whole img")
    page.wait_for_function("() => document.querySelector('.whole img')?.naturalWidth")
    edge = photo.bounding_box()
    page.mouse.move(edge["x"] + 20, edge["y"] + 60)
    page.mouse.down()
    page.mouse.move(edge["x"] + 60, edge["y"] + 90)
    page.mouse.up()
    expect(page.locator(".crops button")).to_have_count(13)
    page.keyboard.press("a")
    eventually(lambda: not station.get("nights")["items"][-1]["unreviewed"])
    counts = station.get("nights")["items"][-1]["counts"]
    assert (sum(counts.values()), counts["dark_sword_grass"], counts["corn_borer"]) == (12, 2, 1)
    drawn = station.captures()[0]["detections"][-1]["box"]
    assert drawn == pytest.approx([px * 4056 / edge["width"] for px in (20, 60, 60, 90)], abs=5)


def test_a_narrow_screen_shows_the_newest_nights_beside_the_names(cloud, page):
    cloud.start().add()
    page.context.add_cookies([{"name": "login", "value": cloud.token, "url": cloud.url}])
    page.goto(cloud.url)
    cells = page.locator(".across tr").last.locator("th, td")
    for shown in (cells.first, cells.last):
        expect(shown).to_be_in_viewport(ratio=0.9)
    expect(cells.nth(3)).not_to_be_in_viewport()
