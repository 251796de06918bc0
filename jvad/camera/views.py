"""Telling cameras apart by what they see."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from jvad.camera.looks import THUMBNAIL, Looks
from jvad.camera.watch import Camera
from jvad.errors import InputError
from jvad.video.chunks import Clip, Picture
from jvad.video.source import Span

_SAME_VIEW = 0.4
_SAME_LOOK = 0.75
_LOST_BELOW = 0.3
_MAX_LOOKS = 64
_GLANCES = 256  # over all clips; each gets at least one
_GLANCE_EVERY_S = 20.0
_GLANCE = Picture(4 * THUMBNAIL.width, 4 * THUMBNAIL.height, max_fps=1)


def glance(clip: Clip, count: int) -> np.ndarray:
    """Log-brightness thumbnails of up to `count` moments spread over the clip."""
    spans = clip.bounded_spans or list(clip.spans)
    ends = np.cumsum([end_s - start_s for start_s, end_s in spans])
    width_s = 1.5 / clip.source.info.fps
    moments = []
    for offset_s in np.arange(min(count, math.ceil(ends[-1] / width_s))) * (ends[-1] / count):
        index = int(np.searchsorted(ends, offset_s, side="right"))
        start_s = spans[index].end_s - (ends[index] - offset_s)
        moments.append(Span(start_s, start_s + width_s))
    pictures = []
    with suppress(InputError):  # the scan reports damage
        for chunk in replace(clip, spans=tuple(moments)).chunks(_GLANCE, size=1):
            pictures.append(chunk.data[0])
    if not pictures:
        return np.zeros((1, THUMBNAIL.height, THUMBNAIL.width), np.float32)
    return Looks.of(np.stack(pictures)).brightness


def find_views(clips: Sequence[Clip], apart: bool) -> list[tuple[Camera, list[Clip]]]:
    """Each camera with its clips, or if not `apart`, one that knows all their looks.

    Looks that are alike belong together, so dusk links day to night. A look that only interrupts
    a clip, such as that of a moved camera, belongs to no view.
    """
    fewest, most = math.ceil(8 / len(clips)), max(_GLANCES // len(clips), 1)
    glances = [
        glance(clip, int(np.clip(clip.duration_s / _GLANCE_EVERY_S, fewest, most)))
        for clip in clips
    ]
    distinct = _Distinct()
    seen = [[distinct.file(one) for one in thumbnails] for thumbnails in glances]
    looks = Looks.from_brightness(np.stack(distinct.kept))
    group = _linked(looks)
    owners = [_owner([group[look] for look in row if not looks.blank[look]]) for row in seen]
    known = Counter(owner for owner in owners if owner is not None)
    commonest = known.most_common(1)[0][0] if known else None
    members: dict[int | None, list[int]] = {}
    for index, owner in enumerate(owners):
        members.setdefault(owner if apart and owner is not None else commonest, []).append(index)
    views = []
    for indices in members.values():
        every = [look for index in indices for look in seen[index]]
        own = [look for index in indices for look in seen[index] if group[look] == owners[index]]
        ranked = [look for look, _ in Counter(own or every).most_common()]
        # With few looks that recur, there is no fixed background to lose sight of.
        steady = len(own) >= max(len(every) / 3, 3) and len(ranked) <= _MAX_LOOKS
        camera = Camera(looks[ranked[:_MAX_LOOKS]], _LOST_BELOW if steady else 0.0)
        views.append((camera, [clips[index] for index in indices]))
    return views


def best_view(cameras: Sequence[Camera], clip: Clip) -> int:
    """Which of the cameras most likely took this clip."""
    seen = Looks.from_brightness(glance(clip, 3))
    return int(np.argmax([seen.similarity(camera.looks).max(axis=1).mean() for camera in cameras]))


class _Distinct:
    """Keeps one of each look."""

    def __init__(self) -> None:
        self.kept: list[np.ndarray] = []
        self._layouts: list[np.ndarray] = []

    def file(self, thumbnail: np.ndarray) -> int:
        layout = Looks.from_brightness(thumbnail[None]).layout[0]
        similarity = [float(layout @ other) for other in self._layouts]
        if similarity and (max(similarity) > _SAME_LOOK or len(self.kept) == 4 * _GLANCES):
            return int(np.argmax(similarity))
        self.kept.append(thumbnail)
        self._layouts.append(layout)
        return len(self.kept) - 1


def _linked(looks: Looks) -> np.ndarray:
    """A group number for each look: the least index that a chain of like looks reaches."""
    alike = (looks.similarity(looks) > _SAME_VIEW) & ~looks.blank & ~looks.blank[:, None]
    group = np.arange(len(looks))
    while (group != (lower := np.where(alike, group, group[:, None]).min(axis=1))).any():
        group = lower
    return group


def _owner(groups: list[int]) -> int | None:
    """The view that a clip starts in, passing over any that it shows only briefly."""
    counts = Counter(groups)
    return next((group for group in groups if counts[group] > len(groups) / 5), None)
