"""How a method saw the strongest moment of a video: its map, and any pictures of its own.

Those are ConvLSTM's reconstructions, TSN's attention, and IMDF's numbered cells.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from jvad.phrases import clock
from jvad.report.drawing import draw_box, draw_caption, fitted_size, heat, with_heat
from jvad.report.page_data import map_near
from jvad.report.shots import StillShot, footage, take, write_picture
from jvad.store.run import Run
from jvad.video.source import Source, resized

_MOST_VIDEOS = 24
_COLUMNS = 4
_TILE_PIXELS = 360
_GUTTER = 4
_OFFSETS_S = (-1.0, -0.5, 0.0, 0.5)


def write_method_pictures(
    run: Run, folder: Path, sources: Mapping[str, Source] | None = None
) -> None:
    """Write a sheet, `<name>.png`, for each of the highest scoring videos."""
    for video in sorted(run.videos, key=lambda video: -(video.peak_score or 0))[:_MOST_VIDEOS]:
        _, _, width, height = np.multiply(run.record.crop, (video.width, video.height) * 2)
        tile = fitted_size(round(1000 * width), round(1000 * height), _TILE_PIXELS)
        rows = _map_rows(run, video.name, tile, sources)
        for title, pictures in run.explanation(video.name).items():
            shown = _displayable(pictures)
            chosen = np.unique(np.linspace(0, len(shown) - 1, _COLUMNS).round().astype(int))
            rows.append([resized(shown[index], *tile, True).copy() for index in chosen])
            draw_caption(rows[-1][0], title)
        if rows:
            write_picture(folder / f"{video.name}.png", _sheet(rows))


def _map_rows(
    run: Run, name: str, tile: tuple[int, int], sources: Mapping[str, Source] | None
) -> list[list[np.ndarray]]:
    """Frames about the peak, cropped as the method saw them, and below them their maps."""
    evidence, source, video = run.evidence(name), footage(run, name, sources), run.video(name)
    peak_s = evidence["time_s"][evidence["score"].argmax()]
    if source is None or (peak_map := map_near(run, name, peak_s)) is None:
        return []
    wanted = peak_s + np.array(_OFFSETS_S if run.record.maps else [0.0])
    moments = evidence[
        np.unique(evidence["time_s"].searchsorted(wanted).clip(0, len(evidence) - 1))
    ]
    frames, maps = [], []

    def add(moment: np.void, picture: np.ndarray) -> None:
        boxed = picture.copy()
        draw_box(boxed, moment["box"], (video.width, video.height))
        frames.append(_cropped(boxed, run, tile))
        draw_caption(frames[-1], f"{clock(moment['time_s'])}  score {moment['score']:.3g}")
        cells = map_near(run, name, moment["time_s"])
        layer = heat(np.zeros((1, 1)) if cells is None else cells, peak_map.max())
        maps.append(with_heat(_cropped(picture, run, tile), layer))

    size = (video.width, video.height)
    take(source, [StillShot(m["time_s"], size, partial(add, m)) for m in moments])
    if not frames:
        return []
    draw_caption(maps[0], f"{run.record.method} map")
    return [frames, maps] if len(frames) > 1 else [frames + maps]


def _cropped(picture: np.ndarray, run: Run, size: tuple[int, int]) -> np.ndarray:
    x, y, width, height = np.multiply(run.record.crop, picture.shape[1::-1] * 2).astype(int)
    return resized(picture[y : y + max(height, 1), x : x + max(width, 1)], *size, True).copy()


def _displayable(pictures: np.ndarray) -> np.ndarray:
    """uint8 is a picture already. Other grey values are maps, coloured on one scale."""
    if pictures.dtype == np.uint8:
        return pictures
    values = pictures.astype(np.float32)
    levels = ((values - values.min()) / (np.ptp(values) or 1) * 255).astype(np.uint8)
    if levels.ndim == 4:
        return levels
    return np.stack([cv2.applyColorMap(one, cv2.COLORMAP_INFERNO)[..., ::-1] for one in levels])


def _sheet(rows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """Rows of equal tiles on white."""
    height, width = np.add(rows[0][0].shape[:2], _GUTTER)
    shape = (len(rows) * height + _GUTTER, max(map(len, rows)) * width + _GUTTER, 3)
    sheet = np.full(shape, 255, np.uint8)
    for y, row in enumerate(rows):
        for x, tile in enumerate(row):
            sheet[
                y * height + _GUTTER : (y + 1) * height, x * width + _GUTTER : (x + 1) * width
            ] = tile
    return sheet
