"""ResNet and CBAM in plain PyTorch. Without CBAM its state dict has timm's keys, less `fc`."""

import torch
from torch import nn
from torch.nn import functional

BLOCKS_PER_STAGE = {6: (1, 1), 18: (2, 2, 2, 2), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}


class CbamTwin(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.squeeze = nn.Linear(channels, channels // 16)
        self.excite = nn.Linear(channels // 16, channels)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x):
        pools = (x.mean((2, 3)), functional.adaptive_max_pool2d(x, 1).flatten(1))
        logits = sum(self.excite(self.squeeze(pool).relu()) for pool in pools)
        x = x * (2 * logits.sigmoid())[:, :, None, None]
        pools = torch.cat([x.mean(1, keepdim=True), x.max(1, keepdim=True).values], 1)
        return x * (2 * self.spatial(pools).sigmoid())


class BlockTwin(nn.Module):
    def __init__(self, inputs, width, stride, bottleneck, cbam):
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            units = [(inputs, width, 1, 1), (width, width, 3, stride), (width, self.outputs, 1, 1)]
        else:
            units = [(inputs, width, 3, stride), (width, width, 3, 1)]
        self.units = len(units)
        for number, unit in enumerate(units, 1):
            self.add_module(f"conv{number}", convolution(*unit))
            self.add_module(f"bn{number}", nn.BatchNorm2d(unit[1]))
        self.downsample = nn.Identity()
        if stride != 1 or inputs != self.outputs:
            self.downsample = nn.Sequential(
                convolution(inputs, self.outputs, 1, stride), nn.BatchNorm2d(self.outputs)
            )
        self.cbam = CbamTwin(self.outputs) if cbam else nn.Identity()

    def forward(self, inputs):
        x = inputs
        for number in range(1, self.units + 1):
            x = getattr(self, f"bn{number}")(getattr(self, f"conv{number}")(x))
            if number < self.units:
                x = x.relu_()
        return (self.cbam(x) + self.downsample(inputs)).relu_()


class ResNetTwin(nn.Module):
    """Normalised NCHW pictures to pooled features."""

    def __init__(self, depth, cbam=False, channels=3):
        super().__init__()
        self.conv1 = convolution(channels, 64, 7, 2)
        self.bn1 = nn.BatchNorm2d(64)
        self.outputs = 64
        for stage, count in enumerate(BLOCKS_PER_STAGE[depth]):
            blocks = []
            for index in range(count):
                stride = 2 if stage > 0 and index == 0 else 1
                blocks.append(BlockTwin(self.outputs, 64 * 2**stage, stride, depth >= 50, cbam))
                self.outputs = blocks[-1].outputs
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))

    def forward(self, x):
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        for name, stage in self.named_children():
            if name.startswith("layer"):
                x = stage(x)
        return x.mean((2, 3))


def convolution(inputs, outputs, window, stride):
    return nn.Conv2d(inputs, outputs, window, stride, window // 2, bias=False)


def tensors_of(twin):
    """A copy of the state dict, as a checkpoint would hold it."""
    return {name: tensor.numpy().copy() for name, tensor in twin.state_dict().items()}
