"""Time each network's training and scoring against its PyTorch twin, on a CPU or a GPU.

    python -m benchmarks.accelerator [NETWORK ...] [--precision bfloat16] [--json FILE]

Needs no video library and no data. Exits with 1 if the two sides' results disagree.
"""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# JAX would take three quarters of the GPU's memory, which it shares with PyTorch here.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import torch

from benchmarks.comparison import (
    Comparison,
    Setup,
    median_times_s,
    relative_difference,
    to_numpy,
)

NETWORKS = sorted(path.stem for path in (Path(__file__).parent / "networks").glob("[a-z]*.py"))
# On a GPU both sides multiply float32 as TF32, which keeps about three digits.
TOLERANCES = {("cpu", "float32"): 1e-3, ("cuda", "float32"): 1e-2}
BFLOAT16_TOLERANCE = 5e-2


def measure(comparison: Comparison, setup: Setup, options: argparse.Namespace) -> dict[str, Any]:
    sides = {"jvad": comparison.ours, "eager": comparison.twin(lambda function: function)}
    if setup.device == "cuda" and not options.no_compile:
        sides["compiled"] = comparison.twin(torch.compile)
    first = {side: to_numpy(work()) for side, work in sides.items()}
    pair = comparison.agreement() if comparison.agreement else (first["jvad"], first["eager"])
    difference = relative_difference(*pair)
    times_s = median_times_s(sides, options.rounds, 0.0 if setup.tiny else 0.2)
    tolerance = TOLERANCES.get((setup.device, setup.precision), BFLOAT16_TOLERANCE)
    return {
        "name": comparison.name,
        "precision": setup.precision,
        "ms": {side: 1000 * seconds for side, seconds in times_s.items()},
        "difference": difference,
        "agrees": difference <= tolerance,
    }


def describe(row: dict[str, Any]) -> str:
    ours = row["ms"]["jvad"]
    peers = [
        f"{side} {ms:.2f} ms ({ms / ours:.2f}x)" for side, ms in row["ms"].items() if side != "jvad"
    ]
    verdict = f"difference {row['difference']:.1e}" + ("" if row["agrees"] else " DISAGREES")
    return " | ".join(
        [f"{row['name']}, {row['precision']}", f"jvad {ours:.2f} ms", *peers, verdict]
    )


def measure_all(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    on_gpu = jax.default_backend() == "gpu"
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = on_gpu
    hardware = jax.devices()[0].device_kind if on_gpu else f"CPU, {torch.get_num_threads()} threads"
    print(f"{hardware}; JAX {jax.__version__}, PyTorch {torch.__version__}", flush=True)
    for network in options.networks or NETWORKS:
        module = importlib.import_module(f"benchmarks.networks.{network}")
        for precision in options.precision or ["float32", "bfloat16"][: 1 + on_gpu]:
            setup = Setup("cuda" if on_gpu else "cpu", precision, options.tiny)
            for comparison in module.comparisons(setup):
                if options.only in comparison.name:
                    yield {"hardware": hardware, **measure(comparison, setup, options)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("networks", nargs="*", help=f"of {', '.join(NETWORKS)}; all by default")
    parser.add_argument("--precision", action="append", choices=["float32", "bfloat16"])
    parser.add_argument("--only", default="", help="only comparisons with this in their name")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tiny", action="store_true", help="check the code at a tiny size")
    parser.add_argument("--no-compile", action="store_true", help="skip torch.compile on a GPU")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    options = parser.parse_args()
    if unknown := set(options.networks) - set(NETWORKS):
        parser.error(f"no network named {', '.join(unknown)}; choose from {', '.join(NETWORKS)}")
    rows = []
    for row in measure_all(options):
        print(describe(row), flush=True)
        rows.append(row)
        if options.json:
            options.json.write_text(json.dumps(rows, indent=1))
    return 0 if all(row["agrees"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
