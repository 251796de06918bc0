"""How long the report takes to open with a week of scores and 5,000 events.

    python -m benchmarks.report_opening [--videos 168]

The scores are synthetic, 30 a second, and there is no footage. Needs Chromium and Playwright.
"""

import argparse
import math
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from jvad.events.calibration import Calibration, Tail
from jvad.events.evidence import EVIDENCE
from jvad.report import write_report
from jvad.store.layout import VideoFiles
from jvad.store.records import RunRecord, VideoRecord
from jvad.store.run import Run

WEEK_S, FPS, EVENTS = 7 * 86400, 30, 5000
# Two animation frames after the first card and chart exist, they have been painted.
PAINTED = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.querySelector(".card") || !document.querySelector("canvas")) await frame();
  await frame();
  await frame();
  return performance.now() / 1000;
}"""
LOOSENED = """async () => {
  const started = performance.now();
  const slider = document.getElementById("sensitivity");
  slider.value = slider.max;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  return (performance.now() - started) / 1000;
}"""


def synthetic_week(folder: Path, count: int) -> Run:
    rng, frames = np.random.default_rng(0), WEEK_S * FPS // count
    videos = []
    for index in range(count):
        rows = np.zeros(frames, EVIDENCE)
        rows["frame"], rows["time_s"] = np.arange(frames), np.arange(frames) / FPS
        rows["score"], rows["box"], rows["map"] = rng.random(frames), (600, 300, 80, 160), -1
        events = len(range(index, EVENTS, count))
        for start in np.linspace(0, frames, events + 2, dtype=int)[1:-1]:
            rows["score"][start : start + 3 * FPS] += 5 + rng.exponential()
        name = f"camera/{index:04d}"
        (path := VideoFiles(folder, name).evidence).parent.mkdir(parents=True, exist_ok=True)
        np.save(path, rows)
        size = {"width": 1280, "height": 720, "frames": frames, "duration_s": frames / FPS}
        videos.append(VideoRecord(name=name, location="", footage=name, fps=FPS, **size))
    calibration = Calibration(WEEK_S, Tail(1.0, math.sqrt(7 / math.log(10)), 10 ** (16 / 7)))
    record = RunRecord(method="scene", reasons=["fast"], calibrations=[calibration], videos=videos)
    return Run(folder, record).at_rate(1.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=168, help="files that the week is cut into")
    count = parser.parse_args().videos
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        run = synthetic_week(Path(folder), count)
        started = time.perf_counter()
        path = write_report(run)
        print(
            f"{count} videos, {len(run.events)} events: {path.stat().st_size / 1e6:.1f} MB, "
            f"written in {time.perf_counter() - started:.1f} s"
        )
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        opening, loosening = [], []
        for _ in range(3):
            page = browser.new_page()
            page.goto(path.as_uri())
            opening.append(page.evaluate(PAINTED))
            loosening.append(page.evaluate(LOOSENED))
            page.close()
        print(
            f"opens in {statistics.median(opening):.2f} s (slowest {max(opening):.2f}); "
            f"answers the slider in {statistics.median(loosening):.2f} s"
        )


if __name__ == "__main__":
    main()
