"""I3D in plain PyTorch, with the tensor names of piergiaj/pytorch-i3d."""

import torch
from torch import nn
from torch.nn import functional

BLOCKS = {
    "Mixed_3b": (192, 64, 96, 128, 16, 32, 32),
    "Mixed_3c": (256, 128, 128, 192, 32, 96, 64),
    "Mixed_4b": (480, 192, 96, 208, 16, 48, 64),
    "Mixed_4c": (512, 160, 112, 224, 24, 64, 64),
    "Mixed_4d": (512, 128, 128, 256, 24, 64, 64),
    "Mixed_4e": (512, 112, 144, 288, 32, 64, 64),
    "Mixed_4f": (528, 256, 160, 320, 32, 128, 128),
    "Mixed_5b": (832, 256, 160, 320, 32, 128, 128),
    "Mixed_5c": (832, 384, 192, 384, 48, 128, 128),
}


def pad_same(x, window, stride):
    """TensorFlow's SAME: any odd cell goes at the end. Zeros suit pooling too, after a ReLU."""
    widths = []
    for size, w, s in zip(x.shape[:1:-1], window[::-1], stride[::-1], strict=True):
        total = max((-(-size // s) - 1) * s + w - size, 0)
        widths += [total // 2, total - total // 2]
    return functional.pad(x, widths)


def pool(x, window, stride):
    return functional.max_pool3d(pad_same(x, window, stride), window, stride)


class Unit(nn.Module):
    def __init__(self, inputs, outputs, window=1, stride=1):
        super().__init__()
        padding = window // 2 if stride == 1 else 0
        self.conv3d = nn.Conv3d(inputs, outputs, window, stride, padding, bias=False)
        self.bn = nn.BatchNorm3d(outputs, eps=1e-3)

    def forward(self, x):
        if self.conv3d.stride[0] > 1:
            x = pad_same(x, self.conv3d.kernel_size, self.conv3d.stride)
        return self.bn(self.conv3d(x)).relu()


class Mixed(nn.Module):
    def __init__(self, inputs, a, b, c, d, e, f):
        super().__init__()
        self.b0, self.b3b = Unit(inputs, a), Unit(inputs, f)
        self.b1a, self.b1b = Unit(inputs, b), Unit(b, c, 3)
        self.b2a, self.b2b = Unit(inputs, d), Unit(d, e, 3)

    def forward(self, x):
        pooled = functional.max_pool3d(x, 3, 1, 1)
        branches = self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(pooled)
        return torch.cat(branches, dim=1)


class I3DTwin(nn.Module):
    """[clip, channel, time, height, width] to [clip, 1024], with random weights and statistics."""

    def __init__(self, channels):
        super().__init__()
        self.Conv3d_1a_7x7 = Unit(channels, 64, 7, 2)
        self.Conv3d_2b_1x1 = Unit(64, 64)
        self.Conv3d_2c_3x3 = Unit(64, 192, 3)
        for name, widths in BLOCKS.items():
            self.add_module(name, Mixed(*widths))
        self.logits = nn.ModuleDict({"conv3d": nn.Conv3d(1024, 400, 1)})  # held, never run
        for unit in self.modules():
            if isinstance(unit, Unit):
                # PyTorch's own initialisation lets the input fade, and then any port would agree.
                nn.init.kaiming_normal_(unit.conv3d.weight)
                for tensor in (unit.bn.weight, unit.bn.running_var):
                    nn.init.uniform_(tensor, 0.7, 1.3)
                for tensor in (unit.bn.bias, unit.bn.running_mean):
                    nn.init.normal_(tensor, std=0.1)

    def forward(self, x):
        x = pool(self.Conv3d_1a_7x7(x), (1, 3, 3), (1, 2, 2))
        x = pool(self.Conv3d_2c_3x3(self.Conv3d_2b_1x1(x)), (1, 3, 3), (1, 2, 2))
        for name in BLOCKS:
            if name == "Mixed_4b":
                x = pool(x, (3, 3, 3), (2, 2, 2))
            if name == "Mixed_5b":
                x = pool(x, (2, 2, 2), (2, 2, 2))
            x = self.get_submodule(name)(x)
        return x.mean(dim=(2, 3, 4))
