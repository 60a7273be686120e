"""What a model must know of a kind of feature."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Modality:
    """How a kind's rows become a model's input.

    An embedding is projected onto its principal components and summarised by its mean. Other
    columns are descriptors, which are standardised and summarised by mean and standard deviation.
    Timed rows share one clock with the other timed kinds; other rows are each a step.
    """

    noun: str  # what `predict` finds too little of
    is_embedding: bool = False
    is_timed: bool = True
    least_amount: float = 1.5  # for `predict`: in seconds if it is timed, and otherwise in rows
    unit: str = "s"  # of that amount
    weight_column: str | None = None  # of untimed rows, in a sequential model's mean
