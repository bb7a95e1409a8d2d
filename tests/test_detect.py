"""`station detect` with the shipped model."""

import json
import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from running import cli

from station.sim.drawing import HEIGHT, WIDTH, draw_belt
from station.sim.world import Insect
from station.vision import tiles
from station.vision.boxes import Candidates, box_array, overlaps, pair_up, voted
from station.vision.bundle import SHIPPED, load_bundle
from station.vision.detector import Detector
from station.vision.patches import patches
from station.vision.photo import Photo, resized
from station_models.evaluate import evaluate
from station_models.export import float_convolutions, optimized_operators
from station_models.formats import sound_dataset


@pytest.fixture(scope="module")
def detector():
    return Detector(load_bundle("pests"), threads=2)


def detect(*arguments):
    result = cli("detect", "--json", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("model", ["pests", "leaves"])
def test_every_convolution_of_a_shipped_model_runs_in_int8(model):
    onnx = load_bundle(model).onnx
    assert optimized_operators(onnx)["QLinearConv"] > 100
    assert float_convolutions(onnx) == 0


@pytest.mark.parametrize("dataset", ["pests", "cards", "leaves"])
def test_a_shipped_model_is_as_accurate_as_its_manifest_says(data, dataset):
    detector = Detector(load_bundle("leaves" if dataset == "leaves" else "pests"), threads=2)
    measured = evaluate(detector, sound_dataset(data / dataset), "test")
    assert measured.map50 >= 0.6
    assert measured.map50 == pytest.approx(
        detector.manifest.accuracy[f"{dataset} test"].map50, abs=0.01
    )


def test_a_full_belt_is_counted_once_each_wherever_the_seams_fall(detector):
    places = [(0.04 + 0.0765 * x, 0.1 + 0.095 * y) for x in range(13) for y in range(10)]
    belt = draw_belt(Insect(x, y, seed=n) for n, (x, y) in enumerate(places))
    found = detector.detect(Photo(belt, WIDTH, HEIGHT)).detections
    boxes, middles = np.array([d.box for d in found]), np.array(places) * (WIDTH, HEIGHT)
    covers = ((boxes[:, None, :2] < middles) & (middles < boxes[:, None, 2:])).all(-1)
    assert covers.sum(0).tolist() == [1] * len(places)
    assert len(found) == len(places)


@pytest.mark.parametrize("size_px", [300, 800, 1500, 4000])
def test_one_insect_that_fills_the_photo_is_one_at_any_size(detector, data, size_px):
    moths = sorted((data / "unboxed" / "train" / "other_insect").iterdir())[::35]
    pictures = (resized(detector.read(moth).picture, size_px) for moth in moths)
    counts = [len(detector.detect(Photo(p, *p.shape[1::-1])).detections) for p in pictures]
    assert counts.count(1) >= 0.8 * len(moths), counts


def test_a_leaf_is_one_leaf_in_a_phones_large_photo_too(data):
    detector = Detector(load_bundle("leaves"))
    for path in sorted((data / "leaves" / "images" / "train").glob("lab-*"))[::100]:
        large = resized(detector.read(path).picture, 4000)
        assert len(detector.detect(Photo(large, *large.shape[1::-1])).detections) == 1


def test_a_suppressed_cell_does_not_make_a_faint_neighbour_a_second_insect():
    boxes = np.array([[left, 0, left + 100, 100] for left in (0, 20, 35)], np.float32)
    cells = Candidates(boxes, np.array([0.9, 0.7, 0.12], np.float32), np.ones((3, 1), np.float32))
    assert voted([cells], overlap=0.5).found.tolist() == pytest.approx([0.9, 0.12])
    assert voted([cells, cells[:1]], overlap=0.5).found.tolist() == pytest.approx([0.9, 0.06])


def test_passing_over_bare_belt_misses_no_insect_however_small_dim_or_pale(detector):
    thorough = Detector(load_bundle("pests"), threads=2, every_tile=True)
    belt = draw_belt([])[::2, ::2].copy()
    for n in range(12):
        insect = draw_belt([Insect(0.5, 0.5, n)])[HEIGHT // 2 - 160 :, WIDTH // 2 - 160 :]
        small = resized(insect[:320, :320], 30 + 6 * n)
        belt[200 + 470 * (n % 3) :, 90 + 160 * n :][: len(small), : len(small)] = small
    fogged = (0.1 * belt + 0.9 * belt[-1, -1]).round().astype(np.uint8)
    for picture in (belt, belt // 3, fogged):
        photo = Photo(picture, *picture.shape[1::-1])
        quick, slow = (box_array(d.detect(photo).detections) for d in (detector, thorough))
        assert len(pair_up(slow, quick, 0.5)) == len(slow) >= 8
        assert len(quick) <= 12
    assert sum(belt[patch].size for patch in patches(belt)) < belt.size / 2


@given(st.lists(st.tuples(st.integers(0, 497), st.integers(0, 697)), max_size=8))
def test_every_spot_lies_in_one_patch_with_room_around_it(spots):
    belt, covered = np.full((500, 700, 3), 220, np.uint8), np.zeros((500, 700), int)
    for row, column in spots:
        belt[row : row + 3, column : column + 3] = 60
    for patch in patches(belt):
        covered[patch] += 1
    assert covered.max() == bool(spots)
    for row, column in spots:
        assert covered[max(0, row - 48) : row + 48, max(0, column - 48) : column + 48].all()


@given(st.lists(st.tuples(*[st.integers(0, 60)] * 2, *[st.integers(1, 30)] * 2), max_size=30))
def test_comparing_only_boxes_that_touch_keeps_the_same_ones(places):
    boxes = np.array([(x, y, x + w, y + h) for x, y, w, h in places], np.float32).reshape(-1, 4)
    found = np.linspace(0.9, 0.1, len(boxes), dtype=np.float32)
    cells = Candidates(boxes, found, found[:, None])
    quick, slow = cells.without_the_few_repeats(0.3), cells.without_repeats(0.3)
    assert sorted(quick.found) == sorted(slow.found)


def test_the_runtime_reports_nothing_to_its_makers(belt_photo, tmp_path):
    """With its telemetry on, it keeps a device id and a queue in the home folder."""
    (home := tmp_path / "home").mkdir()
    assert cli("detect", belt_photo, env={"HOME": home}).returncode == 0
    assert not any(home.iterdir())


def test_an_empty_belt_has_no_insects(detector):
    assert detector.detect(Photo(draw_belt([]), WIDTH, HEIGHT)).detections == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (3000, 2), (33, 513)])
def test_odd_shapes_have_no_insects(detector, shape):
    assert (
        detector.detect(Photo(np.full((*shape, 3), 200, np.uint8), *shape[::-1])).detections == []
    )


@given(st.integers(200, 6000), st.integers(200, 6000), st.data())
def test_with_a_perfect_network_an_insect_of_any_size_and_place_is_found_once(width, height, data):
    size = data.draw(st.floats(10, min(width, height)))
    left, top = (data.draw(st.floats(0, side - size)) for side in (width, height))
    insect = np.array([[left, top, left + size, top + size]], np.float32)

    seen = {}
    scales = tiles.scales(max(width, height), overview_px=320)
    for tile in tiles.cut(np.zeros((height, width, 1), np.uint8), scales):
        scaled = insect * ([tile.across.side / width, tile.down.side / height] * 2)
        shifted = scaled - [tile.across.start, tile.down.start] * 2
        visible = shifted.clip(0, tile.picture.shape[1::-1] * 2)
        sighting = Candidates(visible, np.array([0.9]), np.ones((1, 1)))
        sighting = sighting[(visible[:, 2:] > visible[:, :2]).all(1)]
        seen.setdefault(tile.scale_px, []).append(tile.place(sighting, width, height))
    by_scale = {scale: Candidates.joined(parts) for scale, parts in seen.items()}
    found = tiles.join(by_scale, max(width, height), sure=0.4, overlap=0.5)
    assert overlaps(found.boxes, insect).round(2).tolist() == [[1]]


def test_min_score_gives_more_boxes_and_threads_change_nothing(belt_photo):
    [one], [two] = (detect(belt_photo, "--threads", n) for n in (1, 2))
    assert one["detections"] == two["detections"]
    assert set(one) == {"photo", "width", "height", "model", "ms", "detections"}
    scores = [
        found["score"] for found in detect(belt_photo, "--min-score", 0.0002)[0]["detections"]
    ]
    assert len(scores) > len(one["detections"])
    assert min(scores) >= 0.0002


def test_an_owner_can_time_the_detector(belt_photo):
    drawn, own = (cli("bench", "--runs", 1, *photos).stdout for photos in ([], [belt_photo]))
    assert re.search(r"\d ms on 1 thread\(s\), +1 boxes: Close-up", drawn)
    assert re.search(r"\d ms on 1 thread\(s\), +12 boxes: belt.jpg", own)


def test_a_drawing_never_replaces_a_photo(belt_photo):
    original = belt_photo.read_bytes()
    detect(belt_photo, "--draw", belt_photo.parent)
    assert belt_photo.read_bytes() == original
    assert Image.open(belt_photo.with_name("belt-2.jpg")).size == (WIDTH, HEIGHT)


def test_a_missing_or_damaged_model_is_named(belt_photo, tmp_path):
    copy = shutil.copytree(SHIPPED / "pests", tmp_path / "mine")
    assert detect(belt_photo, "--model", copy)[0]["detections"]
    (copy / "model.onnx").write_bytes(b"damaged")
    for model, words in [(copy, "checksum"), ("weeds", "No model 'weeds'")]:
        result = cli("detect", belt_photo, "--model", model)
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
        assert words in result.stderr
