"""A training step of AR-Net at the paper's size: 60 videos of 32 clips, 2,048 features."""

from dataclasses import replace

import numpy as np
import torch

from benchmarks import comparison
from benchmarks.arnet_runs import PAPER_LEARNING as PAPER
from benchmarks.twins.arnet import ArNetTwin, paper_loss
from jvad.detectors.arnet.bags import Bag, Bags
from jvad.detectors.arnet.learning import load_batch, make_task
from jvad.training.devices import to_host


def comparisons(setup):
    generator = np.random.default_rng(0)
    videos = generator.random((60, 32, 1, 64 if setup.tiny else 2048), np.float32)
    examples = [Bag(str(i), i < 30, lambda v=v: v, np.arange(32)) for i, v in enumerate(videos)]
    bags = Bags(examples, PAPER.pairs, PAPER.max_clips)
    draw = bags.draw(generator)

    def step(config, agreement=None):
        task = make_task(bags, config, steps=1, seed=0)
        return comparison.training(
            "arnet train",
            setup,
            task,
            load_batch(bags, config, draw),
            ArNetTwin(to_host(task.variables["params"]), config.dropout),
            lambda twin, batch: paper_loss(twin, *batch),
            lambda params: torch.optim.Adam(
                params, config.learning_rate, weight_decay=config.weight_decay
            ),
            twin_batch=(bags.read(draw), draw.lengths),
            agreement=agreement,
        )

    def without_dropout():
        plain = step(replace(PAPER, dropout=0))
        return plain.ours(), plain.twin(lambda eager: eager)()

    yield step(PAPER, without_dropout)
