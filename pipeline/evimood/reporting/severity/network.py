"""Inside the network: the paper's ablations and sweeps, the evidence, and the training curves."""

from collections.abc import Iterator
from operator import attrgetter

from evimood.evaluation.severity.variants import ablation_method, sweep_method
from evimood.reporting import figures
from evimood.reporting.blocks import Block, Column, Figure, Heading, Table, not_run, text
from evimood.reporting.severity.accuracy import published_cells
from evimood.reporting.severity.report import SeverityReport
from evimood.reporting.wording import BRACKETS
from evimood.settings.ablations import EVIDEP_SWEEPS, EVIDEP_TABLES

_TOPICS = {
    "IV": "the frequency-aware features",
    "V": "the disentanglement",
    "VI": "the evidential output",
}
_MEMBERS = {"networks": "EviDep networks", "median": "median", "all": "ridge, all inputs"}


def ablations(report: SeverityReport) -> Iterator[Block]:
    key, title, digits = report.metric, report.metric_title, report.digits
    published = report.published("errors")
    methods = report.results.methods
    yield Heading("Ablations")
    for number, names in EVIDEP_TABLES.items():
        run = {ablation_method(name): name for name in names if ablation_method(name) in methods}
        if not run:
            yield not_run(
                f"Ablations of {_TOPICS[number]} (Table {number})", "severity.ablations: all"
            )
            continue
        columns = [
            text("Method"),
            *(Column(heading, digits) for heading in (title, "RMSE", "Gain over evidep")),
        ]
        yield Table(
            f"{report.name}-ablations-{number.lower()}",
            f"Ablations of {_TOPICS[number]} (the paper's Table {number})",
            f"A part helps if removing it gives a gain in {title} below 0. With this many rows, "
            f"one interval in twenty excludes 0 by chance. {report.sample_size} {BRACKETS}",
            columns + ([Column("Published MAE"), Column("Published RMSE")] if published else []),
            [
                [
                    name,
                    m.figure(key),
                    m.rmse,
                    m.gain("evidep", key),
                    *published_cells(published, run.get(name, name)),
                ]
                for name, m in report.methods(["evidep", *run]).items()
            ],
        )
    if not report.results.settings.sweeps:
        yield not_run("Sensitivity to four settings (Figure 9)", "severity.sweeps: all")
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
    blend = {
        _MEMBERS.get(name, f"ridge, {name}"): weight
        for name, weight in report.results.blend.items()
    }
    yield Heading("What the model relies on")
    yield Figure(
        f"{report.name}-evidence",
        "Shares of the evidence and of the blend",
        "First, each branch's mean share of the networks' evidence; `shared` is what the "
        "modalities have in common. It says how the networks weigh their inputs, not which input "
        "is right. Second, the weights that out-of-fold errors gave the parts of evimood.",
        [
            figures.bars("Evidence in the networks", report.results.evidence_shares, "Share, %"),
            figures.bars("Weights in evimood", blend, "Weight, %"),
        ],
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
