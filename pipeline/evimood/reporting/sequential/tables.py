"""One order in detail: the paper's Tables 1 and 2 and Figures 3 and 4, and the tests."""

from collections.abc import Iterator, Sequence

from evimood.estimators.sequential.methods import TUNED_ENCODER, TUNED_MBERT
from evimood.evaluation.sequential.results import MethodResults, OrderResults
from evimood.reporting import figures
from evimood.reporting.blocks import Block, Cell, Column, Figure, Table, count, share, text
from evimood.reporting.sequential.names import shown_name
from evimood.reporting.wording import BRACKETS, SITE_CLASSIFIERS, VERDICTS, counted, number
from evimood.statistics.significance import FEWEST_FOR_VERDICT, Verdict

PER_DOMAIN = {
    **{"accuracy": "ACC", "ppv": "PRE", "sensitivity": "REC", "specificity": "SPE", "f1": "F1"},
    **{"macro_f1": "Macro-F1", "balanced_accuracy": "Balanced accuracy"},
    **{"auroc": "AUROC", "aupr": "AUPR", "calibration_error": "Calibration error"},
}
BALANCED_ACCURACY = (
    "Balanced accuracy is the mean of sensitivity and specificity: 0.50 is chance and 1 is perfect."
)
AUROC = "AUROC is the area under the receiver operating characteristic curve, where chance is half."
AUPR = "AUPR is the area under the precision-recall curve."
_F1 = "F1 is the harmonic mean of precision and recall"
MEASURES = (
    "ACC is accuracy, PRE is precision (positive predictive value), REC is recall (sensitivity) "
    f"and SPE is specificity. {_F1}, and Macro-F1 is its mean over both labels. {AUROC} {AUPR} "
    "A probability over 0.5 is called positive. Probabilities, and their calibration error, are as "
    "if both labels were equally common."
)
_MATRICES = ("evimood", "udil-dd", "fine-tune", "pooled")
_SHORT_VERDICTS: dict[Verdict, str] = VERDICTS | {"too few": "too few subjects"}


def domains(name: str, order: OrderResults) -> Table:
    return Table(
        f"{name}-domains",
        "The domains, in the order learned",
        "Counts are for the first seed. Labels that mean different things limit what one model "
        "can do.",
        [
            *map(text, ("Domain", "Label", "Inputs")),
            *map(count, ("Training subjects", "Tested visits", "Positive")),
        ],
        [
            [
                d.name,
                d.label,
                ", ".join(d.modalities),
                d.training_subjects,
                d.tested_visits,
                d.tested_positive,
            ]
            for d in order.domains
        ],
    )


def final(name: str, order: OrderResults) -> Iterator[Block]:
    methods = order.main_methods
    yield Table(
        f"{name}-final",
        "After the last domain",
        "Figures are means over domains. Backward transfer is the negative of forgetting. "
        f"{AUROC} The AUROC for errors is above that if uncertainty predicts errors. "
        f"{_seeds(order)} {BRACKETS}",
        [
            *(text("Method"), Column("Balanced accuracy", 3), Column("Forgetting", 3)),
            *(Column("Backward transfer", 3), Column("AUROC", 3), Column("AUROC for errors")),
            text("Needs old data"),
        ],
        [
            [
                *(shown_name(method), m.balanced_accuracy, m.forgetting, m.backward_transfer.value),
                *(m.auroc, m.error_auroc, "yes" if m.needs_old_data else "no"),
            ]
            for method, m in methods.items()
        ],
    )
    if len(order.settings.seeds) > 1:
        yield Table(
            f"{name}-seeds",
            "The spread over seeds",
            "Each seed trains every method again, and draws its own held-out subjects unless a "
            f"corpus has its own split. These are the lowest and highest figures. {_seeds(order)}",
            [text("Method"), text("Balanced accuracy"), text("Forgetting")],
            [
                [
                    shown_name(method),
                    _range(m.balanced_accuracy_by_seed),
                    _range(m.forgetting_by_seed),
                ]
                for method, m in methods.items()
            ],
        )
    yield per_domain(
        f"{name}-measures", "Every measure after the last domain (the paper's Table 1)", methods
    )


def tests(name: str, order: OrderResults) -> Iterator[Block]:
    yield Table(
        f"{name}-signal",
        "Do the final probabilities follow the labels?",
        "The p-value is how often they would follow them as closely if subjects' labels were "
        "shuffled within each domain. It is corrected for the number of methods by Holm's method. "
        "A method that fails this test of signal cannot beat anything.",
        [text("Method"), Column("p", 4), Column("Corrected p", 4), text("Signal")],
        [
            [
                shown_name(method),
                m.signal_p,
                m.corrected_signal_p,
                "yes" if m.has_signal else "not clear",
            ]
            for method, m in order.methods.items()
        ],
    )
    yield Table(
        f"{name}-verdicts",
        "Every verdict",
        "Each is from a paired permutation test on subjects, corrected by Holm's method for all "
        "the rows of this table. A gain above 0 is more accuracy, or less forgetting. A verdict "
        f"needs {FEWEST_FOR_VERDICT} subjects, a corrected p of at most 0.05, and signal in the "
        "method that is ahead.",
        [
            *map(text, ("Method", "Verdict", "Compared with", "In")),
            *(count("Subjects"), Column("Gain", 3), Column("p", 4), Column("Corrected p", 4)),
        ],
        [
            [
                *(shown_name(c.method), _SHORT_VERDICTS[c.verdict], shown_name(c.reference)),
                c.domain or c.measure.replace("_", " "),
                *(c.subjects, c.gain, c.p, c.corrected_p),
            ]
            for c in order.comparisons
        ],
    )
    ours = order.methods["evimood"].gain_over
    by_domain: list[list[Cell]] = [
        [d, *(gain.domains[d] for gain in ours.values())] for d in order.names
    ]
    yield Table(
        f"{name}-gains",
        "Paired differences",
        f"The balanced accuracy of {SITE_CLASSIFIERS} less the other's, on the same visits. "
        f"{_seeds(order)} {BRACKETS} They are not corrected, so one can exclude 0 where the "
        "verdict is not clear.",
        [text("Domain"), *(Column(f"Gain over {shown_name(other)}", 3) for other in ours)],
        [*by_domain, ["Mean", *(gain.mean for gain in ours.values())]],
    )


def stages(name: str, order: OrderResults) -> Iterator[Block]:
    methods = order.main_methods
    yield Figure(
        f"{name}-stages",
        "Balanced accuracy after each stage",
        "Chance is 0.50, and italic cells are domains not yet learned. A column that fades below "
        f"its first bold cell is being forgotten. {_seeds(order)}",
        [
            figures.stage_matrix(shown_name(method), methods[method].matrix, order.names)
            for method in (*_MATRICES, *order.settings.methods)
        ],
    )
    if len(order.domains) > 1:
        yield Figure(
            f"{name}-forgetting",
            "Forgetting on each earlier domain (the paper's Figure 3)",
            "To the right of the dashed line, accuracy was lost. Bars are 95% intervals. "
            + _seeds(order),
            [
                figures.forest(
                    domain,
                    {shown_name(n): m.domains[domain].forgetting for n, m in methods.items()},
                    "Balanced accuracy lost",
                    0,
                )
                for domain in order.names[:-1]
            ],
        )


def per_domain(name: str, title: str, methods: dict[str, MethodResults]) -> Table:
    return Table(
        name,
        title,
        f"{MEASURES} {BRACKETS}",
        [text("Domain"), text("Method"), *map(share, PER_DOMAIN.values())],
        [
            [domain, shown_name(method), *(getattr(m.domains[domain], key) for key in PER_DOMAIN)]
            for domain in methods["evimood"].domains
            for method, m in methods.items()
        ],
    )


def ablations(name: str, order: OrderResults) -> Iterator[Block]:
    variants = {
        name: m for name, m in order.methods.items() if m.is_variant and m.trade_off is None
    }
    sweep = {m.trade_off: m for m in order.methods.values() if m.trade_off is not None}
    if variants:
        tuning = "".join(
            f" UDIL-DD/{method.partition('/')[2]} also trains the top layers of the text encoder."
            for method in (TUNED_MBERT, TUNED_ENCODER)
            if method in variants
        )
        yield Table(
            f"{name}-thresholds",
            "Thresholds and other variants (the paper's Table 2)",
            "A threshold divides visits by how much the network's answer for them has changed. The "
            f"last row has the paper's, one for each label.{tuning} "
            f"Figures are after the last domain. {_F1}. {BRACKETS}",
            [
                *(text("Method"), Column("Balanced accuracy", 3), Column("Gain over UDIL-DD", 3)),
                text("Verdict"),
                *(share(f"F1 on {d}") for d in order.names),
            ],
            [
                [
                    shown_name(method),
                    m.balanced_accuracy,
                    m.gain_over["udil-dd"].mean if m.is_variant else None,
                    _SHORT_VERDICTS[order.comparison(method, "udil-dd").verdict]
                    if m.is_variant
                    else None,
                    *(m.domains[domain].figure("f1").value for domain in order.names),
                ]
                for method, m in (variants | {"udil-dd": order.methods["udil-dd"]}).items()
            ],
        )
    if sweep:
        yield Figure(
            f"{name}-trade-off",
            "The weight of the alignment loss (the paper's Figure 4)",
            f"After the last domain. Flat lines mean that the weight hardly matters. {_F1}.",
            [
                figures.lines(
                    PER_DOMAIN[key],
                    {
                        d: (list(sweep), [m.domains[d].figure(key).value for m in sweep.values()])
                        for d in order.names
                    },
                    xlabel="Weight",
                    ylabel=PER_DOMAIN[key],
                )
                for key in ("f1", "balanced_accuracy")
            ],
        )


def _seeds(order: OrderResults) -> str:
    return f"From {counted(len(order.settings.seeds), 'seed')}."


def _range(values: Sequence[float]) -> str:
    return f"{number(min(values), 3)} to {number(max(values), 3)}"
