"""The TRIPOD+AI checklist, with the items that a pipeline can answer filled in."""

from importlib.metadata import version

from evimood.reporting.blocks import Table, text
from evimood.reporting.speakers import selection_sentences
from evimood.reporting.stored import Stored
from evimood.reporting.wording import listed, percent, with_ci

_TOPICS = (
    "Title; Abstract; Background; Objectives; Sources of data; Participants; Data preparation; "
    "Outcome; Predictors; Sample size; Missing data; Analytical methods; Class imbalance; "
    "Fairness; Model output; Training against evaluation data; Ethical approval; Open science; "
    "Patient and public involvement; Participant flow; Model development; Model specification; "
    "Model performance; Model updating; Interpretation; Limitations; Usability"
)


def checklist(stored: Stored) -> Table:
    answers = _answers(stored)
    return Table(
        "tripod-ai",
        "TRIPOD+AI (Collins and others, BMJ 2024;385:e078378)",
        "Topics are shortened here: use the statement's own form to submit.",
        list(map(text, ("Item", "Topic", "Answer"))),
        [
            [str(item), topic, answers.get(item) or "For the authors to complete."]
            for item, topic in enumerate(_TOPICS.split("; "), 1)
        ],
    )


def _answers(stored: Stored) -> dict[int, str]:
    corpora, severity, orders = stored.corpora, stored.severity, stored.orders
    kinds = dict.fromkeys(kind for corpus in corpora for kind in corpus.features.kinds)
    has_video = any(corpus.features.first_kind_from("face", "openface") for corpus in corpora)
    failed = sum(int((corpus.quality.status == "failed").sum()) for corpus in corpora)

    def each(on_severity: str, on_sequence: str) -> str:
        return " ".join([on_severity] * bool(severity) + [on_sequence] * bool(orders))

    oversampling = listed(sorted({r.results.settings.training.oversampling for r in severity}))
    return {
        7: " ".join(
            [
                *selection_sentences([corpus.features for corpus in corpora]),
                *["One face was kept in each video."] * has_video,
                f"Failed extractions: {failed}. The Data page lists each exclusion.",
            ]
        ),
        8: " ".join(
            [f"{report.name}: {report.scale.title}." for report in severity]
            + list({f"{d.name}: {d.label}.": 0 for o in orders.values() for d in o.domains})
            + ["The authors should say how, when and by whom it was assessed."]
        ),
        9: f"Features of {listed(kinds)}, computed automatically and blind to the outcome.",
        11: "Visits with no outcome or no features were left out, and counted. A missing modality "
        "was masked, and a missing column took its training mean. No outcome was imputed.",
        12: " ".join(f"{report.name} was {report.protocol}." for report in severity)
        + " Splits are by subject, and nothing was fitted on held-out ones. See the methods text.",
        13: each(
            f"Rare severe scores were oversampled in training only, with exponent {oversampling}.",
            "In sequential learning both classes weighed the same, and probabilities assume that.",
        ),
        14: each(
            " ".join(
                f"{r.name}: error and coverage are given by gender, with no adjustment."
                if r.has_gender
                else f"{r.name}: fairness was not checked, since no gender was recorded."
                for r in severity
            ),
            "",
        ),
        15: each(
            f"An estimate, a {percent(stored.params.severity.coverage)} interval, the "
            "probability of reaching the scale's cut-off, and a call at the probability where "
            "sensitivity and specificity met in the training subjects, out of fold.",
            "The sequential model gives a probability, called positive over 0.5, and an "
            "uncertainty.",
        ),
        16: "The Data page's cohort tables compare the splits of each corpus that has them.",
        18: f"Code (18f): Evimood {version('evimood')}, with the settings below. Funding, "
        "conflicts, protocol, registration and data sharing are for the authors.",
        20: " ".join(f"{c.name}: {c.manifest.subject.nunique()} subjects." for c in corpora)
        + " The Data page has the flow and their characteristics.",
        21: " ".join(
            f"{r.name}: {r.results.subjects} subjects, {r.results.tested_subjects} tested."
            for r in severity
        ),
        22: "Each model's weights, settings and model card are in its folder under models/.",
        23: " ".join(
            [
                f"{r.name}: {r.metric_title} "
                f"{with_ci(r.results.methods['evimood'].figure(r.metric))}."
                for r in severity
            ]
            + [
                f"{name}: balanced accuracy {with_ci(order.methods['evimood'].balanced_accuracy)}."
                for name, order in orders.items()
            ]
        ),
        24: "The Sequential learning page gives results after each update."
        if orders
        else "None was done.",
    }
