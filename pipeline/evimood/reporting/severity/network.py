"""Inside the network: the paper's ablations and sweeps, the evidence, and the training curves."""

from collections.abc import Iterator
from functools import reduce

from evimood.reporting import figures
from evimood.reporting.blocks import Block, Column, Figure, Heading, Table, not_run, text
from evimood.reporting.severity.results import SeverityResults
from evimood.reporting.wording import BRACKETS
from evimood.settings.ablations import EVIDEP_SWEEPS, EVIDEP_TABLES

_TOPICS = {
    "IV": "the frequency-aware features",
    "V": "the disentanglement",
    "VI": "the evidential output",
}
_MEMBERS = {"networks": "EviDep networks", "median": "median", "all": "ridge, all inputs"}


def ablations(own: SeverityResults) -> Iterator[Block]:
    (key, title), published = own.error, own.published("errors")
    digits = 3 if own.scale.is_diagnosis else 2
    yield Heading("Ablations")
    for number, names in EVIDEP_TABLES.items():
        methods = own.methods(f"evidep/{name}" for name in names)
        if not methods:
            yield not_run(
                f"Ablations of {_TOPICS[number]} (Table {number})", "severity.ablations: all"
            )
            continue
        columns = [
            text("Method"),
            *(Column(own, digits) for own in (title, "RMSE", "Gain over evidep")),
        ]
        yield Table(
            f"{own.name}-ablations-{number.lower()}",
            f"Ablations of {_TOPICS[number]} (the paper's Table {number})",
            f"A part helps if removing it gives a gain in {title} below 0. With this many rows, "
            f"one interval in twenty excludes 0 by chance. {own.n} {BRACKETS}",
            columns + ([Column("Published MAE"), Column("Published RMSE")] if published else []),
            [
                [name, m[key], m["rmse"], m["gain_over"].get("evidep", {}).get(key)]
                + (published.get(name.removeprefix("evidep/"), [None, None]) if published else [])
                for name, m in (own.methods(["evidep"]) | methods).items()
            ],
        )
    if not own["settings"]["sweeps"]:
        yield not_run("Sensitivity to four settings (Figure 9)", "severity.sweeps: all")
        return
    panels = []
    for name in own["settings"]["sweeps"]:
        setting, values = EVIDEP_SWEEPS[name]
        used = reduce(dict.__getitem__, setting.split("."), own["settings"])
        found = {value: own["methods"][f"evidep/{name}={value:g}"][key] for value in values}
        points = {f"{value:g}{' (used)' * (value == used)}": found[value] for value in values}
        panels.append(figures.forest(setting, points, title, own["methods"]["evidep"][key][0]))
    yield Figure(
        f"{own.name}-sweeps",
        "Sensitivity to each setting (the paper's Figure 9)",
        "The dashed line is evidep, and bars are 95% intervals. These are held-out results: "
        f"choosing a setting by them would make its figure optimistic. {own.n}",
        panels,
    )


def training(own: SeverityResults) -> Iterator[Block]:
    blend = {_MEMBERS.get(name, f"ridge, {name}"): weight for name, weight in own["blend"].items()}
    yield Heading("What the model relies on")
    yield Figure(
        f"{own.name}-evidence",
        "Shares of the evidence and of the blend",
        "First, each branch's mean share of the networks' evidence; `shared` is what the "
        "modalities have in common. It says how the networks weigh their inputs, not which input "
        "is right. Second, the weights that out-of-fold errors gave the parts of evimood.",
        [
            figures.bars("Evidence in the networks", own["evidence_shares"], "Share, %"),
            figures.bars("Weights in evimood", blend, "Weight, %"),
        ],
    )
    titles = {
        "training_loss": "Training loss",
        "validation_loss": "Validation loss",
        "validation_mae": "Validation MAE",
    }
    yield Figure(
        f"{own.name}-curves",
        "Training curves of the saved model's networks",
        "A ring marks the checkpoint that was kept; at update 0, training never helped. The "
        "training loss changes from squared error to the evidential loss early on.",
        [
            figures.lines(
                title,
                {
                    f"network {n}": (curve["update"], curve[key])
                    for n, curve in enumerate(own["curves"], 1)
                },
                marked=[
                    (c["update"][c["best"]], c[key][c["best"]])
                    for c in own["curves"]
                    if key != "training_loss"
                ],
                xlabel="Update",
                ylabel="Points" if key == "validation_mae" else "Loss",
            )
            for key, title in titles.items()
        ],
    )
