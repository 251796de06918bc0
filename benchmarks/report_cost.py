"""What the report adds to scanning an hour of footage.

    python -m benchmarks.report_cost VIDEO [--scanned-minutes 60]

The video is looped for an hour. Events of 10 s are planted in its scores, so that the count does
not depend on the detector. With `--scanned-minutes`, only that much is scanned, and both the time
and the evidence are repeated up to the hour. Start-up is left out, so as not to flatter the ratio.
"""

import argparse
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import jvad
from benchmarks.scan_speed import loop
from jvad.events.calibration import Calibration, Tail
from jvad.report import write_report
from jvad.store.layout import VideoFiles
from jvad.store.run import Run

HOUR_S, EVENT_S = 3600, 10


def with_events(run: Run, scanned: np.ndarray, frames: int, count: int) -> Run:
    """The run as if its whole hour had been scanned, and held `count` events."""
    (video,) = run.videos
    rows = np.resize(scanned, frames)
    rows["frame"], rows["time_s"] = np.arange(frames), np.arange(frames) / video.fps
    rng = np.random.default_rng(0)
    rows["score"], rows["camera"] = rng.random(frames), 0
    for start in np.linspace(0, frames, count + 2, dtype=int)[1:-1]:
        rows["score"][start : start + round(EVENT_S * video.fps)] += 20 + rng.random()
    np.save(VideoFiles(run.path, video.name).evidence, rows)
    whole = replace(video, frames=frames, duration_s=frames / video.fps)
    calibration = Calibration(HOUR_S, Tail(1.0, 2.0, 1000.0))
    record = replace(run.record, videos=[whole], end_s=None, calibrations=[calibration])
    return Run(run.path, record).at_rate(1.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--scanned-minutes", type=float, default=60)
    parser.add_argument("--events", type=int, nargs="+", default=[5, 200])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        hour, out = Path(name) / "hour.mp4", Path(name) / "run"
        frames = loop(options.video, hour, HOUR_S)
        model = jvad.fit(options.video, Path(name) / "model")
        jvad.scan(options.video, model=model, end=2)  # compiles
        started = time.perf_counter()
        run = jvad.scan(hour, out, model=model, report=False, end=60 * options.scanned_minutes)
        scanned = np.array(run.evidence("hour"))
        scan_s = (time.perf_counter() - started) * frames / len(scanned)
        print(f"scanning the hour: {scan_s:.0f} s", flush=True)
        for count in options.events:
            shutil.rmtree(out / "clips", ignore_errors=True)
            planted = with_events(run, scanned, frames, count)
            started = time.perf_counter()
            write_report(planted)
            report_s = time.perf_counter() - started
            print(f"{len(planted.events):4} events: {report_s:.1f} s, {report_s / scan_s:.0%} more")


if __name__ == "__main__":
    main()
