"""Send photos to TF Serving over gRPC, and print a JSON record for each. Needs tensorflow-serving-api."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import grpc
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

TIMEOUT_S = 60


def predict(photos: list[bytes], server: str, model: str = "shapednet") -> list[dict[str, Any]]:
    """One record for each photo, with -1 for a number that there is not."""
    request = PredictRequest(
        model_spec={"name": model, "signature_name": "serving_default"},
        inputs={"photo_bytes": tf.make_tensor_proto(photos, tf.string)},
    )
    # Photos go straight to the server, whatever proxy the environment names.
    with grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)]) as channel:
        outputs = PredictionServiceStub(channel).Predict(request, timeout=TIMEOUT_S).outputs
    columns = {name: _values(outputs[name]) for name in sorted(outputs)}
    return [{name: values[row] for name, values in columns.items()} for row in range(len(photos))]


def _values(tensor: Any) -> list[Any]:
    return [
        value.decode() if isinstance(value, bytes) else value for value in tf.make_ndarray(tensor).tolist()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--server", default="127.0.0.1:8500")
    parser.add_argument("--model", default="shapednet")
    arguments = parser.parse_args()
    for path in arguments.photos:
        try:
            [record] = predict([path.read_bytes()], arguments.server, arguments.model)
        except OSError as error:
            parser.error(f"{path}: {error.strerror}")
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                sys.exit(f"No answer from {arguments.server}. Is TF Serving running? {error.details()}")
            sys.exit(f"{arguments.server} refused the request: {error.details()}")
        print(json.dumps({"photo": str(path), **record}))


if __name__ == "__main__":
    main()
