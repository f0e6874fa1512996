"""The history as TensorBoard events. Numbers only: no picture goes into a log."""

from pathlib import Path

import tensorflow as tf

EVENTS = "events.out.tfevents.history"


def write_events(history: list[dict[str, float]], folder: Path) -> None:
    """Written directly, since `tf.summary` needs TensorBoard installed."""
    Event, Summary = tf.compat.v1.Event, tf.compat.v1.Summary
    # Each epoch's bytes never change, so a TensorBoard that is following the file reads on from where it was.
    events, seconds = [Event(file_version="brain.Event:2")], 0.0
    for row in history:
        seconds += row["seconds"]
        values = [
            Summary.Value(tag=name, simple_value=value) for name, value in row.items() if name != "epoch"
        ]
        events.append(Event(wall_time=seconds, step=int(row["epoch"]), summary=Summary(value=values)))
    folder.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / EVENTS)) as writer:
        for event in events:
            writer.write(event.SerializeToString())
