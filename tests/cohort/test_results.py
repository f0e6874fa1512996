import numpy as np
import pandas as pd

from shapednet_tf.cohort.table import read_results, read_table
from shapednet_tf.tables.writing import write_table


def test_a_runs_results_read_as_any_table_does_but_have_no_limit_of_size(tmp_path, monkeypatch):
    rows = pd.DataFrame(
        {
            "subject_id": ["-007", "NA", "12"],
            "visit": ["1", "2", None],
            "ward": ["007", "010", "12"],
            "arm": ["=1+1", "'a", None],
            "synthetic": [True, False, True],
            "exam": [0, 1, 2],
            "estimate": [-0.1 + 0.3, np.nan, 1e-7],
        }
    )
    write_table(rows, path := tmp_path / "exams.csv")
    usual = read_table(path).reset_index(drop=True)
    monkeypatch.setattr("shapednet_tf.tables.sheets.MAX_TABLE_BYTES", 10)
    pd.testing.assert_frame_equal(read_results(path), usual)
    pd.testing.assert_frame_equal(read_results(path), rows, check_dtype=False)
