"""Runs the severity studies on real data, and remakes their tables and picture in the results page.

    python benchmarks/results.py DATA WORK [STUDY...]

DATA holds the corpora under the names in real_studies.py, and any may be absent. WORK gets the
studies, results.md and mmpsy.png. A table whose studies have not run is left empty.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from real_studies import STUDIES, set_up
from result_tables import TABLES, Run

from evimood.reporting.panels import chart_style
from evimood.statistics.bootstrap import mean_with_interval

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
_BLUE, _GREY = "#0072b2", "#777777"


def finished_runs(work):
    runs = (Run(work / name, corpus) for name in STUDIES for corpus in STUDIES[name][0])
    return {(r.study.name, r.corpus): r for r in runs if (r.folder / "summary.json").exists()}


def with_tables(page, runs):
    for table in TABLES:
        try:
            header, *rows = table(runs)
            lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
            lines.insert(1, "|---" * len(header) + "|")
        except KeyError as absent:
            print(f"The table {table.__name__} needs {absent}.")
            lines = []
        mark = f"<!-- table: {table.__name__} -->"
        before, after = re.split(rf"{mark}\n(?:\|.*\n)*", page)
        page = "\n".join([before + mark, *lines, after])
    return page


def draw(run, path):
    """It shows totals, and no one person."""
    figure = Figure((9.5, 3.3), layout="constrained")
    by_method, by_estimate = figure.subplots(1, 2, width_ratios=(1, 1.1))
    errors = run.errors.drop(columns=["`evidep`", "`ridge`"])
    for place, method in enumerate(errors):
        mae, low, high = mean_with_interval(errors[method].to_numpy(), errors.index.to_numpy(str))
        colour = _GREY if place else _BLUE
        by_method.errorbar(mae, place, xerr=[[mae - low], [high - mae]], fmt="o", color=colour)
        by_method.annotate(
            f"{mae:.2f}", (mae, place), (0, 6), textcoords="offset points", ha="center"
        )
    names = {"`evimood`": "Evimood", "`median`": "Guessing the median"}
    by_method.set_yticks(range(errors.shape[1]), [names.get(method, method) for method in errors])
    by_method.set(
        xlabel="Mean absolute error, with its 95% interval", ylim=(errors.shape[1] - 0.5, -0.7)
    )
    by_method.set_title("PHQ-9 error on unseen students")

    rows = run.rows("evimood").sort_values("estimate")
    for part in np.array_split(np.arange(len(rows)), 10):
        group = rows.iloc[part]
        low, median, high = group.score.quantile([0.25, 0.5, 0.75])
        reach = [[median - low], [high - median]]
        by_estimate.errorbar(group.estimate.median(), median, reach, fmt="o", color=_BLUE)
    by_estimate.axline((5, 5), slope=1, color=_GREY, linestyle="--", linewidth=0.9)
    by_estimate.set(xlabel="Estimated score", ylabel="True score: median and quartiles")
    by_estimate.set_title("The students in ten groups, by estimate")
    figure.savefig(path, dpi=130)


def main(data, work, names):
    for name in names or STUDIES:
        if study := set_up(name, data, work):
            subprocess.run(["dvc", "repro"], cwd=study, check=True)
    write_page(work)


def write_page(work):
    runs = finished_runs(work)
    page = with_tables(PAGE.read_text(encoding="utf-8"), runs)
    (work / "results.md").write_text(page, encoding="utf-8")
    if run := runs.get(("sentences", "mmpsy")):
        with chart_style():
            draw(run, work / "mmpsy.png")
    print(f"Wrote {work / 'results.md'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), sys.argv[3:])
