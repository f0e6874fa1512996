import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from shapednet_tf import InputError, Predictor
from shapednet_tf.encoders.choice import encoder_for
from shapednet_tf.export.rehearsal import Rehearsal
from shapednet_tf.inference.served import Served

FAT = "body_fat_pct"
WITHOUT_THIS_PACKAGE = """
import json, pathlib, sys
import tensorflow.compat.v1 as tf
with tf.Session(graph=tf.Graph()) as session:
    signature = tf.saved_model.load(session, ["serve"], sys.argv[1]).signature_def["serving_default"]
    files = [pathlib.Path(path).read_bytes() for path in sys.argv[2:]]
    fetches = {name: port.name for name, port in signature.outputs.items()}
    found = session.run(fetches, {signature.inputs["photo_bytes"].name: files})
assert "shapednet_tf" not in sys.modules
print(json.dumps({name: values.tolist() for name, values in found.items()}, default=bytes.decode))
"""


@pytest.fixture(scope="module")
def folder(trained_run):
    return trained_run.folder / "saved_model" / "1"


@pytest.fixture(scope="module")
def served(folder):
    return Served(folder, through_loader=True)


@pytest.fixture(scope="module")
def photos(twins_table):
    return sorted((twins_table.parent / "photos").iterdir())[:32]


@pytest.fixture(scope="module")
def good(trained_run, photos):
    return next(record for record in trained_run.predict(photos) if record["status"] == "ok")


def assert_same(found, records):
    assert [status if isinstance(status, str) else status.decode() for status in found["status"]] == [
        r["status"] for r in records
    ]
    for name in (FAT, "low", "high"):
        np.testing.assert_allclose(found[name], [r[name] or -1 for r in records], atol=0.1)


def test_a_process_without_this_package_gets_predicts_answers(trained_run, folder, photos):
    command = [sys.executable, "-c", WITHOUT_THIS_PACKAGE, folder, *photos]
    found, records = (
        json.loads(subprocess.run(command, capture_output=True, check=True).stdout),
        trained_run.predict(photos),
    )
    assert set(found) == set(records[0]) - {"photo", "inputs"}
    assert found["status"].count("ok") > 25
    assert_same(found, records)


def test_every_format_orientation_and_size_gives_one_answer(trained_run, served, good, encode):
    image = Image.open(good["photo"])
    files = [encode(image, "JPEG", orientation, quality=95) for orientation in range(1, 9)]
    files += [encode(image.convert("CMYK"), "JPEG", quality=95), encode(image.convert("RGBA"), "PNG", 6)]
    files += [encode(image, "WEBP", 8, quality=95)]
    files += [
        encode(image.resize((360 * n, 640 * n), Image.Resampling.LANCZOS), "JPEG", 6, quality=95)
        for n in (2, 7)
    ]
    records = trained_run.predict(files)
    assert_same(served("serving_default", photo_bytes=files), records)
    assert_same(served("serving_default", photo_bytes=files[:1]), records[:1])
    for record, scale in zip(records, [1] * 11 + [2, 7], strict=True):
        assert record[FAT] == pytest.approx(good[FAT], abs=0.3)
        assert np.divide(record["box"], scale) == pytest.approx(good["box"], abs=3.6)
    assert_same(served("pixels", pixels=[np.asarray(image)]), [good])


def test_a_bad_item_spoils_no_other(served, good, photos):
    file = open(good["photo"], "rb").read()  # noqa: PTH123, SIM115
    found = served("serving_default", photo_bytes=[file[:5000], file, b"text"])
    assert found["status"].tolist() == [b"unreadable", b"ok", b"unreadable"]
    assert found["box"][0].tolist() == [-1] * 4
    assert found[FAT].tolist() == pytest.approx([-1, good[FAT], -1], abs=0.1)


def test_an_empty_batch_gives_empty_outputs(served):
    for signature, inputs in {
        "serving_default": {"photo_bytes": []},
        "pixels": {"pixels": np.zeros((0, 8, 8, 3))},
        "person": {"photo_bytes": np.zeros((0, 2), "S")},
    }.items():
        assert {len(values) for values in served(signature, **inputs).values()} == {0}


def test_one_persons_photos_combine_into_their_mean_or_a_refusal(trained_run, served, good, encode):
    image = Image.open(good["photo"])
    files = [encode(image, "PNG"), encode(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), "JPEG")]
    together = trained_run.predict_person(files)
    assert together[FAT] == pytest.approx(np.mean([r[FAT] for r in trained_run.predict(files)]), abs=0.01)
    refused = trained_run.predict_person([files[0], b"text"])
    assert (refused["status"], refused[FAT]) == ("unreadable", None)
    assert_same(served("person", photo_bytes=[files, [files[0], b"text"]]), [together, refused])


def test_photos_of_two_very_different_people_are_not_combined(trained_run, served, photos):
    records = sorted((r for r in trained_run.predict(photos) if r["status"] == "ok"), key=lambda r: r[FAT])
    files = [Path(record["photo"]).read_bytes() for record in (records[0], records[-1])]
    together = trained_run.predict_person(files)
    assert (together["status"], together[FAT]) == ("inconsistent", None)
    assert_same(served("person", photo_bytes=[files]), [together])


def test_the_report_describes_the_served_model(trained_run):
    rows = trained_run.test_rows()
    records = pd.DataFrame(trained_run.predict(rows["path"]), rows.index)
    assert records["status"].tolist() == rows["status"].tolist()
    np.testing.assert_allclose(records[FAT].dropna(), rows.query("status == 'ok'")["estimate"], atol=0.02)


def test_an_export_holds_no_id_or_path(trained_run, folder):
    contents = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    for private in ("twin-", "_front_", trained_run.config.cohort, str(trained_run.folder), sys.prefix):
        assert private.encode() not in contents
    assert "not a medical device" in (folder / "assets.extra" / "MODEL_CARD.md").read_text()


def test_export_publishes_the_next_number_and_only_what_agrees_with_the_run(
    trained_run, tmp_path, monkeypatch
):
    monkeypatch.setattr("shapednet_tf.export.companion.has_companion", lambda _: False)
    (tmp_path / "9").mkdir()
    assert trained_run.export(tmp_path) == tmp_path / "10"
    assert Predictor(tmp_path).target == FAT
    encoder = encoder_for(trained_run.model, trained_run.settings)
    forward = encoder.forward
    encoder.forward = lambda pictures: (outputs := forward(pictures)) | {"fat": outputs["fat"] + 1}
    monkeypatch.setattr(
        trained_run,
        "signatures",
        replace(trained_run.signatures, encoder=encoder),
    )
    with pytest.raises(RuntimeError, match="not published"):
        trained_run.export(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["10", "9"]


def test_an_export_whose_estimates_differ_is_not_published(trained_run, served):
    rehearsal = Rehearsal(trained_run.signatures)

    def spoiled(signature, **given):
        return (found := served(signature, **given)) | {"waist_cm": found["waist_cm"] + 1}

    assert served("exam", **rehearsal.exam)["status"] == [b"ok"]
    with pytest.raises(RuntimeError, match="its waist_cm is"):
        rehearsal.require(spoiled)


def test_a_saved_model_that_would_touch_files_is_not_opened(folder, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def writes(photo_bytes):
        tf.io.write_file(str(tmp_path / "mark"), "ran")
        return {"status": photo_bytes}

    tf.saved_model.save(tf.Module(), str(tmp_path / "model"), {"canvas": writes})
    shutil.copytree(folder / "assets.extra", tmp_path / "model" / "assets.extra")
    about = json.loads((path := tmp_path / "model/assets.extra/shapednet.json").read_text())
    path.write_text(json.dumps(about | {"lite": False, "files": {}}))
    with pytest.raises(InputError, match="WriteFile"):
        Predictor(tmp_path / "model")
    assert not (tmp_path / "mark").exists()


def test_a_signature_may_not_read_a_checkpoint(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([], tf.string)])
    def reads(path):
        names = {"tensor_names": ["a"], "shape_and_slices": [""]}
        return {"status": tf.raw_ops.RestoreV2(prefix=path, dtypes=[tf.string], **names)[0]}

    tf.saved_model.save(tf.Module(), str(tmp_path), {"canvas": reads})
    with pytest.raises(InputError, match="RestoreV2"):
        Served(tmp_path)


def test_weights_lie_outside_the_graph_and_damage_to_them_is_named(folder, served, tmp_path):
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = [node for function in graph.library.function for node in function.node_def]
    kernels = [n for n in nodes if n.op == "Const" and len(n.attr["value"].tensor.tensor_shape.dim) == 4]
    assert max((node.ByteSize() for node in kernels), default=0) < 1000
    level = np.ones(1, "float32")
    assert Served(folder)("self_check", level=level)["raw"] == served("self_check", level=level)["raw"]
    (weights,) = shutil.copytree(folder, tmp_path / "1").glob("variables/*.data-*")
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(InputError, match="variables is missing, truncated or damaged"):
        Served(tmp_path / "1")
