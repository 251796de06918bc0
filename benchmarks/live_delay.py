"""How long after an event starts at the camera `jvad watch` prints it, over RTSP on loopback.

python -m benchmarks.live_delay [--events 4] [--size 1280 720]      needs mediamtx on the PATH
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import jvad
from benchmarks.scaling import filmed
from jvad.video.synthetic import Planted, Street
from tests.live.cameras import RtspServer

_FPS, _EVERY_S, _EVENT_S = 25, 9, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=4)
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720))
    parser.add_argument("--scratch", type=Path, help="keeps the footage and model for another time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.scratch or Path(temporary)
        model, video, scores = folder / "model", folder / "live.mp4", Path(temporary, "live.csv")
        planted = tuple(Planted("van", 4 + n * _EVERY_S, _EVENT_S) for n in range(arguments.events))
        street = Street("live", 4 + len(planted) * _EVERY_S, planted, seed=2, fps=_FPS)
        if not video.exists():
            jvad.fit(filmed(folder / "normal.mp4", Street("normal", 120, seed=1, fps=_FPS)), model)
            filmed(video, street, arguments.size)
        server = RtspServer(Path(temporary))
        command = [sys.executable, "-m", "jvad", "watch", server.url, "--model", model]
        with (
            server.running(),
            subprocess.Popen([*command, "--scores", scores], stdout=subprocess.PIPE) as watch,
            ThreadPoolExecutor(1) as pool,
        ):
            reading = pool.submit(lambda: [(time.time(), line) for line in watch.stdout])
            try:
                sent = server.publish(video)
            finally:
                watch.terminate()
            lines = reading.result()
        for printed, line in lines:
            alert = json.loads(line)
            frame = alert[f"{alert['type']}_frame"]
            print(
                f"{printed - sent[frame]:.2f} s after its frame was sent: {line.decode()}", end=""
            )
        print("planted at", [event.start_s for event in planted])
        live = np.loadtxt(scores, delimiter=",", skiprows=1)[: -2 * _FPS, 2]
        offline = jvad.scan(video, model=model).scores("live")[: len(live)]
        print(f"{len(live)} scores, at most {np.abs(live - offline).max():.1g} from a scan's")


if __name__ == "__main__":
    main()
