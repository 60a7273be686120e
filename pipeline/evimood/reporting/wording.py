"""Numbers and lists, as sentences and tables show them."""

from collections.abc import Iterable, Sequence

BRACKETS = "Brackets hold 95% intervals from resampling subjects."


def number(value: float, digits: int = 2, is_share: bool = False) -> str:
    rounded = round(value * (100 if is_share else 1), digits) + 0.0
    return f"{rounded:,.{digits}f}".replace("-", "−")


def has_bounds(figure: Sequence[float]) -> bool:
    """A figure that is the same in every resample, as an AUROC of 1 is, is not thereby certain."""
    return figure[2] - figure[1] > 1e-12


def with_bounds(figure: Sequence[float], digits: int = 2, is_share: bool = False) -> str:
    value, low, high = (number(own, digits, is_share) for own in figure)
    return f"{value} ({low} to {high})" if has_bounds(figure) else value


def with_ci(figure: Sequence[float] | None, digits: int = 2) -> str:
    return with_bounds(figure, digits).replace("(", "(95% CI ") if figure else "undefined"


def percent(share: float) -> str:
    return f"{round(share * 100, 1):g}%" if share > 0.99 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    plural = {"corpus": "corpora", "erratum": "errata"}.get(noun, f"{noun}s")
    return f"{count:,} {noun if count == 1 else plural}"


def listed(names: Iterable[object]) -> str:
    *others, last = list(map(str, names)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def verdict(gain: Sequence[float]) -> str:
    """By the 95% interval of a paired gain."""
    return "beats" if gain[1] > 0 else "is worse than" if gain[2] < 0 else "does not clearly beat"


def population(people: dict) -> str:
    genders = ", ".join(f"{count} {gender}" for gender, count in people["genders"].items())
    age = people["mean_age"] and f"mean age {people['mean_age']:g}"
    details = "; ".join(filter(None, [genders, age, f"mean outcome {people['mean_score']:g}"]))
    synthetic = "synthetic " * people["synthetic"]
    return f"{people['subjects']:,} {synthetic}subjects of {people['corpus']} ({details})"
