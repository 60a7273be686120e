"""What the networks' uncertainty is worth: the paper's Figures 5 to 8 and 10."""

from collections.abc import Iterator

import numpy as np

from evimood.evaluation.severity.variants import DETERMINISTIC, ENTANGLED
from evimood.reporting import figures
from evimood.reporting.blocks import Block, Figure
from evimood.reporting.panels import Panel
from evimood.reporting.severity.report import HeldOutReport, SeverityReport, shown
from evimood.reporting.wording import percent

_QUARTILES = ("most certain", "second", "third", "least certain")


def against_error(report: HeldOutReport) -> Iterator[Block]:
    by_method = report.results.error_by_uncertainty.items()
    yield Figure(
        f"{report.name}-quartiles",
        "Error by quartile of uncertainty (the paper's Figure 5)",
        "Uncertainty is the sum of the two variances. If it is informative, the error grows from "
        f"top to bottom. Bars are 95% intervals. {report.sample_size}",
        [
            figures.forest(
                shown(method),
                dict(zip(_QUARTILES, analysis.quartiles, strict=False)),
                "MAE, points",
            )
            for method, analysis in by_method
        ],
    )
    panels = []
    for method, analysis in by_method:
        curve = analysis.sparsification
        x = np.arange(len(curve)) * 100 / len(curve)
        series = {
            "by uncertainty": curve,
            "by true error": analysis.oracle,
            "at random": [curve[0]] * len(x),
        }
        panels.append(
            figures.lines(
                f"{shown(method)}: AUSE {analysis.ause:.2f}, at random {analysis.random_ause:.2f}",
                {name: (x, y) for name, y in series.items()},
                xlabel="Visits set aside, %",
                ylabel="MAE of the rest, points",
            )
        )
    yield Figure(
        f"{report.name}-sparsification",
        "Sparsification (the paper's Figure 6)",
        "The error that is left as the least certain visits are set aside. The area under this "
        "error (AUSE) is the mean gap to the best possible order, in points; lower is better. "
        + report.sample_size,
        panels,
    )
    yield Figure(
        f"{report.name}-densities",
        "Predictive densities of evidep (the paper's Figure 7)",
        "Four visits, from low to the highest epistemic variance. The shade is the "
        f"{percent(report.results.nominal_coverage)} interval and the dashed line the true "
        "outcome.",
        [
            figures.density(
                f"Aleatoric {case.aleatoric:.3g}, epistemic {case.epistemic:.3g}",
                case,
                report.scale,
            )
            for case in report.results.densities
        ],
    )


def disentanglement(report: HeldOutReport) -> Iterator[Block]:
    if ENTANGLED not in report.results.epistemic_percentiles:
        return
    series = {
        method: (values, range(101))
        for method, values in report.results.epistemic_percentiles.items()
    }
    yield Figure(
        f"{report.name}-disentanglement",
        "Epistemic uncertainty with and without disentanglement (the paper's Figure 8)",
        "The paper finds that an entangled model crowds near zero, so its curve would rise first. "
        + report.sample_size,
        [
            figures.lines(
                "Cumulative distribution",
                series,
                xlabel="Epistemic variance, points²",
                ylabel="Visits, %",
            )
        ],
    )


def missing_input(report: SeverityReport) -> Iterator[Block]:
    if not (rates := report.results.missing_rates):
        return

    def panel(title: str, key: str, unit: str) -> Panel:
        x = [100 * row.rate for row in rates]
        series = {
            shown(method): (x, [getattr(row.methods[method], key) for row in rates])
            for method in ("evimood", "evidep", DETERMINISTIC)
            if getattr(rates[0].methods[method], key) is not None
        }
        return figures.lines(title, series, xlabel="Steps removed, %", ylabel=unit)

    yield Figure(
        f"{report.name}-missing",
        "With input removed (the paper's Figure 10)",
        "Each modality of each held-out visit loses steps at random, and keeps at least one. A "
        f"model that knows its limits grows less certain. Values are means. {report.sample_size}",
        [
            panel("Error", "mae", "MAE, points"),
            panel("Aleatoric uncertainty", "aleatoric", "Variance, points²"),
            panel("Epistemic uncertainty", "epistemic", "Variance, points²"),
        ],
    )
