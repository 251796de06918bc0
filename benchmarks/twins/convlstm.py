"""The ConvLSTM autoencoder as one would write it in PyTorch, straight from the layer table."""

import numpy as np
import torch
from torch import nn


class CellTwin(nn.Module):
    def __init__(self, inputs: int, features: int) -> None:
        super().__init__()
        self.features = features
        self.gates = nn.Conv2d(inputs + features, 4 * features, 3, padding=1)

    def forward(self, sequence: list[torch.Tensor]) -> list[torch.Tensor]:
        hidden = memory = torch.zeros_like(sequence[0][:, :1]).expand(-1, self.features, -1, -1)
        hidden = hidden.contiguous(memory_format=torch.channels_last)
        outputs = []
        for frame in sequence:
            i, f, g, o = self.gates(torch.cat([frame, hidden], 1)).chunk(4, 1)
            memory = f.sigmoid() * memory + i.sigmoid() * g.tanh()
            hidden = o.sigmoid() * memory.tanh()
            outputs.append(hidden)
        return outputs


class AutoencoderTwin(nn.Module):
    def __init__(self, conv_widths=(128, 64), cell_widths=(64, 32, 64)) -> None:
        super().__init__()
        outer, inner = conv_widths
        # SAME padding is uneven here, one pixel more after than before. A convolution that pads
        # both sides by the larger amount would start a pixel early, so the input is padded instead.
        self.shrink = nn.ModuleList([nn.Conv2d(1, outer, 11, 4), nn.Conv2d(outer, inner, 5, 2)])
        self.cells = nn.ModuleList(map(CellTwin, (inner, *cell_widths), cell_widths))
        self.enlarge = nn.ModuleList(
            [
                nn.ConvTranspose2d(cell_widths[-1], outer, 5, 2, 1),
                nn.ConvTranspose2d(outer, 1, 11, 4, 3),
            ]
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(width, 1e-3) for width in (outer, inner, outer))
        self.to(memory_format=torch.channels_last)  # the faster layout on a CPU and a GPU

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """[time, window, height, width] to the same."""
        x = windows.flatten(0, 1)[:, None]
        x = self.norms[0](self.shrink[0](nn.functional.pad(x, (3, 4, 3, 4)))).relu()
        x = self.norms[1](self.shrink[1](nn.functional.pad(x, (1, 2, 1, 2)))).relu()
        sequence = list(x.chunk(len(windows)))
        for cell in self.cells:
            sequence = cell(sequence)
        x = self.norms[2](self.enlarge[0](torch.cat(sequence))[..., :-1, :-1]).relu()
        return self.enlarge[1](x)[..., :-1, :-1].reshape(windows.shape)

    def load(self, variables: dict) -> "AutoencoderTwin":
        tensors = {name: torch.tensor(x) for name, x in twin_arrays(variables).items()}
        self.load_state_dict(tensors)
        return self


def twin_arrays(variables: dict) -> dict[str, np.ndarray]:
    """Linen variables, or gradients under "params", with the twin's names and axes."""
    arrays = {}
    for module, leaves in variables["params"].items():
        name = module.replace("_", ".")
        if "scale" in leaves:
            weight = leaves["scale"]
        elif "kernel" in leaves:
            weight = np.transpose(leaves["kernel"], (3, 2, 0, 1))
        else:
            name += ".gates"
            joined = np.concatenate([leaves["input_kernel"], leaves["state_kernel"]], axis=2)
            weight = joined.transpose(3, 2, 0, 1)
        arrays |= {f"{name}.weight": weight, f"{name}.bias": leaves["bias"]}
    for module, leaves in variables.get("batch_stats", {}).items():
        name = module.replace("_", ".")
        arrays |= {f"{name}.running_{statistic}": x for statistic, x in leaves.items()}
    return {name: np.array(x) for name, x in arrays.items()}
