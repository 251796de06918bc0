"""`jvad scan` beside DVR-Scan, and beside decoding alone: whole processes, on a looped video.

    python -m benchmarks.scan_speed VIDEO [--minutes 5] [--rounds 3] [--dvr-scan PROGRAM]
        [--files 1] [--only NAME...]

The programs take turns, and the median is printed. DVR-Scan needs its own environment:
`pip install dvr-scan-headless`.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

DECODE = """
import av, sys
for path in sys.argv[1:]:
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        for frame in container.decode(video=0):
            pass
"""


def loop(video: Path, out: Path, seconds: float) -> int:
    """Repeat the video's packets for this long, and return the number of frames."""
    frames = offset = 0
    with av.open(out, "w") as target:
        while True:
            with av.open(video) as source:
                stream = source.streams.video[0]
                copy = target.streams[0] if frames else target.add_stream_from_template(stream)
                for packet in filter(lambda packet: packet.size, source.demux(stream)):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = copy
                    target.mux(packet)
                    frames += 1
                offset += stream.duration
                if offset * stream.time_base >= seconds - 1:
                    return frames


def wall_s(command: list) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--files", type=int, default=1, help="that share those minutes")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dvr-scan", default=shutil.which("dvr-scan"))
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    jvad = [sys.executable, "-m", "jvad"]
    with tempfile.TemporaryDirectory() as name:
        model, files = f"{name}/model", [Path(name, f"{n}.mp4") for n in range(options.files)]
        frames = sum(loop(options.video, file, options.minutes * 60 / len(files)) for file in files)
        wall_s([*jvad, "fit", options.video, "--out", model])
        commands = {
            "jvad": [
                *jvad,
                "scan",
                *files,
                "--model",
                model,
                "--no-report",
                "--out",
                f"{name}/run",
            ],
            "decoding": [sys.executable, "-c", DECODE, *files],
        }
        if options.dvr_scan:
            commands["dvr-scan"] = [options.dvr_scan, "-i", *files, "--scan-only", "--quiet"]
            commands["dvr-scan-df3"] = [*commands["dvr-scan"], "-df", "3"]
        times_s = {row: [] for row in ["jvad", *(options.only or commands)]}
        for _ in range(options.rounds):
            shutil.rmtree(f"{name}/run", ignore_errors=True)
            for row, own in times_s.items():
                own.append(wall_s(commands[row]))
    for row, own in times_s.items():
        seconds, ours_s = statistics.median(own), statistics.median(times_s["jvad"])
        print(
            f"{row:14}{seconds:7.1f} s ({min(own):.1f} to {max(own):.1f}) "
            f"{frames / seconds:6.0f} frames/s   jvad is {seconds / ours_s:.2f}x as fast"
        )


if __name__ == "__main__":
    main()
