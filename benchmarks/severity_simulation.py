"""The severity method on simulated people, whose truth is known.

python benchmarks/severity_simulation.py intervals   # many repeats, with a stand-in model
python benchmarks/severity_simulation.py signals     # the real networks, through `dvc repro`
"""

import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import evimood
from evimood.datasets.splits import subject_folds
from evimood.extractors.face.columns import DESCRIPTORS
from evimood.settings.scales import SCALES
from evimood.statistics.intervals import CalibrationSet, cdp_interval
from evimood.statistics.stacking import fit_stacking

SIZES, TESTED, LEVEL, SCALE = (35, 100, 1000), 200, 0.9, SCALES["bdi2"]
FIGURES = ("coverage", "above", "below", "top 5%", "width")
SCENARIOS = ("linear", "temporal", "skewed", "repeat visits", "unequal noise")


def people(scenario, count, generator):
    """Subjects, three features and scores. The last feature sets the noise, where that differs."""
    visits = generator.integers(1, 5, count) if scenario == "repeat visits" else np.ones(count, int)
    subjects = np.repeat(np.arange(count), visits)
    rows = generator.normal(size=(count, 3))[subjects] + generator.normal(
        0, 0.2, (len(subjects), 3)
    )
    noise = generator.normal(size=count)[subjects] + generator.normal(0, 0.3, len(subjects))
    noise *= 3 * np.exp(0.7 * rows[:, 2]) if scenario == "unequal noise" else 4
    signal = 6 * rows[:, 1 if scenario == "temporal" else 0]
    scores = 8 * np.exp((signal + noise) / 10) if scenario == "skewed" else 30 + signal + noise
    return subjects, rows, np.clip(scores.round(), SCALE.low, SCALE.high)


def stand_in(rows, scores):
    """For a network: a linear mean and a log-linear scale. Ridge is blind to the second feature."""

    def line(columns, targets):
        inputs = np.column_stack([rows[:, columns], np.ones(len(rows))])
        weights = np.linalg.solve(
            inputs.T @ inputs + 1e-3 * np.eye(inputs.shape[1]), inputs.T @ targets
        )
        return lambda new: new[:, columns] @ weights[:-1] + weights[-1]

    network, ridge = line([0, 1, 2], scores), line([0, 2], scores)
    scale = line([2], np.log(np.abs(scores - network(rows)) + 0.5))

    def predict(new):
        members = np.column_stack([network(new), np.full(len(new), np.median(scores)), ridge(new)])
        return members, np.exp(scale(new) - np.median(scale(rows)))

    return predict


def one_repeat(scenario, count, generator):
    """The FIGURES of evimood's interval, then of CDP's."""
    subjects, rows, scores = people(scenario, count, generator)
    _, new, truth = people(scenario, TESTED, generator)
    folds = subject_folds(subjects, scores, 4, generator.integers(2**31))
    models = [stand_in(rows[folds != n], scores[folds != n]) for n in range(4)]
    members, uncertainty = np.empty((len(rows), 3)), np.empty(len(rows))
    for n, model in enumerate(models):
        members[folds == n], uncertainty[folds == n] = model(rows[folds == n])
    stacking, calibration = fit_stacking(
        members, np.full(3, 0.5), uncertainty, scores, subjects, SCALE
    )
    answers, uncertainties = (
        np.mean(outputs, axis=0) for outputs in zip(*(m(new) for m in models), strict=True)
    )
    ours = calibration.forecast(stacking.estimate(answers), SCALE, stacking.spread(uncertainties))
    # CDP is given every out-of-fold error too, so that only the scaling differs.
    theirs = cdp_interval(answers[:, 0], CalibrationSet(members[:, 0], scores, subjects), LEVEL)
    figures, is_top = [], truth >= np.quantile(truth, 0.95)
    for low, high in ours.interval(SCALE, LEVEL), np.clip(theirs, SCALE.low, SCALE.high):
        held = (low <= truth) & (truth <= high)
        figures.append(
            list(map(np.mean, (held, truth > high, truth < low, held[is_top], high - low)))
        )
    return figures


def mean_figures(scenario, count, repeats, generator):
    means = np.mean([one_repeat(scenario, count, generator) for _ in range(repeats)], axis=0)
    return [dict(zip(FIGURES, row, strict=True)) for row in means]


def intervals():
    generator, rows = np.random.default_rng(0), {}
    for scenario, count in product(SCENARIOS, SIZES):
        repeats = min(1000, 200_000 // count)  # a large cohort varies less
        ours, cdp = mean_figures(scenario, count, repeats, generator)
        rows[scenario, count] = ours | {f"CDP {name}": value for name, value in cdp.items()}
    print(pd.DataFrame(rows).T.round(3).to_string())


def face_file(signal, severity, generator):
    """30 s at 5 frames a second. The temporal signal changes no column's mean or deviation."""
    values = generator.normal(size=(150, len(DESCRIPTORS)))
    if signal == "linear":
        values[:, :8] += 0.5 * severity + generator.normal(0, 0.5, 8)
    else:
        slow = lfilter([1], [1, -0.9 * np.tanh(severity)], values[:, :8], axis=0)
        values[:, :8] = (slow - slow.mean(axis=0)) / slow.std(axis=0)
    frames = np.arange(len(values))
    lead = pd.DataFrame(
        {"frame": frames + 1, "timestamp": frames / 5, "confidence": 1, "success": 1}
    )
    table = pd.DataFrame(values, columns=DESCRIPTORS)
    table[[name for name in DESCRIPTORS if name.endswith("_c")]] = 0
    return lead.join(table.round(3))


def signals(repeats=1):
    generator = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        study = evimood.init(Path(scratch) / "study")
        runs = list(product(("linear", "temporal"), SIZES, range(repeats)))
        for signal, count, repeat in runs:
            folder = study / f"{signal}-{count}-{repeat}"
            folder.mkdir()
            severity = generator.normal(size=count + TESTED)
            for subject, level in enumerate(severity):
                face_file(signal, level, generator).to_csv(folder / f"{subject}.csv", index=False)
            scores = (30 + 8 * severity + generator.normal(0, 3, len(severity))).round().clip(0, 63)
            table = pd.DataFrame({"score": scores, "split": ["train"] * count + ["test"] * TESTED})
            table = table.assign(subject=table.index, openface=[f"{n}.csv" for n in table.index])
            table.to_csv(folder / "table.csv", index=False)
            evimood.add(folder.name, folder / "table.csv", "table", study=study, scale="bdi2")
        subprocess.run(["dvc", "repro", "--quiet", "severity"], cwd=study, check=True)
        rows = pd.concat(
            pd.read_parquet(study / f"models/severity/{s}-{n}-{r}/predictions.parquet").assign(
                signal=s, subjects=n
            )
            for s, n, r in runs
        )
    rows = rows.assign(
        mae=(rows.estimate - rows.score).abs(), held=rows.score.between(rows.low, rows.high)
    )
    print(rows.pivot_table(["mae", "held"], ["signal", "subjects"], "method").round(2).to_string())


if __name__ == "__main__":
    {"intervals": intervals, "signals": signals}[sys.argv[1]](*map(int, sys.argv[2:]))
