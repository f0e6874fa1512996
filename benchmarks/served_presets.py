"""Each run's SavedModel against `predict`: python benchmarks/served_presets.py PHOTO RUN...

The SavedModel runs in a `Session`, in a process that never imports this package.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cyclopts
from refusals import forms

from shapednet_tf import Predictor
from shapednet_tf.images.photos import read_photo

SESSION = """
import json, pathlib, sys
import tensorflow.compat.v1 as tf
with tf.Session(graph=tf.Graph()) as session:
    signature = tf.saved_model.load(session, ["serve"], sys.argv[1]).signature_def["serving_default"]
    files = [pathlib.Path(path).read_bytes() for path in sys.argv[2:]]
    fetches = {name: port.name for name, port in signature.outputs.items()}
    answers = [session.run(fetches, {signature.inputs["photo_bytes"].name: files[:n]}) for n in (None, 1, 0)]
print(json.dumps([{k: v.tolist() for k, v in a.items()} for a in answers], default=bytes.decode))
"""


def main(photo: Path, *runs: Path) -> None:
    kinds = forms(read_photo(photo).pixels)
    files = [file for kind in ("orientations", "formats", "Display P3") for file, _ in kinds[kind]]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / str(number) for number in range(32)]
        for number, path in enumerate(paths):
            path.write_bytes(files[number % len(files)])
        for run in runs:
            command = [sys.executable, "-c", SESSION, *map(str, [run / "saved_model" / "1", *paths])]
            answers = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            model = Predictor(run)
            records = model.predict(paths)
            for found in answers:
                rows = list(zip(found["status"], found[model.target], records, strict=False))
                same = sum(status == record["status"] for status, _, record in rows)
                gaps = [
                    abs(value - record[model.target]) for _, value, record in rows if record[model.target]
                ]
                print(
                    f"{run}: batch of {len(rows)}, {same} same statuses, {len(gaps)} ok, "
                    f"within {max(gaps, default=0):.3f}"
                )


if __name__ == "__main__":
    cyclopts.run(main)
