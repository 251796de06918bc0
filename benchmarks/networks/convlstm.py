"""The ConvLSTM autoencoder at the paper's size: a training step, and scoring a video."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import optax
import torch

from benchmarks.comparison import Comparison, Setup, scoring, training
from benchmarks.twins.convlstm import AutoencoderTwin
from jvad.detectors.convlstm.learning import CELL_PIXELS, NetworkConfig, cell_errors, make_task

PAPER = NetworkConfig("frames", window_frames=4, conv_widths=(128, 64), cell_widths=(64, 32, 64))
TINY = NetworkConfig("frames", window_frames=2, conv_widths=(4, 4), cell_widths=(4,))


def comparisons(setup: Setup) -> Iterator[Comparison]:
    network, side = (TINY, 16) if setup.tiny else (PAPER, 224)
    on_gpu, length = setup.device == "cuda", network.window_frames
    batch_size, scored = (16, 64) if on_gpu else (4, 16)
    generator = np.random.default_rng(0)
    mean_image = 255 * generator.random((side, side), np.float32)
    task = make_task(network, mean_image, optax.adam(1e-3), seed=0)
    twin = AutoencoderTwin(network.conv_widths, network.cell_widths).load(task.variables)
    twin_mean = setup.tensors(mean_image)

    def twin_residuals(module: torch.nn.Module, batch: torch.Tensor) -> torch.Tensor:
        windows = (batch.transpose(0, 1) - twin_mean) / 255
        return module(windows).float() - windows

    yield training(
        f"convlstm train, {batch_size} windows",
        setup,
        task,
        generator.integers(256, size=(batch_size, length, side, side), dtype=np.uint8),
        twin,
        lambda module, batch: twin_residuals(module, batch).square().mean(),
        lambda parameters: torch.optim.Adam(parameters, 1e-3, fused=True),
    )

    def twin_errors(module: torch.nn.Module, pictures: torch.Tensor) -> torch.Tensor:
        windows = pictures.unfold(0, length, 1).movedim(-1, 1)
        # On a CPU the twin is fastest with few windows at a time, which stay in the cache.
        parts = windows.split(scored if on_gpu else 2)
        squares = torch.cat([twin_residuals(module, part).square().mean(0) for part in parts])
        return torch.nn.functional.avg_pool2d(squares, CELL_PIXELS) * 255**2

    pictures = generator.integers(256, size=(scored + length - 1, side, side), dtype=np.uint8)
    name = f"convlstm score, {scored} windows"
    errors, arguments = (
        partial(cell_errors, network, setup.dtype),
        (task.variables, mean_image, pictures),
    )
    yield scoring(name, setup, errors, arguments, twin, twin_errors, pictures)
