"""Photos as people bring them."""

import json
import resource

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from running import cli

from station.errors import StationError
from station.vision.boxes import overlaps
from station.vision.photo import UPRIGHT, read_photo


def detect(*photos):
    result = cli("detect", "--json", *photos)
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


def boxes_of(line):
    return np.array([found["box"] for found in line["detections"]], np.float32)


def tagged(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def test_every_form_of_a_photo_gives_the_same_boxes(belt_photo, tmp_path):
    clean = Image.open(belt_photo).reduce(4)
    (folder := tmp_path / "forms").mkdir()
    turned, pixels = clean.rotate(90, expand=True), np.asarray(clean)
    clean.save(folder / "a clean.png")
    turned.save(folder / "same turned.TIFF", exif=tagged(6))
    turned.save(folder / "same turned.png", exif=tagged(6))
    clean.convert("RGBA").save(folder / "same 玉米螟.PNG")
    clean.save(folder / "same.webp", lossless=True)
    cv2.imwrite(folder / "same in 16 bits.png", pixels[..., ::-1].astype(np.uint16) * 257)
    turned.save(folder / "turned.JPG", exif=tagged(6), quality=98)
    clean.save(folder / "progressive.jpeg", quality=98, progressive=True)
    clean.convert("CMYK").save(folder / "cmyk.jpg", quality=98)
    clean.save(folder / "lossy.webp", quality=95)
    clean.save(folder / "phone.jpg", "MPO", save_all=True, append_images=[turned], quality=98)
    on_nothing = pixels * (is_insect := pixels.min(2, keepdims=True) < 215)
    Image.fromarray(np.dstack([on_nothing, is_insect * np.uint8(255)])).save(folder / "cut.png")
    (folder / "notes.txt").write_text("not a photo")

    reference, *others = detect(folder)
    assert (len(reference["detections"]), len(others)) == (12, 11)
    for line in others:
        assert (line["width"], line["height"], len(line["detections"])) == (*clean.size, 12)
        assert overlaps(boxes_of(reference), boxes_of(line)).max(1).min() > 0.7, line["photo"]
        assert line["detections"] == reference["detections"] or "same" not in line["photo"]


@pytest.mark.parametrize("orientation", UPRIGHT)
def test_every_orientation_comes_upright_as_opencv_has_it(orientation, tmp_path):
    picture = np.random.default_rng(0).integers(0, 255, (16, 24, 3), np.uint8)
    Image.fromarray(picture).save(path := tmp_path / "a.jpg", exif=tagged(orientation))
    photo, theirs = read_photo(path), cv2.imread(path)
    assert (photo.height, photo.width) == theirs.shape[:2]
    assert abs(photo.picture.astype(int) - theirs).max() <= 2


def test_a_grey_photo_works_and_is_the_same_in_16_bits(belt_photo, tmp_path):
    grey = Image.open(belt_photo).convert("L")
    grey.save(tmp_path / "8.tiff")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "16.tiff")
    shallow, deep = detect(tmp_path / "8.tiff", tmp_path / "16.tiff")
    assert shallow["detections"] == deep["detections"]
    assert len(deep["detections"]) in (11, 12)


@pytest.mark.parametrize("enough_px", [None, 100])
@pytest.mark.parametrize(
    ("suffix", "ending"),
    [
        *((suffix, b"") for suffix in ("jpg", "png", "webp", "tiff", "bmp")),
        pytest.param("jpg", b"\xff\xd9", id="with an end mark"),
        pytest.param("jpg", bytes(500_000), id="zeros, as after a power cut"),
    ],
)
def test_half_a_file_is_an_error_and_not_half_a_belt(tmp_path, suffix, ending, enough_px):
    picture = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)
    Image.fromarray(picture).save(path := tmp_path / f"belt.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] + ending)
    with pytest.raises(StationError, match=f"belt.{suffix}: cannot be read"):
        read_photo(path, enough_px)


@pytest.mark.parametrize("bar_px", [16, 21, 60, 64])
def test_a_whole_jpeg_may_have_a_grey_bar_below_it_and_a_film_after_it(tmp_path, bar_px):
    rng = np.random.default_rng(bar_px)
    picture = rng.integers(0, 255, (160, 200, 3), np.uint8)
    picture[-bar_px:] = 128
    Image.fromarray(picture).save(path := tmp_path / "a.jpg")
    film = rng.bytes(100_000) + b"\xff\xda" + bytes(4096)
    assert read_photo(path.read_bytes() + film).width == 200


def test_each_bad_photo_gets_one_line_and_the_rest_are_done(belt_photo, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(belt_photo.read_bytes()[:-60_000])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "x.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    Image.new("1", (25_000, 25_000)).save(tmp_path / "huge.png")
    words = {"cut.jpg": "truncated", "empty.jpg": "not a JPEG", "x.HEIC": "HEIC as JPEG"}
    words |= {"huge.png": "limit of 120 MP", "missing.jpg": "No such file"}

    def with_too_little_memory_to_decode_it():
        resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2)

    options = {"cwd": tmp_path, "preexec_fn": with_too_little_memory_to_decode_it}
    result = cli("detect", "--json", "--threads", 1, *words, belt_photo, **options)
    assert result.returncode == 1
    for line, (name, cause) in zip(result.stderr.splitlines(), words.items(), strict=True):
        assert line.startswith(f"{name}: ") and cause in line
    assert len(json.loads(result.stdout)["detections"]) == 12
