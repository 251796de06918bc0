"""Saving a neural model's scoring function as a program that needs only JAX."""

import base64
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import jax
import numpy as np

from jvad.detectors import METHODS, detector_type
from jvad.detectors.contract import Detector, ScoringFunction
from jvad.errors import InputError, require
from jvad.paths import PathLike
from jvad.store.files import is_record, replacing, write_record
from jvad.store.run import require_rate
from jvad.video.chunks import Picture
from jvad.video.region import Box
from jvad.workflows.model import Model, View, load

KIND, FORMAT = "jvad export", 1
PLATFORMS = ("cpu", "cuda", "tpu")


@dataclass(frozen=True)
class Signature:
    """An array's type. A side given as text, such as "n + 3", is chosen at each call."""

    dtype: str
    shape: tuple[int | str, ...]

    @classmethod
    def of(cls, array: Any) -> "Signature":
        return cls(
            str(array.dtype), tuple(s if isinstance(s, int) else str(s) for s in array.shape)
        )

    def __str__(self) -> str:
        return f"{self.dtype} [{', '.join(map(str, self.shape))}]"


@dataclass(frozen=True, kw_only=True)
class ExportRecord:
    """What a caller needs to feed the program and to read its results. Saved beside it."""

    kind: str = KIND
    format: int = FORMAT
    method: str
    model_fingerprint: str
    view: int
    platforms: tuple[str, ...] = PLATFORMS
    jax: str = jax.__version__
    takes: str
    input: Signature
    outputs: dict[str, Signature]
    reasons: tuple[str, ...]
    picture: Picture
    crop: Box
    ignored_png: str | None  # base64; white where the picture is to be painted grey
    threshold: float | None  # for smoothed scores; None if the model is uncalibrated
    false_alarms_per_hour: float
    config: dict[str, Any]


@dataclass(frozen=True)
class Export:
    """What `export` wrote."""

    path: Path
    record: ExportRecord

    @property
    def record_path(self) -> Path:
        return _record_path(self.path)


def export(
    model: Model | PathLike,
    out: PathLike,
    *,
    view: int | None = None,
    false_alarms_per_hour: float = 1.0,
) -> Export:
    """Write the model's scoring function, with its weights, to the file `out`.

    `jax.export.deserialize` reads it. `out`.json says what it takes and returns, with the threshold
    for `false_alarms_per_hour`. A model of several cameras has a function for each `view`.
    """
    require_rate(false_alarms_per_hour)
    path = Path(out)
    _require_replaceable(path)
    model = model if isinstance(model, Model) else load(model)
    chosen = _view(model, view)
    # A copy: whatever it caches while it is being traced could not be used afterwards.
    detector = replace(chosen.detector)
    scoring = detector.scoring_function()
    if scoring is None:
        raise InputError(
            f"{model.path or 'This'} is a {model.method} model, which has no network to export.\n"
            f"Score with jvad scan, or export a model of {', '.join(_exportable())}."
        )
    program = _traced(scoring)
    outputs = jax.tree.unflatten(program.out_tree, program.out_avals)
    picture = detector.picture
    record = ExportRecord(
        method=model.method,
        model_fingerprint=model.record.fingerprint,
        view=view or 0,
        takes=scoring.takes,
        input=Signature.of(program.in_avals[0]),
        outputs={name: Signature.of(array) for name, array in outputs.items()},
        reasons=detector.reasons,
        picture=picture,
        crop=model.region.crop,
        ignored_png=_as_png(model.region.ignored_at(picture.width, picture.height)),
        threshold=chosen.calibration.threshold(false_alarms_per_hour),
        false_alarms_per_hour=false_alarms_per_hour,
        config=model.record.config,
    )
    with replacing(path, binary=True) as file:
        file.write(program.serialize())
        write_record(_record_path(path), record)
    return Export(path, record)


def _traced(scoring: ScoringFunction) -> jax.export.Exported:
    def score(array: jax.Array) -> dict[str, Any]:
        # A plain dict, since a reader could not rebuild a class of ours.
        results = scoring.apply(array)._asdict()
        return {name: result for name, result in results.items() if result is not None}

    argument = jax.ShapeDtypeStruct(jax.export.symbolic_shape(scoring.shape), scoring.dtype)
    return jax.export.export(jax.jit(score), platforms=PLATFORMS)(argument)


def _view(model: Model, index: int | None) -> View:
    choices = ", ".join(f"{i} (as in {view.example})" for i, view in enumerate(model.views))
    require(
        index in range(len(model.views)) or (index is None and len(model.views) == 1),
        f"Each camera view has a function of its own. Give --view, from: {choices}.",
    )
    return model.views[index or 0]


def _exportable() -> list[str]:
    return [
        m for m in METHODS if detector_type(m).scoring_function is not Detector.scoring_function
    ]


def _require_replaceable(path: Path) -> None:
    require(not path.is_dir(), f"{path} is a folder. --out names a file.")
    record = _record_path(path)
    for target in (path, record):
        require(
            not target.exists() or is_record(record, KIND),
            f"{target} exists, and is not from an earlier export. Choose another --out.",
        )


def _record_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _as_png(mask: np.ndarray | None) -> str | None:
    if mask is None:
        return None
    _, png = cv2.imencode(".png", mask.astype(np.uint8) * 255)
    return base64.b64encode(png.tobytes()).decode()
