"""Cross-validation by video, for any method. Its figures never go beside official-split ones.

    python -m benchmarks.cross_validation VIDEOS --labels FILE --out DIR [--normal VIDEOS]
        [--method NAME] [--config TOML] [--set KEY=VALUE ...] [--folds K] [--crop X,Y,W,H]

UCSD, Avenue and UMN have no anomalous training videos. So sorted video i of VIDEOS goes into fold
i mod K, and each fold is scored by a model fitted on the other folds and on `--normal`. A method
that learns from normal footage gets their normal frames. Folds that are done are not run again.
"""

import argparse
import json
import resource
import time
from dataclasses import replace
from pathlib import Path

import jvad
from jvad.config import parse_override
from jvad.data.inputs import find_sources
from jvad.data.labels import NORMAL, Labels, VideoLabels, read_labels
from jvad.evaluation.splits import video_folds


def training_labels(known: dict[str, VideoLabels], names: tuple[str, ...], masks: bool) -> Labels:
    """Only the named videos' labels. Any other video in the fit is normal."""
    own = {name: known[name] if masks else replace(known[name], masks=None) for name in names}
    return Labels("the training folds", own, others=VideoLabels.of_whole(NORMAL))


def cross_validate(options: argparse.Namespace) -> dict:
    videos = {source.name: source for source in find_sources(options.videos)}
    normal = find_sources(options.normal, split="train") if options.normal else []
    normal = [replace(source, name=f"normal/{source.name}") for source in normal]
    labels = read_labels(options.labels)
    known = labels.match(videos, strict=False)
    folds = video_folds(videos, options.folds or len(videos))
    runs, costs_s = [], []
    for index, fold in enumerate(folds):
        folder = options.out / f"fold{index}"
        if not (folder / "model").exists():
            started_s = time.process_time()
            jvad.fit(
                [*normal, *(videos[name] for name in fold.train)],
                folder / "model",
                method=options.method,
                labels=training_labels(known, fold.train, masks=not options.no_masks),
                config=options.config,
                settings=dict(map(parse_override, options.set)),
                seed=options.seed,
                crop=options.crop,
            )
            costs_s.append(round(time.process_time() - started_s))
        scored = [videos[name] for name in fold.test]
        runs.append(
            jvad.scan(scored, folder / "run", model=folder / "model", report=False, maps=True)
        )
    result = jvad.evaluate(runs, labels, folds=len(folds)).as_dict()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return result | {"fit_cpu_s": costs_s, "peak_mb": peak_mb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", type=Path, help="the labelled videos to split")
    parser.add_argument("--labels", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="a folder for this setting alone")
    parser.add_argument("--normal", type=Path, help="normal videos that join every fit")
    parser.add_argument("--method", default="imdf")
    parser.add_argument("--config")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--folds", type=int, default=3, help="0 leaves one video out at a time")
    parser.add_argument("--no-masks", action="store_true", help="learn from frame spans alone")
    parser.add_argument("--crop")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    result = cross_validate(options)
    (options.out / "result.json").write_text(json.dumps(result, indent=1))
    for key in ("cross_validation", "micro_auc", "localisation", "events", "fit_cpu_s", "peak_mb"):
        print(f"{key}: {result[key]}")


if __name__ == "__main__":
    main()
