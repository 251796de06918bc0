"""Choosing the reader for a label file or folder."""

from dataclasses import replace
from pathlib import Path

from jvad.data.labels import benchmarks
from jvad.data.labels.arrays import read_archive
from jvad.data.labels.benchmarks import visible
from jvad.data.labels.csv_file import read_csv_labels
from jvad.data.labels.types import Labels, VideoLabels
from jvad.data.tables import read_text
from jvad.errors import InputError, require
from jvad.paths import PathLike

_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")


def read_labels(path: PathLike | Labels, split: str = "test") -> Labels:
    """Read a CSV, a benchmark's own label file or folder, or a prepared dataset's `split`.

    Labels that are already loaded are returned as they are.
    """
    if isinstance(path, Labels):
        return path
    from jvad.data.manifest import is_prepared

    if is_prepared(path):
        from jvad.data.shards import prepared_labels

        return prepared_labels(path, split)
    path = Path(path)
    require(path.exists(), f"{path}: no such label file. Check the path.")
    if path.is_dir():
        return _read_folder(path)
    suffix = path.suffix.lower()
    require(suffix not in _SPREADSHEETS, f'{path} is a spreadsheet. Save it as "CSV UTF-8".')
    if suffix == ".m":
        return benchmarks.read_ucsd(path)
    if suffix == ".npz":
        return read_archive(path)
    # One video's file says nothing about the other videos.
    if suffix == ".npy":
        return replace(benchmarks.read_frame_arrays([path]), others=VideoLabels())
    if path.name.endswith("_label.mat"):
        return replace(benchmarks.read_avenue([path]), others=VideoLabels())
    if suffix == ".mat":
        return benchmarks.read_intervals(path)
    if suffix == ".txt" and benchmarks.UCF_CRIME_ROW.match(read_text(path)):
        return benchmarks.read_ucf_crime(path)
    return read_csv_labels(path)


def _read_folder(folder: Path) -> Labels:
    def below(pattern: str) -> list[Path]:
        return visible(path for depth in range(3) for path in folder.glob("*/" * depth + pattern))

    if files := below("UCSDped?.m"):
        require(len(files) == 1, f"{folder} holds both UCSD sets. Give {files[0]} or {files[-1]}.")
        return benchmarks.read_ucsd(files[0])
    if files := below("*_label.mat"):
        return benchmarks.read_avenue(files)
    if files := below("test_frame_mask/*.npy") or visible(folder.glob("*.npy")):
        return benchmarks.read_frame_arrays(files)
    for name in ("Temporal_Anomaly_Annotation.txt", "labels.csv"):
        if (folder / name).is_file():
            return read_labels(folder / name)
    raise InputError(f"{folder} holds no labels that jvad knows. Give the label file itself.")
