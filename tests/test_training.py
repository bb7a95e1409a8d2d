"""The training kit, on a few drawn photos."""

import json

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
from station.vision.bundle import Bundle, load_bundle
from station.vision.network import Network
from station.vision.photo import jpeg_bytes
from station_models import augment, train
from station_models.blocks import ConvSWS
from station_models.dataset import Labelled, read_truth
from station_models.evaluate import average_precisions
from station_models.export import float_convolutions, float_onnx
from station_models.loss import detection_loss
from station_models.mixture import load_mixture
from station_models.network import RmsYolo
from station_models.rounding import LEVELS, round_weights
from station_models.weights import load_weights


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
        (home / "set" / kind / "val").symlink_to("train")
    return home / "set"


def test_a_user_can_train_export_evaluate_and_detect(drawn, tmp_path):
    run, bundle = tmp_path / "run", tmp_path / "mine"
    for arguments in (
        ["train", drawn, "--out", run, "--steps", 3, "--batch", 4],
        ["export", run / "weights.safetensors", drawn, "--out", bundle, "--margin", 1],
        ["evaluate", drawn, "--model", bundle, "--split", "train", "--record"],
    ):
        result = cli("model", *arguments)
        assert result.returncode == 0, result.stderr
    assert set(load_bundle(str(bundle)).manifest.accuracy) == {"set val", "set train"}
    photo = next((drawn / "images" / "train").iterdir())
    assert json.loads(cli("detect", "--json", photo, "--model", bundle).stdout)["model"] == "mine"


def test_the_loss_teaches_a_box_that_the_stations_decoder_reads_back():
    torch.manual_seed(0)
    picture = np.full((128, 128, 3), 220, np.uint8)
    truth = np.array([[20, 50, 90, 84, 3]], np.float32)
    picture[50:84, 20:90] = 30
    batch = torch.from_numpy(picture).permute(2, 0, 1)[None].repeat(2, 1, 1, 1) / 255
    network = RmsYolo(10)
    optimizer = torch.optim.AdamW(network.parameters(), 2e-3)
    for _ in range(120):
        optimizer.zero_grad()
        sum(detection_loss(network(batch), [torch.from_numpy(truth)] * 2, 128).values()).backward()
        optimizer.step()
    torch.optim.swa_utils.update_bn([batch], network)

    onnx = float_onnx(network)
    assert float_convolutions(onnx) > 100
    cells = Network(Bundle(load_bundle("pests").manifest, onnx)).look(picture, 0.01)
    best = cells[cells.found.argmax(keepdims=True)]
    assert overlaps(best.boxes, truth[:, :4]) > 0.8
    assert best.odds.argmax() == 3


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "CHECKPOINT_STEPS", 2)
    mixture, recipe = load_mixture([drawn], []), train.Recipe(steps=4, batch=2, crop_px=96)

    def run(folder, stop_at=None):
        def report(step, _):
            steps.append(step)
            if step == stop_at:
                raise KeyboardInterrupt

        torch.manual_seed(0)
        return load_weights(train.train(RmsYolo(10), mixture, recipe, tmp_path / folder, report))[0]

    steps = []
    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=3)
    resumed = run("broken")
    assert steps == [1, 2, 3, 3, 4]
    torch.testing.assert_close(resumed.state_dict(), run("unbroken").state_dict())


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


def test_conv_sws_raises_what_stands_out_from_its_slice():
    features = torch.zeros(1, 4, 8, 8)
    features[..., 1, 1] = 5
    salience = ConvSWS(4, 4).salience(features)[0, 0]
    assert salience[1, 1] > 0.99 > 0.6 > salience[0, 0]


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
    truth = [(0, "moth", [0, 0, 10, 10], 1), (1, "moth", [0, 0, 10, 10], 1)]
    false_alarm = (0, "moth", [50, 50, 60, 60], 2)
    assert average_precisions(truth, truth, 2) == {"moth": 1}
    assert average_precisions(truth, truth[:1], 2)["moth"] == pytest.approx(0.5, abs=0.01)
    assert average_precisions(truth, [*truth, false_alarm], 2)["moth"] == pytest.approx(
        2 / 3, abs=0.01
    )
    assert average_precisions(truth, [], 2) == {"moth": 0}


def test_a_bad_label_is_named_by_file_and_line(tmp_path):
    (labels := tmp_path / "labels" / "train").mkdir(parents=True)
    (labels / "a.txt").write_text("\ufeff0 .5 .5 .2 .2\r\n\r\n0 .5 oops\r\n")
    with pytest.raises(StationError, match=r"a\.txt, line 3"):
        read_truth(tmp_path / "images" / "train" / "a.jpg", 100, 100)
