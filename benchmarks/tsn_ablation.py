"""Leave-one-clip-out frame AUC of the segment network on UMN, for each stream and for both.

    python -m benchmarks.tsn_ablation UMN_FOLDER [--set network.cbam=false] [--seeds 0 1 2]

The folder holds one .mp4 a clip and `labels.csv`. The sampler, network, loss and optimiser are
those of `jvad fit`, but the clips are read with OpenCV and held in memory, so that this runs on a
bare accelerator image. The streams share no weights: one run also gives each stream's own result.
"""

import argparse
import csv
import json
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import jax
import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.metrics import roc_auc_score

from jvad.detectors.pretrained import load_tensors
from jvad.detectors.tsn.learning import LearningConfig, segment_task
from jvad.detectors.tsn.snippets import SnippetConfig, video_batches
from jvad.nets.resnet_weights import HUB_NAMES, import_resnet
from jvad.nets.tsn import NetworkConfig, SegmentNetwork, log_odds
from jvad.nets.tsn_weights import initial_variables
from jvad.training import LoopConfig, compute_dtype
from jvad.training.step import Step

CAPTION_ROWS = 36
FPS = 30
# As in `jvad.detectors.tsn`, which cannot be imported without PyAV.
STEPS, SCORE_EVERY_FRAMES, SMOOTH_S, SHORTEST_EXAMPLE_S = 100, 3, 0.4, 0.2
SNIPPETS_AT_ONCE = 32


@dataclass(frozen=True)
class Video:
    """Pictures with no cut, for `video_batches`."""

    frames: np.ndarray

    @property
    def runs(self):
        return [range(len(self.frames))]

    def pictures(self, positions):
        return self.frames[positions]


class UmnClip:
    """One clip, whole for scoring, and cut into normal and escape videos for training."""

    def __init__(self, path, first, last, snippets):
        capture, frames = cv2.VideoCapture(str(path)), []
        while (frame := capture.read()[1]) is not None:
            frames.append(cv2.cvtColor(frame[CAPTION_ROWS:], cv2.COLOR_BGR2RGB))
        self.step = max(round(FPS / (snippets.max_fps or FPS)), 1)

        def drawn(part, *size):
            thinned = part[:: self.step]
            return np.stack([cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in thinned])

        uncropped = snippets.uncropped_width, snippets.uncropped_height
        parts = [(frames[:first], 0), (frames[first : last + 1], 1), (frames[last + 1 :], 0)]
        self.examples = [
            (Video(drawn(part, *uncropped)), label)
            for part, label in parts
            if len(part) >= SHORTEST_EXAMPLE_S * FPS
        ]
        self.whole = drawn(frames, snippets.width, snippets.height)
        self.truth = np.isin(np.arange(len(frames)), np.arange(first, last + 1))

    def frame_scores(self, apply, variables, snippet_frames):
        """Each stream's log odds for every frame, smoothed and held as a scan would."""
        centres = np.arange(0, len(self.whole), SCORE_EVERY_FRAMES)
        padded = np.resize(centres, -(-len(centres) // SNIPPETS_AT_ONCE) * SNIPPETS_AT_ONCE)
        places = padded[:, None] + np.arange(snippet_frames) - snippet_frames // 2
        blocks = places.clip(0, len(self.whole) - 1).reshape(-1, SNIPPETS_AT_ONCE, snippet_frames)
        outputs = [jax.device_get(apply(variables, self.whole[block])) for block in blocks]
        every = SCORE_EVERY_FRAMES * self.step
        width = 2 * int(SMOOTH_S * FPS / every) + 1
        scores = {}
        for stream in outputs[0]:
            raw = np.concatenate([log_odds(output[stream].logits) for output in outputs])
            smooth = uniform_filter1d(raw[: len(centres)], width, mode="nearest")
            scores[stream] = smooth.repeat(every)[: len(self.truth)]
        return {**scores, "fused": np.mean(list(scores.values()), axis=0)}


def held_out_scores(clips, settings, imagenet, seeds):
    """For each seed, each clip's scores from a network trained on all the other clips."""
    network, snippets, learning, training = settings.values()
    dtype = compute_dtype(training.precision)
    starts = [initial_variables(network, snippets.frames, seed, imagenet) for seed in seeds]
    task = segment_task(network, learning, starts[0], steps=training.steps, anomalous_share=0.5)
    step = Step(task, dtype)
    start, learn = jax.jit(step.start), jax.jit(step.learn, donate_argnums=0)
    apply = jax.jit(SegmentNetwork(network, dtype).apply)
    for seed, variables in zip(seeds, starts, strict=True):
        scores = []
        for held in clips:
            examples = [example for clip in clips if clip is not held for example in clip.examples]
            videos, labels = zip(*examples, strict=True)
            batches = video_batches(videos, np.array(labels), snippets, learning, seed)
            state = start(variables, seed)
            for _ in range(training.steps):
                state, _ = learn(state, next(batches), None)
            scores.append(held.frame_scores(apply, state.variables, snippets.frames))
        yield seed, scores


def read_settings(overrides):
    settings = {
        "network": NetworkConfig(),
        "snippets": SnippetConfig(),
        "learning": LearningConfig(),
        "training": LoopConfig(steps=STEPS),
    }
    for group, values in tomllib.loads("\n".join(overrides)).items():
        settings[group] = replace(settings[group], **values)
    return settings


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", action="append", default=[], help="GROUP.KEY=VALUE, in TOML")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--weights", help="a local safetensors file, in place of the download")
    options = parser.parse_args()
    settings = read_settings(options.set)
    depth = settings["network"].depth
    source = options.weights or HUB_NAMES[depth]
    imagenet = import_resnet(depth, load_tensors(source, setting="--weights"), origin=source)
    with (options.folder / "labels.csv").open() as file:
        clips = [
            UmnClip(next(options.folder.rglob(f"{name}.mp4")), int(a), int(b), settings["snippets"])
            for name, a, b in list(csv.reader(file))[1:]
        ]
    truth = np.concatenate([clip.truth for clip in clips])
    for seed, scores in held_out_scores(clips, settings, imagenet, options.seeds):
        row = {"set": options.set, "seed": seed}
        for name in scores[0]:
            each = [roc_auc_score(c.truth, s[name]) for c, s in zip(clips, scores, strict=True)]
            micro = roc_auc_score(truth, np.concatenate([score[name] for score in scores]))
            row[name] = {"micro": round(100 * micro, 2), "macro": round(100 * np.mean(each), 2)}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
