"""Read a folder of score files, one a video, as written by jvad or by any other tool."""

import csv
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted
from numpy.typing import ArrayLike

from jvad.errors import InputError, require

_SUFFIXES = (".csv", ".npy", ".txt")
_EXPECTED = "Give one number a frame, or a CSV with a `score` column."


@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """A video's score, frame number and time, for each scored frame."""

    name: str
    frames: np.ndarray
    times_s: np.ndarray
    scores: np.ndarray
    numbered: bool = True  # False: the frames are only assumed to count up from 0
    timed: bool = True  # False: the times come from an assumed frame rate

    @classmethod
    def of(cls, name: str, scores: ArrayLike, fps: float) -> "ScoreCurve":
        """From one score for each frame."""
        return _checked(name, name, {"score": _one_dimensional(name, np.asarray(scores))}, fps)

    def spread_over(self, frame_count: int, fps: float) -> "ScoreCurve":
        """Scores of equal segments, each repeated for its frames."""
        frames = np.arange(frame_count)
        scores = self.scores[frames * len(self.scores) // frame_count]
        return ScoreCurve(self.name, frames, frames / fps, scores, numbered=False, timed=False)


def read_score_folder(folder: Path, fps: float, skip: Sequence[Path] = ()) -> list[ScoreCurve]:
    """Every score file below `folder` but `skip`, named by its path there without the suffix.

    `fps` gives times to files that have none.
    """
    require(folder.exists(), f"{folder}: no such folder. Give a run, or a folder of score files.")
    if folder.is_file():
        return [read_score_file(folder, folder.stem, fps)]
    skipped = {path.resolve() for path in skip}
    paths: dict[str, Path] = {}
    for path in natsorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in relative.parts)
        if hidden or path.suffix.lower() not in _SUFFIXES or not path.is_file():
            continue
        if path.resolve() in skipped:
            continue
        name = relative.with_suffix("").as_posix()
        require(name not in paths, f"{paths.get(name)} and {path} score the same video. Keep one.")
        paths[name] = path
    require(paths, f"{folder}: neither a run nor a folder of .csv, .txt or .npy score files.")
    return [read_score_file(path, name, fps) for name, path in paths.items()]


def read_score_file(path: Path, name: str, fps: float) -> ScoreCurve:
    """A 1-D `.npy`, a text file of numbers, or a CSV with `score` and maybe `frame`, `time_s`."""
    try:
        columns = _read_array(path) if path.suffix.lower() == ".npy" else _read_text(path)
    except InputError:
        raise
    except (OSError, ValueError, EOFError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"{path}: not readable as scores ({cause}).\n{_EXPECTED}") from error
    return _checked(path, name, columns, fps)


def _checked(path: Path | str, name: str, columns: dict[str, np.ndarray], fps: float) -> ScoreCurve:
    scores = columns["score"]
    require(len(scores), f"{path}: holds no scores. {_EXPECTED}")
    for column, values in columns.items():
        bad = np.flatnonzero(~np.isfinite(values))
        if len(bad):
            raise InputError(
                f"{path}: {column} number {bad[0] + 1} is {values[bad[0]]}. Give every frame a "
                "finite value, or leave its row out of a CSV that has a `frame` column."
            )
    frames = columns.get("frame", np.arange(len(scores))).astype(np.int64)
    require(
        frames[0] >= 0 and (np.diff(frames) > 0).all(),
        f"{path}: frame numbers must rise, from 0 or more. Put one video in each file, in order.",
    )
    times_s = columns.get("time_s", frames / fps)
    return ScoreCurve(name, frames, times_s, scores, "frame" in columns, "time_s" in columns)


def _read_array(path: Path) -> dict[str, np.ndarray]:
    return {"score": _one_dimensional(path, np.load(path, allow_pickle=False))}


def _read_text(path: Path) -> dict[str, np.ndarray]:
    with path.open(encoding="utf-8-sig", newline="") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "loadtxt: input contained no data")
        first_line = file.readline()
        header = [cell.strip().lower() for cell in next(csv.reader([first_line]), [])]
        if "score" not in header:
            file.seek(0)
            table = np.loadtxt(file, delimiter="," if "," in first_line else None)
            return {"score": _one_dimensional(path, table)}
        names = [name for name in ("frame", "time_s", "score") if name in header]
        used = [header.index(name) for name in names]
        table = np.loadtxt(file, delimiter=",", quotechar='"', usecols=used, ndmin=2)
        return dict(zip(names, table.T, strict=True))


def _one_dimensional(path: Path | str, values: np.ndarray) -> np.ndarray:
    require(values.squeeze().ndim <= 1, f"{path}: holds a table of {values.shape}. {_EXPECTED}")
    return values.astype(np.float64).ravel()
