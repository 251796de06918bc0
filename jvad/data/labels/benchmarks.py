"""The label files of the public benchmarks. Their spans count from 1 and include both ends."""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jvad.data.labels.arrays import StoredArray
from jvad.data.labels.types import NORMAL, Labels, Span, VideoLabels
from jvad.data.tables import read_text
from jvad.errors import InputError, require

# The training videos of UCSD, Avenue and ShanghaiTech are normal, and no label file lists them.
_UNLISTED = VideoLabels(rest=NORMAL)
UCF_CRIME_ROW = re.compile(r"\s*(\S+)\s+[A-Za-z]\w*((?:\s+-?\d+\s+-?\d+)+)\s*")


def visible(paths: Iterable[Path]) -> list[Path]:
    """The paths in order, without the `._*` and `.DS_Store` files that the archives carry."""
    return sorted(path for path in paths if not path.name.startswith("."))


@dataclass(frozen=True)
class ImageMasks:
    """One image file a frame."""

    files: tuple[Path, ...]

    @property
    def frame_count(self) -> int:
        return len(self.files)

    @property
    def fingerprint(self) -> str:
        from jvad.video.source import file_stamps, fingerprint_of

        return fingerprint_of(file_stamps(self.files))

    def at(self, frames: ArrayLike) -> NDArray[np.bool_]:
        import cv2

        masks = []
        for frame in np.asarray(frames).tolist():
            require(frame < len(self.files), f"{self.files[0].parent} has too few masks.")
            mask = cv2.imread(str(self.files[frame]), cv2.IMREAD_GRAYSCALE)
            require(mask is not None, f"{self.files[frame]} is not an image. Copy it again.")
            masks.append(np.asarray(mask) != 0)
        return np.array(masks, bool)


@dataclass(frozen=True)
class AvenueMasks:
    """The cell array `volLabel` of a `.mat` file."""

    path: Path
    frame_count: int

    @property
    def fingerprint(self) -> str:
        from jvad.video.source import file_stamps, fingerprint_of

        return fingerprint_of(file_stamps([self.path]))

    def at(self, frames: ArrayLike) -> NDArray[np.bool_]:
        packed, width = _packed_avenue_masks(self.path, self.path.stat().st_mtime_ns)
        return np.unpackbits(packed[np.asarray(frames, int)], axis=-1, count=width).view(bool)


def read_ucsd(path: Path) -> Labels:
    """`UCSDped1.m` or `UCSDped2.m`, with the masks of the `TestNNN_gt` folders beside it."""
    videos: dict[str, VideoLabels] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        code, where = line.partition("%")[0], f"{path}, line {number}"
        if "gt_frame" not in code:
            continue
        found = re.search(r"gt_frame\s*=\s*\[((?:[\s,]*\d+\s*:\s*\d+(?!\d))*)\s*\]", code)
        if not found:
            raise InputError(f"{where}: expected spans such as `gt_frame = [5:90, 140:200];`.")
        name = f"Test{len(videos) + 1:03d}"
        images = visible((path.parent / f"{name}_gt").glob("*.bmp"))
        masks = ImageMasks(tuple(images)) if images else None
        videos[name] = VideoLabels(_spans(re.findall(r"\d+", found[1]), where), NORMAL, masks=masks)
    require(videos, f"{path} has no `gt_frame` lines, so it is not a UCSD label file.")
    return Labels(str(path), videos, _UNLISTED)


def read_avenue(files: Sequence[Path]) -> Labels:
    """Avenue's `N_label.mat` files. A frame is anomalous if any of its pixels is."""
    videos = {}
    for path in files:
        packed, _ = _packed_avenue_masks(path, path.stat().st_mtime_ns)
        labels = VideoLabels.of_frames(packed.any(axis=(1, 2)), str(path))
        # The folder keeps these rows off the training videos, which have the same numbers.
        name = f"testing_videos/{path.stem.removesuffix('_label').zfill(2)}"
        videos[name] = replace(labels, masks=AvenueMasks(path, len(packed)))
    return Labels(str(files[0].parent), videos, _UNLISTED)


def read_intervals(path: Path) -> Labels:
    """`avenue.mat`, `ped1.mat` or `ped2.mat` of Liu et al. (2018): `gt` has each video's spans."""
    pattern = "Test{:03d}" if "ped" in path.stem.lower() else "testing_videos/{:02d}"
    videos = {}
    for number, bounds in enumerate(_load_cells(path, "gt"), 1):
        require(np.shape(bounds)[:1] == (2,), f"{path}: `gt` does not hold starts and ends.")
        videos[pattern.format(number)] = VideoLabels(_spans(bounds.T.ravel(), str(path)), NORMAL)
    return Labels(str(path), videos, _UNLISTED)


def read_frame_arrays(files: Sequence[Path]) -> Labels:
    """A `.npy` for each video, as in ShanghaiTech's `test_frame_mask`, with its pixel masks."""
    videos = {}
    for path in files:
        labels = StoredArray(path).labels()
        pixels = path.absolute().parent.with_name("test_pixel_mask") / path.name
        videos[path.stem] = (
            replace(labels, masks=StoredArray(pixels)) if pixels.is_file() else labels
        )
    return Labels(str(files[0].parent), videos, _UNLISTED)


def read_ucf_crime(path: Path) -> Labels:
    """`Temporal_Anomaly_Annotation.txt`: name, class, and two spans with -1 for none."""
    videos = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        where = f"{path}, line {number}"
        if found := UCF_CRIME_ROW.fullmatch(line):
            spans = _spans([bound for bound in found[2].split() if bound != "-1"], where)
            videos[found[1]] = VideoLabels(spans, NORMAL, may_overrun=True)
        else:
            require(not line.strip(), f"{where}: expected `name class start end start end`.")
    # It lists the normal test videos too. An unlisted one is for training, and may be anomalous.
    return Labels(str(path), videos, others=None)


def _spans(bounds: Iterable, where: str) -> tuple[Span, ...]:
    numbers = [int(bound) for bound in bounds]
    pairs = list(zip(numbers[::2], numbers[1::2], strict=False))
    require(
        len(numbers) % 2 == 0 and all(0 <= start <= end for start, end in pairs),
        f"{where}: {numbers} are not pairs of a first and a last frame.",
    )
    return tuple(Span(max(start - 1, 0), end - 1, where=where) for start, end in pairs)


@lru_cache(maxsize=2)
def _packed_avenue_masks(path: Path, mtime_ns: int) -> tuple[NDArray[np.uint8], int]:
    """A `.mat` can only be read whole, so the last ones read are kept, at one bit a pixel."""
    cells = _load_cells(path, "volLabel")
    shapes = {np.shape(cell) for cell in cells}
    require(
        [len(shape) for shape in shapes] == [2],
        f"{path}: `volLabel` does not hold one mask of the same size for each frame.",
    )
    return np.stack([np.packbits(cell != 0, axis=-1) for cell in cells]), cells[0].shape[1]


def _load_cells(path: Path, variable: str) -> np.ndarray:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    damage = (OSError, ValueError, TypeError, IndexError, NotImplementedError, zlib.error)
    try:
        contents = loadmat(path, variable_names=[variable])
    except (MatReadError, *damage) as error:
        raise InputError(f"{path} is damaged or not a MATLAB 5 file. Copy it again.") from error
    require(variable in contents, f"{path} has no `{variable}`, so it is not a label file.")
    return contents[variable].ravel()
