"""The training kit, on a few drawn photos."""

import copy
import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from running import cli

from station.errors import StationError
from station.sim.drawing import draw_belt
from station.sim.world import Insect
from station.vision.boxes import overlaps
from station.vision.bundle import load_bundle
from station.vision.detection import Detection
from station.vision.detector import Detector
from station.vision.network import Network
from station.vision.photo import jpeg_bytes
from station_models import augment, runs, train
from station_models.ablate import verdict
from station_models.dataset import Labelled
from station_models.evaluate import Trial, accuracy_of, try_model
from station_models.export import float_bundle, float_convolutions
from station_models.formats import sound_dataset
from station_models.leaf_views import Leaf, leaf_view, plain_backdrop
from station_models.loss import detection_loss
from station_models.mixture import load_mixture
from station_models.recipe import PRESETS, Recipe
from station_models.report import html_report
from station_models.rounding import LEVELS, round_weights
from station_models.weights import load_weights

TINY = Recipe(epochs=2, batch=3, crop_px=128, teacher=False)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """Photos sorted by species, then boxed by `station model label`."""
    home = tmp_path_factory.mktemp("drawn")
    (sorted_photos := home / "sorted" / "other_insect").mkdir(parents=True)
    for seed in range(6):
        belt = draw_belt([Insect(0.5, 0.5, seed)])
        (sorted_photos / f"{seed}.jpg").write_bytes(jpeg_bytes(belt[1360:1680, 1868:2188]))
    result = cli("model", "label", home / "sorted", "--out", home / "set")
    assert "6 of 6 photos are model-labelled" in result.stdout
    for kind in ("images", "labels"):
        shutil.copytree(home / "set" / kind / "train", home / "set" / kind / "val")
    return home / "set"


def test_a_user_can_train_export_evaluate_and_detect(drawn, tmp_path):
    run, bundle = tmp_path / "run", tmp_path / "mine"
    for arguments in (
        ["train", drawn, "--out", run, "--from", "pests", "--epochs", 1, "--batch", 4],
        ["export", run / "weights.safetensors", drawn, "--out", bundle, "--margin", 1],
        ["evaluate", drawn, "--model", bundle, "--split", "train", "--record"],
    ):
        result = cli("model", *arguments)
        assert result.returncode == 0, result.stderr
    assert set(load_bundle(str(bundle)).manifest.accuracy) == {"set val", "set train"}
    photo = next((drawn / "images" / "train").iterdir())
    assert json.loads(cli("detect", "--json", photo, "--model", bundle).stdout)["model"] == "mine"


def test_a_model_made_from_leaves_is_a_leaf_model(drawn, tmp_path):
    options = ["--from", "leaves", "--px", 96, "--epochs", 1, "--batch", 4, "--no-teacher"]
    assert cli("model", "train", drawn, "--out", tmp_path, *options).returncode == 0
    manifest = float_bundle(load_weights(tmp_path / "weights.safetensors")).manifest
    assert (manifest.subject, manifest.input_px) == ("leaves", 96)


def test_a_lab_backdrop_is_replaced_and_each_box_still_holds_a_leaf():
    picture = np.full((256, 256, 3), grey := (150, 130, 140), np.uint8)
    picture[:, 80:180] = (40, 200, 60)
    leaf = Leaf(Labelled(picture, np.array([[80, 0, 180, 256, 3]], np.float32)), None)
    leaf = replace(leaf, backdrop=plain_backdrop(picture))
    views = [leaf_view(np.random.default_rng(seed), [leaf], 128) for seed in range(60)]
    assert np.mean([(view.picture == grey).all(2).mean() for view in views]) < 0.15
    for view in views:
        for x1, y1, x2, y2, _ in view.truth.round().astype(int):
            assert (view.picture[y1:y2, x1:x2] == (40, 200, 60)).all(2).mean() > 0.15


def test_the_loss_teaches_a_box_that_the_stations_decoder_reads_back():
    picture = np.full((128, 128, 3), 220, np.uint8)
    truth = np.array([[20, 50, 90, 84, 3]], np.float32)
    picture[50:84, 20:90] = 30
    batch = torch.from_numpy(picture).permute(2, 0, 1)[None].repeat(2, 1, 1, 1) / 255
    network = train.starting_network(Recipe(), list("abcde"), "scratch")
    optimizer = torch.optim.AdamW(network.parameters(), 2e-3)
    for _ in range(120):
        optimizer.zero_grad()
        sum(detection_loss(network(batch), [torch.from_numpy(truth)] * 2, 128).values()).backward()
        optimizer.step()
    torch.optim.swa_utils.update_bn([batch], network)

    bundle = float_bundle(network)
    assert float_convolutions(bundle.onnx) > 100
    cells = Network(bundle).look(picture, 0.01)
    best = cells[cells.found.argmax(keepdims=True)]
    assert overlaps(best.boxes, truth[:, :4]) > 0.8
    assert best.odds.argmax() == 3


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "CHECKPOINT_STEPS", 2)
    mixture, steps = load_mixture([sound_dataset(drawn)], [], TINY), []

    def run(folder, stop_at=None, recipe=TINY):
        def report(standing, _):
            steps.append(standing.step)
            if standing.step == stop_at:
                raise KeyboardInterrupt

        network = train.starting_network(recipe, mixture.classes, "scratch")
        return load_weights(
            train.train(network, mixture, recipe, "scratch", tmp_path / folder, report, None)
        )

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=3)
    resumed = run("broken")
    assert steps == [1, 2, 3, 3, 4]
    torch.testing.assert_close(resumed.state_dict(), run("unbroken").state_dict())
    with pytest.raises(StationError, match="another run"):
        run("broken", recipe=replace(TINY, seed=1))


@given(st.integers(0, 2**32), st.floats(0.3, 2))
def test_boxes_and_hints_turn_with_the_picture(seed, scale):
    picture, hints = np.zeros((240, 320, 3), np.uint8), np.zeros((60, 80, 1), np.float32)
    cv2.ellipse(picture, (200, 80), (60, 40), 0, 0, 360, (255,) * 3, cv2.FILLED)
    hints[:] = picture[2::4, 2::4, :1]
    photo = Labelled(picture, np.array([[140, 40, 260, 120, 0]], np.float32), hints)
    view = augment.view(np.random.default_rng(seed), photo, (896, 896), scale, on_insect=True)
    white = view.picture[..., 0] > 200
    x, y, width, height = cv2.boundingRect(white.astype(np.uint8))
    assert view.truth[0, :4] == pytest.approx([x, y, x + width, y + height], abs=3)
    hinted, shown = view.hints[..., 0] > 0, white[8::16, 8::16]
    assert (hinted != shown).sum() <= 3 + 0.2 * shown.sum()


def test_rounded_filters_lie_on_the_grid_and_keep_their_sums():
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(16, 8, 3)
    before = conv.weight.detach().clone()
    round_weights(conv)
    step = before.abs().amax((1, 2, 3), keepdim=True) / LEVELS
    counts = conv.weight.detach() / step
    torch.testing.assert_close(counts, counts.round())
    assert (counts - before / step).sum((1, 2, 3)).abs().max() <= 0.501


def test_ap_counts_misses_and_false_alarms():
    moth, alarm = Detection("moth", 0.5, (0, 0, 10, 10)), Detection("moth", 0.9, (50, 50, 60, 60))

    def scored(*found):
        accuracy = accuracy_of([Trial(None, [moth], boxes, boxes) for boxes in found])
        return pytest.approx((accuracy.map50, accuracy.count_error), abs=0.01)

    assert scored([moth], [moth]) == (1, 0)
    assert scored([moth], []) == (0.5, 0.5)
    assert scored([alarm, moth], [moth]) == (2 / 3, 0.5)
    assert scored([], []) == (0, 1)


def test_transfer_keeps_known_classes_and_a_frozen_backbone(drawn, tmp_path):
    shipped = load_weights("pests")
    network = train.starting_network(Recipe(), ["weevil", "other_insect"], "pests")
    known = shipped.heads[0].classes.weight[shipped.classes.index("other_insect")]
    torch.testing.assert_close(network.heads[0].classes.weight[1], known)

    recipe = replace(TINY, frozen_epochs=TINY.epochs, freeze_early_layers=False)
    mixture = load_mixture([sound_dataset(drawn)], [], recipe)
    tuned = load_weights(runs.run(recipe, "pests", mixture, [], tmp_path))
    torch.testing.assert_close(tuned.backbone.state_dict(), shipped.backbone.state_dict())
    assert not torch.equal(tuned.heads[0].sides.weight, shipped.heads[0].sides.weight)


def test_with_patience_a_run_stops_early_and_keeps_its_best(drawn, tmp_path):
    recipe = replace(PRESETS["pest-paper"], input_px=64, crop_px=64, batch=3, patience=2)
    mixture = load_mixture([sound_dataset(drawn)], [], recipe)
    scores, seen = iter([0.1, 0.5, 0.4, 0.5]), []

    def validate(network):
        seen.append(copy.deepcopy(network.state_dict()))
        return next(scores)

    network = train.starting_network(recipe, mixture.classes, "scratch")
    weights = train.train(network, mixture, recipe, "scratch", tmp_path, lambda *_: None, validate)
    assert len(seen) == 4
    torch.testing.assert_close(load_weights(weights).state_dict(), seen[1])


def test_ablation_trains_the_base_and_the_full_network(drawn, tmp_path):
    options = ["--ends-only", "--repeats", 2, "--epochs", 0.1, "--batch", 2, "--no-teacher"]
    result = cli("model", "ablate", drawn, "--out", tmp_path, *options)
    assert [line.split()[:2] for line in result.stdout.splitlines()[-2:]] == [
        ["fast", "scratch"],
        ["fast+R+M+S", "imagenet"],
    ], result.stderr
    assert len(list(tmp_path.glob("*/weights.safetensors"))) == 4


def test_a_verdict_has_students_interval_and_pairs_its_runs():
    found = verdict([0.52, 0.63, 0.74], base=[0.5, 0.6, 0.7])
    assert (found.mean, found.gain) == pytest.approx((0.63, 0.03))
    assert found.margin == pytest.approx(4.303 * 0.11 / 3**0.5, abs=1e-3)
    assert found.p_value == pytest.approx(0.035, abs=1e-3)


def test_the_report_shows_mistakes_and_keeps_names_as_text(drawn, tmp_path):
    detector = Detector(load_bundle("pests"))
    first, *rest = try_model(detector, sound_dataset(drawn), "val")
    wrong = replace(first, truth=[Detection("<b>grub", 1, (0, 0, 20, 20))])
    page = html_report(detector.manifest, {"drawn": [wrong, *rest]}, load_weights("pests"))
    assert "Misses (1)" in page
    assert "False alarms (1)" in page
    assert "&lt;b&gt;grub" in page
    assert page.count('<img class="heat"') == 6
