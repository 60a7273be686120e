"""Numbers and lists, as sentences and tables show them."""

from collections.abc import Iterable

from evimood.estimators.severity.model import Population
from evimood.statistics.bootstrap import Estimate
from evimood.statistics.significance import Verdict

BRACKETS = "Brackets hold 95% intervals from resampling subjects."
# Both studies' default method is `evimood` in files and settings. Pages tell the two apart.
BLEND, SITE_CLASSIFIERS = "Evimood blend", "Evimood sites"
VERDICTS: dict[Verdict, str] = {
    "better": "beats",
    "worse": "is worse than",
    "unclear": "does not clearly beat",
    "too few": "was tested on too few subjects to compare with",
}


def number(value: float, digits: int = 2, is_share: bool = False) -> str:
    rounded = round(value * (100 if is_share else 1), digits) + 0.0
    return f"{rounded:,.{digits}f}".replace("-", "−")


def with_bounds(figure: Estimate, digits: int = 2, is_share: bool = False) -> str:
    value, low, high = (number(part, digits, is_share) for part in figure)
    return f"{value} ({low} to {high})" if figure.has_bounds else value


def with_ci(figure: Estimate | None, digits: int = 2) -> str:
    return with_bounds(figure, digits).replace("(", "(95% CI ") if figure else "undefined"


def percent(share: float) -> str:
    return f"{round(share * 100, 1):g}%" if share > 0.99 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    plural = {"corpus": "corpora", "erratum": "errata"}.get(noun, f"{noun}s")
    return f"{count:,} {noun if count == 1 else plural}"


def listed(names: Iterable[object]) -> str:
    *others, last = list(map(str, names)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def verdict(gain: Estimate) -> str:
    """By the 95% interval of a paired gain."""
    return (
        "beats" if gain.low > 0 else "is worse than" if gain.high < 0 else "does not clearly beat"
    )


def population(people: Population) -> str:
    genders = ", ".join(f"{count} {gender}" for gender, count in people.genders.items())
    age = f"mean age {people.mean_age:g}" if people.mean_age else ""
    details = "; ".join(filter(None, [genders, age, f"mean outcome {people.mean_score:g}"]))
    synthetic = "synthetic " * people.synthetic
    return f"{people.subjects:,} {synthetic}subjects of {people.corpus} ({details})"


def p_is(p: float) -> str:
    return "p\u00a0<\u00a00.001" if p < 0.001 else f"p\u00a0=\u00a0{p:.3f}"
