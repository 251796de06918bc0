"""Time and peak memory of preparing shards, beside TFDS's own shard writer on the same records.

python -m benchmarks.prepare VIDEO [--copies 4] [--scratch FOLDER] [--alone]
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

_PREPARE = "import sys, jvad.workflows.prepare as p; p.prepare('folder', *sys.argv[1:])"
_WITH_THE_WRITER_OF_TFDS = (
    "import sys, data_builders.base as base, data_builders.folder as folder;"
    "del base.VideoBuilder._download_and_prepare;"
    "folder.Folder(source=sys.argv[1], data_dir=sys.argv[2]).download_and_prepare()"
)


def measure(name: str, program: str, source: Path, out: Path) -> float:
    """Memory is the resident size of the process and its workers together, sampled at 20 Hz."""
    started, before, peak = time.perf_counter(), os.times(), 0
    process = psutil.Popen([sys.executable, "-c", program, source, out])
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    wall_s, after = time.perf_counter() - started, os.times()
    if process.returncode:
        sys.exit(f"{name} failed")
    cpu_s = sum(after[2:4]) - sum(before[2:4])
    stored = sum(path.stat().st_size for path in out.rglob("*"))
    shutil.rmtree(out)
    print(
        f"{name}: {stored / 1e9:.2f} GB stored in {wall_s:.1f} s, "
        f"{cpu_s:.0f} CPU s ({cpu_s / wall_s:.2f} cores), peak {peak / 1e6:.0f} MB",
        flush=True,
    )
    return wall_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--copies", type=int, default=4)
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--alone", action="store_true", help="leave out TFDS's writer")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        source, out = Path(scratch, "videos"), Path(scratch, "out")
        source.mkdir()
        for number in range(arguments.copies):
            shutil.copyfile(arguments.video, source / f"{number}{arguments.video.suffix}")
        ours = measure("jvad", _PREPARE, source, out)
        if not arguments.alone:
            theirs = measure("TFDS's writer", _WITH_THE_WRITER_OF_TFDS, source, out)
            print(f"jvad is {theirs / ours:.1f}x as fast")


if __name__ == "__main__":
    main()
