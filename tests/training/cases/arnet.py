"""AR-Net on videos of different lengths, with dropout, noise and the feature table."""

import numpy as np

from jvad.detectors.arnet.bags import Bag, Bags
from jvad.detectors.arnet.learning import LearningConfig, load_batch, make_task
from tests.training.harness import Case


def case():
    generator = np.random.default_rng(0)
    videos = [generator.random((3 + i % 6, 1, 6), np.float32) + i % 2 for i in range(12)]
    examples = [
        Bag(str(i), bool(i % 2), lambda video=video: video, np.arange(len(video)))
        for i, video in enumerate(videos)
    ]
    config = LearningConfig(
        hidden_width=8, pairs=4, max_clips=8, learning_rate=0.02, center_weight=5
    )
    bags = Bags(examples, config.pairs, config.max_clips, components=4)
    task = make_task(bags, config, steps=100, seed=0)
    return Case(task, lambda generator: load_batch(bags, config, bags.draw(generator)))
