"""The picture of what attention does: frames, their feature heat map, and that after CBAM."""

import cv2
import numpy as np

from jvad.nets.tsn import StreamOutput
from jvad.video.chunks import Clip, Picture
from jvad.video.windows import Window, blocks

_HEAT_OPACITY = 0.5


def spread_snippets(clip: Clip, picture: Picture, frames: int, count: int) -> np.ndarray:
    """`count` snippets from evenly spaced times in the clip, or none if it has no pictures."""
    spans = clip.bounded_spans
    if not spans:
        return np.empty(0)
    wanted_s = np.linspace(spans[0].start_s, spans[-1].end_s, 2 * count + 1)[1::2]
    nearest: dict[float, tuple[float, np.ndarray]] = {}
    window = Window(frames // 2, (frames - 1) // 2, batch=1)
    for block in blocks(clip.chunks(picture), window):
        for time_s in wanted_s:
            distance_s = abs(block.centre_times[0] - time_s)
            if time_s not in nearest or distance_s < nearest[time_s][0]:
                nearest[time_s] = distance_s, block.data
    return np.array([snippet for _, snippet in nearest.values()])


def attention_rows(snippets: np.ndarray, output: StreamOutput, cbam: bool) -> dict[str, np.ndarray]:
    """Titled rows of RGB pictures. The pictures of a row share one colour scale."""
    frames = snippets[:, snippets.shape[1] // 2]
    rows = {"Frames": frames, "Backbone features": _overlaid(frames, np.asarray(output.plain_heat))}
    if cbam:
        rows["After CBAM"] = _overlaid(frames, np.asarray(output.attended_heat))
    return rows


def _overlaid(frames: np.ndarray, heat: np.ndarray) -> np.ndarray:
    levels = 255 * (heat - heat.min()) / max(np.ptp(heat), 1e-12)
    pictures = []
    for frame, level in zip(frames, levels, strict=True):
        enlarged = cv2.resize(level, frame.shape[1::-1]).astype(np.uint8)
        colours = cv2.applyColorMap(enlarged, cv2.COLORMAP_TURBO)[..., ::-1]
        pictures.append(cv2.addWeighted(frame, 1 - _HEAT_OPACITY, colours, _HEAT_OPACITY, 0))
    return np.stack(pictures)
