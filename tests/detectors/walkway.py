"""A small made-up view for the patch-based methods: slow walkers, and a runner on request."""

import cv2
import numpy as np

HEIGHT, WIDTH, SIDE, FPS = 96, 128, 16, 10
RUN = range(30, 50)


def _texture(rng, height, width, low, high):
    coarse = rng.integers(low, high, (height // 4, width // 4), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def walkway(seed, runner=False, frames=80):
    """The pictures, and a mask of the runner. Everyone looks alike: only speed tells them apart."""
    rng = np.random.default_rng(seed)
    video = np.stack([_texture(np.random.default_rng(0), HEIGHT, WIDTH, 60, 110)] * frames)
    masks = np.zeros(video.shape, bool)
    for top in (4, 26, 50, 74):
        look = _texture(rng, SIDE, SIDE, 130, 255)
        position, step = int(rng.integers(WIDTH - SIDE)), int(rng.choice([-1, 1]))
        for frame in range(frames):
            running = runner and top == 50 and frame in RUN
            position += step * (4 if running else 1)
            left = abs(position % (2 * (WIDTH - SIDE)) - (WIDTH - SIDE))  # turns at the edges
            video[frame, top : top + SIDE, left : left + SIDE] = look
            masks[frame, top : top + SIDE, left : left + SIDE] = running
    return video, masks


def assert_finds_the_runner(run, name, masks):
    """The highest score is in the run, and its box lies on the runner."""
    rows = run.evidence(name)
    peak = rows[rows["score"].argmax()]
    assert peak["frame"] in RUN
    x, y, width, height = map(int, peak["box"])
    assert masks[peak["frame"], y : y + height, x : x + width].mean() > 0.05
    assert width * height < WIDTH * HEIGHT / 4
