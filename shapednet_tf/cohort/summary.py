"""Who is in a cohort, in a few lines."""

from dataclasses import dataclass

import pandas as pd

from shapednet_tf.schema.bmi import bmi_class
from shapednet_tf.schema.columns import BOX

MEASURES = ("age", "height_cm", "weight_kg", "bmi")


@dataclass(frozen=True)
class Summary:
    """`views` counts photos. The other groups count people, and `measures` takes each person's mean."""

    photos: int
    people: int
    synthetic_people: int
    photos_with_box: int
    target: str
    views: dict[str, int]
    sexes: dict[str, int]
    bmi_classes: dict[str, int]
    splits: dict[str, int]
    measures: dict[str, dict[str, float]]

    def lines(self) -> dict[str, str]:
        twins = f", {self.synthetic_people:,} of them synthetic" if self.synthetic_people else ""
        lines = {"people": f"{self.people:,}{twins}"}
        lines["photos"] = f"{self.photos:,}, {self.photos_with_box:,} with a box"
        groups = {"view": self.views, "sex": self.sexes, "BMI class": self.bmi_classes, "split": self.splits}
        for name, counts in groups.items():
            if counts:
                lines[name] = ", ".join(f"{count:,} {value}" for value, count in counts.items())
        for name, measure in self.measures.items():
            lines[name] = "mean {mean:.1f}, SD {sd:.1f}, {min:.1f} to {max:.1f}".format(**measure)
        return lines

    def __str__(self) -> str:
        lines = self.lines()
        width = max(map(len, lines))
        return "\n".join(f"{name:<{width}}  {text}" for name, text in lines.items())


def summarise(table: pd.DataFrame, target: str) -> Summary:
    by_person = table.groupby("subject_id")
    people = by_person.first()
    means = by_person[[name for name in dict.fromkeys((target, *MEASURES)) if name in table]].mean()
    return Summary(
        photos=len(table),
        people=len(people),
        synthetic_people=int(by_person["synthetic"].all().sum()),
        photos_with_box=int(table[BOX].notna().all(axis=1).sum()),
        target=target,
        views=_counts(table["view"]),
        sexes=_counts(people.get("sex")),
        bmi_classes=_counts(bmi_class(means["bmi"]) if "bmi" in means else None),
        splits=_counts(people.get("split")),
        measures={name: _spread(values.dropna()) for name, values in means.items() if values.notna().any()},
    )


def _counts(values: pd.Series | None) -> dict[str, int]:
    if values is None:
        return {}
    return {str(value): int(count) for value, count in values.value_counts().sort_index().items() if count}


def _spread(values: pd.Series) -> dict[str, float]:
    sd = values.std() if len(values) > 1 else 0.0
    spread = {"mean": values.mean(), "sd": sd, "min": values.min(), "max": values.max()}
    return {name: round(float(value), 4) for name, value in spread.items()}
