"""One measured process of `benchmarks.survey`: does the work asked for, and times JAX's compiler.

It imports nothing heavy itself, so that a command that needs no JAX is not charged for it.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

compiling: list[tuple[float, float]] = []


def listen_once_imported(event: str, _: tuple) -> None:
    """An audit hook. JAX has loaded its monitoring well before it can compile anything."""
    monitoring = sys.modules.get("jax._src.monitoring") if event == "import" else None
    register = getattr(monitoring, "register_event_time_span_listener", None)
    if register and not compiling:
        compiling.append((0, 0))
        register(note_span)


def note_span(event: str, start_s: float, end_s: float, **_: object) -> None:
    if event.startswith("/jax/core/compile/"):
        compiling.append((start_s, end_s))


def covered_s(spans: list[tuple[float, float]]) -> float:
    """Spans nest, and those of different threads overlap."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def peak_mb() -> float:
    """Not from `getrusage`, whose figure starts at that of the parent process."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def work(request: dict) -> None:
    if "script" in request:
        sys.argv[1:] = request["arguments"]
        exec(request["script"], {})
    elif "function" in request:
        import jvad

        result = getattr(jvad, request["function"])(*request["arguments"], **request["options"])
        if isinstance(result, Iterator):
            list(result)
    else:
        from jvad.cli.app import main

        sys.argv[1:] = request["command"]
        try:
            main()
        except SystemExit as ending:
            if ending.code:
                raise


if __name__ == "__main__":
    asked, out = json.loads(sys.argv[1]), Path(sys.argv[2])
    sys.addaudithook(listen_once_imported)
    work(asked)
    figures = {
        "cpu_s": sum(os.times()[:4]),
        "compile_s": covered_s(compiling),
        "peak_mb": peak_mb(),
    }
    out.write_text(json.dumps(figures))
