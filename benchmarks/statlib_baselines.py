"""The baselines of the paper's Table 4, cross-validated on the StatLib men that three of them were scored on.

SHAPEDNET_DATA=DIR python benchmarks/statlib_baselines.py
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from shapednet_tf.studies.baselines import study_baselines
from shapednet_tf.tables.writing import write_table

TABLE_4_MAE = {"DT-SVM": 3.53, "IRE-SVM": 3.62, "MR-MARS": 3.69}
ALLOWANCE = 0.3
SEEDS = (0, 1, 2)
GIRTHS = ["Neck", "Chest", "Abdomen", "Hip", "Thigh", "Knee", "Ankle", "Biceps", "Forearm", "Wrist"]
CM_PER_INCH, KG_PER_POUND = 2.54, 0.45359237


def statlib_men(data: Path) -> pd.DataFrame:
    """The 13 measures in metric units. `Density` stays behind, as the fat value was computed from it."""
    men = pd.read_csv(data / "statlib_bodyfat" / "bodyfat.csv")
    circumferences = (
        men[GIRTHS].rename(columns={"Abdomen": "Waist"}).rename(columns=lambda name: f"{name.lower()}_cm")
    )
    return circumferences.assign(
        sex="male",
        age=men["Age"],
        height_cm=men["Height"].replace(29.5, 69.5) * CM_PER_INCH,
        weight_kg=men["Weight"] * KG_PER_POUND,
        body_fat_pct=men["BodyFat"],
    )


def main() -> None:
    if "SHAPEDNET_DATA" not in os.environ:
        sys.exit("Set SHAPEDNET_DATA to the folder that holds statlib_bodyfat/bodyfat.csv.")
    men = statlib_men(Path(os.environ["SHAPEDNET_DATA"]))
    inputs = [name for name in men if name not in ("sex", "body_fat_pct")]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "men.csv"
        write_table(men, table)
        studies = [
            study_baselines(table, Path(folder) / str(seed), inputs=inputs, seed=seed) for seed in SEEDS
        ]
    scores = (
        pd.concat(study.tables["scores"] for study in studies)
        .groupby("method")["mae"]
        .agg(["mean", "min", "max"])
    )
    scores = scores.assign(table_4=pd.Series(TABLE_4_MAE)).sort_values("mean")
    print(f"MAE on {len(studies[0].predictions)} men: 5-fold cross-validation, {len(SEEDS)} seeds.")
    print("The two men with under 2% fat are left out, and the height of 29.5 inches is read as 69.5.")
    print(scores.to_string(float_format="{:.2f}".format, na_rep=""))
    if (scores["mean"] > scores["table_4"] + ALLOWANCE).any():
        sys.exit(f"A baseline is more than {ALLOWANCE} worse than in Table 4.")


if __name__ == "__main__":
    main()
