"""A fitted model: a detector for each view, with its calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from jvad.camera.looks import Looks
from jvad.camera.views import best_view
from jvad.camera.watch import Camera
from jvad.config import as_settings, build_config
from jvad.detectors import detector_type
from jvad.detectors.contract import Detector, MethodConfig
from jvad.detectors.scoring import Scoring
from jvad.errors import InputError, require
from jvad.events.calibration import Calibration
from jvad.paths import PathLike
from jvad.store.model import Arrays, ModelRecord, ViewRecord, fingerprinted, read_model, write_model
from jvad.video.chunks import Clip
from jvad.video.region import Region

_LIBRARIES = ("jvad", "jax", "flax", "numpy", "av")


@dataclass(frozen=True, eq=False)
class View:
    detector: Detector
    calibration: Calibration
    camera: Camera | None
    example: str  # a video that it was fitted on

    def scoring(self, clip: Clip) -> Scoring:
        camera = self.camera and self.camera.blind_to(clip.region)
        return Scoring(self.detector, clip, camera, self.calibration.lost_score)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` and `load` return, and `scan` takes."""

    record: ModelRecord
    views: Sequence[View]
    region: Region
    path: Path | None = None
    skipped: tuple[str, ...] = ()  # inputs that the fit could not read

    @classmethod
    def of(
        cls,
        method: str,
        views: Sequence[View],
        region: Region,
        seed: int,
        footage_s: float,
        options: str = "",
    ) -> "Model":
        record = ModelRecord(
            method=method,
            config=as_settings(views[0].detector.config),
            seed=seed,
            crop=region.crop,
            views=[
                ViewRecord(
                    view.calibration, view.camera.lost_below if view.camera else None, view.example
                )
                for view in views
            ],
            footage_s=footage_s,
            versions={name: version(name) for name in _LIBRARIES},
            options=options,
        )
        return cls(fingerprinted(record, _arrays(views, region)), views, region)

    @property
    def method(self) -> str:
        return self.record.method

    @property
    def config(self) -> MethodConfig:
        return self.views[0].detector.config

    @property
    def arrays(self) -> Arrays:
        return _arrays(self.views, self.region)

    def view_of(self, clip: Clip) -> int:
        cameras = [view.camera for view in self.views if view.camera]
        return best_view(cameras, clip) if len(cameras) > 1 else 0

    def save(self, out: PathLike, logs: Sequence[tuple[Path, str]] = ()) -> "Model":
        write_model(Path(out).resolve(), self.record, self.arrays, logs)
        return replace(self, path=Path(out))

    def __repr__(self) -> str:
        return f"<Model {self.method}, fitted on {self.record.footage_s:.0f} s of footage>"


def load(path: PathLike) -> Model:
    """Open a model folder. No code in it is run."""
    record, arrays = read_model(Path(path))
    try:
        return replace(assembled(record, arrays), path=Path(path))
    except InputError as error:
        raise InputError(f"{path} is damaged, or from a newer jvad. {error}") from None


def assembled(record: ModelRecord, arrays: Arrays) -> Model:
    """The model with this record and these `Model.arrays`."""
    method = detector_type(record.method)
    config = build_config(method.config_type, record.config)
    views = []
    for index, view in enumerate(record.views):
        prefix = f"view{index}/detector/"
        own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        has_looks = f"view{index}/looks" in arrays
        require(own and (has_looks or view.lost_below is None), f"View {index} has no arrays.")
        camera = None
        if view.lost_below is not None:
            camera = Camera(Looks.from_brightness(arrays[f"view{index}/looks"]), view.lost_below)
        views.append(View(method(config, own), view.calibration, camera, view.example))
    # An edited `model.json`, with another event gap say, is another model.
    record = fingerprinted(replace(record, config=as_settings(config)), arrays)
    return Model(record, views, Region(record.crop, arrays.get("ignored")))


def _arrays(views: Sequence[View], region: Region) -> Arrays:
    arrays = {} if region.ignored is None else {"ignored": region.ignored}
    for index, view in enumerate(views):
        for name, array in view.detector.arrays.items():
            arrays[f"view{index}/detector/{name}"] = np.asarray(array)
        if view.camera:
            arrays[f"view{index}/looks"] = view.camera.looks.brightness
    return arrays
