"""The accuracy of `scene` with its defaults.

    python -m benchmarks.scene_accuracy DATA [ROW...]

DATA holds `ped1/` and `ped2/` (`train/`, `test/`, `labels.csv`, `masks.npz`), and `umn/`
(`lawn/`, `indoor/`, `labels.csv`).
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import jvad
from benchmarks.altered import Altered
from jvad.data.inputs import find_sources
from jvad.data.labels import read_labels
from jvad.video.stills import ArrayVideo

UMN_CROP = "0,36,320,204"  # the caption above gives the label away


def auc(run: jvad.Run, labels) -> float:
    return round(100 * jvad.evaluate(run, labels).micro_auc, 1)


def overlapping(run: jvad.Run, labels: Path) -> set[str]:
    """The videos with an event whose box, at its peak, touches the true mask."""
    known = read_labels(labels).match([video.name for video in run.videos], strict=False)
    found = set()
    for event in run.events:
        x, y, width, height = event.box
        if known[event.video].masks.at([event.peak_frame])[0, y : y + height, x : x + width].any():
            found.add(event.video)
    return found


def ucsd(scene: Path) -> dict:
    run = jvad.scan(scene / "test", normal=scene / "train")
    result = jvad.evaluate(run, scene / "labels.csv")
    return {"auc": auc(run, scene / "labels.csv"), "events": result.events, "eer": result.eer}


def umn(data: Path, scene: str) -> float:
    """Fitted on the first 300 frames of each clip, scored on the rest."""
    model = jvad.fit(data / "umn" / scene, crop=UMN_CROP, end=10)
    return auc(jvad.scan(data / "umn" / scene, model=model, start=10), data / "umn/labels.csv")


def unlabelled(ped2: Path) -> dict:
    """Train and test scanned together, with no normal footage named; scored on test."""
    run = jvad.scan([ped2 / "train", ped2 / "test"])
    scores = {v.name: run.scores(v.name) for v in run.videos if v.name.startswith("Test")}
    flagged = {event.video for event in run.events}
    return {"auc": auc(scores, ped2 / "labels.csv"), "videos with an event": sorted(flagged)}


def altered(ped2: Path, **how) -> float:
    train, test = (
        [Altered(s.name, s, **how) for s in find_sources(ped2 / p)] for p in ("train", "test")
    )
    run = jvad.scan(test, normal=train)
    known = read_labels(ped2 / "labels.csv").match([source.name for source in test], strict=True)
    frames = {name: run.evidence(name)["frame"] * how.get("step", 1) for name in known}
    return auc(run, {name: known[name].at(numbers, numbers) for name, numbers in frames.items()})


def restamped(ped2: Path, fps: float) -> float:
    """The same frames, said to be at another rate."""

    def arrays(part: str) -> list[ArrayVideo]:
        sources = find_sources(ped2 / part)
        pictures = (np.stack([f.render(360, 240, False) for f in s.frames()]) for s in sources)
        return [ArrayVideo(s.name, array, fps) for s, array in zip(sources, pictures, strict=True)]

    return auc(jvad.scan(arrays("test"), normal=arrays("train")), ped2 / "labels.csv")


def events_and_gain(ped2: Path) -> dict:
    """Fitted on Train001-012: events at the default sensitivity, then with a 30% step in gain."""
    train, test = find_sources(ped2 / "train"), find_sources(ped2 / "test")
    model = jvad.fit(train[:12])
    run = jvad.scan(test, model=model)
    figures = {
        "test clips with a box on the mask": len(overlapping(run, ped2 / "labels.csv")),
        "events in Train013-016": len(jvad.scan(train[12:], model=model).events),
        "auc": auc(run, ped2 / "labels.csv"),
    }
    for gain in (1.3, 0.7):

        def step(picture: np.ndarray, time_s: float, gain: float = gain) -> np.ndarray:
            return picture * (gain if time_s >= 6 else 1)

        quiet, busy = (
            jvad.scan([Altered(s.name, s, step) for s in part], model=model)
            for part in (train[12:], test)
        )
        figures[f"gain {gain}"] = [e.reason for e in quiet.events], auc(busy, ped2 / "labels.csv")
    return figures


def harmless_bicycles(ped2: Path) -> dict:
    """Flagged frames in other clips, before and after four clips' events are marked harmless."""

    def flagged(run: jvad.Run) -> dict[str, int]:
        names = ("Test002", "Test009", "Test010")
        return {n: sum(e.end_frame - e.start_frame + 1 for e in run.events_of(n)) for n in names}

    before = jvad.scan(ped2 / "test", normal=ped2 / "train")
    marked = [e for e in before.events if e.video in ("Test001", "Test003", "Test005", "Test006")]
    with tempfile.TemporaryDirectory() as folder:
        verdicts = Path(folder) / "verdicts.csv"
        rows = [f"{e.video},{e.start_frame},{e.end_frame},0\n" for e in marked]
        verdicts.write_text("video,start_frame,end_frame,label\n" + "".join(rows))
        after = jvad.scan(ped2 / "test", normal=ped2 / "train", labels=verdicts)
    cart = "Test004" in overlapping(after, ped2 / "labels.csv")
    return {"before": flagged(before), "after": flagged(after), "cart still found": cart}


ROWS = {
    "ped2": lambda data: ucsd(data / "ped2"),
    "ped1": lambda data: ucsd(data / "ped1"),
    "umn-lawn": lambda data: umn(data, "lawn"),
    "umn-indoor": lambda data: umn(data, "indoor"),
    "unlabelled": lambda data: unlabelled(data / "ped2"),
    "mirrored": lambda data: altered(data / "ped2", change=lambda picture, _: picture[:, ::-1]),
    "1080x720": lambda data: altered(data / "ped2", scale=3),
    "half-rate": lambda data: altered(data / "ped2", step=2),
    "stamped-30fps": lambda data: restamped(data / "ped2", 30),
    "events": lambda data: events_and_gain(data / "ped2"),
    "harmless": lambda data: harmless_bicycles(data / "ped2"),
}

if __name__ == "__main__":
    for row in sys.argv[2:] or ROWS:
        print(f"{row}: {ROWS[row](Path(sys.argv[1]))}", flush=True)
