"""The paper's M: MobileNetV2 as the backbone, and its ImageNet weights."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from .blocks import Conv

IMAGENET_WEIGHTS = "timm/mobilenetv2_100.ra_in1k"
IMAGENET_MEAN_RGB = (0.485, 0.456, 0.406)
IMAGENET_STD_RGB = (0.229, 0.224, 0.225)

# Expansion, channels, blocks, stride. The RFB takes the place of the last, 320-channel stage.
STAGES = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2))


class InvertedResidual(nn.Module):
    """MobileNetV2's block: expand, filter each channel, project."""

    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = inputs * expansion
        self.layers = nn.Sequential(
            *([Conv(inputs, wide)] if expansion > 1 else []),
            Conv(wide, wide, 3, stride=stride, groups=wide),
            Conv(wide, outputs, linear=True),
        )
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.residual else self.layers(x)


class MobileNetV2(nn.Module):
    """Takes BGR in 0..1 and gives the maps at strides 8, 16 and 32."""

    channels = (32, 96, 160)

    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv(3, 32, 3, stride=2)
        self.stages = nn.ModuleList()
        inputs = 32
        for expansion, outputs, blocks, stride in STAGES:
            first = InvertedResidual(inputs, outputs, stride, expansion)
            rest = [InvertedResidual(outputs, outputs, 1, expansion) for _ in range(blocks - 1)]
            self.stages.append(nn.Sequential(first, *rest))
            inputs = outputs

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.stem(x)
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return maps[2], maps[4], maps[5]

    def early_layers(self) -> list[nn.Module]:
        """Those up to stride 4: edges and textures, and the dearest to train."""
        return [self.stem, *self.stages[:2]]

    @torch.no_grad()
    def load_imagenet(self) -> None:
        weights = load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))

        def load(layer: Conv, conv: str, norm: str) -> None:
            layer.conv.weight.copy_(weights[f"{conv}.weight"])
            layer.norm.load_state_dict({k: weights[f"{norm}.{k}"] for k in layer.norm.state_dict()})

        load(self.stem, "conv_stem", "bn1")
        for s, stage in enumerate(self.stages):
            for b, block in enumerate(stage.children()):
                layers = [layer for layer in block.modules() if isinstance(layer, Conv)]
                names = ("dw", "pw") if len(layers) == 2 else ("pw", "dw", "pwl")
                for n, (layer, name) in enumerate(zip(layers, names, strict=True), start=1):
                    load(layer, f"blocks.{s}.{b}.conv_{name}", f"blocks.{s}.{b}.bn{n}")

        # Fold ImageNet's normalisation and RGB order into the stem, so that the station hands
        # the network OpenCV's bytes as they are.
        kernel = self.stem.conv.weight / torch.tensor(IMAGENET_STD_RGB).view(1, 3, 1, 1)
        shift = (kernel * torch.tensor(IMAGENET_MEAN_RGB).view(1, 3, 1, 1)).sum((1, 2, 3))
        self.stem.conv.weight.copy_(kernel.flip(1))
        self.stem.norm.get_buffer("running_mean").add_(shift)
