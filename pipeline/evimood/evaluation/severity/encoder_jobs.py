"""Fine-tuning the face encoder as a cached job.

Each EviDep network has an encoder trained on the same subjects. One shared across the inner folds
would have seen the scores that choose the checkpoints and set the interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from evimood.datasets.timelines import Timeline
from evimood.datasets.visits import VisitDataset
from evimood.estimators.model_files import Parts, read_part
from evimood.evaluation.jobs import Job
from evimood.extractors.appearance.choosing import Backbone
from evimood.runtime.store import Store
from evimood.runtime.worker import Context
from evimood.settings.severity import FineTuningSettings


@dataclass(frozen=True)
class EncoderFit:
    store: Store
    backbone: Backbone
    settings: FineTuningSettings
    seed: int
    sides: Sequence[VisitDataset]  # it trains on the first, and embeds them all
    keeps_weights: bool  # 100 MB, so only for the model that is saved

    @cached_property
    def job(self) -> Job:
        used = [
            self.backbone.recipe.model_dump(),
            self.settings.model_dump(),
            self.seed,
            self.keeps_weights,
        ]
        return Job.of(
            _fit_encoder,
            *(self.backbone, self.settings, self.seed, self.sides, self.keeps_weights),
            store=self.store,
            area="encoders",
            inputs=[[side.digest() for side in self.sides], used],
            cost=sum(map(len, self.sides)),
            uses_gpu=True,
            gibibytes=2.5 + self.settings.batch_size / 32,
        )

    @property
    def encoded(self) -> list[VisitDataset]:
        """The sides with the encoder's embeddings, which can be read once the job has run."""
        return [
            side.transformed(partial(_with_stored_embeddings, self.job.entry, number))
            for number, side in enumerate(self.sides)
        ]


def _with_stored_embeddings(entry: Path, side: int, visit: int, timeline: Timeline) -> Timeline:
    return timeline.with_values(read_part(entry, f"{side}-{visit}"))


def _fit_encoder(
    context: Context,
    backbone: Backbone,
    settings: FineTuningSettings,
    seed: int,
    sides: Sequence[VisitDataset],
    keeps_weights: bool,
) -> Parts:
    from evimood.estimators.repeatable import repeatable
    from evimood.estimators.severity.fine_tuning import fit_encoder

    parts = {}
    with repeatable(context.device, seed) as device:
        encoder = fit_encoder(sides[0], backbone, settings, seed, device)
        for number, side in enumerate(sides):
            for visit, timeline in enumerate(side.timelines()):
                parts[f"{number}-{visit}"] = encoder.embeddings(timeline)
                context.report(0.5 + len(parts) / sum(map(len, sides)) / 2)
    return parts | {"weights": encoder.tensors() if keeps_weights else {}}
