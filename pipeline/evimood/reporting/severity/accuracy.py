"""Error, intervals, detection and subgroups: what any held-out predictions can show."""

from collections.abc import Iterator

from evimood.reporting import figures
from evimood.reporting.blocks import (
    Block,
    Column,
    Figure,
    Heading,
    Paragraph,
    Table,
    count,
    not_run,
    share,
    text,
)
from evimood.reporting.severity.results import FEWEST_FOR_INTERVAL, MAIN_METHODS, SeverityResults
from evimood.reporting.wording import BRACKETS, percent
from evimood.settings.ablations import INTERVAL_METHODS

MOST_VISITS_DRAWN = 300


def errors(own: SeverityResults) -> Iterator[Block]:
    yield Heading("Error")
    rows = [
        [name, *(m[key] for key in ("mae", "rmse", "ccc", "r2"))]
        for name, m in own.methods().items()
    ]
    note = ""
    if published := own.published("errors").get("evidep"):
        rows.append(["EviDep, as published", *published, None, None])
        note = "The published row is from the paper, and was not measured here."
    yield Table(
        f"{own.name}-error",
        "Error (the paper's Tables I and II)",
        f"MAE and RMSE are in points of {own.scale.title}. CCC and R² are 1 for perfect agreement, "
        f"and near 0 for a constant. {own.n} {BRACKETS} {note}",
        [text("Method"), Column("MAE"), Column("RMSE"), Column("CCC"), Column("R²")],
        rows,
    )
    first = own.predictions.query("seed == seed.iloc[0] and repeat == 0")
    yield Figure(
        f"{own.name}-estimates",
        "Estimates against true scores",
        f"Each visit's estimate and {percent(own['nominal_coverage'])} interval, for the first "
        f"seed and at most {MOST_VISITS_DRAWN} visits. A perfect estimate lies on the dashed "
        "line, and a cross marks an interval that missed. A model that has learned nothing draws "
        "a flat band.",
        [
            figures.estimates_against_scores(
                f"{method}: MAE {own['methods'][method]['mae'][0]:.2f}",
                rows.sample(min(len(rows), MOST_VISITS_DRAWN), random_state=0),
                own.scale,
            )
            for method in MAIN_METHODS[:3]
            for rows in [first[first.method == method]]
        ],
    )


def gains(own: SeverityResults) -> Table:
    (key, title), digits = own.error, 3 if own.scale.is_diagnosis else 2
    others = list(own.methods(MAIN_METHODS[2:]))
    return Table(
        f"{own.name}-gains",
        "Paired differences",
        f"Each baseline's {title} less the method's, on the same visits: above 0 is better, and an "
        "interval that includes 0 shows no clear difference. p is from a one-sided permutation "
        f"test against the median, uncorrected. {own.n}",
        [
            text("Method"),
            *(Column(f"Gain over {other}", digits) for other in others),
            Column("p", 3),
        ],
        [
            [name, *(m["gain_over"].get(other, {}).get(key) for other in others), m["p_value"]]
            for name, m in own.methods(MAIN_METHODS[:3]).items()
        ],
    )


def intervals(own: SeverityResults) -> Iterator[Block]:
    methods, level = (
        own.methods([*MAIN_METHODS, *INTERVAL_METHODS]),
        percent(own["nominal_coverage"]),
    )
    published = own.published("intervals")
    yield Heading("Intervals")
    yield Table(
        f"{own.name}-intervals",
        f"{level} prediction intervals (the paper's Table III)",
        f"Coverage (PICP) should reach {level}; then the narrowest (MPIW, in points) is best. The "
        f"interval score adds a fine for each miss to the width, so lower is better. {own.n} "
        f"{BRACKETS}",
        [
            *(text("Method"), share("Coverage"), Column("Width"), Column("Interval score")),
            *([share("Published coverage", 1), Column("Published width")] if published else []),
        ],
        [
            [name, m["coverage"], m["width"], m["interval_score"]]
            + (published.get(name, [None, None]) if published else [])
            for name, m in methods.items()
        ],
    )
    groups = [own.methods(MAIN_METHODS[:4]), own.methods(INTERVAL_METHODS)]
    yield Figure(
        f"{own.name}-coverage",
        "Coverage at each nominal level",
        f"A method below the dashed line is overconfident, and one above it is cautious. {own.n}",
        [
            figures.lines(
                title,
                {
                    name: tuple(zip(*m["coverage_by_level"], strict=True))
                    for name, m in group.items()
                },
                diagonal=True,
                xlabel="Nominal level",
                ylabel="Share of outcomes held",
            )
            for title, group in zip(("Main methods", "Rival intervals"), groups, strict=True)
            if group
        ],
    )
    if "settings" in own.summary and not groups[1]:
        yield not_run("The paper's rival intervals", "severity.interval_methods: all")


def detection(own: SeverityResults) -> Iterator[Block]:
    yield Heading("Detection")
    if own.scale.cutoff is None:
        yield not_run("Detection at a cut-off", f"corpora.{own['corpora'][-1]}.cutoff")
        return
    what = (
        "the diagnosis"
        if own.scale.is_diagnosis
        else f"{own.scale.title} of {own.scale.cutoff:g} or more"
    )
    keys = ("sensitivity", "specificity", "ppv", "auroc", "brier", "calibration_error")
    yield Table(
        f"{own.name}-detection",
        f"Detecting {what}",
        f"A visit is called positive if its estimate reaches {own.scale.cutoff:g}; a weak model's "
        "estimates seldom do. AUROC is 0.5 by chance. The Brier score and the calibration error "
        f"judge the stated probability, and lower is better. {own.n} Positive: "
        f"{own['tested_positive']}.",
        [
            *(text("Method"), share("Sensitivity"), share("Specificity"), share("PPV")),
            *(Column("AUROC"), Column("Brier score", 3), Column("Calibration error")),
        ],
        [[name, *(m.get(key) for key in keys)] for name, m in own.methods().items()],
    )
    curves = {
        name: list(zip(*m["reliability"], strict=True))
        for name, m in own.methods(MAIN_METHODS[:3]).items()
    }
    yield Figure(
        f"{own.name}-calibration",
        "Calibration of the probability",
        "Each point is an equal group of visits. Honest probabilities follow the "
        f"dashed line; small groups stray by chance. {own.n}",
        [
            figures.lines(
                "Stated against observed",
                {name: (curve[0], curve[1]) for name, curve in curves.items()},
                diagonal=True,
                xlabel="Stated probability",
                ylabel="Share that were positive",
            )
        ],
    )


def subgroups(own: SeverityResults) -> Iterator[Block]:
    yield Heading("Subgroups")
    yield Table(
        f"{own.name}-subgroups",
        "Error and coverage by gender and true severity",
        "Bias is the estimate less the outcome. Coverage is promised over everyone, not within a "
        f"band: any model misses more at the ends of the scale. {BRACKETS}",
        [
            *map(text, ("Method", "By", "Group")),
            count("Subjects"),
            Column("MAE"),
            Column("Bias"),
            share("Coverage"),
        ],
        [
            [
                method,
                *(group[key] for key in ("by", "group", "subjects")),
                *(
                    group[key] if group["subjects"] >= FEWEST_FOR_INTERVAL else group[key][0]
                    for key in ("mae", "bias", "coverage")
                ),
            ]
            for method, groups in own["subgroups"].items()
            for group in groups
        ],
    )
    if "gender" not in own["methods"]:
        yield Paragraph(
            "The training subjects' genders are unknown or all alike, so there is no gender "
            "baseline.",
            "quiet",
        )


def all_blocks(own: SeverityResults) -> Iterator[Block]:
    yield from detection(own) if own.scale.is_diagnosis else errors(own)
    yield gains(own)
    yield from intervals(own)
    yield from () if own.scale.is_diagnosis else detection(own)
    yield from subgroups(own)
