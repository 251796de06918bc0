"""What the engine promises for every network in `cases/`."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jvad.training import LoopConfig
from jvad.training.devices import lay_out
from jvad.training.step import Step, count_rows
from tests.training import harness

pytestmark = pytest.mark.parametrize("name", harness.NAMES)
load = cache(harness.load)


@cache
def unbroken(name):
    return harness.flatten(harness.run(load(name)))


def test_the_same_seed_gives_the_same_bits_across_a_resume(name, tmp_path):
    harness.run(load(name), folder=tmp_path, steps=2)
    np.testing.assert_equal(
        harness.flatten(harness.run(load(name), folder=tmp_path)), unbroken(name)
    )


def test_another_seed_gives_other_weights(name):
    other = harness.flatten(harness.run(load(name), seed=1))
    assert any((other[key] != unbroken(name)[key]).any() for key in other if "params" in key)


def test_the_step_lowers_for_tpu_and_cuda(name, monkeypatch):
    case = load(name)
    batch = case.draw(np.random.default_rng(0))
    layout, step = lay_out(LoopConfig(), count_rows(batch)), Step(case.task, jnp.bfloat16)
    state = jax.eval_shape(step.start, case.task.variables, 0)
    # A network may choose the form of a layer by the backend.
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    export = jax.export.export(layout.compile(step.learn), platforms=["tpu", "cuda"])
    exported = export(state, layout.spread(batch), case.task.constants)
    assert exported.platforms == ("tpu", "cuda")
    before = [(leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(state)]
    assert [(out.shape, out.dtype) for out in exported.out_avals[: len(before)]] == before
