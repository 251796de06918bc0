"""The frames and patches that a fit learns from, in memory that the settings bound."""

from dataclasses import replace

import numpy as np

from jvad.detectors.amdn.config import AmdnConfig
from jvad.detectors.amdn.patches import Patches, PatchGrid
from jvad.detectors.footage import Footage
from jvad.detectors.motion_fields import Fields, motion_fields, moving_pixels
from jvad.detectors.reservoir import Reservoir
from jvad.errors import require
from jvad.progress import bar, warn
from jvad.video.chunks import Picture

SAMPLE_BLOCK_S = 10.0
_FEWEST_MOVING_PATCHES = 100


def sample_frames(
    config: AmdnConfig, footage: Footage, picture: Picture, rng: np.random.Generator
) -> Fields:
    """A fair sample of the frames in which something moves, or of all if nothing does."""
    footage = footage.sample(config.sample_s, SAMPLE_BLOCK_S)
    # Neighbouring frames teach the same thing, so plentiful footage is read at a longer stride.
    frames = sum(
        c.duration_s * min(c.source.info.fps, config.motion.max_fps) for c in footage.clips
    )
    stride = int(np.clip(frames / config.sample_frames, 1, 3 * config.motion.every_frames))
    motion = replace(config.motion, every_frames=stride)
    fewest_pixels = motion.min_moving_share * config.patches.size_px**2
    busy, still = (
        Reservoir(config.sample_frames, rng),
        Reservoir(config.sample_frames // 10 + 1, rng),
    )
    with bar("Measuring motion", footage.duration_s) as advance:
        for clip in footage.clips:
            for chunk in motion_fields(
                footage.chunks(clip, picture), motion, config.patches.shrink
            ):
                moves = moving_pixels(chunk.data).sum() >= fewest_pixels
                (busy if moves else still).add(chunk.data.astype(np.float16))
            advance(clip.duration_s)
    require(busy or still, f"{footage.clips[0].name}: no frame could be read. Give other footage.")
    if not busy:
        warn(f"Nothing moves in part of {footage.clips[0].name}: any motion may count as unusual.")
    return (busy or still).arrays()[0]


def sample_patches(
    config: AmdnConfig,
    frames: Fields,
    grid: PatchGrid,
    count: int,
    rng: np.random.Generator,
    many_scales: bool,
) -> Patches:
    """Up to `count` of the moving patches, shuffled. Still ones stand in if there are too few."""
    chosen = np.stack([grid.moving(fields, config.motion.min_moving_share) for fields in frames])
    if chosen.sum() < _FEWEST_MOVING_PATCHES:
        chosen[:] = True
    chosen.flat[rng.permutation(np.flatnonzero(chosen))[count:]] = False
    parts = [
        grid.cut_at_many_scales(fields, where, rng) if many_scales else grid.cut(fields, where)
        for fields, where in zip((f.astype(np.float32) for f in frames), chosen, strict=True)
    ]
    return rng.permutation(np.concatenate(parts))
