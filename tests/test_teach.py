"""`station model teach`, on drawn belts with a species that no model has seen."""

import json
import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from playwright.sync_api import expect
from running import NOON, cli, eventually

from station.errors import StationError
from station.sim.drawing import draw_belt
from station.sim.world import Insect
from station.vision.boxes import box_array, pair_up
from station.vision.bundle import MOST_FILE_MB, load_bundle
from station.vision.detector import Detector
from station.vision.photo import Photo
from station_models.export import float_convolutions
from station_models.formats import sound_dataset
from station_models.graft import without_species
from station_models.holdout import hold_out
from station_models.memory import recall
from station_models.reviewed import renumber
from station_models.sightings import links, sighting_of
from station_models.teach import teach
from station_models.weights import load_weights, save_weights

BLUE, RED = "蓝虫", "red_bug"
NAMES = ["other_insect", BLUE, RED, "bollworm"]
CELL_PX, COLUMNS, ROWS = 160, 4, 3
STEPS = 40


@pytest.fixture(scope="module")
def insects():
    """Drawn moths and beetles, each on its own square of belt."""
    places = [(200 + 400 * x, 600 + 400 * y) for x in range(10) for y in range(6)]
    belt = draw_belt(Insect(x / 4056, y / 3040, 500 + n) for n, (x, y) in enumerate(places))
    squares = (belt[y - 140 : y + 140, x - 140 : x + 140] for x, y in places)
    return [cv2.resize(square, (CELL_PX,) * 2, interpolation=cv2.INTER_AREA) for square in squares]


def catch(insects, seed, species):
    """Two insects of the species, which has coloured bands, and three of by-catch."""
    rng = np.random.default_rng(seed)
    belt, boxes = np.full((ROWS * CELL_PX, COLUMNS * CELL_PX, 3), insects[0][0, 0]), []
    for n, cell in enumerate(rng.permutation(ROWS * COLUMNS)[:5]):
        turn = cv2.getRotationMatrix2D((CELL_PX / 2,) * 2, rng.uniform(0, 360), 1)
        square = insects[rng.integers(len(insects))].copy()
        if n < 2:
            bands = (square.min(2) < 190) & (np.arange(CELL_PX) % 16 < 10)[:, None]
            square[bands] = (20, 20, 220) if species == RED else (230, 110, 10)
        square = cv2.warpAffine(square, turn, (CELL_PX,) * 2, borderMode=cv2.BORDER_REPLICATE)
        left, top = cell % COLUMNS * CELL_PX, cell // COLUMNS * CELL_PX
        belt[top : top + CELL_PX, left : left + CELL_PX] = square
        x, y, width, height = cv2.boundingRect((square.min(2) < 190).astype(np.uint8))
        label = NAMES.index(species) if n < 2 else 0
        boxes.append([left + x, top + y, left + x + width, top + y + height, label])
    return belt, np.array(boxes, np.float32)


def reviewed(folder, catches):
    folder.mkdir()
    (folder / "data.yaml").write_text(f"names: {NAMES}", "utf-8")
    for n, (belt, boxes) in enumerate(catches):
        cv2.imwrite(str(folder / f"{n:02}.jpg"), belt)
        shares = boxes[:, :4] / (belt.shape[1::-1] * 2)
        middles, sizes = (shares[:, :2] + shares[:, 2:]) / 2, shares[:, 2:] - shares[:, :2]
        np.savetxt(folder / f"{n:02}.txt", np.column_stack([boxes[:, 4], middles, sizes]))
    return folder


def named(model, insects, species):
    """Of those counted on new belts: the share of the species with its name, and of by-catch."""
    detector, names = Detector(load_bundle(str(model))), {True: [], False: []}
    for belt, boxes in (catch(insects, seed, species) for seed in range(900, 908)):
        found = detector.detect(Photo(belt, *belt.shape[1::-1])).detections
        pairs = pair_up(boxes[:, :4], box_array(found), 0.5)
        for n, match in pairs.items():
            names[boxes[n, 4] > 0].append(found[match].label == species)
    assert min(map(len, names.values())) >= 8
    return np.mean(names[True]), np.mean(names[False])


def memory_of(model):
    return recall(str(model), load_bundle(str(model)))


@pytest.fixture(scope="module")
def lesson(insects, tmp_path_factory):
    home = tmp_path_factory.mktemp("lesson")
    catches = [catch(insects, seed, BLUE) for seed in range(10)] + [catch(insects, 10, RED)]
    photos = shutil.make_archive(home / "reviewed", "zip", reviewed(home / "photos", catches))
    result = cli("model", "teach", photos, "--out", home / "june.zip", "--steps", STEPS)
    assert result.returncode == 0, result.stderr
    return home / "june.zip", result.stdout


def test_a_taught_species_is_counted_under_its_name_and_by_catch_is_not(lesson, insects):
    right, wrong = named(lesson[0], insects, BLUE)
    assert right >= 0.85
    assert wrong == 0
    photo = lesson[0].with_name("photos") / "00.jpg"
    line = json.loads(cli("detect", "--json", photo, "--model", lesson[0]).stdout)
    assert line["model"] == "june"
    assert BLUE in [found["label"] for found in line["detections"]]


def test_the_comparison_is_printed_and_kept(lesson):
    old, new = load_bundle("pests").manifest, load_bundle(str(lesson[0])).manifest
    comparison = new.comparison
    assert new.classes == [*old.classes, BLUE]
    assert f"{RED} is in fewer than 5 photos, so it stays other_insect." in lesson[1]
    assert (comparison.against_sha256, comparison.new_classes) == (old.sha256, [BLUE])
    assert (comparison.trained_photos, comparison.held_out_photos) == (9, 2)
    blue = comparison.classes[BLUE]
    assert (blue.insects, blue.before.ap50, blue.before.right) == (4, 0, 0)
    assert blue.after.ap50 > 0.7
    assert f"mAP50 {comparison.map50_before:.3f} -> {comparison.map50_after:.3f}." in lesson[1]
    assert (new.accuracy, new.terms, new.flightless) == ({}, old.terms, old.flightless)


def test_only_the_heads_change_and_they_stay_in_int8(lesson):
    old, new = load_bundle("pests"), load_bundle(str(lesson[0]))
    graphs = (onnx.load_from_string(m).graph for m in (old.onnx, without_species(new.onnx, 10)))
    before, after = graphs
    assert before.node == after.node
    changed = [a.name for a, b in zip(before.initializer, after.initializer, strict=True) if a != b]
    assert 0 < len(changed) < len(before.initializer) / 5
    assert not [name for name in changed if "_output_0" in name]
    assert float_convolutions(new.onnx) == 0


def test_a_second_lesson_corrects_a_name_and_keeps_the_first(lesson, insects, tmp_path):
    def recoloured(seed):
        belt, boxes = catch(insects, seed, RED)
        boxes[:2, 4] = NAMES.index("bollworm")
        return belt, boxes

    shutil.unpack_archive(lesson[0], tmp_path / "june")
    photos = reviewed(tmp_path / "photos", map(recoloured, range(20, 30)))
    comparison = teach(photos, str(tmp_path / "june"), tmp_path / "july.zip", STEPS)
    assert (comparison.against, comparison.new_classes) == ("june", [])
    bollworm = comparison.classes["bollworm"]
    assert (bollworm.before.right, bollworm.after.wrong) == (0, 0)
    assert bollworm.after.right >= 3
    right, wrong = named(tmp_path / "july.zip", insects, BLUE)
    assert right >= 0.85
    assert wrong == 0


def test_a_photo_that_is_reviewed_anew_no_longer_teaches_its_old_names(lesson, insects, tmp_path):
    def remembered(model, photo):
        (examples,) = memory_of(model).examples
        classes = load_bundle(str(model)).manifest.classes
        return {classes[label] for label in examples.labels[examples.photos == photo]}

    first = sound_dataset(lesson[0].with_name("photos")).entries
    numbers = (sighting_of(entry).photo for entry in first)
    seed, photo = next((s, n) for s, n in enumerate(numbers) if BLUE in remembered(lesson[0], n))
    catches = [catch(insects, n, BLUE) for n in (seed, 20, 21, 22, 23)]
    catches[0][1][:2, 4] = NAMES.index("other_insect")
    teach(reviewed(tmp_path / "photos", catches), str(lesson[0]), tmp_path / "july.zip", steps=10)
    assert remembered(tmp_path / "july.zip", photo) == {"other_insect"}


def test_another_spelling_of_a_class_is_no_new_species(insects, tmp_path):
    photos = reviewed(tmp_path / "photos", [catch(insects, seed, BLUE) for seed in range(5)])
    (photos / "data.yaml").write_text("names: [Other insect, Corn-Borer]")
    dataset, known = sound_dataset(photos), load_bundle("pests").manifest.classes
    assert renumber(dataset, known) == []
    assert dataset.classes == known
    names = {known[box[4]] for entry in dataset.entries for box in entry.boxes}
    assert names == {"other_insect", "corn_borer"}


def test_the_model_that_is_taught_is_never_written_over(lesson):
    before = lesson[0].read_bytes()
    with pytest.raises(StationError, match="should name a new file"):
        teach(lesson[0].with_name("photos"), str(lesson[0]), lesson[0], STEPS)
    assert lesson[0].read_bytes() == before


def test_photos_that_the_model_trained_on_are_never_held_out(lesson, insects, tmp_path):
    first = sound_dataset(lesson[0].with_name("photos"))
    earlier = memory_of(lesson[0]).sightings
    trained = {sighting.photo for sighting in earlier}
    for entry in first.entries:
        if sighting_of(entry).photo in trained:
            again = cv2.imread(str(entry.photo))
            cv2.imwrite(str(tmp_path / entry.photo.name), again, [cv2.IMWRITE_JPEG_QUALITY, 60])
            shutil.copy(entry.photo.with_suffix(".txt"), tmp_path)
    shutil.copy(first.folder / "data.yaml", tmp_path)
    with pytest.raises(StationError, match="trained on them already"):
        teach(tmp_path, str(lesson[0]), tmp_path / "again.zip", STEPS)


def test_insects_that_lie_in_several_photos_stay_on_one_side(insects, tmp_path):
    def shifted(seed, px):
        belt, boxes = catch(insects, seed, BLUE)
        wider = np.pad(belt, ((0, 0), (px, 200 - px), (0, 0)), "edge")
        return wider, boxes + np.array([px + 1, -1, px + 1, 1, 0])

    catches = [shifted(seed, px) for seed in range(6) for px in (0, 12, 200)]
    dataset = sound_dataset(reviewed(tmp_path / "photos", catches))
    seen = [sighting_of(entry) for entry in dataset.entries]
    assert (links(seen) == np.kron(np.eye(6), np.ones((3, 3)))).all()
    hold_out(dataset, len(NAMES), seen, links(seen), [])
    sides = [{entry.split for entry in dataset.entries[n : n + 3]} for n in range(0, 18, 3)]
    assert sides.count({"train"}) == 4
    assert all(side == {"train"} or "train" not in side for side in sides)


def test_bad_input_gets_a_sentence_and_no_model(insects, tmp_path):
    def refused(photos, start="pests", out="new.zip"):
        with pytest.raises(StationError) as error:
            teach(Path(photos), str(start), tmp_path / out, STEPS)
        assert not (tmp_path / out).exists()
        return str(error.value)

    few = reviewed(tmp_path / "few", [catch(insects, seed, BLUE) for seed in range(3)])
    assert "needs 5 reviewed photos, and has 3" in refused(few)
    stuck = reviewed(tmp_path / "stuck", [catch(insects, 0, BLUE)] * 8)
    assert "with different insects" in refused(stuck)
    assert "not a ZIP" in refused(few / "00.jpg")
    assert "no such file" in refused(tmp_path / "gone")
    assert "ends in .zip" in refused(few, out="new")
    assert "not a folder" in refused(few, out="gone/new.zip")
    assert "Only an insect model" in refused(few, "leaves")

    load_bundle("pests").save(tmp_path / "bare")
    assert "has no weights.safetensors" in refused(few, tmp_path / "bare")
    other = load_weights("pests")
    other.heads[0].sides.weight.data.neg_()
    save_weights(other, tmp_path / "bare" / "weights.safetensors")
    assert "not those that its model was made from" in refused(few, tmp_path / "bare")

    for labels in few.glob("*.txt"):
        labels.unlink()
    unlabelled = shutil.make_archive(tmp_path / "unlabelled", "zip", few)
    assert refused(unlabelled).startswith(f"{unlabelled} has no boxes.")


def test_a_bundles_zip_is_checked_as_its_folder_is(tmp_path):
    pests, path = load_bundle("pests"), tmp_path / "model.zip"

    def refused(content):
        path.write_bytes(content)
        with pytest.raises(StationError) as error:
            load_bundle(str(path))
        return str(error.value)

    path.write_bytes(whole := pests.zipped())
    assert load_bundle(str(path)) == pests
    assert "not a ZIP" in refused(b"a model")
    assert "damaged" in refused(whole[:5000] + bytes(100) + whole[5100:])
    assert "checksum" in refused(pests.zipped({"model.onnx": b"another"}))
    assert "manifest.json: " in refused(pests.zipped({"manifest.json": b"\xff{"}))
    assert "past the limit" in refused(
        pests.zipped({"model.onnx": bytes(MOST_FILE_MB * 2**20 + 1)})
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in pests.files().items():
            archive.writestr(f"inside/{name}", content)
    assert "at its top" in refused(path.read_bytes())


def test_from_a_review_in_the_browser_to_a_station_that_counts_the_new_species(
    station, cloud, page, insects, tmp_path
):
    (photos := tmp_path / "photos").mkdir()
    catches = [catch(insects, 100 + n, BLUE) for n in range(13)]
    for n, (belt, _) in enumerate(catches):
        cv2.imwrite(str(photos / f"{n:02}.jpg"), belt)
    cloud.start()
    station.sim("--photos", photos, "--cloud", cloud.address(cloud.add()), start=NOON, speed=1)
    page.set_viewport_size({"width": 1000, "height": 1400})
    page.context.add_cookies([{"name": "login", "value": cloud.token, "url": cloud.url}])
    page.on("dialog", lambda dialog: dialog.accept())
    taken = [station.command(action="capture")["capture"] for _ in catches[:10]]
    for capture, (belt, truth) in zip(taken, catches, strict=False):
        path = f"stations/s1/captures/{capture}"
        eventually(lambda path=path: cloud.request("GET", f"{path}/photo").ok)
        page.goto(f"{cloud.url}/stations/s1/review?capture={capture}")
        page.wait_for_function("() => document.querySelector('.whole img')?.naturalWidth")
        page.get_by_placeholder("Species").fill(BLUE)
        photo = page.locator(".whole")
        scale = photo.bounding_box()["width"] / belt.shape[1]
        for box in (truth[:2, :4] * scale).tolist():
            photo.click(position={"x": (box[0] + box[2]) / 2, "y": (box[1] + box[3]) / 2})
            page.get_by_role("button", name="Rename").click()
        page.keyboard.press("a")
        eventually(
            lambda path=path: all(c["is_reviewed"] for c in cloud.get(f"{path}/crops")["items"])
        )

    page.get_by_role("link", name="Season").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Reviewed photos").click()
    download.value.save_as(tmp_path / "reviewed.zip")
    result = cli(
        "model", "teach", "reviewed.zip", "--out", "blue.zip", "--steps", STEPS, cwd=tmp_path
    )
    assert result.returncode == 0, result.stderr
    page.get_by_role("link", name="Models").click()
    page.locator("#file").set_input_files(tmp_path / "blue.zip")
    expect(page.get_by_text(f"{BLUE} (new)")).to_be_visible()
    page.get_by_role("button", name="Send to all stations").click()
    eventually(lambda: [o["state"] for o in cloud.get("stations/s1/commands")["items"]] == ["done"])
    for _ in catches[10:]:
        station.command(action="capture")
    assert 3 <= sum(c["counts"].get(BLUE, 0) for c in station.captures()[:3]) <= 7  # Of 6.
