"""Which columns the tape-measure baselines may read."""

import re
from collections.abc import Sequence

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import normalise_name
from shapednet_tf.tables.reading import Rows

MEASURE = re.compile(
    r"sex|age|bmi|height|weight|weight_kg|\w+_cm|\w*skinfold\w*"
    r"|neck|chest|abdomen|waist|hip|thigh|knee|calf|ankle|arm|biceps?|forearm|wrist"
)
# These come from the reference method, or fix its result: Siri's equation turns density into fat.
GIVEAWAY = re.compile(
    r"density|siri|brozek|dxa|dexa|fat(?!her|igue)|lean|adipos|visceral|pfat"
    r"|(^|_)(alm|almi|asm|asmi|smm|smi|ffm|ffmi|fm|fmi|lbm|lm|lmi|vat|sat|bmc|bmd|bf|bfp|pbf|tbw)(_|\d|$)"
)
HEAVINESS = {"bmi", "weight", "weight_kg"}
BMI_PARTS = {*HEAVINESS, "height", "height_cm"}
LEAST_FILLED = 0.8


def input_names(given: Rows, target: str, asked: Sequence[str]) -> list[str]:
    """Those `asked` for, or else every column that is a body measure."""
    columns = (
        with_bmi(given.table)
        .select_dtypes("number")
        .columns.union(given.table.columns.intersection(["sex"]), sort=False)
    )
    names = [normalise_name(name) for name in asked]
    for name in names:
        if name not in columns:
            given.require(name)
        if name == target or GIVEAWAY.search(name):
            raise InputError(f"{name} gives {target} away, so it cannot be an input; leave it out.")
    # Any two of height, weight and BMI fix the third.
    barred = {target, *HEAVINESS} if target in BMI_PARTS else {target}
    in_order = [name for name in with_bmi(given.table) if name in columns and name not in barred]
    return names or [name for name in in_order if MEASURE.fullmatch(name) and not GIVEAWAY.search(name)]


def tape_inputs(table: pd.DataFrame, names: Sequence[str], *, by_name: bool) -> pd.DataFrame:
    """The inputs, as numbers. Unless they were chosen `by_name`, only those that vary and are well filled."""
    inputs = table[list(names)].apply(
        lambda values: values.map({"female": 1.0, "male": 0.0}) if values.name == "sex" else values
    )
    if not by_name:
        inputs = inputs.loc[:, (inputs.notna().mean() >= LEAST_FILLED) & (inputs.nunique() > 1)]
    if inputs.columns.empty:
        raise InputError(
            "The table has no body measures for the baselines. Add columns such as sex, age, height_cm, "
            "weight_kg and waist_cm, or name yours with --inputs."
        )
    return inputs
