"""The typed results of the sequential experiments: each summary.json, and analyses.json."""

from evimood.estimators.records import Record
from evimood.estimators.sequential.model import DomainDescription
from evimood.evaluation.results import Detection
from evimood.settings.sequential import SequentialSettings
from evimood.statistics.bootstrap import Estimate


class DomainResults(Detection):
    """After the last stage."""

    balanced_accuracy: Estimate
    error_auroc: Estimate | None = None  # above 0.5 if uncertainty predicts errors
    forgetting: Estimate | None = None  # the balanced accuracy lost since the domain was learned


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
    needs_old_data: bool
    trials_chosen: list[int]  # by seed
    is_variant: bool = False  # an ablation of UDIL-DD
    trade_off: float | None = None  # its alignment weight, in the sweep over that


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
    left_out: dict[str, int]
    too_few_to_protect: bool
    shares_people: bool


class OrderResults(Record):
    domains: list[TestedDomain]
    settings: SequentialSettings
    methods: dict[str, MethodResults]
    membership: dict[str, Membership]  # by method

    @property
    def names(self) -> list[str]:
        return [domain.name for domain in self.domains]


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
