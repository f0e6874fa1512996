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

# Each command's function, and what `--help` says of it without importing that.
COMMANDS = {
    "demo": ("training:demo", "Try it all on digital twins, with nothing to download."),
    "twins": ("twins:twins", "Write a synthetic cohort of rendered 3D bodies."),
    "assemble": ("cohort:assemble", "Join a lab's exports and photos into a cohort table."),
    "check": ("cohort:check", "List a cohort's problems, or judge a folder of photos."),
    "label": ("cohort:label", "Add each person's box to a cohort table."),
    "encode": ("cohort:encode", "Write a shape table, to pool a cohort without its photos."),
    "fit": ("training:fit", "Fit a model to a cohort, validate it and export it."),
    "evaluate": ("training:evaluate", "Report on a run's own cohort, or on another."),
    "recalibrate": ("training:recalibrate", "Adapt a run to another scanner or site."),
    "review": ("training:review", "Serve a local page of the exams to look at again."),
    "compare": ("evidence:compare", "Compare runs on people whom none was trained on."),
    "agreement": ("evidence:agreement", "Write the validation report for any method's estimates."),
    "predict": ("prediction:predict", "Estimate from photos, or say why they are refused."),
    "export": ("prediction:export", "Publish a run's model for TF Serving, LiteRT or a browser."),
    "app": ("prediction:app", "Serve a local page that takes the photos and shows the exam."),
}
STUDIES = {
    "sex": ("studies:sex", "Compare male, female and sex-neutral models."),
    "views": ("studies:views", "Measure what each view adds to the front photo."),
    "size": ("studies:size", "Measure the error against the number of people."),
    "baselines": ("evidence:baselines", "Score tape-measure baselines and published equations."),
    "robustness": ("studies:robustness", "Measure the effect of light, blur, tilt and distance."),
}


def _register(app: App, commands: dict[str, tuple[str, str]], arguments: Sequence[str]) -> App:
    """The command that is called keeps its docstring, which says more."""
    for name, (function, summary) in commands.items():
        app.command(
            f"shapednet_tf.commands.{function}", name=name, help=None if name in arguments else summary
        )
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
    arguments = sys.argv[1:] if arguments is None else arguments
    _register(app, COMMANDS, arguments)
    app.command(
        _register(
            App(name="study", help="The paper's experiments, and those it left open."), STUDIES, arguments
        )
    )
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except (InputError, OSError, TrainingError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrainingError) else 2)
