"""Send photos to TF Serving over REST, and print a JSON record for each. Needs only Python."""

import argparse
import base64
import json
import sys
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

TIMEOUT_S = 60


def predict(photos: list[bytes], server: str, model: str = "shapednet") -> list[dict[str, Any]]:
    """One record for each photo, with -1 for a number that there is not."""
    instances = [{"b64": base64.b64encode(photo).decode()} for photo in photos]
    request = Request(
        f"http://{server}/v1/models/{model}:predict",
        json.dumps({"instances": instances}).encode(),
        {"Content-Type": "application/json"},
    )
    # Photos go straight to the server, whatever proxy the environment names.
    with build_opener(ProxyHandler({})).open(request, timeout=TIMEOUT_S) as response:
        return json.load(response)["predictions"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--server", default="127.0.0.1:8501")
    parser.add_argument("--model", default="shapednet")
    arguments = parser.parse_args()
    for path in arguments.photos:
        try:
            photo = path.read_bytes()
        except OSError as error:
            parser.error(f"{path}: {error.strerror}")
        try:
            [record] = predict([photo], arguments.server, arguments.model)
        except HTTPError as error:
            sys.exit(f"{arguments.server} refused the request: {error.read().decode()}")
        except OSError as error:
            sys.exit(f"No answer from {arguments.server}. Is TF Serving running? {error}")
        print(json.dumps({"photo": str(path), **record}))


if __name__ == "__main__":
    main()
