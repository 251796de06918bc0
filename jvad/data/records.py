"""A record of a prepared dataset: a few consecutive pictures of one video."""

import os
import zlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

os.environ.setdefault("NO_GCE_CHECK", "true")  # Google's libraries read this as they are imported.

import cv2
import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_data_source import ArrayRecordDataSource
from tensorflow_datasets.core.utils import gcs_utils
from tensorflow_datasets.proto import tf_example_pb2

from jvad.errors import InputError

# TFDS would otherwise look for a dataset of the same name in its public bucket.
gcs_utils._is_gcs_disabled = True

_VECTORS: Mapping[str, tuple[Any, str]] = {
    "frame": (np.int64, "The number of each picture in its video, from 0."),
    "time_s": (np.float64, "The time of each picture, from the video's first frame."),
    "label": (np.int8, "Each picture is anomalous (1), normal (0) or unknown (-1)."),
    "held_frame": (np.int64, "Frames with no picture of their own: thinned out, or unreadable."),
    "held_time_s": (np.float64, "The times of those frames."),
}


def record_features(colour: bool, jpeg: bool) -> tfds.features.FeaturesDict:
    """The TFDS features. Tensors are stored as bytes: TFDS rounds plain float64 to float32."""

    def tensor(rank: int, dtype: Any, doc: str, encoding: str = "bytes") -> tfds.features.Tensor:
        return tfds.features.Tensor(shape=(None,) * rank, dtype=dtype, encoding=encoding, doc=doc)

    image = tfds.features.Image(shape=(None, None, 3 if colour else 1), encoding_format="jpeg")
    raw = tensor(4, np.uint8, "[picture, height, width, channel], grey or RGB.")
    return tfds.features.FeaturesDict(
        {
            "video": tfds.features.Text(),
            "video_label": tfds.features.Scalar(np.int64, doc="Whether the video has an anomaly."),
            "pixels": tfds.features.Sequence(image) if jpeg else raw,
            "mask": tensor(
                3, np.uint8, "[picture, height, width], 1 on anomalies; or empty.", "zlib"
            ),
            **{name: tensor(1, dtype, doc) for name, (dtype, doc) in _VECTORS.items()},
        }
    )


class Record:
    """One record, decoded a part at a time. TFDS's own reader decodes all of it on every read."""

    def __init__(self, shard: str, position: int, fingerprint: str) -> None:
        try:
            serialized = _open_shard(shard, fingerprint)[position]
        except (OSError, RuntimeError, ValueError, IndexError) as error:
            raise InputError(
                f"{shard} is missing or damaged. Delete its folder and prepare it again."
            ) from error
        self._features = tf_example_pb2.Example.FromString(serialized).features.feature
        self._pixels: np.ndarray | None = None

    def vector(self, name: str) -> np.ndarray:
        return np.frombuffer(self._features[name].bytes_list.value[0], _VECTORS[name][0])

    def masks(self) -> np.ndarray:
        return self._tensor("mask", zlib.decompress).view(bool)

    def picture(self, row: int) -> np.ndarray:
        """uint8 [height, width], or RGB [height, width, 3]."""
        if "pixels" in self._features:
            encoded = np.frombuffer(self._features["pixels"].bytes_list.value[row], np.uint8)
            picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
            return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
        if self._pixels is None:
            self._pixels = self._tensor("pixels")
        return self._pixels[row, ..., 0] if self._pixels.shape[-1] == 1 else self._pixels[row]

    def _tensor(self, name: str, unpack: Callable[[bytes], bytes] = bytes) -> np.ndarray:
        data = unpack(self._features[f"{name}/value"].bytes_list.value[0])
        shape = self._features[f"{name}/shape"].int64_list.value
        return np.frombuffer(data, np.uint8).reshape(tuple(shape))


def as_jpeg(picture: np.ndarray, quality: int) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


@lru_cache(maxsize=160)
def _open_shard(path: str, fingerprint: str) -> ArrayRecordDataSource:
    """The fingerprint keeps a rebuilt dataset from being read through the old one's open file."""
    return ArrayRecordDataSource(path)
