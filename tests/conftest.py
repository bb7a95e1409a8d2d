import shutil
from pathlib import Path

import pytest
from fleet import Cloud, Postgres
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright
from running import Broker, Station

from station.sim.drawing import draw_belt
from station.sim.firmware import HostFirmware, build_firmware
from station.sim.world import Insect
from station.vision.photo import jpeg_bytes

pytest.register_assert_rewrite("soak")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def pytest_sessionfinish(session):
    """With the public photos at hand, nothing has a reason to be skipped."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and DATA.is_dir():
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public photos are not beside the checkout")
    return DATA


@pytest.fixture(scope="session")
def firmware_program(tmp_path_factory):
    return build_firmware(tmp_path_factory.mktemp("firmware"), STRICT + SANITIZED)


@pytest.fixture
def firmware(firmware_program):
    with HostFirmware(firmware_program) as running:
        yield running


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    broker.start()
    yield broker
    broker.close()


@pytest.fixture
def station(tmp_path):
    station = Station(tmp_path)
    yield station
    station.stop()
    assert "Traceback" not in station.log


@pytest.fixture
def cloud(tmp_path):
    cloud = Cloud(tmp_path)
    yield cloud
    cloud.stop()
    assert "Traceback" not in cloud.log, cloud.log


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def belt_photo(tmp_path):
    """Twelve drawn insects at 12 MP, alone in a folder."""
    insects = [Insect(0.14 + n % 4 * 0.24, 0.22 + n // 4 * 0.3, seed=n) for n in range(12)]
    path = tmp_path / "photos" / "belt.jpg"
    path.parent.mkdir()
    path.write_bytes(jpeg_bytes(draw_belt(insects)))
    return path
