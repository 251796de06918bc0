"""What ten times the footage costs `jvad scan`, in time and peak memory, on a generated street.

python -m benchmarks.scaling [long] [many] [1080p] [--no-report] [--scratch FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import av

from jvad.video.source import Frame
from jvad.video.synthetic import Planted, Street
from jvad.video.writing import write_video

_RUNNER = (Planted("runner", 2),)


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def jvad(*arguments: object) -> Cost:
    started = time.perf_counter()
    command = [sys.executable, "-m", "jvad", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_mb)


def filmed(path: Path, street: Street, size: tuple[int, int] | None = None) -> Path:
    width, height = size or (street.width, street.height)
    frames = (frame for frame in street.frames() if isinstance(frame, Frame))
    return write_video(path, (frame.render(width, height, True) for frame in frames), street.fps)


def looped(video: Path, times: int) -> Path:
    """One file that plays the video this many times."""
    path = video.with_stem(f"{video.stem}x{times}")
    with av.open(str(path), "w") as out:
        stream = None
        for turn in range(times):
            with av.open(str(video)) as source:
                own = source.streams.video[0]
                stream = stream or out.add_stream_from_template(own)
                shift = turn * round(own.frames / own.guessed_rate / own.time_base)
                for packet in (packet for packet in source.demux(own) if packet.size):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    out.mux(packet)
    return path


def linked(video: Path, count: int) -> Path:
    """A folder with this many copies of the video."""
    (folder := video.with_name(f"{video.stem}-{count}")).mkdir()
    for number in range(count):
        os.link(video, folder / f"{number}.mp4")
    return folder


def footage(case: str, scratch: Path) -> dict[str, Path]:
    """The case at one and at ten times its size."""
    if case == "long":
        video = filmed(scratch / "long.mp4", Street("long", 60, _RUNNER, seed=2))
        return {"6 minutes": looped(video, 6), "60 minutes": looped(video, 60)}
    if case == "many":
        video = filmed(scratch / "short.mp4", Street("short", 2, seed=2))
        return {"200 files": linked(video, 200), "2,000 files": linked(video, 2000)}
    video = filmed(scratch / "hd.mp4", Street("hd", 6, _RUNNER, seed=2, fps=25), (1920, 1080))
    return {"2 x 12 s": linked(looped(video, 2), 2), "2 x 120 s": linked(looped(video, 20), 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["long", "many", "1080p"])
    parser.add_argument("--no-report", action="store_true")
    parser.add_argument("--scratch", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        scratch, model = Path(folder), Path(folder, "model")
        jvad("fit", filmed(scratch / "normal.mp4", Street("normal", 120, seed=1)), "--out", model)

        def scan(inputs: Path) -> Cost:
            flags = ["--no-report"] * arguments.no_report
            return jvad(
                "scan", inputs, "--model", model, "--out", tempfile.mkdtemp(dir=folder), *flags
            )

        tiny = filmed(scratch / "tiny.mp4", Street("tiny", 1))
        scan(tiny)  # compiles
        print(f"start-up: {(start := scan(tiny)).cpu_s:.1f} CPU s, {start.peak_mb:.0f} MB")
        for case in arguments.cases:
            costs = []
            for title, inputs in footage(case, scratch).items():
                costs.append(cost := scan(inputs))
                print(
                    f"{case}, {title}: {cost.wall_s:.1f} s, {cost.cpu_s:.1f} CPU s, "
                    f"{cost.peak_mb:.0f} MB",
                    flush=True,
                )
            small, large = costs
            net = (large.cpu_s - start.cpu_s) / (small.cpu_s - start.cpu_s)
            print(
                f"{case}: {large.cpu_s / small.cpu_s:.1f}x the CPU ({net:.1f}x less start-up), "
                f"{large.peak_mb / small.peak_mb:.2f}x the memory"
            )


if __name__ == "__main__":
    main()
