"""The main job on generated footage, so that anyone can see it work."""

from pathlib import Path

from jvad.data.tables import write_table
from jvad.paths import PathLike
from jvad.progress import bar, note
from jvad.store.files import replacing
from jvad.store.run import Run
from jvad.video.synthetic import Planted, Street
from jvad.video.writing import write_video
from jvad.workflows.scan import claimed, scan

_NORMAL = Street("synthetic-normal", 120, seed=1)
_SCANNED = (
    Street("synthetic-morning", 45, (Planted("runner", 8, 5), Planted("trespasser", 28)), seed=2),
    Street("synthetic-noon", 45, (Planted("wrong way", 6), Planted("bag", 22, 18)), seed=3),
    Street("synthetic-quiet", 20, seed=4),
)


def demo(out: PathLike) -> Run:
    """Write a synthetic street to `out/footage`, with its true events, and scan it into `out`."""
    footage = Path(out) / "footage"
    note("This footage is synthetic: a generated street with four planted events.")
    with claimed(Path(out)), bar("Generating", len(_SCANNED) + 1) as advance:
        for street in (_NORMAL, *_SCANNED):
            folder = footage / ("normal" if street is _NORMAL else "scanned")
            folder.mkdir(parents=True, exist_ok=True)
            write_video(folder / f"{street.name}.mp4", street.pictures(), street.fps)
            advance(1)
        spans = [(s.name, e.start_s, e.start_s + e.duration_s) for s in _SCANNED for e in s.events]
        with replacing(footage / "labels.csv") as file:
            write_table(file, ("video", "start_s", "end_s"), spans)
    return scan(footage / "scanned", out, normal=footage / "normal")
