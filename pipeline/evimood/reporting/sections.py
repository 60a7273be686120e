"""What each section of the report shows, gathered from stored results."""

from pathlib import Path
from typing import Any

import pandas as pd

from evimood.extractors.datasets import Features
from evimood.reporting import figures
from evimood.runtime.files import read_json

MOST_VISITS_DRAWN = 300
MOST_PROBLEMS_LISTED = 50

Section = dict[str, Any]


def data_section(features: Features) -> Section:
    manifest, quality = features.manifest, features.quality
    by_kind = dict(list(quality.groupby("kind", sort=False)))
    counts = {kind: rows.status.value_counts().to_dict() for kind, rows in by_kind.items()}
    problems = pd.concat(quality[quality.status == status] for status in ("failed", "ok", "empty"))
    problems = problems[problems.reason.notna()]
    errata = quality.drop_duplicates("recording").errata.dropna().str.split("; ").explode()
    return {
        "name": features.name,
        **features.about,
        "synthetic": bool(manifest.synthetic.any()),
        "subjects": manifest.subject.nunique(),
        "recordings": len(manifest),
        "kinds": {
            kind: {"counts": counts[kind], "kept": _kept(kind, own)}
            for kind, own in by_kind.items()
        },
        "figure": figures.quality_bars(features.name, counts) if counts else None,
        "failed": int((quality.status == "failed").sum()),
        "doubted": problems[problems.status == "ok"].recording.nunique(),
        "problem_count": len(problems),
        "problems": problems.head(MOST_PROBLEMS_LISTED).to_dict("records"),
        "errata": errata.value_counts(sort=False).to_dict(),
    }


def _kept(kind: str, quality: pd.DataFrame) -> str:
    if kind == "text":
        return f"{quality.rows.sum():,} sentences"
    total, kept = quality.seconds.sum(), quality.seconds_kept.sum()
    if not total:
        return "nothing"
    what = "speech" if kind == "voice" else "face tracked"
    return f"{what} in {kept / total:.0%} of {total / 60:,.1f} min"


def severity_section(folder: Path, features: Features) -> Section:
    summary = {"name": folder.name, **read_json(folder / "summary.json")}
    if "not_run" in summary or features.scale is None:
        return summary
    rows = pd.read_parquet(folder / "predictions.parquet")
    rows = rows[(rows.seed == rows.seed.iloc[0]) & (rows.repeat == 0)]
    panels = [
        figures.estimates_against_scores(
            f"{method}: MAE {summary['methods'][method]['mae']:.2f}",
            own.sample(min(len(own), MOST_VISITS_DRAWN), random_state=0),
            features.scale,
        )
        for method, own in rows.groupby("method", sort=False)
    ]
    return summary | {
        "scale": features.scale,
        "shares_people": features.about["shares_people_across_splits"],
        "panels": panels,
    }


def sequential_section(folder: Path) -> Section:
    summary = {"name": folder.name, **read_json(folder / "summary.json")}
    if "not_run" in summary:
        return summary
    names = [domain["name"] for domain in summary["domains"]]
    methods = summary["methods"].items()
    return summary | {
        "panels": [figures.stage_matrix(m, own["matrix"], names) for m, own in methods]
    }
