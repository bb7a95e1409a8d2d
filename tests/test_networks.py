"""The family of networks."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from station.vision.network import Network
from station_models.ablate import combinations
from station_models.design import parse_design
from station_models.export import float_bundle, int8_bundle
from station_models.network import Yolo
from station_models.pest_blocks import SlicedSimAM

# The leaf paper's ablation table: millions of parameters and GFLOPs, at 4 classes and 640 px.
PUBLISHED = {
    "yolo11n": (2.58, 6.3),
    "yolo11n+AFE": (2.85, 7.6),
    "yolo11n+ADown": (2.10, 5.1),
    "yolo11n+CAS": (2.62, 6.3),
    "yolo11n+AFE+ADown": (2.30, 6.4),
    "yolo11n+AFE+CAS": (2.88, 7.6),
    "yolo11n+ADown+CAS": (2.14, 5.2),
    "yolo11n+AFE+ADown+CAS": (2.36, 6.4),
}


def size_of(design, classes, side_px):
    """Millions of parameters with BatchNorm folded in, and GFLOPs of the convolutions."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network = Yolo(design, [""] * classes, side_px).eval()
        network(torch.zeros(1, 3, side_px, side_px))
    folded = sum(m.num_features for m in network.modules() if isinstance(m, nn.BatchNorm2d))
    parameters = sum(p.numel() for p in network.parameters()) - folded
    return parameters / 1e6, counter.get_flop_counts()["Global"][torch.ops.aten.convolution] / 1e9


@pytest.mark.parametrize("name", PUBLISHED)
def test_sizes_match_the_published_table(name):
    within = 0.01 if name == "yolo11n" else 0.05
    assert size_of(parse_design(name), 4, 640) == pytest.approx(PUBLISHED[name], rel=within)


def test_an_ablation_has_all_eight_networks_and_each_is_another():
    leaves = combinations(parse_design("yolo11n+cas+afe+adown"), ends_only=False)
    assert [str(design) for design in leaves] == list(PUBLISHED)
    for full in ("fast+R+M+S", "yolo11n+R+M+S"):
        designs = combinations(parse_design(full), ends_only=False)
        assert len({repr(Yolo(design, ["moth"], 320)) for design in designs}) == 8


@pytest.mark.parametrize("name", ["yolo11n+R+M+S", "yolo11n+AFE+ADown+CAS", "fast+M+AFE+ADown+CAS"])
def test_each_kind_of_block_exports_for_any_shape_and_in_int8(name):
    torch.manual_seed(0)
    network = Yolo(parse_design(name), ["moth"], 320)
    for head in network.heads:
        torch.nn.init.zeros_(head.sides.weight)  # So that no box is too thin to be kept.
    picture = np.random.default_rng(0).integers(0, 256, (96, 160, 3), np.uint8)
    pixels = torch.from_numpy(picture).permute(2, 0, 1)[None] / 255
    torch.optim.swa_utils.update_bn([torch.rand(4, 3, 192, 192)], network)
    expected = torch.cat([level.found.flatten() for level in network.eval()(pixels)]).sigmoid()

    found = Network(float_bundle(network)).look(picture, 1e-9).found
    assert found == pytest.approx(expected.detach().numpy(), rel=0.02)
    assert len(Network(int8_bundle(network, [picture])).look(picture, 1e-9)) == len(found)


def test_sliced_simam_raises_what_stands_out_from_its_own_slice():
    features = torch.ones(1, 4, 8, 10)
    features[..., 1, 1] = 5
    weights = (SlicedSimAM()(features) / features)[0, 0]
    assert weights[1, 1] > 0.99
    assert weights[0, 0] < 0.55
    assert weights[7, 9] == 0.5
