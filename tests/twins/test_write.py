import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from shapednet_tf.cli import main
from shapednet_tf.cohort.table import read_table
from shapednet_tf.errors import InputError
from shapednet_tf.twins import photograph, write_twins

SMALL = (72, 128)


def test_the_command_writes_every_view_and_repeat(tmp_path, capsys):
    main(
        [
            "twins",
            str(tmp_path),
            "--count",
            "2",
            "--views",
            "front, left",
            "--repeats",
            "2",
            "--size",
            "72x128",
        ]
    )
    assert capsys.readouterr().out.strip() == str(tmp_path / "cohort.csv")
    cohort = read_table(tmp_path / "cohort.csv")
    assert cohort.groupby(["subject_id", "view"]).size().tolist() == [2] * 4
    assert cohort.synthetic.all() and cohort.notna().all(axis=None)
    assert len({(tmp_path / photo).read_bytes() for photo in cohort.photo}) == 8
    assert {Image.open(tmp_path / photo).size for photo in cohort.photo} == {SMALL}


def test_a_row_of_the_table_reproduces_its_picture(tmp_path):
    row = read_table(write_twins(tmp_path, count=1, seed=4, scene="silhouette", first_shot=3)).iloc[0]
    pixels, box = photograph(row, seed=4, shot=3, scene="silhouette")
    np.testing.assert_array_equal(pixels[..., 0], Image.open(tmp_path / row.photo))
    np.testing.assert_allclose(box, row[["x_min", "y_min", "x_max", "y_max"]].astype(float), atol=0.051)


def test_people_keep_their_ids_and_values(tmp_path):
    table = tmp_path / "people.csv"
    table.write_text(
        "Subject ID;Sex;Height cm;Weight kg;body_fat_pct\n"
        "007;F;160,5;61;33,3\n../a;M;181;90;25\n-x;M;170;70;20\n"
    )
    cohort = read_table(write_twins(tmp_path / "twins", people=table, size=SMALL))
    assert cohort.subject_id.tolist() == ["007", "../a", "-x"]
    assert cohort.height_cm.tolist() == [160.5, 181, 170]
    assert cohort.body_fat_pct.tolist() == [33.3, 25, 20]
    assert cohort.hip_cm.between(80, 120).all()
    assert len(list((tmp_path / "twins/photos").iterdir())) == 3


def test_drawing_a_missing_fat_value_is_announced(tmp_path, capsys):
    write_twins(tmp_path, people=pd.DataFrame({"sex": ["m"], "height_cm": 175, "weight_kg": 70}), size=SMALL)
    assert "drawn from the population model" in capsys.readouterr().err


def test_bad_rows_are_listed_before_anything_is_written(tmp_path):
    table = tmp_path / "people.csv"
    table.write_text(
        "subject_id,sex,height_cm,weight_kg\na,male,110,30\nd,,170,\nd,,170,70\nc,male,155,240\n"
    )
    with pytest.raises(InputError) as raised:
        write_twins(tmp_path / "twins", people=table)
    for part in (
        "people.csv",
        "row 2: height_cm is 110",
        "row 3: sex is blank",
        "row 3: weight_kg is blank",
        "row 4: subject_id is d",
        "row 5: weight_kg is 240",
    ):
        assert part in str(raised.value)
    assert not (tmp_path / "twins").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "at least 1"),
        ({"views": []}, "at least one view"),
        ({"views": ["front", "side"]}, "no view 'side'"),
        ({"people": pd.DataFrame({"sex": ["male"]})}, "no column height_cm, weight_kg"),
        ({"people": pd.DataFrame({"sex": ["male"]}), "count": 2}, "too few"),
        ({"people": pd.DataFrame(columns=["sex", "height_cm", "weight_kg"])}, "no rows"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        write_twins(tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "cohort.csv").write_text("precious")
    with pytest.raises(InputError, match="already holds"):
        write_twins(tmp_path, count=1)
    with pytest.raises(InputError, match="Cannot write"):
        write_twins(tmp_path / "cohort.csv", count=1)
    assert (tmp_path / "cohort.csv").read_text() == "precious"


def test_an_unguarded_script_gets_the_same_pictures_from_several_processes(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from shapednet_tf.twins import write_twins\n"
        f"write_twins('many', count=50, size={SMALL})\n"
        "print('tensorflow' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "False\n"
    for photo in read_table(write_twins(tmp_path / "few", count=2, size=SMALL)).photo:
        assert (tmp_path / "few" / photo).read_bytes() == (tmp_path / "many" / photo).read_bytes()
