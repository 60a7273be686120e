"""Inside the network: the paper's ablations and sweeps, the blend, and the training curves."""

from collections.abc import Iterator
from operator import attrgetter

from evimood.evaluation.severity.variants import ablation_method, sweep_method
from evimood.reporting import figures
from evimood.reporting.blocks import Block, Column, Figure, Paragraph, Table, text
from evimood.reporting.severity import findings
from evimood.reporting.severity.accuracy import VERDICT_CELLS, published_cells
from evimood.reporting.severity.report import SeverityReport
from evimood.reporting.wording import BLEND, BRACKETS, member_title
from evimood.settings.ablations import EVIDEP_SWEEPS, EVIDEP_TABLES

_TOPICS = {
    "IV": "the frequency-aware features",
    "V": "the disentanglement",
    "VI": "the evidential output",
}


def ablations(report: SeverityReport) -> Iterator[Block]:
    key, title, digits = report.metric, report.metric_title, report.digits
    published = report.published("errors")
    methods = report.results.methods
    for number, names in EVIDEP_TABLES.items():
        run = {ablation_method(name): name for name in names if ablation_method(name) in methods}
        if not run:
            continue
        columns = [
            text("Method"),
            *(Column(heading, digits) for heading in (title, "RMSE", "Gain over evidep")),
            *(Column("Corrected p", 4), text("Verdict")),
        ]
        yield Table(
            f"{report.name}-ablations-{number.lower()}",
            f"Ablations of {_TOPICS[number]} (the paper's Table {number})",
            f"A part helps if the network without it is worse in {title}. p has Holm's correction "
            f"over all the ablations. {report.sample_size} {BRACKETS}",
            columns + ([Column("Published MAE"), Column("Published RMSE")] if published else []),
            [
                [
                    name,
                    m.figure(key),
                    m.rmse,
                    m.gain("evidep", key),
                    *((gain.corrected_p, VERDICT_CELLS[gain.verdict]) if gain else (None, None)),
                    *published_cells(published, run.get(name, name)),
                ]
                for name, m in report.methods(["evidep", *run]).items()
                for gain in [m.gain_over.get("evidep")]
            ],
        )
    if not report.results.settings.sweeps:
        return
    panels = []
    for name in report.results.settings.sweeps:
        setting, values = EVIDEP_SWEEPS[name]
        used = attrgetter(setting)(report.results.settings)
        points = {
            f"{value:g}{' (used)' * (value == used)}": methods[sweep_method(name, value)].figure(
                key
            )
            for value in values
        }
        panels.append(figures.forest(setting, points, title, methods["evidep"].figure(key).value))
    yield Figure(
        f"{report.name}-sweeps",
        "Sensitivity to each setting (the paper's Figure 9)",
        "The dashed line is evidep, and bars are 95% intervals. These are held-out results: "
        f"choosing a setting by them would make its figure optimistic. {report.sample_size}",
        panels,
    )


def training(report: SeverityReport) -> Iterator[Block]:
    blend = {member_title(name): weight for name, weight in report.results.blend.items()}
    yield Paragraph(findings.untrained(report.results))
    yield Figure(
        f"{report.name}-blend",
        "What the blend relies on",
        "The weights that out-of-fold errors gave its members, averaged over the splits.",
        [figures.bars(f"Weights in {BLEND}", blend, "Weight, %")],
    )
    titles = {
        "training_loss": "Training loss",
        "validation_loss": "Validation loss",
        "validation_mae": "Validation MAE",
    }
    yield Figure(
        f"{report.name}-curves",
        "Training curves of the saved model's networks",
        "A ring marks the checkpoint that was kept; at update 0, training never helped. The "
        "training loss changes from squared error to the evidential loss early on.",
        [
            figures.lines(
                title,
                {
                    f"network {n}": (curve.update, getattr(curve, key))
                    for n, curve in enumerate(report.results.curves, 1)
                },
                marked=[
                    (c.update[c.best], getattr(c, key)[c.best])
                    for c in report.results.curves
                    if key != "training_loss"
                ],
                xlabel="Update",
                ylabel="Points" if key == "validation_mae" else "Loss",
            )
            for key, title in titles.items()
        ],
    )
