"""Labels and masks in NumPy files: one array a video, of frame labels or of masks."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from jvad.data.labels.types import NORMAL, Labels, Masks, VideoLabels
from jvad.errors import InputError, require

MAX_LABELLED_FRAMES = 100_000_000
MAX_MASK_PIXELS = 8192 * 8192


@dataclass(frozen=True)
class StoredArray:
    """An array in a `.npy` file, or the `member` of a `.npz` file, read a few rows at a time."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}, {self.member}" if self.member else str(self.path)

    @property
    def shape(self) -> tuple[int, ...]:
        with self._open() as (_, shape, _, _):
            return shape

    @property
    def frame_count(self) -> int:
        return self.shape[0]

    @property
    def fingerprint(self) -> str:
        from jvad.video.source import file_stamps, fingerprint_of

        return fingerprint_of(file_stamps([self.path]))

    def at(self, frames: ArrayLike) -> NDArray[np.bool_]:
        wanted, order = np.unique(frames, return_inverse=True)
        with self._open() as (file, shape, fortran_order, dtype):
            require(
                len(wanted) == 0 or wanted[-1] < shape[0],
                f"{self} has masks for {shape[0]} frames, but its video has more.",
            )
            if fortran_order:  # Arrays from MATLAB, where no frame lies in one piece.
                return (
                    np.frombuffer(file.read(), dtype).reshape(shape, order="F")[wanted][order] != 0
                )
            masks = np.empty((len(wanted), *shape[1:]), bool)
            origin, size = file.tell(), math.prod(shape[1:]) * dtype.itemsize
            for mask, frame in zip(masks, wanted.tolist(), strict=True):
                file.seek(origin + frame * size)
                mask[:] = np.frombuffer(file.read(size), dtype).reshape(shape[1:]) != 0
        return masks[order]

    def labels(self) -> VideoLabels:
        """Frame labels as they stand; from masks, a frame is anomalous if any pixel is."""
        with self._open() as (file, shape, fortran_order, dtype):
            if len(shape) == 1:
                values = np.frombuffer(file.read(), dtype, shape[0])
                require(
                    np.isin(values, (-1, 0, 1)).all(),
                    f"{self} holds other values than 1, 0 and -1 (unknown), so it is not labels.",
                )
                return VideoLabels.of_frames(values, str(self))
            if fortran_order:
                flags = self.at(np.arange(shape[0])).any(axis=(1, 2)).tolist()
            else:
                size = math.prod(shape[1:])
                frames = (file.read(size * dtype.itemsize) for _ in range(shape[0]))
                flags = [np.frombuffer(frame, dtype, size).any() for frame in frames]
        return replace(VideoLabels.of_frames(flags, str(self)), masks=self)

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        if self.member is None:
            with self.path.open("rb") as file:
                yield file
        else:
            with ZipFile(self.path) as archive, archive.open(self.member) as member:
                yield member

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], tuple[int, ...], bool, np.dtype]]:
        with _refusing_damage(self), self._bytes() as file:
            first_version = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            shape, fortran_order, dtype = read_header(file)
            require(
                len(shape) in (1, 3) and dtype.kind in "biuf" and math.prod(shape) > 0,
                f"{self} holds {dtype} of shape {shape}. Labels are numbers of shape [frames], "
                "and masks of shape [frames, height, width].",
            )
            require(
                shape[0] <= MAX_LABELLED_FRAMES and math.prod(shape[1:]) <= MAX_MASK_PIXELS,
                f"{self} has the shape {shape}. The limits are {MAX_LABELLED_FRAMES:,} frames "
                f"and {MAX_MASK_PIXELS:,} pixels a mask.",
            )
            yield file, shape, fortran_order, dtype


def read_archive(path: Path) -> Labels:
    """A `.npz` with an array for each video. Other videos are normal."""
    videos = {name: array.labels() for name, array in _members(path).items()}
    return Labels(str(path), videos, VideoLabels(rest=NORMAL))


def masks_in_archive(path: Path) -> dict[str, Masks]:
    arrays = _members(path)
    for array in arrays.values():
        require(len(array.shape) == 3, f"{array} is not masks of shape [frames, height, width].")
    return dict(arrays)


def _members(path: Path) -> dict[str, StoredArray]:
    with _refusing_damage(path), ZipFile(path) as archive:
        return {name.removesuffix(".npy"): StoredArray(path, name) for name in archive.namelist()}


@contextmanager
def _refusing_damage(origin: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
        raise InputError(f"{origin} is damaged or not a NumPy file. Copy it again.") from error
