import re
import subprocess
from pathlib import PurePosixPath

import pytest
import tensorflow as tf
import yaml
from google.protobuf import text_format
from google.protobuf.wrappers_pb2 import Int64Value
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from shapednet_tf.run.run import EXPORT_FOLDERS


@pytest.fixture
def service(kit):
    return yaml.safe_load((kit / "compose.yaml").read_text())["services"]["shapednet"]


def test_ports_are_published_on_loopback_only(service):
    assert service["ports"] == ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]


def test_the_model_config_leads_to_the_folder_that_export_fills(kit, service):
    config = text_format.Parse((kit / "config/models.config").read_text(), ModelServerConfig())
    [model], mount = config.model_config_list.config, service["volumes"][0]
    assert (model.name, model.model_platform) == ("shapednet", "tensorflow")
    assert model.base_path == mount["target"]
    assert kit / mount["source"] == kit.parent / EXPORT_FOLDERS["saved_model"]


def test_the_command_names_the_mounted_configs(kit, service):
    source, target, _ = service["volumes"][1].split(":")
    named = {PurePosixPath(path) for path in re.findall(r"_file=([\w/.]+)", service["command"][0])}
    assert named == {PurePosixPath(target, path.name) for path in (kit / source).iterdir()}


@pytest.mark.parametrize(("value", "batches"), [("1", True), ("true", True), ("0", False), ("false", False)])
def test_batching_is_on_only_where_it_is_asked_for(service, value, batches):
    script = service["command"][0].replace("${BATCHING:-0}", value).replace("$$", "$")
    command = [*service["entrypoint"], script.replace("exec tensorflow_model_server", "echo")]
    flags = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "--rest_api_port=8501" in flags
    assert ("--enable_batching" in flags, "--batching_parameters_file" in flags) == (batches, batches)


def test_the_batching_config_sets_known_fields(kit):
    # tensorflow-serving-api leaves out BatchingParameters. These four of its fields are each an Int64Value.
    lines = [line for line in (kit / "config/batching.config").read_text().splitlines() if line[:1] != "#"]
    fields = dict(re.fullmatch(r"(\w+) \{(.*)\}", line).groups() for line in lines)
    assert set(fields) == {
        "max_batch_size",
        "batch_timeout_micros",
        "max_enqueued_batches",
        "num_batch_threads",
    }
    assert all(text_format.Parse(text, Int64Value()).value > 0 for text in fields.values())


def test_the_warm_up_requests_parse_and_run(trained_run, served):
    file = trained_run.folder / "saved_model/1/assets.extra/tf_serving_warmup_requests"
    logs = [PredictionLog.FromString(record.numpy()) for record in tf.data.TFRecordDataset(str(file))]
    requests = {log.predict_log.request.model_spec.signature_name: log.predict_log.request for log in logs}
    assert set(requests) == {"serving_default", "person", "pixels"}
    for signature, request in requests.items():
        outputs = served(signature, **{name: tf.make_ndarray(x) for name, x in request.inputs.items()})
        assert outputs["status"][0] != b"unreadable"


def test_the_signatures_keep_servings_rules(trained_run):
    [graph] = SavedModel.FromString(
        (trained_run.folder / "saved_model/1/saved_model.pb").read_bytes()
    ).meta_graphs
    for name in ("serving_default", "person", "pixels"):
        signature = graph.signature_def[name]
        assert signature.method_name == "tensorflow/serving/predict"
        # REST would wrap such an output in base64.
        assert not [output for output in signature.outputs if output.endswith("_bytes")]


def test_every_output_has_a_row_for_each_input_as_batching_needs(served, photos):
    files = [photos[0].read_bytes(), b"not a photo", photos[1].read_bytes()]
    for outputs in (
        served("serving_default", photo_bytes=files),
        served("person", photo_bytes=[[file, file] for file in files]),
        served("pixels", pixels=tf.zeros((3, 40, 30, 3), tf.uint8).numpy()),
    ):
        assert {len(values) for values in outputs.values()} == {3}
