"""Read a folder of score files, one a video, as written by jvad or by any other tool."""

import csv
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted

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


def read_score_folder(folder: Path, fps: float, skip: Path | None = None) -> list[ScoreCurve]:
    """Every score file below `folder` but `skip`, named by its path there without the suffix.

    `fps` gives times to files that have none.
    """
    require(folder.exists(), f"{folder}: no such folder. Give a run, or a folder of score files.")
    if folder.is_file():
        return [read_score_file(folder, folder.stem, fps)]
    paths: dict[str, Path] = {}
    for path in natsorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in relative.parts)
        if hidden or path.suffix.lower() not in _SUFFIXES or not path.is_file():
            continue
        if skip and path.resolve() == skip.resolve():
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
    return ScoreCurve(name, frames, columns.get("time_s", frames / fps), scores)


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


def _one_dimensional(path: Path, values: np.ndarray) -> np.ndarray:
    require(values.squeeze().ndim <= 1, f"{path}: holds a table of {values.shape}. {_EXPECTED}")
    return values.astype(np.float64).ravel()
