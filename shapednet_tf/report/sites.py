"""Each site's own results. A scanner that reads high must not hide in the mean of all."""

from collections.abc import Iterator

import pandas as pd

from shapednet_tf.report import figures
from shapednet_tf.report.analysis import Analysis, accuracy_of
from shapednet_tf.report.formatting import with_interval
from shapednet_tf.report.page import Finding, Section
from shapednet_tf.report.subgroups import FEWEST_SHOWN, shareable
from shapednet_tf.report.terms import joined, sentence
from shapednet_tf.stats.means import mean

FALSE_ALARMS = 0.05  # for all sites together
MOST_NAMED = 5


def by_site(way: Analysis) -> dict[str, pd.DataFrame]:
    """The judged rows of each site that is large enough to show. Empty unless there are several sites."""
    rows = way.judged
    if "site" not in rows or rows["site"].nunique() < 2:
        return {}
    return {str(site): its for site, its in shareable(rows, rows["site"]) if pd.notna(site)}


def offsets(way: Analysis) -> dict[str, float]:
    return dict(way.facts.site_offsets.get(way.terms.target, {})) if way.facts else {}


def findings(analysis: Analysis) -> Iterator[Finding]:
    """A site is off where its bias is surely beyond half the margin, allowing for the number of sites."""
    for way in analysis.served:
        sites, terms, off = by_site(way), way.terms, {}
        least = (way.asked.get("margin") or way.default_margin) / 2
        for site, rows in sites.items():
            bias = mean(rows["estimate"] - rows["reference"], rows["subject_id"])
            sure = bias.interval(1 - FALSE_ALARMS / len(sites))
            if sure.low > least or sure.high < -least:
                off[site] = bias.interval()
        if off:
            worst = sorted(off, key=lambda site: -abs(off[site].value))
            biases = [f"{with_interval(off[site], terms.unit)} at {site}" for site in worst[:MOST_NAMED]]
            more = f" The table of sites has the other {len(off) - MOST_NAMED}." * (len(off) > MOST_NAMED)
            yield Finding(
                f"{len(off)} of {len(sites)} sites {'is' if len(off) == 1 else 'are'} off. For "
                f"{terms.quantity}, the bias of {terms.method} is {joined(biases)}.{more} The cause may be "
                f"a site's reference, its photos or its {terms.subjects}.",
                "bad",
                "site",
            )
        elif sites and way is analysis:
            yield Finding(f"None of the {len(sites)} sites is shown to be off.", topic="site")


def sections(analysis: Analysis) -> Iterator[Section]:
    records, terms, facts = [], analysis.terms, analysis.facts
    for site, rows in by_site(analysis).items():
        errors = accuracy_of(rows)
        records.append(
            {"site": site}
            | {name: errors[name] for name in ("people", "mae", "mae_low", "mae_high")}
            | {f"bias{end}": errors[f"msd{end}"] for end in ("", "_low", "_high")}
            | {"coverage_pct": 100 * rows["covered"].mean(), "offset": offsets(analysis).get(site)}
            | ({"refused_pct": 100 * (rows["status"] != "ok").mean()} if facts else {})
        )
    if not records:
        return
    text = (
        f"{sentence(terms.method)} at each site, with 95% intervals. The bias is estimate minus reference. "
        f"Sites of fewer than {FEWEST_SHOWN} {terms.subjects} are not shown."
    )
    if facts and facts.cross_validated and facts.settings.folds_by_site:
        text += " Each site was answered by a model that was fitted without it, as a new site would be."
    elif facts and not facts.external:
        text += (
            " The model learned from all of these sites, so a new site may do worse: --folds site tests that."
        )
    if offsets(analysis):
        text += (
            " The offset is how much higher the site's reference reads than the middle site's, for the same "
            "photos and measures. It was taken out in training, and is not added to any answer."
        )
    table = pd.DataFrame(records).dropna(axis="columns", how="all")
    figure = None
    if "bias" in table:
        figure = figures.forest(table["site"], table, "bias", figures.axis_label("Bias", terms.unit))
        figures.name_on(figure, analysis)
    yield Section("Sites", text, table, figure)
