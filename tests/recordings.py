"""Small made-up recordings, with the faults of real recorders on request."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

FPS, WIDTH, HEIGHT, SIDE = 10, 128, 96, 14
_TICK = Fraction(1, 90_000)


def yard(times: Sequence[float], seed: int = 0, runs: Sequence[tuple[float, float]] = ()):
    """A yard at these times. Four people stroll to and fro; during `runs` one of them sprints."""
    rng = np.random.default_rng(seed)
    ground = _texture(np.random.default_rng(0), HEIGHT, WIDTH, 40, 130)
    pictures, times = np.stack([ground] * len(times)), np.asarray(times, float)
    for lane, top in enumerate((4, 28, 52, 76)):
        look = _texture(np.random.default_rng(lane + 1), SIDE, SIDE, 150, 255)
        running_s = sum(np.clip(times - a, 0, b - a) for a, b in runs) if lane == 2 else 0
        walked = rng.uniform(0, 2 * WIDTH) + rng.uniform(6, 16) * times + 45 * running_s
        lefts = np.abs(walked % (2 * (WIDTH - SIDE)) - (WIDTH - SIDE)).round().astype(int)
        for picture, left in zip(pictures, lefts, strict=True):
            picture[top : top + SIDE, left : left + SIDE] = look
    return pictures


def ticks(duration_s: float, fps: float = FPS) -> np.ndarray:
    return np.arange(round(duration_s * fps)) / fps


def record(
    path: Path,
    pictures,
    times: Sequence[float] | None = None,
    *,
    fps: float = FPS,
    codec: str = "libx264",
    b_frames: int = 0,
    format: str | None = None,
    muxing: dict[str, str] | None = None,
    **options: str,
) -> Path:
    """Encode grey pictures, with a keyframe every ten. `times` need not agree with `fps`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format=format, options=muxing) as container:
        stream = add_stream(container, pictures[0].shape, fps, codec, b_frames, **options)
        if times is not None:
            stream.codec_context.time_base = _TICK
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "gray")
            frame.pts = index
            if times is not None:
                frame.pts, frame.time_base = round(times[index] / _TICK), _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def add_stream(container, shape, fps=FPS, codec="libx264", b_frames=0, **options):
    options = {"g": "10", "bf": str(b_frames), "threads": "1", **options}
    if codec == "libx264":
        options = {"preset": "superfast", "crf": "18", "b_strategy": "0", **options}
    else:
        options = {"qmin": "2", "qmax": "3", **options}
    stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options)
    stream.height, stream.width = shape
    stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    return stream


def packet_positions(path: Path) -> list[int]:
    with av.open(str(path)) as container:
        return [packet.pos for packet in container.demux(video=0) if packet.size]


def wipe(path: Path, first_frame: int, stop_frame: int) -> Path:
    """Zero the bytes of these frames, as a bad sector does."""
    positions, data = packet_positions(path), bytearray(path.read_bytes())
    start, stop = positions[first_frame] + 20, positions[stop_frame] - 20
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)
    return path


def truncate(path: Path, frame: int) -> Path:
    """End the file inside this frame, as a power cut does."""
    path.write_bytes(path.read_bytes()[: packet_positions(path)[frame] + 20])
    return path


def join(path: Path, *parts: Path) -> Path:
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def _texture(rng, height, width, low, high):
    coarse = rng.integers(low, high, (height // 4, width // 4), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
