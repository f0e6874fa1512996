"""The `shapednet` command."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from shapednet_tf import __version__
from shapednet_tf.errors import InputError, TrainingError

COMMANDS = {
    "demo": "training:demo",
    "twins": "twins:twins",
    "check": "cohort:check",
    "label": "cohort:label",
    "fit": "training:fit",
    "evaluate": "training:evaluate",
    "agreement": "evidence:agreement",
    "predict": "prediction:predict",
    "export": "prediction:export",
    "app": "prediction:app",
}
STUDIES = {
    "sex": "studies:sex",
    "views": "studies:views",
    "baselines": "evidence:baselines",
    "robustness": "studies:robustness",
}


def _register(app: App, commands: dict[str, str]) -> App:
    for name, function in commands.items():
        app.command(f"shapednet_tf.commands.{function}", name=name)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    app = App(
        name="shapednet",
        help="Estimate body fat from one photo, and validate it against DXA.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_none",
    )
    _register(app, COMMANDS)
    app.command(
        _register(App(name="study", help="The paper's experiments, and those it left open."), STUDIES)
    )
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except (InputError, OSError, TrainingError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrainingError) else 2)
