"""How often the sequential study's verdicts appear on simulated people, whose truth is known.

python benchmarks/sequential_simulation.py 500   # the number of runs of each case

Ridge classifiers stand in for the methods, and are trained again for every seed, as they are.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from evimood.datasets.splits import subject_holdout
from evimood.evaluation.sequential.results import CHANCE
from evimood.evaluation.sequential.verdicts import Verdicts
from evimood.inference.external_sequential import against_chance
from evimood.statistics.metrics import balancing_weights
from evimood.statistics.significance import ALPHA

PREVALENCE = {"a": 0.25, "b": 0.5, "c": 0.65}
FEATURES, TEST_SHARE = 8, 0.3
# The share of its earlier weights that each network's stand-in keeps at a new stage.
KEPT = {"udil-dd": 0.5, "udil-dd/variant": 0.8, "fine-tune": 0.0}


def domain(number, subjects, visits, separation, generator):
    """Features, labels and subjects. Domains differ in place, in prevalence and in their signal."""
    labels = (np.arange(subjects) < subjects * list(PREVALENCE.values())[number]).astype(int)
    features = generator.normal(size=(subjects, FEATURES))
    features[:, number] += separation * (labels - 0.5)
    features[:, -1] += number
    people = np.repeat(np.arange(subjects), visits)
    from_day_to_day = 0.3 * generator.normal(size=(len(people), FEATURES))
    return features[people] + from_day_to_day, labels[people], people


def ridge(features, labels):
    """The weights and intercept of a classifier for which both labels weigh the same."""
    inputs = np.column_stack([features, np.ones(len(labels))])
    weighted = inputs.T * balancing_weights(labels)
    return np.linalg.solve(
        weighted @ inputs + 0.3 * np.eye(FEATURES + 1), weighted @ (2 * labels - 1)
    )


def predictions(generator, seeds, separation=0.0, subjects=80, visits=1):
    """As in predictions.parquet."""
    domains = [domain(n, subjects, visits, separation, generator) for n in range(len(PREVALENCE))]
    cells = []
    for seed in range(seeds):
        held = [subject_holdout(people, y, TEST_SHARE, seed) for _, y, people in domains]
        train = [(x[~out], y[~out]) for (x, y, _), out in zip(domains, held, strict=True)]
        sites = [ridge(*part) for part in train]
        networks = dict.fromkeys(KEPT, sites[0])
        for stage, site in enumerate(sites, 1):
            networks = {m: KEPT[m] * old + (1 - KEPT[m]) * site for m, old in networks.items()}
            pooled = ridge(*map(np.concatenate, zip(*train[:stage], strict=True)))
            for number, name in enumerate(PREVALENCE):
                x, y, people = (values[held[number]] for values in domains[number])
                models = {"evimood": sites[min(number, stage - 1)], "pooled": pooled, **networks}
                cells += [
                    (method, seed, stage, name, people, y, expit(x @ weights[:-1] + weights[-1]))
                    for method, weights in models.items()
                ]
    method, seed, stage, name, people, labels, probabilities = zip(*cells, strict=True)
    sizes = list(map(len, people))
    per_cell = {"method": method, "seed": seed, "stage": stage, "domain": name}
    per_visit = {"subject": people, "label": labels, "probability": probabilities}
    return pd.DataFrame(
        {column: np.repeat(values, sizes) for column, values in per_cell.items()}
        | {column: np.concatenate(values) for column, values in per_visit.items()}
    )


def verdicts_of(rows):
    return Verdicts(rows, list(PREVALENCE), ["udil-dd/variant"], {"pooled", "udil-dd/variant"})


def study(generator, seeds, **people):
    """What one run's report would claim. "Is worse than" counts too, as the other's "beats"."""
    rows = predictions(generator, seeds, **people)
    verdicts = verdicts_of(rows)
    better = [c for c in verdicts.comparisons if c.verdict == "better"]
    return {
        "any beats": any(c.verdict in ("better", "worse") for c in verdicts.comparisons),
        "beats chance": any(c.reference == CHANCE and not c.domain for c in better),
        "forgets least": bool(verdicts.forgets_least),
        "signal_p": verdicts.signal_p["evimood"] <= ALPHA,
    }


def evaluation(generator, subjects=47, auroc=0.5, visits=1):
    """What `evimood evaluate` would claim of a fixed model."""
    features, labels, people = domain(0, subjects, visits, np.sqrt(2) * ndtri(auroc), generator)
    rows = pd.DataFrame({"subject": people, "label": labels, "probability": expit(features[:, 0])})
    signal_p, comparison = against_chance("evimood", rows)
    return {"beats chance": comparison.verdict == "better", "signal_p": signal_p <= ALPHA}


def shares(run, runs, **case):
    generator = np.random.default_rng(0)
    return pd.DataFrame([run(generator, **case) for _ in range(runs)]).mean()


def main(runs):
    people = [{}, {"visits": 3}, {"separation": 1.2}]
    cases = [(study, {"seeds": seeds, **case}) for case, seeds in product(people, (1, 3))]
    cases += [(evaluation, case) for case in ({}, {"visits": 3}, {"auroc": 0.72})]
    for run, case in cases:
        print(run.__name__, case, shares(run, runs, **case).round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
