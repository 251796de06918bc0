"""The loop, on a problem whose every step can be worked out by hand."""

import csv
import signal
import struct
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jvad.errors import InputError, JvadError
from jvad.training import Diverged, LoopConfig, Outcome, SeededBatches, Task, train


def distance(variables, batch, mode):
    weight = variables["params"]["weight"]
    return Outcome(jnp.mean((weight - batch) ** 2) / 2, {"weight": weight})


# Each step halves the weight's distance to the batch's mean.
TASK = Task(distance, {"params": {"weight": np.float32(0)}}, optax.sgd(0.5))
QUIET = LoopConfig(steps=4, log_every_steps=1, write_logs=False)


class Listed:
    """Batches of one value each; the last repeats. Calls `on_read` with each position."""

    def __init__(self, *values, on_read=lambda position: None):
        self.values, self.position, self.on_read = values, 0, on_read

    def __next__(self):
        self.on_read(self.position)
        self.position += 1
        return np.full(4, self.values[min(self.position, len(self.values)) - 1], np.float32)

    def get_state(self):
        return self.position

    def set_state(self, state):
        self.position = state


def weight(trained):
    return float(trained.variables["params"]["weight"])


def test_every_batch_is_used_once_and_in_order():
    trained = train(TASK, Listed(16, 0, 8, 2), QUIET, seed=0)
    assert [record.metrics["weight"] for record in trained.records] == [0, 8, 4, 6]
    assert (weight(trained), trained.step) == (4, 4)


def test_accumulated_batches_make_one_step_on_their_mean():
    config = replace(QUIET, steps=2, accumulate_batches=2)
    assert weight(train(TASK, Listed(16, 0, 10, 2), config, seed=0)) == 5


def test_the_callers_arrays_outlive_donation():
    variables = {"params": {"weight": jnp.zeros(())}}
    train(replace(TASK, variables=variables), Listed(16), QUIET, seed=0)
    assert variables["params"]["weight"] == 0


@pytest.mark.parametrize(("keep_best", "expected"), [(True, (12, 2)), (False, (15, 4))])
def test_stops_when_validation_no_longer_improves(tmp_path, keep_best, expected):
    config = replace(QUIET, steps=50, validate_every_steps=1, patience=2, keep_best=keep_best)
    held_out = [np.full(4, 12, np.float32)]
    for _ in ("first", "again, from the finished checkpoint"):
        trained = train(
            TASK, Listed(16), config, seed=0, validation=lambda: held_out, folder=tmp_path
        )
        assert (weight(trained), trained.step) == expected
        losses = [each.metrics["loss"] for each in trained.records if each.split == "validation"]
        assert losses == [8, 0, 2, 4.5]


def test_validation_weighs_batches_by_their_rows():
    held_out = [np.full(4, 2, np.float32), np.full(12, 0, np.float32)]
    trained = train(TASK, Listed(0), QUIET, seed=0, validation=lambda: held_out)
    assert trained.records[-1].metrics["loss"] == 0.5


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(tmp_path):
    config = replace(QUIET, checkpoint_every_s=0)
    with pytest.raises(Diverged, match=r"(?s)nan at step 3.*learning rate.*of step 2"):
        train(TASK, Listed(16, 0, np.nan), config, seed=0, folder=tmp_path)
    assert weight(train(TASK, Listed(0, 0, 8, 2), config, seed=0, folder=tmp_path)) == 4


def test_weights_that_are_not_finite_are_never_returned():
    def root(variables, batch, mode):
        return Outcome(jnp.sqrt(variables["params"]["weight"]))

    with pytest.raises(Diverged, match="weights"):
        train(replace(TASK, loss=root), Listed(0), replace(QUIET, steps=1), seed=0)


def test_ctrl_c_saves_and_restores_the_handler(tmp_path):
    def interrupt():
        signal.raise_signal(signal.SIGINT)
        return []

    handler, config = signal.getsignal(signal.SIGINT), replace(QUIET, validate_every_steps=2)
    with pytest.raises(KeyboardInterrupt):
        train(TASK, Listed(16, 0), config, seed=0, validation=interrupt, folder=tmp_path)
    assert signal.getsignal(signal.SIGINT) is handler
    resumed = train(TASK, Listed(0, 0, 8, 2), config, seed=0, validation=list, folder=tmp_path)
    assert weight(resumed) == 4


def test_a_checkpoint_of_something_else_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(TASK, Listed(1), QUIET, seed=0, folder="relative")
    other = replace(TASK, variables={"params": {"weight": np.float32(0), "bias": np.float32(0)}})
    for task, seed in [(TASK, 1), (other, 0)]:
        with pytest.raises(InputError, match="another network, seed"):
            train(task, Listed(1), QUIET, seed=seed, folder="relative")


def test_a_damaged_checkpoint_is_named(tmp_path):
    train(TASK, Listed(1), QUIET, seed=0, folder=tmp_path)
    for path in tmp_path.glob("checkpoints/4/arrays/**/d/*"):
        path.write_bytes(b"")
    with pytest.raises(InputError, match=r"checkpoints.*Delete"):
        train(TASK, Listed(1), QUIET, seed=0, folder=tmp_path)


def test_data_that_ends_is_an_error():
    def end(position):
        if position == 2:
            raise StopIteration

    with pytest.raises(JvadError, match="ran out"):
        train(TASK, Listed(1, on_read=end), QUIET, seed=0)


def test_logs(tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    config = replace(QUIET, log_every_steps=2, write_logs=True)
    train(TASK, Listed(16, 0, 8, 2), config, seed=0, folder=tmp_path)
    rows = csv.DictReader((tmp_path / "logs/metrics.csv").read_text().splitlines())
    assert [(r["step"], r["value"]) for r in rows if r["metric"] == "loss"] == [
        ("2", "80.0"),
        ("4", "8.0"),
    ]
    assert "<svg" in (tmp_path / "logs/loss.svg").read_text()
    data, seen = next(tmp_path.glob("logs/*tfevents*")).read_bytes(), []
    while data:
        (length,) = struct.unpack_from("<Q", data)
        event, data = Event.FromString(data[12 : 12 + length]), data[16 + length :]
        seen += [(event.step, v.simple_value) for v in event.summary.value if v.tag == "loss/train"]
    assert seen == [(2, 80), (4, 8)]


def test_seeded_batches_depend_on_seed_and_position_alone():
    def batches(seed):
        return SeededBatches(lambda generator: generator.random(2), seed, load=np.ndarray.tolist)

    first, resumed = batches(0), batches(0)
    opening = next(first)
    resumed.set_state(first.get_state())
    assert next(first) == next(resumed) != opening != next(batches(1))


@pytest.mark.parametrize("setting", [{"steps": 0}, {"patience": -1}, {"precision": "float16"}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=f"training.{next(iter(setting))}"):
        LoopConfig(**setting)
