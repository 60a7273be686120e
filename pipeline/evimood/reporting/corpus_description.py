"""What a corpus is and what its outcome means, in words for a reader who has never seen it."""

import pandas as pd

from evimood.extraction.published import Features
from evimood.reporting.wording import counted, listed
from evimood.settings.scales import Scale

_MEDIA = {
    "video": "video",
    "audio": "sound",
    "openface": "OpenFace measurements",
    "features": "imported features",
}
_SELF_RATED = "a depression questionnaire that people fill in themselves"
_QUESTIONNAIRES = {
    **dict.fromkeys(("PHQ-8", "PHQ-9", "BDI-II", "SDS index"), _SELF_RATED),
    "HAMD-17": "a depression scale that a clinician rates",
}


def noun_of(manifest: pd.DataFrame) -> str:
    """What a row of the manifest is called."""
    return "recording" if _media(manifest) else "text"


def outcome_of(manifest: pd.DataFrame) -> str:
    return "score" if _has(manifest, "score") else "label"


def label_sentence(features: Features) -> str:
    if meaning := features.label_meaning:
        return f"Label 1 means {meaning}."
    return f"Evimood was not told what label 1 means: say so in {_key(features)}."


def description(features: Features) -> str:
    """A sentence on the people and their data, and one on the outcome."""
    return f"{_contents(features.manifest)} {_outcome(features)}"


def _contents(manifest: pd.DataFrame) -> str:
    contents = _media(manifest)
    if _has(manifest, "transcript") or (contents and _has(manifest, "text")):
        contents.append("transcripts")
    elif not contents:
        contents.append("texts")
    subjects = manifest.subject.nunique()
    visits = len(manifest.drop_duplicates(["subject", "visit"]))
    synthetic = "synthetic " * bool(manifest.synthetic.all())
    people = f"{subjects:,} {synthetic}{'person' if subjects == 1 else 'people'}"
    repeats = f", at {counted(visits, 'visit')} in all" if visits > subjects else ""
    what = listed(contents)
    return f"{what[0].upper()}{what[1:]} from {people}{repeats}."


def _outcome(features: Features) -> str:
    manifest = features.manifest
    if _has(manifest, "score"):
        return _score_sentence(features.scale)
    if not _has(manifest, "label"):
        return "No scores or labels were given."
    if meaning := features.label_meaning:
        return f"The outcome is a label of 0 or 1, where 1 means {meaning}."
    return (
        "The outcome is a label of 0 or 1, and Evimood was not told what 1 means: say so in "
        f"{_key(features)}."
    )


def _score_sentence(scale: Scale | None) -> str:
    if scale is None:
        return "The outcome is a score, and Evimood was not told what it measures."
    span = f"from {_plain(scale.low)} to {_plain(scale.high)}"
    cutoff = None if scale.cutoff is None else _plain(scale.cutoff)
    if what := _QUESTIONNAIRES.get(scale.title):
        rule = f", where {cutoff} or more counts as depressed" if cutoff else ""
        return f"The outcome is the {scale.title}, {what}, scored {span}{rule}."
    rule = f" with a cut-off of {cutoff}" if cutoff else ""
    return f"The outcome is a score {span}{rule}, and Evimood was not told what it measures."


def _media(manifest: pd.DataFrame) -> list[str]:
    return [name for column, name in _MEDIA.items() if _has(manifest, column)]


def _has(manifest: pd.DataFrame, column: str) -> bool:
    """The first release wrote fewer columns."""
    return column in manifest and bool(manifest[column].notna().any())


def _key(features: Features) -> str:
    return f"`corpora.{features.name}.label_means`"


def _plain(value: float) -> str:
    return f"{value:g}".replace("-", "−")
