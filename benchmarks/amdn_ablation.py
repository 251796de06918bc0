"""AMDN on an official split, with early fusion, late fusion and both.

python -m benchmarks.amdn_ablation TRAIN TEST --labels FILE --out DIR
    [--fusion KIND ...] [--config TOML] [--set KEY=VALUE ...]
"""

import argparse
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import jvad
from jvad.config import parse_override


def with_uniform_weights(model: jvad.Model) -> jvad.Model:
    """What `fusion.weights = "uniform"` would have fitted, but for its calibration."""
    views = []
    for view in model.views:
        learned = view.detector.arrays["fusion_weights"]
        uniform = {"fusion_weights": np.full_like(learned, 1 / len(learned))}
        detector = replace(view.detector, arrays={**view.detector.arrays, **uniform})
        views.append(replace(view, detector=detector))
    return replace(model, views=views)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--labels", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--fusion", action="append", choices=["both", "late", "early"])
    parser.add_argument("--uniform", action="store_true", help="also score with equal weights")
    parser.add_argument("--config")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for kind in options.fusion or ["both", "late", "early"]:
        started_s = time.process_time()
        model = jvad.fit(
            options.train,
            options.out / kind / "model",
            method="amdn",
            config=options.config,
            settings=dict(map(parse_override, options.set)) | {"fusion.kind": kind},
            seed=options.seed,
        )
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{kind}: fitted in {time.process_time() - started_s:.0f} CPU s, peak {peak_mb} MB")
        run = jvad.scan(
            options.test, options.out / kind / "run", model=model, report=False, maps=True
        )
        result = jvad.evaluate(run, options.labels)
        weights = model.views[0].detector.arrays["fusion_weights"].round(2)
        print(f"  weights {weights}: micro AUC {result.micro_auc:.1%}, EER {result.eer:.1%}")
        print(f"  {result.intervals['micro_auc']}\n  {result.localisation}\n  {result.events}")
        if options.uniform:
            run = jvad.scan(options.test, model=with_uniform_weights(model))
            print(f"  equal weights: micro AUC {jvad.evaluate(run, options.labels).micro_auc:.1%}")


if __name__ == "__main__":
    main()
