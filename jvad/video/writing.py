"""Write pictures as H.264 in MP4, the one form that every browser and player accepts."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from jvad.errors import require

_TICK_S = Fraction(1, 90_000)
_BT601 = 6  # AVCOL_SPC_SMPTE170M. Untagged, a browser guesses the matrix from the picture's size.


class VideoWriter:
    """Encodes uint8 pictures, grey `[h, w]` or RGB `[h, w, 3]`, one at a time.

    Use it in a `with` block. The file appears when the block ends well, and not at all if it
    fails or wrote nothing. The first picture sets the size, rounded down to even numbers as H.264
    demands; later pictures are scaled to it.
    """

    def __init__(
        self, path: Path | str, fps: float, *, crf: int = 23, preset: str = "veryfast"
    ) -> None:
        require(fps > 0, f"{path}: the frame rate must be above 0, not {fps}.")
        self.path = Path(path)
        self.frames = 0
        self._fps = fps
        self._partial = self.path.with_name(f".{self.path.name}.partial")
        self._first_time_s = 0.0
        self._last_tick = -1
        self._converter = VideoReformatter()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # An absolute path, so that FFmpeg cannot read a colon in the name as a protocol.
        self._container = av.open(
            str(self._partial.absolute()), "w", format="mp4", options={"movflags": "+faststart"}
        )
        self._stream = self._container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            options={"crf": str(crf), "preset": preset},
        )
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = _TICK_S
        self._stream.codec_context.colorspace = _BT601

    def write(self, picture: np.ndarray, time_s: float | None = None) -> None:
        """Add a picture. Given times keep a variable frame rate; the first becomes time 0."""
        if time_s is None:
            time_s = self.frames / self._fps
        if self.frames == 0:
            self._first_time_s = time_s
            self._stream.height, self._stream.width = (max(2, n - n % 2) for n in picture.shape[:2])
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(picture, format="gray" if picture.ndim == 2 else "rgb24"),
            self._stream.width,
            self._stream.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU601,
            src_color_range=ColorRange.JPEG,
            dst_color_range=ColorRange.MPEG,
        )
        # The muxer refuses a timestamp that does not rise, and damaged footage has them.
        tick = max(round((time_s - self._first_time_s) / _TICK_S), self._last_tick + 1)
        frame.pts, frame.time_base, self._last_tick = tick, _TICK_S, tick
        self._container.mux(self._stream.encode(frame))
        self.frames += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        keep = error is None and self.frames > 0
        try:
            with self._container:
                if keep:
                    self._container.mux(self._stream.encode(None))
            if keep:
                self._partial.replace(self.path)
        finally:
            self._partial.unlink(missing_ok=True)


def write_video(
    path: Path | str, pictures: Iterable[np.ndarray], fps: float, *, crf: int = 23
) -> Path:
    """Write evenly spaced pictures as one video, and return its path."""
    with VideoWriter(path, fps, crf=crf) as writer:
        for picture in pictures:
            writer.write(picture)
    require(writer.frames > 0, f"{path}: there are no pictures to write.")
    return writer.path
