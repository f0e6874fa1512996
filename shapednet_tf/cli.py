"""The `shapednet` command."""

import codecs
import io
import signal
import sys
import threading
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from shapednet_tf import __version__
from shapednet_tf.errors import InputError, TrainingError

COMMANDS = {
    "demo": "training:demo",
    "twins": "twins:twins",
    "assemble": "cohort:assemble",
    "check": "cohort:check",
    "label": "cohort:label",
    "fit": "training:fit",
    "evaluate": "training:evaluate",
    "recalibrate": "training:recalibrate",
    "compare": "evidence:compare",
    "agreement": "evidence:agreement",
    "predict": "prediction:predict",
    "export": "prediction:export",
    "app": "prediction:app",
}
STUDIES = {
    "sex": "studies:sex",
    "views": "studies:views",
    "size": "studies:size",
    "baselines": "evidence:baselines",
    "robustness": "studies:robustness",
}


def _register(app: App, commands: dict[str, str]) -> App:
    for name, function in commands.items():
        app.command(f"shapednet_tf.commands.{function}", name=name)
    return app


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """For output that is not UTF-8, such as a Windows pipe. A minus sign must stay one."""
    assert isinstance(error, UnicodeEncodeError)
    plain = error.object[error.start : error.end].translate(str.maketrans("\u2212\u201c\u201d", '-""'))
    return plain.encode("ascii", "backslashreplace").decode(), error.end


def _keep_interrupt(ignored: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that arrives in a finaliser, such as those of TensorFlow's functions."""
    if ignored.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(ignored)


def main(arguments: Sequence[str] | None = None) -> None:
    sys.unraisablehook = _keep_interrupt
    codecs.register_error("in_ascii", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="in_ascii")
    app = App(
        name="shapednet",
        help="Estimate body fat from one photo, and compare it with your reference, such as DXA.",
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
