"""Every command and Python entry point, for every method, beside the floor that decoding sets.

    python -m benchmarks.survey --out DIR [--inputs 240p:20 1080p:20 240p:2:50] [--methods NAME...]
        [--verbs VERB...] [--via cli python] [--recipes DIR | --models DIR] [--cold] [--profile]

An input is HEIGHTp:SECONDS[:FILES] of a generated street, which nothing was tuned on; 1080p:3600 is
an hour. Each measurement is one new process. Its start-up is the time spent importing, and its
compile time is what JAX spent tracing, lowering and compiling or loading. Shards and features are
never reused. Compiled programs are kept in DIR unless --cold, so a second survey starts warm.
`--profile` saves each process's folded stacks, and needs py-spy. Linux only.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.scan_speed import DECODE, loop
from jvad.detectors import METHODS
from jvad.video.synthetic import Planted, Street
from jvad.video.writing import write_video

FPS, DRAWN_S = 25, 4  # longer footage repeats the packets, since encoding is slower than any scan
EVENT = Planted("runner", 1, 2)
NEURAL = ("convlstm", "amdn", "tsn", "arnet")
PROBE = Path(__file__).with_name("survey_probe.py")
COLUMNS = (
    "wall_s", "cpu_s", "start_up_s", "compile_s", "frames_per_s", "of_decoding", "peak_mb",
)  # fmt: skip


@dataclass(frozen=True)
class Footage:
    height: int
    seconds: int
    files: int = 1

    @classmethod
    def parse(cls, text: str) -> "Footage":
        return cls(*(int(part.removesuffix("p")) for part in text.split(":")))

    def __str__(self) -> str:
        return f"{self.height}p-{self.seconds}s-x{self.files}"

    def write(self, folder: Path) -> int:
        """Make `videos/` and `labels.csv`, unless they are there. Returns the number of frames."""
        drawn_s = min(self.seconds, DRAWN_S)
        starts = range(0, self.seconds - 1, drawn_s)
        if not (folder / "labels.csv").exists():
            (folder / "videos").mkdir(parents=True, exist_ok=True)
            size = {"width": self.height * 8 // 9 * 2, "height": self.height, "fps": FPS}
            write_video(folder / "drawn.mp4", Street("", drawn_s, (EVENT,), **size).pictures(), FPS)
            rows = ["video,start_s,end_s"]
            for index in range(self.files):
                loop(folder / "drawn.mp4", folder / f"videos/{index}.mp4", self.seconds)
                last_s = min(EVENT.start_s + EVENT.duration_s, drawn_s)
                rows += [f"{index},{start + EVENT.start_s},{start + last_s}" for start in starts]
            (folder / "labels.csv").write_text("\n".join(rows))
        return self.files * len(starts) * drawn_s * FPS


@dataclass(frozen=True)
class Call:
    """One piece of work, which can be put to the command line or to Python."""

    verb: str
    inputs: tuple = ()
    options: dict = field(default_factory=dict)
    method: str = "-"
    label: str = ""
    reads_video: bool = False
    only_via: str | None = None

    @property
    def name(self) -> str:
        return self.label or self.verb.lstrip("-")

    def request(self, via: str) -> dict:
        if via == "python":
            name = "rethreshold" if self.verb == "events" else self.verb
            return {"function": name, "arguments": self.inputs, "options": self.options}
        words = [self.verb, *self.inputs]
        for name, value in self.options.items():
            words += [f"--no-{name}"] if value is False else [f"--{name}", value]
        return {"command": words}


def calls(options: argparse.Namespace, data: Path, out: Path) -> Iterator[Call]:
    """In an order in which each finds what it needs."""
    videos, labels = data / "videos", data / "labels.csv"
    yield Call("prepare", ("folder", videos), {"out": out / "shards"}, reads_video=True)
    if "arnet" in options.methods:
        features = {"out": out / "features", "extractor": options.extractor}
        yield Call("extract", (videos,), features, reads_video=True)
    for method in options.methods:
        model, run = out / f"{method}-model", out / f"{method}-run"
        recipe = {"config": options.recipes / f"{method}.toml"} if options.recipes else {}
        fit = {"out": model, "method": method, "labels": labels, **recipe}
        if options.models:
            model = options.models / method
        else:
            yield Call("fit", (videos,), fit, method, reads_video=True)
        scan = {"out": run, "model": model, "report": False}
        yield Call("load", (model,), {}, method, only_via="python")
        yield Call("scan", (videos,), scan, method, reads_video=True)
        yield Call("scan", (videos,), scan, method, "resumed-scan")
        yield Call("events", (run,), {}, method)
        yield Call("evaluate", (run,), {"labels": labels}, method)
        yield Call("watch", (videos / "0.mp4",), {"model": model}, method)
        if method in NEURAL:
            yield Call("export", (model,), {"out": out / f"{method}.jax"}, method)
    recipe = data / "bench.toml"
    split = 'own = { protocol = "time", folder = ".", test = "videos", fit_s = 0.9 }'
    recipe.write_text(f'method = "scene"\nrows = [{{ split = "own" }}]\n[splits]\n{split}\n')
    yield Call("bench", (recipe,), {"data": data, "out": out / "bench"}, "scene", reads_video=True)


def measure(request: dict, options: argparse.Namespace, name: str) -> dict:
    """Run one process. Its CPU time includes its workers', and its peak memory does not."""
    with tempfile.TemporaryDirectory(dir=options.out) as scratch:
        probed, log = Path(scratch) / "probe.json", Path(scratch) / "log"
        # Always the same folder: its path is part of JAX's key for a compiled program.
        cache = options.out / "cache"
        environment = {**os.environ, "JVAD_CACHE": str(cache)}
        for kind in cache.glob("jvad-*"):
            if options.cold or kind.name != "jvad-compiled":
                shutil.rmtree(kind)
        text = json.dumps(request, default=str)
        command = [sys.executable, "-X", "importtime", PROBE, text, probed]
        if options.profile:
            stacks = options.out / f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')}.stacks"
            command = [
                "py-spy",
                "record",
                "--nonblocking",
                "-f",
                "raw",
                "-o",
                stacks,
                "--",
                *command,
            ]
        with log.open("w") as errors:
            started = time.perf_counter()
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
            wall_s = time.perf_counter() - started
        lines = log.read_text().splitlines()
        if not probed.exists():
            said = [line for line in lines if not line.startswith("import time:")]
            return {"error": " ".join(said[-2:])}
        imports = (re.match(r"import time: +(\d+)", line) for line in lines)
        return {
            "wall_s": wall_s,
            "start_up_s": sum(int(found[1]) for found in imports if found) / 1e6,
            **json.loads(probed.read_text()),
        }


def survey(options: argparse.Namespace) -> Iterator[dict]:
    def of(call: Call, via: str, footage: object) -> dict:
        row = {"input": str(footage), "method": call.method, "work": call.name}
        return row | {"via": via} | measure(call.request(via), options, f"{[*row.values(), via]}")

    def wanted(call: Call, via: str) -> bool:
        return call.only_via in (None, via) and (not options.verbs or call.name in options.verbs)

    with tempfile.TemporaryDirectory(dir=options.out) as work:
        for call in (Call("--help"), Call("demo", (), {"out": Path(work, "demo")})):
            if wanted(call, "cli"):
                yield of(call, "cli", "-")
    for footage in options.inputs:
        data = options.out / "inputs" / str(footage)
        frames = footage.write(data)
        files = sorted((data / "videos").iterdir())
        floor = measure({"script": DECODE, "arguments": files}, options, f"{footage} decoding")
        named = {"input": str(footage), "method": "-", "work": "decoding alone", "via": "PyAV"}
        yield named | floor | {"frames_per_s": frames / floor["wall_s"], "of_decoding": 1}
        for via in options.via:
            work = options.out / "work"
            shutil.rmtree(work, ignore_errors=True)
            for call in (call for call in calls(options, data, work) if wanted(call, via)):
                row = of(call, via, footage)
                if call.reads_video and "wall_s" in row:
                    row["frames_per_s"] = frames / row["wall_s"]
                    row["of_decoding"] = floor["wall_s"] / row["wall_s"]
                yield row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    inputs = [*map(Footage.parse, ("240p:20", "1080p:20", "240p:2:50"))]
    parser.add_argument("--out", type=Path, required=True, help="for inputs and survey.json")
    parser.add_argument("--inputs", nargs="+", type=Footage.parse, default=inputs)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--verbs", nargs="+", help="only these; scan needs fit, and so on")
    parser.add_argument("--via", nargs="+", choices=("cli", "python"), default=["cli", "python"])
    parser.add_argument("--recipes", type=Path, help="METHOD.toml files, in place of the defaults")
    parser.add_argument("--models", type=Path, help="a model folder a METHOD, in place of fitting")
    parser.add_argument("--extractor", default="xclip")
    parser.add_argument("--cold", action="store_true", help="compile everything in every process")
    parser.add_argument("--profile", action="store_true", help="save stacks; slows the timings")
    options = parser.parse_args()
    options.out = options.out.resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    headings, rows = ("input", "method", "work", "via", *COLUMNS), []
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in survey(options):
        rows.append(row)
        (options.out / "survey.json").write_text(json.dumps(rows, indent=1))
        figures = (f"{row[c]:.{2 if row[c] < 10 else 0}f}" if c in row else "-" for c in COLUMNS)
        cells = [row[name] for name in headings[:4]] + (
            [row["error"]] if "error" in row else [*figures]
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    if any("error" in row for row in rows):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
