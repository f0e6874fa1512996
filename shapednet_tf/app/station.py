"""A study's photo station: each exam's photos and rows, filed as a cohort.

An exam is one folder, which appears whole or not at all. Its rows are then added to the table; if the station
is killed between the two, they are added at its next start.
"""

import csv
import hashlib
import io
import json
import random
import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from PIL import ExifTags, Image

from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing, write_json
from shapednet_tf.images.faces import without_face
from shapednet_tf.images.photos import read_photo, taken_on
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.schema.checks import OK
from shapednet_tf.schema.ids import id_key
from shapednet_tf.schema.inputs import USUAL_INPUTS
from shapednet_tf.schema.makers import STATION_TABLE
from shapednet_tf.schema.records import Record
from shapednet_tf.schema.verdicts import OF_PERSON, verdict_on_record
from shapednet_tf.tables.inputs import read_inputs
from shapednet_tf.tables.writing import write_table

PHOTOS, EXAM = "photos", "exam.json"
COLUMNS = ["photo", "subject_id", "visit", "date", "view", *USUAL_INPUTS]
LONGEST_NAME = 64
SAME_HEIGHT_CM = 5
JPEG_QUALITY = 95

Exam = dict[str, Any]


class Station:
    """`predictor` finds the person and checks the photos. None of its estimates is kept."""

    def __init__(self, folder: Path, predictor: Predictor, covers_faces: bool = True) -> None:
        self.folder, self.predictor, self.covers_faces = folder, predictor, covers_faces
        self._disguise = random.uniform(1, 1000), random.uniform(-1000, 1000)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / ".lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()  # until the process ends, however it ends
        except Timeout:
            raise InputError(f"Another station is filing into {folder}. Give each its own folder.") from None
        for abandoned in folder.glob(f"{PHOTOS}/.partial-*"):
            shutil.rmtree(abandoned)
        self._exams = sorted(
            map(_read_exam, folder.glob(f"{PHOTOS}/*/*/{EXAM}")), key=lambda exam: exam["filed"]
        )
        self._add_rows()

    def done(self) -> list[dict[str, Any]]:
        return [
            {name: exam[name] for name in ("subject_id", "visit", "date")} | {"photos": len(exam["photos"])}
            for exam in self._exams
        ]

    def disguised(self, value: float) -> float:
        return self._disguise[0] * value + self._disguise[1]

    def file(self, photos: Sequence[bytes], values: Mapping[str, str]) -> list[dict[str, Any]]:
        """`values` are the `subject_id`, the `visit` and the measures. Gives all that are `done`."""
        exam = self._new_exam(photos, values)
        records = list(self.predictor.stream(photos, outlines=True))
        # A face is covered only where it is known whose it is, and where.
        for status, reason in (verdict_on_record(record, OF_PERSON) for record in records):
            if status != OK:
                raise InputError(f"Replace or remove the photo that is marked. {reason}")
        self._table()  # so that nothing is filed beside a table that cannot take its rows
        home = self.folder / PHOTOS / _plain(exam["subject_id"])
        name = f"{exam['date']}_{_plain(exam['visit'])}"
        folder = next(
            path for number in count(1) if not (path := home / (name + f"_{number}" * (number > 1))).exists()
        )
        scratch, taken = self.folder / PHOTOS / ".partial-exam", Counter[str]()
        shutil.rmtree(scratch, ignore_errors=True)
        for photo, record, entry in zip(photos, records, exam["photos"], strict=True):
            taken[view := record["view"]] += 1
            self._save(photo, record, exam["date"], scratch / (file_name := f"{view}_{taken[view]}.jpg"))
            entry |= {"photo": (folder / file_name).relative_to(self.folder).as_posix(), "view": view}
        write_json(exam, scratch / EXAM, private=True)
        home.mkdir(exist_ok=True)
        scratch.rename(folder)
        self._exams.append(exam)
        self._add_rows()
        return self.done()

    def _new_exam(self, photos: Sequence[bytes], values: Mapping[str, str]) -> Exam:
        who = {name: values.get(name, "").strip() for name in ("subject_id", "visit")}
        if not all(0 < len(text) <= LONGEST_NAME and text.isprintable() for text in who.values()):
            raise InputError(f"Give an id and a visit, each of at most {LONGEST_NAME} characters.")
        measures = read_inputs({name: text for name, text in values.items() if name not in who}, USUAL_INPUTS)
        digests, now = [hashlib.sha256(photo).hexdigest() for photo in photos], datetime.now()
        days = {taken_on(photo) or now.date() for photo in photos}
        if len(days) > 1:
            raise InputError("These photos were taken on different days, and an exam is of one.")
        exam: Exam = who | measures | {"date": days.pop().isoformat(), "filed": now.isoformat()}
        for other in self._exams:
            whose = f"{other['subject_id']}, visit {other['visit']}"
            if any(entry["sha256"] in digests for entry in other["photos"]):
                raise InputError(f"One of these photos is filed already, for {whose}.")
            if id_key(other["subject_id"]) != id_key(who["subject_id"]):
                continue
            if id_key(other["visit"]) == id_key(who["visit"]):
                raise InputError(
                    f"{whose} was done on {other['date']}, and is never overwritten. Check the id and the "
                    "visit."
                )
            if _seem_two_people(exam, other):
                raise InputError(f"{whose} had another sex or height. Check the id and the measures.")
            exam["subject_id"] = other["subject_id"]  # in one spelling
        return exam | {"photos": [{"sha256": digest} for digest in digests]}

    def _save(self, content: bytes, record: Record, day: str, path: Path) -> None:
        """Upright, and with nothing of the file's metadata but its day."""
        pixels = read_photo(content).pixels
        if self.covers_faces:
            assert record.outline
            pixels = without_face(pixels, record["box"], *record.outline)
        (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"{day.replace('-', ':')} 12:00:00"
        )
        with replacing(path, private=True) as file:
            Image.fromarray(pixels).save(file, "JPEG", quality=JPEG_QUALITY, exif=exif)

    def _table(self) -> str:
        path, header = self.folder / STATION_TABLE, ",".join(COLUMNS)
        text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else header
        if text.partition("\n")[0] != header or "\N{REPLACEMENT CHARACTER}" in text:
            raise InputError(
                f"{path} is not this station's table, or has been saved in another form. Move it away, and "
                "the station writes its own again."
            )
        return text.rstrip("\n") + "\n"

    def _add_rows(self) -> None:
        """Those that the table lacks. Whatever has been corrected in it stays."""
        text = self._table()
        present = {row[0] for row in csv.reader(io.StringIO(text)) if row}
        rows = [
            exam | entry for exam in self._exams for entry in exam["photos"] if entry["photo"] not in present
        ]
        if rows:
            write_table(pd.DataFrame(rows).reindex(columns=COLUMNS), added := io.StringIO())
            with replacing(self.folder / STATION_TABLE, private=True) as file:
                file.write_text(text + added.getvalue().partition("\n")[2], encoding="utf-8")


def _read_exam(path: Path) -> Exam:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError:
        raise InputError(f"{path} is damaged. Restore it from a copy, or move its folder away.") from None


def _seem_two_people(one: Exam, other: Exam) -> bool:
    sexes, heights = ({exam[name] for exam in (one, other) if name in exam} for name in ("sex", "height_cm"))
    return len(sexes) > 1 or max(heights, default=0) - min(heights, default=0) > SAME_HEIGHT_CM


def _plain(text: str) -> str:
    """As a folder's name on any system. The table has the text itself."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)
