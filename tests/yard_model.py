"""One small fitted model, shared by the tests of scanning, storing and watching."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import jvad
from tests.recordings import record, ticks, yard

SETTINGS = {"side_pixels": 96}
RUN_S = (4.0, 6.0)


@cache
def yard_model() -> jvad.Model:
    with TemporaryDirectory() as folder:
        for seed in range(100, 112):
            quiet(Path(folder) / f"{seed}.mp4", seed, 12)
        return jvad.fit(folder, settings=SETTINGS)


def quiet(path: Path, seed: int = 0, duration_s: float = 8, **form) -> Path:
    return record(path, yard(ticks(duration_s), seed), **form)


def eventful(path: Path, seed: int = 0, duration_s: float = 10, **form) -> Path:
    """Someone runs during `RUN_S`."""
    return record(path, yard(ticks(duration_s), seed, [RUN_S]), **form)


def results(run: Path) -> dict[str, bytes]:
    """Every file that holds results. `run.json` is left out, as it names the run's own folder."""
    files = [*run.glob("*.csv"), *run.glob("scores/**/*"), *run.glob("evidence/**/*")]
    return {str(path.relative_to(run)): path.read_bytes() for path in files if path.is_file()}
