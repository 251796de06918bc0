"""A run's history for people: a CSV, a loss curve and TensorBoard events.

Each file is rewritten whole from the history. That works on object stores, which cannot append,
and leaves no trace of steps that were lost to a crash and done again.
"""

import csv
import io
import struct

from etils import epath

from jvad.training.history import History


def write_events(folder: epath.Path, history: History) -> None:
    """Write `metrics.csv` and the file that `tensorboard --logdir` reads."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metrics.csv").write_text(_table(history))
    (folder / "events.out.tfevents.0.jvad").write_bytes(_events(history))


def write_curve(folder: epath.Path, history: History, title: str) -> None:
    """Write `loss.svg`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    for split in ("train", "validation"):
        if records := history.of(split):
            losses = [record.metrics["loss"] for record in records]
            axes.plot([record.step for record in records], losses, ".-", label=split)
    positive = all(record.metrics["loss"] > 0 for record in history.records)
    axes.set(title=title, xlabel="step", ylabel="loss", yscale="log" if positive else "linear")
    axes.grid(alpha=0.3)
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    (folder / "loss.svg").write_bytes(picture.getvalue())


def _table(history: History) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["step", "split", "metric", "value"])
    for record in history.records:
        writer.writerows([record.step, record.split, *pair] for pair in record.metrics.items())
    return text.getvalue()


def _events(history: History) -> bytes:
    from tensorboardX.proto.event_pb2 import Event
    from tensorboardX.record_writer import masked_crc32c

    def checked(data: bytes) -> bytes:
        return data + struct.pack("<I", masked_crc32c(data))

    events = [Event(file_version="brain.Event:2")]
    for record in history.records:
        event = Event(step=record.step, wall_time=record.wall_time_s)
        for name, value in record.metrics.items():
            event.summary.value.add(tag=f"{name}/{record.split}", simple_value=value)
        events.append(event)
    messages = [event.SerializeToString() for event in events]
    return b"".join(checked(struct.pack("<Q", len(each))) + checked(each) for each in messages)
