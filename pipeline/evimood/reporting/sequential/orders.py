"""One order of domains: the paper's Tables 1 and 2 and Figures 3 and 4, and the stage matrices."""

from collections.abc import Iterator

from evimood.evaluation.sequential.results import (
    MethodResults,
    OrderResults,
)
from evimood.reporting import figures
from evimood.reporting.blocks import (
    Block,
    Cell,
    Column,
    Figure,
    Heading,
    Table,
    count,
    not_run,
    share,
    text,
)
from evimood.reporting.wording import BRACKETS, counted, verdict, with_ci

PER_DOMAIN = {
    **{"accuracy": "ACC", "ppv": "PRE", "sensitivity": "REC", "specificity": "SPE", "f1": "F1"},
    **{"macro_f1": "Macro-F1", "balanced_accuracy": "Balanced accuracy"},
    **{"auroc": "AUROC", "aupr": "AUPR", "calibration_error": "Calibration error"},
}
_MATRICES = ("evimood", "udil-dd", "fine-tune", "pooled")


def finding(order: OrderResults) -> str:
    ours = order.methods["evimood"]
    gains = {name: gain.mean for name, gain in ours.gain_over.items()}
    forgetting = f", and forgetting is {with_ci(ours.forgetting)}" * (len(order.domains) > 1)
    return (
        f"After {counted(len(order.domains), 'domain')}, the mean balanced accuracy is "
        f"**{with_ci(ours.balanced_accuracy)}**, where chance is 0.50{forgetting}. "
        f"The model **{verdict(gains['udil-dd'])} UDIL-DD**, with a gain of "
        f"{with_ci(gains['udil-dd'])}. It {verdict(gains['pooled'])} training on all the "
        f"data together, with a gain of {with_ci(gains['pooled'])}."
    )


def user_findings(order: OrderResults) -> Iterator[str]:
    for name in order.settings.methods:
        method, gain = order.methods[name], order.methods[name].gain_over["udil-dd"].mean
        yield (
            f"Your method **{name}** has a mean balanced accuracy of "
            f"{with_ci(method.balanced_accuracy)}. It **{verdict(gain)} UDIL-DD**, with a gain of "
            f"{with_ci(gain)}."
            + " It is fitted again on the earlier domains' data."
            * method.needs_old_data
        )


def concerns(order: OrderResults) -> Iterator[str]:
    for domain in order.domains:
        name = domain.name
        if domain.too_few_to_protect:
            least = order.settings.protection.least_per_class
            yield (
                f"{name} has under {least} training subjects of one label, so evimood learned "
                "nothing from it."
            )
        elif order.methods["evimood"].domains[name].balanced_accuracy.low <= 0.5:
            yield f"On {name}, the model is not clearly better than chance."
        if domain.shares_people:
            yield f"The official split of {name} puts some people on both sides."


def main_methods(order: OrderResults) -> dict[str, MethodResults]:
    return {name: m for name, m in order.methods.items() if not m.is_variant}


def shown_name(method: str) -> str:
    return f"{method} (reconstruction)" if method == "dil-mdd" else method


def results(name: str, order: OrderResults) -> Iterator[Block]:
    domains, methods = order.names, main_methods(order)
    seeds = f"From {counted(len(order.settings.seeds), 'split')}."
    yield Table(
        f"{name}-domains",
        "The domains, in the order learned",
        "Counts are for the first split. Labels that mean different things limit what one model "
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
    yield Table(
        f"{name}-final",
        "After the last domain",
        "Means over domains. Forgetting is a domain's balanced accuracy just after it was learned, "
        "less that at the end; backward transfer is its negative. The last figure is above 0.5 if "
        f"uncertainty predicts errors. {seeds} {BRACKETS}",
        [
            *(text("Method"), Column("Balanced accuracy", 3), Column("Forgetting", 3)),
            Column("Backward transfer", 3),
            Column("AUROC", 3),
            Column("AUROC for errors"),
            text("Needs old data"),
        ],
        [
            [
                shown_name(method),
                m.balanced_accuracy,
                m.forgetting,
                m.backward_transfer.value,
                *(m.auroc, m.error_auroc, "yes" if m.needs_old_data else "no"),
            ]
            for method, m in methods.items()
        ],
    )
    ours = methods["evimood"].gain_over
    by_domain: list[list[Cell]] = [
        [d, *(gain.domains[d] for gain in ours.values())] for d in domains
    ]
    yield Table(
        f"{name}-gains",
        "Paired differences",
        f"The balanced accuracy of evimood less the other's, on the same visits. {seeds} "
        f"{BRACKETS}",
        [text("Domain"), *(Column(f"Gain over {other}", 3) for other in ours)],
        [*by_domain, ["Mean", *(gain.mean for gain in ours.values())]],
    )
    yield Figure(
        f"{name}-stages",
        "Balanced accuracy after each stage",
        "Chance is 0.50, and italic cells are domains not yet learned. A column that fades below "
        f"its first bold cell is being forgotten. {seeds}",
        [
            figures.stage_matrix(method, methods[method].matrix, domains)
            for method in (*_MATRICES, *order.settings.methods)
        ],
    )
    if len(domains) > 1:
        yield Figure(
            f"{name}-forgetting",
            "Forgetting on each earlier domain (the paper's Figure 3)",
            f"To the right of the dashed line, accuracy was lost. Bars are 95% intervals. {seeds}",
            [
                figures.forest(
                    domain,
                    {n: m.domains[domain].forgetting for n, m in methods.items()},
                    "Balanced accuracy lost",
                    0,
                )
                for domain in domains[:-1]
            ],
        )
    yield from per_domain(
        f"{name}-measures", "Every measure after the last domain (the paper's Table 1)", methods
    )
    if not order.settings.comparisons:
        yield not_run(
            "DIL-MDD, replay, EWC, LwF and the other comparisons", "sequential.comparisons: all"
        )


def per_domain(name: str, title: str, methods: dict[str, MethodResults]) -> Iterator[Table]:
    domains = list(next(iter(methods.values())).domains)
    yield Table(
        name,
        title,
        "A probability over 0.5 is called positive. Probabilities, and their calibration error, "
        f"are as if both labels were equally common. {BRACKETS}",
        [text("Domain"), text("Method"), *map(share, PER_DOMAIN.values())],
        [
            [domain, shown_name(method), *(getattr(m.domains[domain], key) for key in PER_DOMAIN)]
            for domain in domains
            for method, m in methods.items()
        ],
    )


def ablations(name: str, order: OrderResults) -> Iterator[Block]:
    variants = {
        name: m for name, m in order.methods.items() if m.is_variant and m.trade_off is None
    }
    sweep = {m.trade_off: m for m in order.methods.values() if m.trade_off is not None}
    domains = order.names
    yield Heading("Ablations of UDIL-DD")
    if variants:
        yield Table(
            f"{name}-thresholds",
            "Thresholds and other variants (the paper's Table 2)",
            "The last row has the paper's class-specific thresholds. Figures are after the last "
            f"domain. {BRACKETS}",
            [
                text("Method"),
                Column("Balanced accuracy", 3),
                Column("Gain over udil-dd", 3),
                *(share(f"F1 on {d}") for d in domains),
            ],
            [
                [
                    method,
                    m.balanced_accuracy,
                    m.gain_over["udil-dd"].mean if m.is_variant else None,
                    *(m.domains[domain].figure("f1").value for domain in domains),
                ]
                for method, m in (variants | {"udil-dd": order.methods["udil-dd"]}).items()
            ],
        )
    else:
        yield not_run("The thresholds (Table 2)", "sequential.ablations: all")
    if not sweep:
        yield not_run("The trade-off weight (Figure 4)", "sequential.ablations: [trade-off]")
        return
    yield Figure(
        f"{name}-trade-off",
        "The weight of the alignment loss (the paper's Figure 4)",
        "After the last domain. Flat lines mean that the weight hardly matters.",
        [
            figures.lines(
                PER_DOMAIN[key],
                {
                    d: (list(sweep), [m.domains[d].figure(key).value for m in sweep.values()])
                    for d in domains
                },
                xlabel="Weight",
                ylabel=PER_DOMAIN[key],
            )
            for key in ("f1", "balanced_accuracy")
        ],
    )
