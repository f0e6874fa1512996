"""Table 4 of Nascimento and others (arXiv 2310.09709): figures from other people's cohorts."""

import pandas as pd

COLUMNS = ["method", "input", "cohort_size", "reference", "men", "women", "both"]

# Each result is "MAE / MAPE", as printed there.
_TABLE_4 = [
    ("ShapedNet", "front photo", 1273, "DXA", "1.59 / 7.04%", "2.03 / 5.98%", "1.42 / 4.91%"),
    ("VBC", "front and back photos", 134, "DXA", "1.88 / 6.8%", "2.43 / 6.1%", None),
    ("L-SVM", "6 CV-AM + IV", 912, "DXA", "3.24 / 15%", "3.44 / 11%", "3.47 / 13%"),
    ("LSSVR", "10 AM + IV", 163, "DXA", "2.75", "4.01", "3.56"),
    ("DT-SVM", "13 AM", 252, "density", "3.53 / 30.06%", None, None),
    ("IRE-SVM", "13 AM", 252, "density", "3.62", None, None),
    ("MR-MARS", "13 AM", 252, "density", "3.69 / 24.28%", None, None),
]
CAPTION = (
    "These are other people's cohorts, as Table 4 of Nascimento and others (arXiv 2310.09709) lists them: "
    "MAE, and MAPE after the stroke (AM: anthropometric measures). They are quoted, not reproduced. The "
    "people and the reference methods differ, so the rows give a sense of scale and no ranking "
    "against this report."
)


def table_4() -> pd.DataFrame:
    return pd.DataFrame(_TABLE_4, columns=COLUMNS)
