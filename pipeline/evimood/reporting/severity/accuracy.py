"""Error, intervals, detection and subgroups: what any held-out predictions can show."""

from collections.abc import Iterator, Sequence

from evimood.reporting import figures
from evimood.reporting.blocks import (
    Block,
    Cell,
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
from evimood.reporting.severity.report import FEWEST_FOR_INTERVAL, HeldOutReport, SeverityReport
from evimood.reporting.wording import BRACKETS, percent
from evimood.settings.ablations import INTERVAL_METHODS
from evimood.settings.severity import BASELINES

MOST_VISITS_DRAWN = 300


def published_cells(published: dict[str, list[float]], method: str) -> Sequence[Cell]:
    return published.get(method, [None, None]) if published else []


def errors(report: HeldOutReport) -> Iterator[Block]:
    yield Heading("Error")
    rows: list[list[Cell]] = [
        [name, m.mae, m.rmse, m.ccc, m.r2]
        for name, m in report.methods(report.main_methods).items()
    ]
    note = ""
    if published := report.published("errors").get("evidep"):
        rows.append(["EviDep, as published", *published, None, None])
        note = "The published row is from the paper, and was not measured here."
    yield Table(
        f"{report.name}-error",
        "Error (the paper's Tables I and II)",
        f"MAE and RMSE are in points of {report.scale.title}. CCC and R² are 1 for perfect "
        f"agreement, and near 0 for a constant. {report.sample_size} {BRACKETS} {note}",
        [text("Method"), Column("MAE"), Column("RMSE"), Column("CCC"), Column("R²")],
        rows,
    )
    first = report.predictions.query("seed == seed.iloc[0] and repeat == 0")
    yield Figure(
        f"{report.name}-estimates",
        "Estimates against true scores",
        f"Each visit's estimate and {percent(report.results.nominal_coverage)} interval, for the "
        f"first seed and at most {MOST_VISITS_DRAWN} visits. A perfect estimate lies on the dashed "
        "line, and a cross marks an interval that missed. A model that has learned nothing draws "
        "a flat band.",
        [
            figures.estimates_against_scores(
                f"{method}: MAE {report.results.methods[method].mae.value:.2f}",
                rows.sample(min(len(rows), MOST_VISITS_DRAWN), random_state=0),
                report.scale,
            )
            for method in report.models
            for rows in [first[first.method == method]]
        ],
    )


def gains(report: HeldOutReport) -> Table:
    title = report.metric_title
    # A user's method is set against the two main ones as well.
    others = list(report.methods([*BASELINES, *["evidep", "evimood"] * bool(report.user_methods)]))
    return Table(
        f"{report.name}-gains",
        "Paired differences",
        f"Each column's {title} less the row's, on the same visits: above 0 is better, and an "
        "interval that includes 0 shows no clear difference. p is from a one-sided permutation "
        f"test against the median, uncorrected. {report.sample_size}",
        [
            text("Method"),
            *(Column(f"Gain over {other}", report.digits) for other in others),
            Column("p", 3),
        ],
        [
            [name, *(m.gain(other, report.metric) for other in others), m.p_value]
            for name, m in report.methods(report.models).items()
        ],
    )


def intervals(report: HeldOutReport) -> Iterator[Block]:
    methods, level = (
        report.methods([*report.main_methods, *INTERVAL_METHODS]),
        percent(report.results.nominal_coverage),
    )
    published = report.published("intervals")
    yield Heading("Intervals")
    yield Table(
        f"{report.name}-intervals",
        f"{level} prediction intervals (the paper's Table III)",
        f"Coverage (PICP) should reach {level}; then the narrowest (MPIW, in points) is best. The "
        f"interval score adds a fine for each miss to the width, so lower is better. "
        f"{report.sample_size} {BRACKETS}",
        [
            *(text("Method"), share("Coverage"), Column("Width"), Column("Interval score")),
            *([share("Published coverage", 1), Column("Published width")] if published else []),
        ],
        [
            [name, m.coverage, m.width, m.interval_score, *published_cells(published, name)]
            for name, m in methods.items()
        ],
    )
    groups = [report.methods([*report.models, "median"]), report.methods(INTERVAL_METHODS)]
    yield Figure(
        f"{report.name}-coverage",
        "Coverage at each nominal level",
        "A method below the dashed line is overconfident, and one above it is cautious. "
        + report.sample_size,
        [
            figures.lines(
                title,
                {name: tuple(zip(*m.coverage_by_level, strict=True)) for name, m in group.items()},
                diagonal=True,
                xlabel="Nominal level",
                ylabel="Share of outcomes held",
            )
            for title, group in zip(("Main methods", "Other intervals"), groups, strict=True)
            if group
        ],
    )
    if isinstance(report, SeverityReport) and not groups[1]:
        yield not_run("The paper's other intervals", "severity.interval_methods: all")


def detection(report: HeldOutReport) -> Iterator[Block]:
    yield Heading("Detection")
    if report.scale.cutoff is None:
        yield not_run("Detection at a cut-off", f"corpora.{report.results.corpora[-1]}.cutoff")
        return
    what = (
        "the diagnosis"
        if report.scale.is_diagnosis
        else f"{report.scale.title} of {report.scale.cutoff:g} or more"
    )
    keys = ("sensitivity", "specificity", "ppv", "auroc", "brier", "calibration_error")
    yield Table(
        f"{report.name}-detection",
        f"Detecting {what}",
        f"A visit is called positive if its estimate reaches {report.scale.cutoff:g}; a weak "
        "model's estimates seldom do. AUROC is 0.5 by chance. The Brier score and the calibration "
        f"error judge the stated probability, and lower is better. {report.sample_size} Positive: "
        f"{report.results.tested_positive}.",
        [
            *(text("Method"), share("Sensitivity"), share("Specificity"), share("PPV")),
            *(Column("AUROC"), Column("Brier score", 3), Column("Calibration error")),
        ],
        [
            [name, *(getattr(m, key) for key in keys)]
            for name, m in report.methods(report.main_methods).items()
        ],
    )
    curves = {
        name: list(zip(*m.reliability, strict=True))
        for name, m in report.methods(report.models).items()
    }
    yield Figure(
        f"{report.name}-calibration",
        "Calibration of the probability",
        "Each point is an equal group of visits. Honest probabilities follow the "
        f"dashed line; small groups stray by chance. {report.sample_size}",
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


def subgroups(report: HeldOutReport) -> Iterator[Block]:
    yield Heading("Subgroups")
    yield Table(
        f"{report.name}-subgroups",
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
                *(group.by, group.group, group.subjects),
                *(
                    figure if group.subjects >= FEWEST_FOR_INTERVAL else figure.value
                    for figure in (group.mae, group.bias, group.coverage)
                ),
            ]
            for method, groups in report.results.subgroups.items()
            for group in groups
        ],
    )
    if "gender" not in report.results.methods:
        yield Paragraph(
            "The training subjects' genders are unknown or all alike, so there is no gender "
            "baseline.",
            "quiet",
        )


def all_blocks(report: HeldOutReport) -> Iterator[Block]:
    yield from detection(report) if report.scale.is_diagnosis else errors(report)
    yield gains(report)
    yield from intervals(report)
    yield from () if report.scale.is_diagnosis else detection(report)
    yield from subgroups(report)
