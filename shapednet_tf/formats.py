"""Runs and exports of earlier formats, brought to today's as they are read. Nothing stored is changed.

No other module knows that there were others. Each function passes today's format through untouched.

| Format | Had |
|---|---|
| 1 | One target, the network's own output, with one interval and a whitening matrix in calibration.npz |
| 2 | Also the person finder, and probes |
| 3 | Also estimators.npz and intervals.npz, for several targets and the measures. The unit was a photo |
| 4 | Exams, with no `noise` or `glance`. The finder in finder.keras, and a LiteRT file for each signature |
"""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from shapednet_tf.schema.checks import FLAWS, OK, photo_limits
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.derived import FORMULAS, worked_out
from shapednet_tf.schema.inputs import (
    ESTIMATORS,
    SERVED,
    result_column,
)
from shapednet_tf.schema.records import NULL, estimate_fields, normal_reach
from shapednet_tf.schema.views import ANY_FACING, FACINGS, facing_of, facings_of

if TYPE_CHECKING:  # `predict` reads an export's format, and must not wait for these.
    import pandas as pd

    from shapednet_tf.config import Settings

VERSION = 5
Arrays = dict[str, np.ndarray]
Runner = Callable[..., Arrays]
USUAL_TRAITS = (0.5, 3.33)
KINDS = ("wider", "narrower", "shirt", "card")
# An earlier run kept no held-out distances of today's kind, so its limit is this many times the training
# photos' usual distance, as new fits set it. For a `cutout` of twins, real people begin at about 1.45.
FAMILIAR_TIMES, FOR_CUTOUT_OF_TWINS = 1.65, 1.4


class Config(Protocol):
    """What is needed of a run's config.json."""

    @property
    def settings(self) -> "Settings": ...
    @property
    def targets(self) -> tuple[str, ...]: ...
    @property
    def synthetic(self) -> bool: ...
    @property
    def format_version(self) -> int: ...


def current_config(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A setting that config.json lacks takes the default of `Settings`, which is the earlier behaviour."""
    if values["format_version"] >= 4:
        digests = values.get("digests", {}).items()
        return values | {
            "digests": {name.replace("finder.keras", "finder.npz"): its for name, its in digests}
        }
    values["network"]["soft_letterbox"] = values["format_version"] > 1
    # A `cutout` could be fine-tuned. One that was stopped goes on frozen.
    frozen = {"epochs": 0} if values["network"].get("reads_cutout") else {}
    blending = (
        "An exam's answer was the mean of its photos' estimates, moved by one factor where it had every view."
    )
    finished = (folder / "saved_model/1").exists()
    return values | {"network_target": values["target"]} | ({"blending": blending} if finished else frozen)


def earlier_finder(folder: Path) -> Path | None:
    """A Keras file with the finder's weights, if the run began before format 5."""
    return path if (path := folder / "finder.keras").exists() else None


def current_fitted(values: dict[str, Any]) -> dict[str, Any]:
    """Where no repeats showed how much of the error is noise, all of it may be."""
    for blend in values["blends"].values():
        blend.setdefault(
            "noise_share", np.where(blend["repeat_share"] > 0, blend["repeat_share"], np.float32(1))
        )
    return values


def current_fold(rows: "pd.DataFrame", targets: Sequence[str]) -> "pd.DataFrame":
    """What a finished fold has of today's evidence. Its distances were of another kind."""
    if "estimate" not in rows:
        return rows
    names = {result_column(target, way): f"{way} {target}" for target in targets for way in ESTIMATORS}
    names |= {f"seems_{kind}": f"sign {kind}" for kind in KINDS}
    names |= {"seems_female": "trait female", "seeming_log_bmi": "trait log_bmi"}
    signs = {"nobody": 1 - rows["confidence"], "second": rows["second"], "cut": 1 - rows["whole"]}
    found = rows.drop(columns=["reference", "estimate", "distance", "in_view"], errors="ignore").rename(
        columns=names
    )
    found = found.assign(**{f"sign {name}": sign for name, sign in signs.items()})
    return found.assign(**{f"photo {targets[0]}": rows["estimate"]}).dropna(axis="columns", how="all")


def current_predictions(rows: "pd.DataFrame", config: Config) -> "pd.DataFrame":
    if config.format_version >= 4:
        return rows
    from shapednet_tf.cohort.exams import with_exams

    by_finder = rows["status"].isin(["no_person", "several_people", "cut_off", "wrong_view"])
    rows = rows.assign(used=~(by_finder & (config.settings.finder is True)))
    return rows.assign(exam=with_exams(rows, [*config.targets, *config.settings.inputs])["exam"])


def earlier_exams(photos: "pd.DataFrame", config: Config, folder: Path) -> "pd.DataFrame | None":
    """The exams as the run's own export answers them, by their photos' mean. None for today's format."""
    if config.format_version >= 4:
        return None
    from shapednet_tf.tables.exams import ENDS, exam_rows, with_derived_references, with_first_target

    old = _Old(config, lambda name: dict(np.load(folder / name)))
    photos = photos.assign(
        **{result_column(config.targets[0], "photo") + end: photos[end[1:] or "estimate"] for end in ENDS}
    )
    photos["status"] = photos.get("status_with_inputs", photos["status"])
    exams, keys = exam_rows(photos), [photos["exam"], photos["split"]]

    def by_exam(values: "pd.Series", how: Any) -> np.ndarray:
        return values.groupby(keys, sort=False).agg(how).to_numpy()

    wanted = sorted(map(facing_of, config.settings.views))
    every_view = by_exam(
        photos["view"].map(facing_of), lambda its: sorted(its) == wanted * (len(its) // len(wanted))
    )
    for place, target in enumerate(config.targets):
        for way, estimator in reversed(list(enumerate(ESTIMATORS))):
            name = result_column(target, estimator)
            own = photos.reindex(columns=[name, f"{name}_high"]).astype(float)
            value, high = (by_exam(own[column], "mean") for column in own)
            reach = (high - value) * np.where(every_view, old.intervals["views_ratio"][way, place], 1)
            if estimator == "photo_and_inputs":
                alone = exams[result_column(target, "inputs_alone")]
                value = value + every_view * (old.intervals["views_gain"][place] - 1) * (value - alone)
            exams[name], exams[f"{name}_low"], exams[f"{name}_high"] = (
                value,
                (value - reach).clip(0),
                value + reach,
            )

    measured = exams[result_column(config.targets[0], "photo_and_inputs")].notna()
    main = photos.get(result_column(config.targets[0], "photo_and_inputs"), photos["estimate"]).fillna(
        photos["estimate"]
    )
    passed = np.where(by_exam(main, np.ptp) > old.spread_limit, "inconsistent", OK)
    refusal = by_exam(photos["status"].where(photos["status"] != OK), "first")
    exams["status"] = exams.assign(status=refusal)["status"].fillna(exams.assign(status=passed)["status"])
    exams["estimator"] = measured.map({True: "photo_and_inputs", False: "photo"}).where(exams["status"] == OK)
    for target, end in product(config.targets, ENDS):
        photo, joint = (exams[result_column(target, way) + end] for way in ESTIMATORS[:2])
        exams[result_column(target, SERVED) + end] = joint.where(measured, photo).where(exams["status"] == OK)
    derived = [
        name
        for name in worked_out(dict.fromkeys(config.targets, config.settings.inputs))
        if name not in config.targets
    ]
    for name, estimator in product(derived, (*ESTIMATORS, SERVED)):
        formula = FORMULAS[name]
        measure = exams[formula.measure].where(measured & (estimator != "photo"))
        for end, of_target in zip(ENDS, ENDS if formula.factor > 0 else ("", "_high", "_low"), strict=True):
            value = formula.value(exams[result_column(formula.target, estimator) + of_target], measure)
            exams = exams.assign(**{result_column(name, estimator) + end: value})
    exams = with_derived_references(exams, derived)
    return with_first_target(exams, config.targets[0], SERVED).reset_index(drop=True)


def earlier_fitted(config: Config, read: Callable[[str], Arrays], features: int) -> dict[str, Any] | None:
    """What estimator.npz and checks.npz would hold, to answer a photo as before. None for today's format."""
    if config.format_version >= 4:
        return None
    old = _Old(config, read)
    return {
        "inputs": tuple(config.settings.inputs),
        "facings": old.facings,
        "regressions": {name: old.regressions(place) for place, name in enumerate(config.targets)},
        "blends": {name: old.blend(place) for place, name in enumerate(config.targets)},
        "probes": old.probes(features),
        "limits": old.limits(),
    }


class _Old:
    """The three files of format 3. Formats 1 and 2 had only the first, which implies the others."""

    def __init__(self, config: Config, read: Callable[[str], Arrays]) -> None:
        self.config, nothing = config, np.zeros(0, "float32")
        unfitted = dict.fromkeys(["alteration_probe", "alteration_limits", "view_probe"], nothing)
        self.calibration = calibration = unfitted | {"max_spread": np.array(np.inf)} | read("calibration.npz")
        width, together = float(calibration["half_width"]), float(calibration["combined_half_width"])
        self.spread_limit = min(
            float(calibration["max_spread"]),
            2 * width,
            float(calibration["highest"] - calibration["lowest"]) / 3,
        )
        tells_views = config.settings.finder is True or calibration["view_probe"].size
        self.facings = facings_of(config.settings.views) if tells_views else ANY_FACING
        if config.format_version == 3:
            self.estimators, self.intervals = read("estimators.npz"), read("intervals.npz")
            return
        ones = np.ones((3, 1), "float32")
        self.estimators = {"in_logs": np.zeros(1, bool), "photo_kernel": nothing}
        self.intervals = {
            "half_width": width * ones,
            "width_kernel": np.zeros((3, 1, 4)),
            "width_limits": np.stack([0 * ones] * 2),
            "views_ratio": (together / width if 0 < width < math.inf else 1) * ones,
            "views_gain": ones[0],
            "correction": np.stack([0 * ones, ones]),
            "bmi_line": nothing,
        }

    def _by_facing(self, name: str) -> np.ndarray:
        """A kernel for each of today's facings, where one may have served them all."""
        own = [FACINGS[place] for place in self.estimators["aspects"]]
        return self.estimators[name][[own.index(facing) if facing in own else 0 for facing in self.facings]]

    def regressions(self, place: int) -> dict[str, Any]:
        stored, nothing = self.estimators, np.zeros(0, "float32")
        found = dict.fromkeys(["input_centre", "input_spread", "measures_kernel", "joint_kernel"], nothing)
        if self.config.settings.inputs:
            # The pretrained outputs, crossed with sex and BMI, had coefficients apart from the rest.
            summaries, joint = (
                self._by_facing("summary_kernel"),
                self._by_facing("joint_kernel")[..., [place]],
            )
            plain, *crossed = np.split(joint, np.cumsum(summaries.shape[1:]), axis=1)
            found = {name: stored[name] for name in ("input_centre", "input_spread")} | {
                "measures_kernel": stored["inputs_kernel"][:, [place]],
                "joint_kernel": np.concatenate([plain, *(summaries @ part for part in crossed)], axis=2),
            }
        return found | {
            "inputs": tuple(self.config.settings.inputs),
            "in_logs": bool(stored["in_logs"][place]),
            "from_population": self.config.targets[place] in stored.get("from_population", nothing).tolist(),
            "is_network_output": place == 0,
            "photo_kernel": self._by_facing("photo_kernel")[..., [place]] if place else nothing,
        }

    def blend(self, place: int) -> dict[str, np.ndarray]:
        """The views' mean, which with the measures and every view went further from the measures alone."""
        stored, count, rows = self.intervals, len(self.facings), []
        for row in range(2 << count):
            seen = np.array([row >> (1 + view) & 1 for view in range(count)])
            way, every_view = (row % 2 if seen.any() else 2), count > 1 and seen.all()
            gain, shares = stored["views_gain"][place] if every_view else 1, seen / max(seen.sum(), 1)
            offset, slope = stored["correction"][:, way, place]
            weights = [(0, shares, 0 * shares), (1 - gain, 0 * shares, gain * shares), (1, shares, shares)][
                way
            ]
            rows.append(
                {
                    "weights": slope * np.hstack(weights),
                    "offset": offset,
                    "half_width": stored["half_width"][way, place]
                    * stored["views_ratio"][way, place] ** every_view,
                    "width_kernel": stored["width_kernel"][way, place],
                    "width_limits": stored["width_limits"][:, way, place],
                    "repeat_share": 0,
                    "like_guessing": 0,
                }
            )
        return {name: np.array([row[name] for row in rows], "float32") for name in rows[0]}

    def _variances(self) -> np.ndarray:
        root = np.linalg.inv(self.calibration["whitening"].astype(float))
        return np.sum(root**2, axis=0)

    def probes(self, features: int) -> dict[str, Any]:
        """The whitening matrix gave the training photos away, so only its variances go on."""
        from shapednet_tf.stats.ranges import coarse_target

        stored, variances = self.calibration, self._variances()
        traits = np.zeros((len(self.facings), features + 1, 2), "float32")
        traits[:, -1] = USUAL_TRAITS
        plausible = dict.fromkeys(self.config.targets, (0.0, float(np.finfo("float32").max)))
        plausible[self.config.targets[0]] = coarse_target(float(stored["lowest"]), float(stored["highest"]))
        return {
            "centre": stored["feature_mean"],
            "spread": np.sqrt(variances + np.median(variances), dtype="float32"),
            "plausible": {name: np.array(ends, "float32") for name, ends in plausible.items()},
            "trait_kernel": self._by_facing("photo_kernel")[..., -2:]
            if self.estimators["photo_kernel"].size
            else traits,
            "alteration_kernel": stored["alteration_probe"],
            "view_kernel": stored["view_probe"],
        }

    def limits(self) -> dict[str, Any]:
        from shapednet_tf.stats.ranges import coarse_input

        variances, settings, targets = self._variances(), self.config.settings, self.config.targets
        times = (
            FOR_CUTOUT_OF_TWINS if self.config.synthetic and settings.network.reads_cutout else FAMILIAR_TIMES
        )
        distance = times * math.sqrt(np.mean(variances / (variances + np.median(variances))))
        of_photo = photo_limits(distance, settings.finder is True)
        of_photo |= {sign: math.inf for sign in FLAWS if sign != "lopsided"}
        of_photo |= dict(zip(KINDS, self.calibration["alteration_limits"], strict=False))

        ends = zip(
            settings.inputs,
            *self.intervals.get("input_limits", np.zeros(0)).reshape(2, -1).tolist(),
            strict=True,
        )
        no_line = (0, 0, math.inf)
        difference = np.zeros(2 + len(targets))
        middle = (self.calibration["lowest"] + self.calibration["highest"]) / 2
        difference[2 + sorted(targets).index(targets[0])] = (
            middle if self.estimators["in_logs"][0] else 1
        ) / self.spread_limit
        bmi_line = self.intervals["bmi_line"].tolist() or no_line
        return {
            "of_photo": np.array([list(of_photo.values())] * len(self.facings), "float32"),
            "inputs": np.array([coarse_input(*each) for each in ends] or [(0, math.inf)], "float32").T,
            "trait_lines": np.array([[no_line, bmi_line]] * len(self.facings), "float32"),
            "difference_kernel": np.diag(difference).astype("float32"),
            "people": int(self.calibration["people"]),
        }


def current_about(about: dict[str, Any], folder: Path) -> dict[str, Any]:
    """An export's shapednet.json.

    Before format 4 it runs in TensorFlow, as its LiteRT files have no digest.
    """
    if about["format_version"] >= 5:
        return about
    about = about | {"glance_px": None, "encoder_id": "", "check_reasons": about.get("check_reasons", [])}
    if about["format_version"] == 4:
        files = {name: f"assets.extra/{name}.tflite" for name in ("canvas", "exam")}
        return about | {"lite": files if about["lite"] else {}}
    targets = about.get("targets", [about["target"]])
    graph = folder / "saved_model.pb"
    model_id = hashlib.sha256(graph.read_bytes()).hexdigest()[:12] if graph.exists() else ""
    earlier = {
        "targets": targets,
        "quantities": targets,
        "inputs": [],
        "optional": [],
        "bfloat16_weights": False,
    }
    return earlier | about | {"model_id": model_id, "files": {}, "lite": {}}


def current_runner(run: Runner, about: Mapping[str, Any]) -> Runner:
    """Today's `canvas` and `exam` signatures. The whole of an earlier export's error counts as noise."""
    if about["format_version"] >= 5:
        return run
    answer = run if about["format_version"] == 4 else _by_photo(run, about)
    fields, reach_sd = estimate_fields(about["quantities"]).values(), normal_reach(about["interval_level"])

    def with_noise(signature: str, **given: np.ndarray) -> Arrays:
        found = answer(signature, **given)
        noise = [
            np.where(found[high] == NULL, NULL, (found[high] - found[value]) / reach_sd)
            for value, _, high in fields
        ]
        return found | {"noise": np.column_stack(noise)}

    return with_noise


def _by_photo(run: Runner, about: Mapping[str, Any]) -> Runner:
    """An export of format 1 to 3 combines its photos' own estimates."""
    fields = estimate_fields(about["targets"]).values()

    def earlier(signature: str, **given: np.ndarray) -> Arrays:
        if signature == "exam":
            view, values, highs = np.split(given["evidence"], [1, 1 + len(fields)], axis=2)
            texts = {"status": np.full(view.shape[:2], OK), "reason": np.full(view.shape[:2], "")}
            texts["view"] = np.take(["", *VIEWS], view[..., 0].astype(int))
            found = run(
                "combine",
                **texts,
                values=values,
                highs=highs,
                estimate=values[..., 0],
                inputs=given["inputs"],
            )
        else:
            found = run(signature, **given)
            views = [
                ["", *VIEWS].index(view.decode()) for view in found.get("view", [b""] * len(found["status"]))
            ]
            numbers = np.column_stack([views, *(found[names[end]] for end in (0, 2) for names in fields)])
            found["evidence"] = np.where((found["status"] == OK.encode())[:, None], numbers, np.nan).astype(
                "f4"
            )
        count = len(found["status"])
        return found | {"model_id": np.full(count, about["model_id"]), "notice": np.full(count, "")}

    return earlier
