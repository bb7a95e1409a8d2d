import io
from pathlib import Path

import pytest
from PIL import Image

from station.camera import PiCamera
from station.errors import StationError


@pytest.fixture
def script(tmp_path, monkeypatch):
    script = tmp_path / "camera"
    script.touch()
    monkeypatch.syspath_prepend(Path(__file__).with_name("fakes"))
    monkeypatch.setenv("FAKE_CAMERA", str(script))
    return script


@pytest.fixture
def camera(script):
    camera = PiCamera(timeout_s=8, focus_s=0.1)
    yield camera
    camera.close()


def test_a_photo_has_twelve_megapixels_and_red_stays_red(camera):
    photo = Image.open(io.BytesIO(camera.shoot()))
    assert (photo.format, photo.size) == ("JPEG", (4056, 3040))
    assert photo.getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=3)


@pytest.mark.parametrize("lens", ["lens", "stuck lens"])
def test_a_camera_with_autofocus_gives_a_photo_even_if_it_never_focuses(camera, script, lens):
    script.write_text(lens)
    assert camera.shoot().startswith(b"\xff\xd8")


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        ("hang", "did not answer"),
        ("crash", "crashed"),
        ("absent", "No camera is connected"),
        ("busy", "resource busy.*another program"),
    ],
)
def test_after_a_mishap_the_next_photo_works(camera, script, mishap, message):
    script.write_text(mishap)
    with pytest.raises(StationError, match=message):
        camera.shoot()
    script.write_text("")
    assert camera.shoot().startswith(b"\xff\xd8")
