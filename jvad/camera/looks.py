"""What a view looks like, in a form that lighting does not change."""

from dataclasses import dataclass

import cv2
import numpy as np

from jvad.video.chunks import Picture

THUMBNAIL = Picture(64, 48)
_FAINT_EDGE = 0.06  # a step in log brightness below this is as likely noise as an edge
_BLANK_BELOW = 0.04  # share of a thumbnail that is edges


@dataclass(frozen=True, eq=False)
class Looks:
    """Thumbnails [n, rows, columns] and the layout of their edges."""

    brightness: np.ndarray  # logarithm
    layout: np.ndarray  # unit rows; a dot product is the similarity, near 0 for unrelated views
    detail: np.ndarray  # [n], share of the picture that is edges

    @classmethod
    def of(cls, pictures: np.ndarray) -> "Looks":
        """From uint8 pictures of any size, grey or RGB."""
        size = (THUMBNAIL.width, THUMBNAIL.height)
        small = np.stack([cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in pictures])
        grey = small.mean(axis=-1, dtype=np.float32) if small.ndim == 4 else small
        return cls.from_brightness(np.log(grey.astype(np.float32) + 4))

    @classmethod
    def from_brightness(cls, brightness: np.ndarray) -> "Looks":
        dx = brightness[:, 1:-1, 2:] - brightness[:, 1:-1, :-2]
        dy = brightness[:, 2:, 1:-1] - brightness[:, :-2, 1:-1]
        strength = dx * dx + dy * dy
        # With the angle doubled, an edge that infrared reverses stays the same.
        edges = np.stack([dx * dx - dy * dy, 2 * dx * dy], 1) / (strength + _FAINT_EDGE**2)[:, None]
        layout = (edges - edges.mean(axis=(2, 3), keepdims=True)).reshape(len(edges), -1)
        layout /= np.linalg.norm(layout, axis=1, keepdims=True) + 1e-6
        return cls(brightness, layout, (strength > _FAINT_EDGE**2).mean(axis=(1, 2)))

    def __len__(self) -> int:
        return len(self.detail)

    def __getitem__(self, index: np.ndarray | list[int]) -> "Looks":
        return Looks(self.brightness[index], self.layout[index], self.detail[index])

    @property
    def blank(self) -> np.ndarray:
        return self.detail < _BLANK_BELOW

    def similarity(self, others: "Looks") -> np.ndarray:
        """[len(self), len(others)], from about 0 for another view to 1."""
        return np.einsum("ik,jk->ij", self.layout, others.layout)  # BLAS would spin up threads
