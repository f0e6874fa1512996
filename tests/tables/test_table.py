import csv
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapednet_tf.cohort.table import read_table
from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import normalise_name
from shapednet_tf.tables import sheets
from shapednet_tf.tables.writing import write_table

CLEAN = "subject_id,sex,height_cm,body_fat_pct,name\n007,male,180.5,23.5,José\n008,female,165,31.25,Groß\n"
GERMAN = "Subject ID;Sex;Height (cm);Body fat %;Name\r\n007;M;180,5;23,5%;José\r\n008;w;165;31,25 %;Groß\r\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def test_a_clean_table_is_typed_and_indexed_by_row(read):
    assert read(CLEAN).to_dict("index") == {
        2: {"subject_id": "007", "sex": "male", "height_cm": 180.5, "body_fat_pct": 23.5, "name": "José"},
        3: {"subject_id": "008", "sex": "female", "height_cm": 165, "body_fat_pct": 31.25, "name": "Groß"},
    }


SAVED_AS = {
    "utf-8 with a mark": GERMAN.encode("utf-8-sig"),
    "windows": GERMAN.encode("cp1252"),
    "unicode text": GERMAN.replace(";", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "separator line": "sep=;\n" + GERMAN,
    "title": "Estudo, 2024;;;;\nExported:;today;;;\n;;;;\n" + GERMAN,
    "empty rows and columns": GERMAN.replace("\r\n", ";;\r\n;;;;;;\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted decimal commas": CLEAN.replace("180.5", '"180,5"').replace("23.5", '"23,5"'),
    "units": CLEAN.replace("180.5", "180.5 cm"),
    "guarded ids": CLEAN.replace("007", '="007"').replace("008", "'008"),
    "header repeated": CLEAN.replace("\n008", f"\n{CLEAN.splitlines()[0]}\n008"),
    "names run together": CLEAN.replace("subject_id", "SubjectID").replace("body_fat_pct", "BodyFatPct"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_each_way_of_saving_gives_the_clean_result(read, content):
    pd.testing.assert_frame_equal(read(content).reset_index(drop=True), read(CLEAN).reset_index(drop=True))


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(read):
    assert list(read('A title\n\nage,note\n30,"two\nlines"\n\n40,\n').index) == [4, 6]


def test_a_table_needs_no_known_column(read):
    assert read("Our scans\nDXA;Caliper\n23,5;22\n30;n/a\n").fillna(-1).to_dict("list") == {
        "dxa": [23.5, 30],
        "caliper": [22, -1],
    }


def test_a_row_of_missing_values_is_not_taken_for_the_header(read):
    assert read(",dxa,bia\nP1,20,21\nP2,n/a,n/a\nP3,30,31\n")["dxa"].dropna().tolist() == [20, 30]


def test_a_workbook_is_read_as_its_cells_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (
        ["Study of 2024"],
        [],
        ["Subject ID", "Body fat %", "Visit", "Synthetic"],
        [7, 0.235, datetime(2024, 3, 1), False],
        [8.0, 31.125, 2, True],
        ["009", "12,5%"],
    ):
        sheet.append(row)
    sheet["A4"].number_format, sheet["B4"].number_format, sheet["B5"].number_format = "000", "0.0%", '0.0"%"'
    book.save(tmp_path / "lab.xlsx")
    table = read_table(tmp_path / "lab.xlsx")
    assert list(table.index) == [4, 5, 6]
    assert table.fillna("").to_dict("list") == {
        "subject_id": ["007", "8", "009"],
        "body_fat_pct": [23.5, 31.125, 12.5],
        "visit": ["2024-03-01", "2", ""],
        "synthetic": [False, True, False],
    }


@pytest.mark.parametrize(
    ("content", "grams"),
    [
        ("age;grams\n30,5;1.234\n", 1234),
        ("age;grams\n30.5;1.234\n", 1.234),
        ("age;grams\n30,5;1,234\n", 1.234),
        ("age,grams\n30,1.234\n", 1.234),
        ("age;grams\n30;1.234,5\n", 1234.5),
    ],
)
def test_the_rest_of_the_table_settles_a_doubtful_number(read, content, grams):
    assert read(content).loc[2, "grams"] == grams


def test_a_mapped_column_takes_the_place_of_one_with_our_name(read):
    table = read("body_fat_pct,DXA  Total\n20,23.5\n", columns={"body_fat_pct": "dxa total"})
    assert table.loc[2].to_dict() == {"body_fat_pct_column_1": 20, "body_fat_pct": 23.5}


def test_a_mistyped_mapping_gets_the_nearest_column(read):
    with pytest.raises(InputError, match=r"no column dxa_totl \(the nearest is dxa_total"):
        read("DXA total\n23.5\n", columns={"body_fat_pct": "DXA totl"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("age;grams\n30;1.234\n", "row 2: grams .* may mean 1.234 or 1234"),
        ("sex,age\n1,30\n2,40\n", r"sex is coded as numbers \(1, 2\).*write male or female"),
        ("sex,age\nH,30\nM,40\n", 'row 2: sex is "H"'),
        ("age,height_cm\nold,170\n30,inf\n", '(?s)2 errors.*row 2: age is "old".*row 3: height_cm is "inf"'),
        ("age,height_cm\n30,170,5\n", "row 2: The row has 3 cells and the header 2"),
        ("subject_id,age\na,30\nb,40\nMean,35\n", 'row 4: The row starts with "Mean"'),
        ('subject_id,note\na,"tall\nb,short\nc,thin\n', "row 2: .*quote"),
        ("Age,age\n30,40\n", "2 columns named age"),
        ("age,sex\n", "no rows below"),
        ("", "is empty"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "not a table of text"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "damaged"), ("a.xls", "save it .* as XLSX")])
def test_a_workbook_that_cannot_be_opened_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


def test_a_missing_or_huge_table_is_refused(tmp_path):
    path = tmp_path / "table.csv"
    with pytest.raises(InputError, match=r"table\.csv cannot be read"):
        read_table(path)
    with path.open("wb") as file:
        file.truncate(sheets.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="more than 100 MB"):
        read_table(path)


def test_formulas_are_written_as_text_and_negative_numbers_as_numbers(tmp_path):
    write_table(pd.DataFrame({"subject_id": ["=1+1", "-Jt", "007"], "error": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        assert list(csv.reader(file))[1:] == [["'=1+1", "-1.5"], ["'-Jt", "-1.5"], ["007", "-1.5"]]


IDS = st.text("=+-@'\",;07aé \n", min_size=1).filter(lambda text: text == text.strip())


@given(st.lists(st.tuples(IDS, st.floats(-1e9, 1e9), st.booleans()), min_size=1, max_size=8))
def test_a_written_table_reads_back_unchanged(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    table = pd.DataFrame(rows, columns=["subject_id", "error", "synthetic"], index=np.arange(len(rows)) + 2)
    write_table(table, path)
    pd.testing.assert_frame_equal(read_table(path), table, check_exact=True)


@given(st.text())
def test_a_normalised_name_stays_as_it_is(text):
    assert normalise_name(normalise_name(text)) == normalise_name(text)
