"""The cues' measures of the footage to learn from, one byte each."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.footage import Footage
from jvad.detectors.scene.cues import measures
from jvad.detectors.scene.fields import WINDOW, no_background, observe
from jvad.progress import Advance, bar
from jvad.threads import crowded_items, in_threads
from jvad.video.background import in_background
from jvad.video.chunks import Clip, Picture
from jvad.video.windows import blocks

_CODES_PER_E = 24  # steps of 4%, from 0.005 to 200
_CODE_OF_ONE = 128
_STEP = 2  # the measures are means over five frames, so every other frame says it all


class Stretch(NamedTuple):
    """Unbroken footage."""

    video: str
    frames: np.ndarray
    times: np.ndarray
    codes: np.ndarray  # uint8 [time, channel, rows, columns]

    def part(self, index: slice | np.ndarray) -> "Stretch":
        return Stretch(self.video, self.frames[index], self.times[index], self.codes[index])


def decoded(codes: np.ndarray) -> np.ndarray:
    return np.exp((codes.astype(np.float32) - _CODE_OF_ONE) / _CODES_PER_E)


def divided(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The codes, now int16, of the measures over `levels`."""
    return codes - np.rint(_CODES_PER_E * np.log(levels)).astype(np.int16)


@jax.jit
def _encoded(values: Array) -> Array:
    codes = jnp.log(values[..., ::_STEP]) * _CODES_PER_E + _CODE_OF_ONE
    return jnp.clip(jnp.round(codes), 0, 255).astype(jnp.uint8).transpose(3, 0, 1, 2)


def measure_footage(footage: Footage, picture: Picture) -> list[Stretch]:
    def stretches_of(clip: Clip, advance: Advance) -> list[Stretch]:
        found: list[list[Stretch]] = []
        for piece, fresh in _pieces(footage, clip, picture):
            found += [[]] * fresh
            found[-1].append(piece)
            advance(piece.times[-1] - piece.times[0])
        return [
            Stretch(clip.name, *map(np.concatenate, zip(*(p[1:] for p in pieces), strict=True)))
            for pieces in found
        ]

    crowded = crowded_items({clip: clip.duration_s for clip in footage.clips})
    with bar("Learning", footage.duration_s) as advance:
        by_clip = in_threads(stretches_of, footage.clips, advance, crowded=crowded)
    return [stretch for own in by_clip for stretch in own]


def _pieces(footage: Footage, clip: Clip, picture: Picture) -> Iterator[tuple[Stretch, bool]]:
    with closing(in_background(footage.chunks(clip, picture))) as chunks:
        for block in blocks(chunks, WINDOW):
            if block.fresh:
                background = no_background(picture.width, picture.height)
            background, fields = observe(background, block.data, block.times)
            frames, times = block.frames[::_STEP], block.centre_times[::_STEP]
            codes = np.asarray(_encoded(measures(fields)))[: len(frames)]
            yield Stretch(clip.name, frames, times, codes), block.fresh
