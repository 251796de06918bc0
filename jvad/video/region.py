"""The part of the picture to analyse: a crop, and places to ignore."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from jvad.errors import InputError, require
from jvad.paths import PathLike
from jvad.video.source import fingerprint_of, resized
from jvad.video.stills import read_picture

Box = tuple[float, float, float, float]
"""x, y, width, height."""

Area = PathLike | Sequence[float]
"""A rectangle in pixels or in fractions of the picture, or a picture that is white on the area."""

WHOLE_PICTURE: Box = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Region:
    """Held relative to the upright picture, so that it suits any resolution of the same view."""

    crop: Box = WHOLE_PICTURE
    ignored: np.ndarray | None = None  # bool [height, width] over the crop

    @classmethod
    def parse(cls, crop: Area | None, ignore: Sequence[Area], width: int, height: int) -> "Region":
        """The region that a user describes on a picture of this size."""
        if crop is None and not ignore:
            return cls()
        kept = np.ones((height, width), bool) if crop is None else _mask(crop, width, height)
        x, y, w, h = cv2.boundingRect(kept.astype(np.uint8))
        for area in ignore:
            kept &= ~_mask(area, width, height)
        require(kept.any(), "--crop and --ignore leave nothing of the picture to analyse.")
        ignored = ~kept[y : y + h, x : x + w]
        return cls(
            (x / width, y / height, w / width, h / height), ignored if ignored.any() else None
        )

    def narrowed(
        self, crop: Area | None, ignore: Sequence[Area], width: int, height: int
    ) -> "Region":
        """A fitted model's region, with more places ignored. Its crop cannot change."""
        require(
            crop is None
            or np.allclose(Region.parse(crop, (), width, height).crop, self.crop, atol=0.01),
            "--crop differs from the one that the model was fitted with. Leave it out, or refit.",
        )
        if not ignore:
            return self
        more = Region.parse(self.crop, ignore, width, height).ignored
        if more is None:
            return self
        before = self.ignored_at(more.shape[1], more.shape[0])
        return Region(self.crop, more if before is None else more | before)

    @property
    def fingerprint(self) -> str:
        ignored = None if self.ignored is None else np.packbits(self.ignored).tobytes()
        return fingerprint_of(self.crop, ignored)

    def ignored_at(self, width: int, height: int) -> np.ndarray | None:
        """Which pixels of the cropped picture, drawn at this size, are ignored."""
        if self.ignored is None:
            return None
        return resized(self.ignored.astype(np.uint8) * 255, width, height, False) > 127

    def to_source(self, boxes: np.ndarray, width: int, height: int) -> np.ndarray:
        """Boxes [..., 4] in fractions of the crop, as pixels of the whole picture."""
        x, y, w, h = self.crop
        return np.rint((boxes * (w, h, w, h) + (x, y, 0, 0)) * (width, height, width, height))


def _mask(area: Area, width: int, height: int) -> np.ndarray:
    if isinstance(area, PathLike) and Path(area).is_file():
        picture = read_picture(Path(area))
        if picture is None:
            raise InputError(
                f"{area}: not a picture. A mask is white on the area, black elsewhere."
            )
        mask = resized(picture, width, height, False) > picture.max() // 2
        require(mask.any(), f"{area}: the mask is black all over. Paint the area white.")
        return mask
    try:
        parts = re.split(r"[,;\s]+", area.strip()) if isinstance(area, str) else area
        x, y, w, h = rectangle = np.array(parts, float)
    except (TypeError, ValueError):
        raise InputError(f"{area}: neither a rectangle X,Y,WIDTH,HEIGHT nor a mask file.") from None
    if rectangle.max() <= 1:
        x, y, w, h = rectangle * (width, height, width, height)
    require(
        min(x, y) >= 0 and min(w, h) >= 1 and x + w < width + 1 and y + h < height + 1,
        f"{area}: the rectangle X,Y,WIDTH,HEIGHT must lie inside the {width} x {height} picture.",
    )
    mask = np.zeros((height, width), bool)
    mask[round(y) : round(y + h), round(x) : round(x + w)] = True
    return mask
