"""A generated street, with events planted in it: for the demo, tests and false-alarm benchmarks.

People walk left on the far side of a path and right on the near side. Nobody goes on the lawn.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Literal, NamedTuple

import cv2
import numpy as np

from jvad.video.source import (
    WHOLE,
    Frame,
    Gap,
    Info,
    Source,
    Span,
    evenly_timed,
    fingerprint_of,
    resized,
)

Kind = Literal["runner", "wrong way", "van", "bright coat", "trespasser", "bag"]
Colour = tuple[int, int, int]

_FAR_LANE, _NEAR_LANE, _LAWN = 0.60, 0.88, 0.24  # where feet are, in picture heights
_WALK = 0.075  # picture widths a second, at the near lane
_ARRIVAL_S = 2.5  # each lane may get a new walker this often
_CROSSING_S = 40.0  # the slowest walker is gone by then
_SUBPIXEL_BITS = 4


class Planted(NamedTuple):
    kind: Kind
    start_s: float
    duration_s: float = 6.0


class _Thing(NamedTuple):
    """At `x` at `at_s`; all in fractions of the picture."""

    shape: Literal["person", "van", "bag"]
    at_s: float
    x: float
    feet: float
    speed: float
    colour: Colour
    build: float = 1.0

    def box(self, time_s: float) -> tuple[float, float, float, float]:
        width, height = {"person": (0.035, 0.2), "van": (0.24, 0.27), "bag": (0.04, 0.07)}[
            self.shape
        ]
        scale = _nearness(self.feet) * self.build
        x = self.x + self.speed * (time_s - self.at_s)
        return x - width * scale / 2, self.feet - height * scale, width * scale, height * scale


def _nearness(feet: float) -> float:
    return 0.4 + 0.6 * feet / _NEAR_LANE


@dataclass(frozen=True)
class Street(Source):
    """`seed` gives the passers-by and the noise; `place` gives the fixed background."""

    name: str
    duration_s: float
    events: tuple[Planted, ...] = ()
    seed: int = 0
    place: int = 0
    width: int = 384
    height: int = 256
    fps: float = 10.0

    @property
    def location(self) -> str:
        return ""

    @property
    def info(self) -> Info:
        return Info(self.width, self.height, self.fps, self.duration_s)

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self)

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        for number, time_s in evenly_timed(round(self.duration_s * self.fps), self.fps, spans):
            yield Frame(number, time_s, partial(self._render, time_s))

    def pictures(self) -> Iterator[np.ndarray]:
        """Every frame, in RGB."""
        for _, time_s in evenly_timed(round(self.duration_s * self.fps), self.fps, WHOLE):
            yield self._render(time_s, self.width, self.height, True)

    def box(self, event: Planted, time_s: float) -> tuple[float, ...]:
        """Where a planted thing is: x, y, width and height in pixels."""
        return tuple(np.multiply(_planted(event).box(time_s), (self.width, self.height) * 2))

    def _render(self, time_s: float, width: int, height: int, colour: bool) -> np.ndarray:
        noisy = self._noisy_grounds
        picture = noisy[hash((self.seed, round(time_s * self.fps))) % len(noisy)].copy()
        slots = range(int((time_s - _CROSSING_S) // _ARRIVAL_S), int(time_s // _ARRIVAL_S) + 1)
        things = [walker for slot in slots for walker in _walkers(self.seed, slot)]
        things += [_planted(e) for e in self.events if 0 <= time_s - e.start_s < e.duration_s]
        for thing in sorted(things, key=lambda thing: thing.feet):
            _draw(picture, thing, time_s)
        return resized(picture, width, height, colour)

    @cached_property
    def _noisy_grounds(self) -> np.ndarray:
        noise = np.random.default_rng(self.seed).normal(0, 2, (7, self.height, self.width, 1))
        return (_ground(self.place, self.width, self.height) + noise).clip(0, 255).astype(np.uint8)


@lru_cache(maxsize=256)
def _walkers(seed: int, slot: int) -> list[_Thing]:
    rng = np.random.default_rng([seed, slot % 2**32])
    walkers = []
    for lane, heading in ((_FAR_LANE, -1), (_NEAR_LANE, 1)):
        feet = lane + rng.uniform(-0.04, 0.04)
        speed = heading * _WALK * _nearness(feet) * max(rng.normal(1, 0.1), 0.6)
        red, green, blue = rng.integers(25, 115, 3).tolist()
        at_s = (slot + rng.uniform()) * _ARRIVAL_S
        walker = _Thing(
            "person",
            at_s,
            0.5 - heading * 0.55,
            feet,
            speed,
            (red, green, blue),
            rng.normal(1, 0.05),
        )
        walkers += [walker] * (rng.uniform() < 0.6)
    return walkers


def _planted(event: Planted) -> _Thing:
    """It passes the middle of the picture half way through its time."""
    thing = partial(_Thing, at_s=event.start_s + event.duration_s / 2, x=0.5, feet=_NEAR_LANE)
    dark = (60, 50, 90)
    return {
        "runner": thing("person", speed=3 * _WALK, colour=dark),
        "wrong way": thing("person", speed=-_WALK, colour=dark),
        "van": thing("van", speed=0.7 * _WALK, colour=(70, 85, 110)),
        "bright coat": thing("person", speed=0.9 * _WALK, colour=(255, 255, 235)),
        "trespasser": thing("person", feet=_LAWN, speed=0.5 * _WALK, colour=(20, 20, 30)),
        "bag": thing("bag", feet=0.68, speed=0.0, colour=(110, 30, 30), build=1.3),
    }[event.kind]


def _draw(picture: np.ndarray, thing: _Thing, time_s: float) -> None:
    x, y, width, height = thing.box(time_s)
    if not -width < x < 1:
        return
    size = np.array(picture.shape[1::-1]) << _SUBPIXEL_BITS

    def fill(colour: Colour, *corners: tuple[float, float]) -> None:
        points = (np.array(corners) * (width, height) + (x, y)) * size
        cv2.fillConvexPoly(picture, points.astype(np.int32), colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    if thing.shape == "person":
        stride = 0.45 * math.sin((time_s - thing.at_s) * thing.speed / _WALK * 5)
        for foot in (0.5 - stride, 0.5 + stride):
            fill((45, 45, 60), (0.25, 0.55), (0.75, 0.55), (foot + 0.15, 1), (foot - 0.15, 1))
        fill(thing.colour, (0, 0.2), (1, 0.2), (0.9, 0.62), (0.1, 0.62))
        fill((120, 90, 70), (0.3, 0), (0.7, 0), (0.8, 0.1), (0.65, 0.2), (0.35, 0.2), (0.2, 0.1))
    elif thing.shape == "van":
        fill(thing.colour, (0, 0), (0.8, 0), (1, 0.45), (1, 0.85), (0, 0.85))
        for left in (0.1, 0.35, 0.6):
            fill((25, 30, 40), (left, 0.12), (left + 0.17, 0.12), (left + 0.17, 0.4), (left, 0.4))
        for left in (0.12, 0.72):
            fill(
                (20, 20, 20), (left, 0.75), (left + 0.16, 0.75), (left + 0.13, 1), (left + 0.03, 1)
            )
    else:
        fill(thing.colour, (0.15, 0), (0.85, 0), (1, 1), (0, 1))


def _ground(place: int, width: int, height: int) -> np.ndarray:
    """Lawn with bushes above, paving below: float RGB."""
    rng = np.random.default_rng([place, 2**31])

    def mottle(cells: int) -> np.ndarray:
        coarse = rng.normal(size=(cells, cells * 3 // 2)).astype(np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]

    lawn = np.arange(height)[:, None, None] < 0.4 * height
    ground = np.where(lawn, (95, 140, 80), (165, 160, 150)) + 7 * mottle(14) + 3 * mottle(60)
    ground = ground.clip(0, 255).astype(np.uint8)
    for x, y, radius in rng.uniform((0, 0, 0.03), (1, 0.07, 0.07), (7, 3)):
        centre = round(x * width), round(y * height)
        cv2.circle(ground, centre, round(radius * height), (45, 85, 50), -1, cv2.LINE_AA)
    for top, bottom in rng.uniform(0, width, (6, 2)).astype(int).tolist():
        cv2.line(
            ground, (top, round(0.4 * height)), (bottom, height), (135, 130, 122), 2, cv2.LINE_AA
        )
    return ground
