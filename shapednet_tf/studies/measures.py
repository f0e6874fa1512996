"""Which columns the tape-measure rivals may read."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.report.inputs import number_column

MEASURE = re.compile(
    r"sex|age|bmi|height|weight|weight_kg|\w+_cm|\w*skinfold\w*"
    r"|neck|chest|abdomen|waist|hip|thigh|knee|calf|ankle|arm|biceps?|forearm|wrist"
)
# These come from the reference method, or fix its result: Siri's equation turns density into fat.
GIVEAWAY = re.compile(r"density|siri|brozek|dxa|dexa|(^|_|body)(fat|lean)(_|$)")
HEAVINESS = {"bmi", "weight", "weight_kg"}
BMI_PARTS = {*HEAVINESS, "height", "height_cm"}
LEAST_FILLED = 0.8


def tape_inputs(table: pd.DataFrame, target: str, names: Sequence[str], source: Path) -> pd.DataFrame:
    """The inputs, as numbers: those in `names`, or else every well-filled column that is a body measure."""
    if "sex" in table:
        table = table.assign(sex=table["sex"].map({"female": 1.0, "male": 0.0}))
    if names:
        inputs = pd.DataFrame(
            {column.name: column for column in (number_column(table, n, source) for n in names)}
        )
        for name in inputs:
            if name == target or GIVEAWAY.search(name):
                raise InputError(f"{name} gives {target} away, so it cannot be an input; leave it out.")
        return inputs

    # Any two of height, weight and BMI fix the third.
    barred = {target, *HEAVINESS} if target in BMI_PARTS else {target}
    measures = [name for name in table if MEASURE.fullmatch(name) and not GIVEAWAY.search(name)]
    inputs = pd.DataFrame(
        {name: number_column(table, name, source) for name in measures if name not in barred}
    )
    inputs = inputs.loc[:, (inputs.notna().mean() >= LEAST_FILLED) & (inputs.nunique() > 1)]
    if inputs.columns.empty:
        raise InputError(
            f"{source} has no body measures for the rivals. Add columns such as sex, age, height_cm, "
            "weight_kg and waist_cm, or name yours with --inputs."
        )
    return inputs
