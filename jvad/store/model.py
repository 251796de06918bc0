"""The model folder: `model.json` and arrays. Nothing in it is code."""

import hashlib
import math
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from jvad.errors import InputError, require
from jvad.events.calibration import Calibration
from jvad.store.files import read_record, require_ours, write_record
from jvad.video.region import WHOLE_PICTURE, Box
from jvad.video.source import fingerprint_of

KIND, FORMAT, RECORD = "jvad model", 1, "model.json"
MAX_ARRAY_BYTES = 4 << 30  # all of a model's arrays; the largest method needs far less
Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class ViewRecord:
    calibration: Calibration
    lost_below: float | None  # None where the camera is not watched
    example: str  # a video that it was fitted on, to name it by


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    kind: str = KIND
    format: int = FORMAT
    method: str
    config: dict[str, Any]
    seed: int
    crop: Box = WHOLE_PICTURE
    views: list[ViewRecord]
    footage_s: float
    versions: dict[str, str] = field(default_factory=dict)
    fingerprint: str = ""  # of the arrays and all of the above
    options: str = ""  # fingerprint of what a scan fitted it with, by which that scan keeps it


def require_replaceable(folder: Path) -> None:
    """Refuse to save over anything but an earlier model, which holds nothing of the user's."""
    require_ours(folder, RECORD, KIND)
    ours = {RECORD, "arrays.npz", "logs"}
    others = [e.name for e in folder.glob("*") if e.name not in ours and e.name != ".DS_Store"]
    require(not others, f"{folder} also holds {others[:3]}. Move that, or choose another folder.")


def write_model(
    folder: Path, record: ModelRecord, arrays: Arrays, logs: Sequence[tuple[Path, str]] = ()
) -> None:
    """Save beside `folder`, then take its place. `logs` are folders to keep, and their names."""
    require_replaceable(folder)
    new, old = (folder.with_name(f".{folder.name}.{age}") for age in ("new", "old"))
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    new.mkdir(parents=True)
    try:
        np.savez(new / "arrays.npz", allow_pickle=False, **arrays)
        write_record(new / RECORD, record)
        for source, name in logs:
            shutil.copytree(source, new / "logs" / name, dirs_exist_ok=True)
    except BaseException:
        shutil.rmtree(new, ignore_errors=True)
        raise
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def read_model(folder: Path) -> tuple[ModelRecord, Arrays]:
    record = read_record(folder / RECORD, ModelRecord, KIND, FORMAT)
    path = folder / "arrays.npz"
    require(_is_sound(record), f"{folder / RECORD} is damaged. Restore it, or fit again.")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        require(size <= MAX_ARRAY_BYTES, f"it would take over {MAX_ARRAY_BYTES >> 30} GiB")
        with np.load(path, allow_pickle=False) as stored:
            arrays = {name: np.asarray(array) for name, array in stored.items()}
    except Exception as error:  # a flipped bit can raise almost anything in zipfile or NumPy
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:100]
        raise InputError(f"{path} is damaged ({cause}). Restore it, or fit again.") from None
    require(
        record.fingerprint.startswith(_digest(arrays)),
        f"{path} is not the one that was saved with {RECORD}. Restore it, or fit again.",
    )
    return record, arrays


def _is_sound(record: ModelRecord) -> bool:
    x, y, width, height = record.crop
    inside = min(x, y) >= 0 and min(width, height) > 0 and max(x + width, y + height) < 1.001
    return inside and bool(record.views) and all(is_finite(v.calibration) for v in record.views)


def is_finite(calibration: Calibration) -> bool:
    """Whether thresholds can be made from it."""
    try:
        levels = calibration.levels(1.0, 0.5)
        numbers = [calibration.lost_score, *(astuple(levels) if levels else ())]
    except (ArithmeticError, ValueError):
        return False
    return all(map(math.isfinite, numbers))


def fingerprinted(record: ModelRecord, arrays: Arrays) -> ModelRecord:
    settings = fingerprint_of(record.method, record.config, record.crop, record.views)
    return replace(record, fingerprint=f"{_digest(arrays)}-{settings}")


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(np.ravel(arrays[name]).view(np.uint8).data)  # without a copy
    return digest.hexdigest()[:16]
