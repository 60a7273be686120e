"""The typed results of the sequential experiments: each summary.json, and analyses.json."""

from typing import Literal

from evimood.estimators.records import Record
from evimood.estimators.sequential.model import DomainDescription
from evimood.evaluation.results import Detection
from evimood.settings.sequential import SequentialSettings
from evimood.statistics.bootstrap import Estimate
from evimood.statistics.significance import ALPHA, Verdict

CHANCE = "(chance)"  # as a reference: a balanced accuracy of 0.5. No method can have this name.
UNDEFINED_LABEL = "the corpus's own label, with no stated definition"
Measure = Literal["balanced_accuracy", "forgetting"]


class Comparison(Record):
    """A paired permutation test on the same held-out visits, and the verdict that it allows."""

    method: str
    reference: str
    domain: str | None = None  # None for the mean over domains
    measure: Measure = "balanced_accuracy"
    subjects: int
    gain: float  # above 0 if the method is ahead: it is more accurate, or it forgets less
    p: float
    corrected_p: float  # by Holm's method, over all the comparisons stored with this one
    verdict: Verdict


class DomainResults(Detection):
    """After the last stage."""

    balanced_accuracy: Estimate
    error_auroc: Estimate | None = None  # above 0.5 if uncertainty predicts errors
    forgetting: Estimate | None = None  # the balanced accuracy lost since the domain was learned
    signal_p: float  # how often shuffled labels would follow the probabilities as closely


class Gain(Record):
    """In balanced accuracy, on the same visits."""

    mean: Estimate
    domains: dict[str, Estimate]


class MethodResults(DomainResults):
    """Its figures are means over the domains."""

    forgetting: Estimate
    backward_transfer: Estimate
    domains: dict[str, DomainResults]
    gain_over: dict[str, Gain]  # by reference
    matrix: list[list[float]]  # balanced accuracy, by stage and domain
    balanced_accuracy_by_seed: list[float]
    forgetting_by_seed: list[float]
    corrected_signal_p: float  # by Holm's method, over the methods
    learned_earlier_domains: bool  # clearly so, which gave it something to forget
    needs_old_data: bool
    trials_chosen: list[int]  # by seed
    is_variant: bool = False  # an ablation of UDIL-DD
    trade_off: float | None = None  # its alignment weight, in the sweep over that

    @property
    def has_signal(self) -> bool:
        return self.corrected_signal_p <= ALPHA


class MembershipTest(Record):
    auroc: float
    true_positive_rate: float  # at 1% false positives


class Membership(Record):
    """On the model by itself, then on the difference between it and the one before."""

    loss: MembershipTest | None
    leverage: MembershipTest | None
    step_loss: MembershipTest | None
    step_leverage: MembershipTest | None

    @property
    def tests(self) -> list[MembershipTest | None]:
        return [self.loss, self.leverage, self.step_loss, self.step_leverage]


class TestedDomain(DomainDescription):
    """Counts are for the first seed."""

    held_out_split: str | None
    tested_visits: int
    tested_positive: int
    tested_subjects: int  # by any seed
    left_out: dict[str, int]
    too_few_to_protect: bool
    shares_people: bool


class OrderResults(Record):
    domains: list[TestedDomain]
    settings: SequentialSettings
    methods: dict[str, MethodResults]
    membership: dict[str, Membership]  # by method
    comparisons: list[Comparison]
    forgets_least: list[str]  # of the methods that learned and need no old data; several if tied

    @property
    def names(self) -> list[str]:
        return [domain.name for domain in self.domains]

    @property
    def main_methods(self) -> dict[str, MethodResults]:
        return {name: method for name, method in self.methods.items() if not method.is_variant}

    def comparison(self, method: str, reference: str, domain: str | None = None) -> Comparison:
        """In balanced accuracy. With one domain, the mean is that domain's own."""
        key = method, reference, domain if len(self.domains) > 1 else None
        accuracies = (c for c in self.comparisons if c.measure == "balanced_accuracy")
        return {(c.method, c.reference, c.domain): c for c in accuracies}[key]


class Novelty(Record):
    """How well one method's uncertainty tells an unseen domain from the learned ones."""

    auroc: Estimate | None
    aupr: Estimate | None
    matched_auroc: Estimate | None  # with both sides weighted to the same lengths
    seen: tuple[float, float]  # the mean and standard deviation of the uncertainty
    unseen: tuple[float, float]


class UnseenResults(Record):
    learned: list[str]
    unseen: str
    methods: dict[str, Novelty]


class Cohort(Membership):
    method: str
    size: int
    balanced_accuracy: float


class CohortResults(Record):
    domains: list[str]
    rows: list[Cohort]


class Analyses(Record):
    not_run: dict[str, str]  # the reason, by order or analysis
    pairs: list[OrderResults]
    unseen: list[UnseenResults]
    cohorts: list[CohortResults]


class GroupResults(Detection):
    visits: int
    error_auroc: Estimate | None = None


class ExternalResults(Record):
    """Of `evimood evaluate`."""

    offered_visits: int
    declined: dict[str, int]  # visits, by reason
    groups: dict[str, GroupResults]
    label: str  # what label 1 means in the tested corpus
    signal_p: float
    against_chance: Comparison | None  # None if every answered visit has the same label
