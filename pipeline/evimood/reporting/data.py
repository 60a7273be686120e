"""data.html: who is in each corpus, what became of each recording, and what could mislead."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import pandas as pd

from evimood.extraction.published import Features
from evimood.extractors.entries import STATUSES
from evimood.media.participant import NAMES_FOLLOW
from evimood.reporting import corpus_description, figures
from evimood.reporting.blocks import Block, Cell, Column, Figure, Heading, Table, count, share, text
from evimood.reporting.speakers import speakers_table
from evimood.reporting.wording import counted, listed
from evimood.runtime.digests import digest
from evimood.statistics.bootstrap import Estimate, resampled, with_interval
from evimood.statistics.metrics import correlation

_NOTABLE_CORRELATION, _FEWEST_TO_CORRELATE = 0.2, 10
_KEYS = ["subject", "visit"]


class CorpusReport:
    def __init__(self, features: Features) -> None:
        self.features, self.name = features, features.name
        self.manifest, self.quality = features.manifest, features.quality
        self.outcome = corpus_description.outcome_of(self.manifest)
        self.noun = corpus_description.noun_of(self.manifest)
        self.label_meaning = corpus_description.label_meaning(features)
        self.description = corpus_description.description(features)
        self.has_gender = bool(self.manifest.gender.notna().any())

    @cached_property
    def recordings(self) -> pd.DataFrame:
        """The manifest, with what was measured of each recording."""
        by_kind = self.quality.set_index("recording").groupby("kind")

        def measured(kind: str | None, column: str) -> pd.Series | float:
            return by_kind.get_group(kind)[column] if kind in by_kind.groups else np.nan

        ok, first_kind = self.quality[self.quality.status == "ok"], self.features.first_kind_from
        modalities = self.features.modalities
        in_sentences = next((k for k in modalities if modalities[k].unit == "sentences"), None)
        return (
            self.manifest.set_index("recording")
            .assign(
                seconds=self.quality.groupby("recording").seconds.max(),
                speech=measured(first_kind("audio"), "seconds_kept"),
                tracked=measured(first_kind("face", "openface"), "share_tracked"),
                sentences=ok[ok.kind == in_sentences].set_index("recording").rows,
                kinds=ok.groupby("recording").kind.agg(", ".join),
            )
            .reset_index()
        )

    @cached_property
    def visits(self) -> pd.DataFrame:
        grouped = self.recordings.groupby(_KEYS, sort=False)
        fixed = grouped[["score", "label", "split", "gender", "age", "kinds"]].first()
        summed = grouped[["seconds", "speech", "sentences"]].sum(min_count=1)
        return (
            fixed.join(summed)
            .assign(tracked=grouped.tracked.mean(), count=grouped.size())
            .reset_index()
        )

    @cached_property
    def shortcuts(self) -> dict[str, tuple[int, Estimate | None]]:
        """Spearman's correlation of each with the outcome, and the visits behind it."""
        visits = self.visits.assign(female=self.visits.gender.map({"female": 1, "male": 0}))
        titles = {
            **{"seconds": "Length of the recordings", "speech": "Seconds of speech"},
            **{"sentences": "Number of sentences", "count": "Number of recordings"},
            **{"tracked": "Share of frames with a face", "female": "Being female", "age": "Age"},
        }
        correlations = {}
        for column, title in titles.items():
            known = visits.dropna(subset=[column, self.outcome])
            ranks = known[[column, self.outcome]].rank()
            if len(known) >= _FEWEST_TO_CORRELATE and (ranks.nunique() > 1).all():
                draws = resampled(
                    partial(correlation, *ranks.to_numpy(float).T), known.subject.to_numpy(str)
                )
                correlations[title] = len(known), with_interval(draws["correlation"])
        return correlations

    @property
    def fingerprint(self) -> str:
        """Of the recordings' content, the recipes and the outcomes."""
        people = self.manifest[["recording", *_KEYS, "score", "label", "split", "gender"]]
        return digest([people.to_csv(), self.quality.fingerprint.to_csv()])[:16]

    @property
    def concerns(self) -> Iterator[str]:
        quality = self.quality
        if failed := int((quality.status == "failed").sum()):
            yield f"{counted(failed, 'extraction')} failed."
        if flagged := quality[
            (quality.status == "ok") & quality.reason.notna()
        ].recording.nunique():
            yield (
                f"There is a warning about {counted(flagged, 'recording')}, such as a second face "
                "or words with no known speaker: check that the participant is what was kept."
            )
        notable = [
            title.lower()
            for title, (_, rho) in self.shortcuts.items()
            if rho and abs(rho.value) >= _NOTABLE_CORRELATION and rho.low * rho.high > 0
        ]
        if notable:
            yield f"The {self.outcome} can be partly told from these alone: {listed(notable)}."

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.name, f"data-{self.name}")
        yield from (self._flow(), self._cohort())
        if self.outcome == "score" and (scale := self.features.scale):
            scored = self.visits.dropna(subset="score")
            yield Figure(
                f"data-{self.name}-scores",
                "Scores by split and gender",
                "Groups that differ here make a test unrepresentative, or gender a shortcut. A "
                "dashed grey line is the cut-off.",
                [
                    figures.histograms(title, groups or {"all": scored.score}, scale)
                    for by, title in (("split", "By split"), ("gender", "By gender"))
                    if (groups := dict(list(scored.groupby(by).score))) or by == "split"
                ],
            )
        if self.shortcuts:
            yield Table(
                f"data-{self.name}-shortcuts",
                "Possible shortcuts",
                f"Spearman's correlation of each with the {self.outcome}, and its 95% interval. A "
                "model can lean on one that is far from 0 without learning anything about mood.",
                [text("Property"), count("Visits"), Column("Correlation")],
                [[title, visits, rho] for title, (visits, rho) in self.shortcuts.items()],
            )
        yield from self._quality()

    def _flow(self) -> Table:
        with_outcome = self.visits.dropna(subset=self.outcome)
        steps = {
            "In the corpus": self.visits,
            f"With a {self.outcome}": with_outcome,
            "And with usable features": with_outcome.dropna(subset="kinds"),
        }
        return Table(
            f"data-{self.name}-flow",
            "Participant flow",
            "A visit that lacks one kind of feature is predicted from the others.",
            [text("Step"), count("Subjects"), count("Visits"), count("Recordings")],
            [
                [step, visits.subject.nunique(), len(visits), int(visits["count"].sum())]
                for step, visits in steps.items()
            ],
        )

    def _cohort(self) -> Table:
        def row(visits: pd.DataFrame) -> dict[Column, float]:
            people = visits.drop_duplicates("subject")
            genders = people.gender.value_counts()
            return {
                count("Subjects"): len(people),
                count("Visits"): len(visits),
                **{
                    count(gender.title()): genders.get(gender, 0)
                    for gender in sorted(set(self.visits.gender.dropna()))
                },
                Column("Mean age", 1): people.age.mean(),
                Column("SD of age", 1): people.age.std(),
                Column("Mean score", 1): visits.score.mean(),
                Column("SD of score", 1): visits.score.std(),
                share("Depressed"): visits.label.mean(),
            }

        rows = {
            name: row(visits)
            for name, visits in [*self.visits.groupby("split"), ("all", self.visits)]
        }
        columns = [column for column, value in rows["all"].items() if pd.notna(value)]
        scale = self.features.scale
        return Table(
            f"data-{self.name}-cohort",
            "Cohort",
            "Gender and age count subjects; outcomes count "
            f"visits.{f' Scores are {scale.title}.' if scale else ''}",
            [text("Split"), *columns],
            [[name, *(_cell(rows[name][column]) for column in columns)] for name in rows],
        )

    def _quality(self) -> Iterator[Table]:
        quality, name = self.quality, f"data-{self.name}"
        counts = pd.crosstab(quality.kind, quality.status).reindex(columns=STATUSES, fill_value=0)
        yield Table(
            f"{name}-kinds",
            "Recordings by kind of feature",
            "Empty: no speech, face or words in it. Failed: missing, damaged, or its speaker is "
            "not known. Absent: no such file. Filtered: left out by a setting.",
            [text("Kind"), *(count(status.title()) for status in STATUSES)],
            _rows(counts.reset_index()),
        )
        problems = quality[quality.reason.notna()].sort_values(
            "status", key=lambda status: status != "failed", kind="stable"
        )
        if len(problems):
            # People's names stay out of a page that may be handed on.
            problems = problems.assign(reason=problems.reason.str.partition(NAMES_FOLLOW)[0])
            yield Table(
                f"{name}-exclusions",
                "Exclusions and warnings",
                "Every recording and kind that was not plainly extracted, with the reason.",
                list(map(text, ("Recording", "Kind", "Status", "Reason"))),
                _rows(problems[["recording", "kind", "status", "reason"]]),
            )
        if len(self.features.speakers):
            yield speakers_table(self.features)
        errata = quality.drop_duplicates("recording").errata.dropna().str.split("; ").explode()
        notes = [
            *errata.value_counts(sort=False).items(),
            *((note, None) for note in self.features.about.notes),
        ]
        if notes:
            caption = "Known faults of the corpus that were corrected, and what its reader noticed."
            yield Table(
                f"{name}-errata",
                "Errata and notes",
                caption,
                [text("Note"), count("Recordings")],
                notes,
            )
        columns = {
            **{"recording": text("Recording"), "subject": text("Subject"), "split": text("Split")},
            **{"seconds": Column("Length, s", 1), "speech": Column("Speech kept, s", 1)},
            **{
                "tracked": share("Face tracked"),
                "sentences": count("Sentences"),
                "kinds": text("Features"),
            },
        }
        known = self.recordings[list(columns)].dropna(axis=1, how="all")
        yield Table(
            f"{name}-recordings",
            "Each recording",
            "Click a heading to sort, and look at the least speech and the least tracked faces "
            "first.",
            [columns[column] for column in known],
            _rows(known),
        )


def _rows(frame: pd.DataFrame) -> list[list[Cell]]:
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def _cell(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
