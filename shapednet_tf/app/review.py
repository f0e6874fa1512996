"""`review`: the exams of a run to look at again, and the exclusions that follow."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shapednet_tf.app.exam import examine
from shapednet_tf.app.server import Site
from shapednet_tf.cohort.exclusions import AFTER_REVIEW
from shapednet_tf.cohort.reviewed import ReviewedCopy
from shapednet_tf.cohort.shapes import has_shape
from shapednet_tf.errors import InputError
from shapednet_tf.images.photos import read_file
from shapednet_tf.page.description import describe, rules
from shapednet_tf.page.files import rendered, static
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.report.terms import Terms, sentence
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.schema.checks import OK, TITLES
from shapednet_tf.schema.inputs import PHOTO, PHOTO_AND_INPUTS, result_column
from shapednet_tf.schema.records import shown, signed
from shapednet_tf.tables.reading import read_rows

LARGEST_ERRORS, MOST_LISTED = 20, 200
MISMATCHES = ("mismatched_inputs", "inconsistent")
LONGEST_REASON = 200


class Review:
    def __init__(self, folder: Path) -> None:
        self.run = run = RunFolder(folder)
        # Under cross-validation an exam has two rows, and the one out of fold is its result.
        exams = run.exams.sort_values("split", key=lambda splits: splits != "test", kind="stable")
        self.exams = exams.drop_duplicates("exam").set_index("exam")
        self.cohort = cohort = run.cohort()
        rows = cohort.table.assign(is_shape=has_shape(cohort.table))[
            ["photo", "subject_id", "row", "path", "is_shape"]
        ]
        own = run.predictions[["exam", "photo", "subject_id"]].drop_duplicates()
        self.photos = own.merge(rows, on=["photo", "subject_id"]).groupby("exam")
        if lost := len(self.exams) - self.photos.ngroups:
            raise InputError(
                f"{cohort.path} has changed since the run: {lost:,} of its exams are not there. Fit it again."
            )
        self.copies = {name: ReviewedCopy(part) for name, part in cohort.by_name.items()}

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.run.path)

    def site(self) -> Site:
        actions = {
            "photos": lambda _, values: self.seen(values),
            "exclude": lambda _, values: self.exclude(values),
        }
        scripts = {
            name: static(name)
            for name in ("page.css", "dom.js", "exam.js", "photos.js", "on_server.js", "review.js")
        }
        model = describe(self.predictor.about, self.predictor.name)
        lists = self.lists()

        def files() -> dict[str, bytes]:
            reasons = {card["exam"]: self.reason(card["exam"]) for cards in lists.values() for card in cards}
            page = rendered(
                "review.html.jinja",
                model=model,
                rules=rules(),
                lists=lists,
                reasons=reasons,
                saved=self.saved(),
                most=MOST_LISTED,
            )
            return scripts | {"index.html": page}

        return Site(files, actions, self.predictor.model_id)

    def lists(self) -> dict[str, list[dict[str, Any]]]:
        """Each exam is in the first list that it fits."""
        exams, doubts = self.exams, self._doubts()
        errors = (exams["estimate"] - exams["reference"]).abs()[exams["split"] == "test"].dropna()
        chosen = {
            "Doubtful matches": exams.index[exams["status"].isin(MISMATCHES) | exams.index.isin(doubts)],
            "Largest errors": errors.drop(list(doubts), errors="ignore").nlargest(LARGEST_ERRORS).index,
            "Refusals": exams.index[~exams["status"].isin([OK, *MISMATCHES]) & ~exams.index.isin(doubts)],
        }
        return {
            title: [self._card(exam, doubts.get(exam, "")) for exam in its[:MOST_LISTED]]
            for title, its in chosen.items()
        }

    def seen(self, values: Mapping[str, str]) -> list[dict[str, Any]]:
        """An exam's photos with their outlines. A shape table's rows have none."""
        rows = self._rows(values)
        photos = [read_file(path) for path in rows["path"][~rows["is_shape"]]]
        return [examine(self.predictor, [photo], {})["photos"][0] for photo in photos]

    def exclude(self, values: Mapping[str, str]) -> str:
        """An empty reason takes the exclusion back. Gives what is now saved, in words."""
        reason = " ".join(values.get("reason", "").split())
        if len(reason) > LONGEST_REASON:
            raise InputError(f"Give the reason in at most {LONGEST_REASON} characters.")
        places = [self.cohort.place_of(row) for row in self._rows(values)["row"]]
        for name in {name for name, _ in places}:
            self.copies[name].mark(
                [row for table, row in places if table == name], reason and f"{AFTER_REVIEW}: {reason}"
            )
        return self.saved()

    def reason(self, exam: int) -> str:
        name, row = self.cohort.place_of(self.photos.get_group(exam)["row"].iloc[0])
        return self.copies[name].reason(row).removeprefix(f"{AFTER_REVIEW}: ")

    def saved(self) -> str:
        if not (paths := [str(copy.path) for copy in self.copies.values() if copy.path.exists()]):
            return "Exclusions go into a copy of the table, beside it."
        return f"Exclusions are saved in {' and '.join(paths)}. Fit again with that in place of the table."

    def _rows(self, values: Mapping[str, str]) -> pd.DataFrame:
        if not (text := values.get("exam", "")).isdecimal() or float(text) not in self.exams.index:
            raise InputError("The run has no such exam. Reload the page.")
        return self.photos.get_group(int(text))

    def _doubts(self) -> dict[int, str]:
        """What `assemble` said of photos that it used all the same."""
        photos = self.photos.obj
        found: dict[int, str] = {}
        for table in self.cohort.paths:
            if (path := table.with_name(f"{table.stem}_leftovers.csv")).exists() and len(
                path.read_bytes().splitlines()
            ) > 1:
                for what, why in read_rows(path).table.query("used == 'yes'")[["what", "why"]].to_numpy():
                    found |= dict.fromkeys(photos["exam"][photos["photo"].str.endswith(what)], why)
        return found

    def _card(self, exam: int, doubt: str) -> dict[str, Any]:
        row, config, photos = self.exams.loc[exam], self.run.config, self.photos.get_group(exam)
        terms, values = Terms(config.target), {}
        unserved = (
            row.reindex([result_column(config.target, way) for way in (PHOTO_AND_INPUTS, PHOTO)])
            .astype(float)
            .dropna()
        )
        values[sentence(terms.quantity)] = f"{shown(row['reference'])} {terms.value_unit}"
        if np.isfinite(row["estimate"]):
            values["Estimate"] = (
                f"{shown(row['estimate'])} (error "
                f"{signed(row['estimate'] - row['reference'], row['reference'])})"
            )
        elif len(unserved):
            values["It would have read"] = shown(unserved.iloc[0])
        values |= {
            sentence(Terms(name).quantity): f"{value:g} {Terms(name).value_unit}"
            if isinstance(value, float)
            else value
            for name, value in row.filter(["site", "visit", *config.settings.inputs]).dropna().items()
        }
        return {
            "exam": int(exam),
            "id": row["subject_id"],
            "why": ". ".join(filter(None, [sentence(TITLES[row["status"]]) * (row["status"] != OK), doubt])),
            "facts": values | {"Row": ", ".join(map(str, photos["row"].unique()))},
            "names": list(photos["photo"][~photos["is_shape"]]),
        }
