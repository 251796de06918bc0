"""Video anomaly detection on JAX.

    run = jvad.scan("footage/", "run/", normal="quiet_day/")
    for event in run.events:
        print(event.video, event.start_s, event.reason)

Names are imported on first use, so that `import jvad` is instant and needs no video library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jvad.errors import InputError as InputError
    from jvad.errors import JvadError as JvadError
    from jvad.events.finding import Event as Event
    from jvad.store.run import Run as Run
    from jvad.workflows.bench import bench as bench
    from jvad.workflows.evaluate import evaluate as evaluate
    from jvad.workflows.events import rethreshold as rethreshold
    from jvad.workflows.export import export as export
    from jvad.workflows.extract import extract as extract
    from jvad.workflows.fit import fit as fit
    from jvad.workflows.model import Model as Model
    from jvad.workflows.model import load as load
    from jvad.workflows.prepare import prepare as prepare
    from jvad.workflows.scan import scan as scan
    from jvad.workflows.watch import Alert as Alert
    from jvad.workflows.watch import watch as watch

_HOMES = {
    "Alert": "workflows.watch",
    "Event": "events.finding",
    "InputError": "errors",
    "JvadError": "errors",
    "Model": "workflows.model",
    "Run": "store.run",
    "bench": "workflows.bench",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "extract": "workflows.extract",
    "fit": "workflows.fit",
    "load": "workflows.model",
    "prepare": "workflows.prepare",
    "rethreshold": "workflows.events",
    "scan": "workflows.scan",
    "watch": "workflows.watch",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jvad' has no attribute {name!r}")
    return getattr(import_module(f"jvad.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
