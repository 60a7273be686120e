"""The order of a person's visits: as it is set, or by their dates, or else by their names."""

import re
from collections.abc import Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from operator import attrgetter

from evimood.corpora.folders import natural
from evimood.corpora.manifest import Recording
from evimood.corpora.table.visits import grouped
from evimood.errors import EvimoodError
from evimood.settings.corpora import CorpusSettings

_OPENING = ("screening", "enrollment", "enrolment", "intake", "baseline", "bl", "pre")
_NUMBER = re.compile(r"\d{4}-\d\d-\d\d|\d+")
_REDCAP_ARM = re.compile(r"[_ (]+arm[_ ]\d+.*", re.IGNORECASE)

_Days = dict[str, int | None]  # for each visit of one person, in the order of the table


def with_visit_order(
    name: str, settings: CorpusSettings, recordings: list[Recording], notes: list[str]
) -> list[Recording]:
    """Visits that share a name share a place, so one that is missed leaves a gap."""
    by_subject = grouped(recordings, attrgetter("subject"))
    people = list(map(_days, by_subject))
    if listed := settings.visit_order:
        for visit in {visit: None for days in people for visit in days if visit not in listed}:
            raise EvimoodError(f"corpora.{name}.visit_order lacks the visit '{visit}'. Add it.")
        places = [{visit: listed.index(visit) + 1 for visit in days} for days in people]
    elif (unknown := (places := _inferred_places(people)).count({})) and settings.format != "pdch":
        remedy = "Give a `date` column, or list the visits' names in `visit_order`."
        notes.append(f"The order of the visits is not known for {unknown} subjects. {remedy}")
    return [
        replace(r, visit_order=place.get(r.visit), days_since_first=days[r.visit])
        for of_subject, days, place in zip(by_subject, people, places, strict=True)
        for r in of_subject
    ]


def _days(of_subject: list[Recording]) -> _Days:
    """Since the person's first dated visit."""
    start = min((r.date for r in of_subject if r.date), default=None)

    def day(visit: list[Recording]) -> int | None:
        dated = ((r.date - start).days for r in visit if r.date and start)
        return min(dated, default=visit[0].days_since_first)  # a published folder has only that

    return {visit[0].visit: day(visit) for visit in grouped(of_subject, attrgetter("visit"))}


def _inferred_places(people: list[_Days]) -> list[dict[str, int]]:
    """Empty for someone whose visits cannot be ordered."""
    orders = [_by_date(days) or _by_name(days) for days in people]
    schedule = _schedule(people, orders)
    if schedule:
        return [{visit: schedule[_plain(visit)] for visit in days} for days in people]
    return [{visit: place for place, visit in enumerate(order, 1)} for order in orders]


def _by_date(days: _Days) -> list[str]:
    dated = {visit: day for visit, day in days.items() if day is not None}
    is_clear = len(set(dated.values())) == len(days)
    return sorted(dated, key=dated.__getitem__) if is_clear else []


def _by_name(visits: Iterable[str]) -> list[str]:
    """Such as baseline, week4 and week12: after the opening ones, only one number differs."""
    plain = {visit: _plain(visit) for visit in visits}
    opening = [visit for word in _OPENING for visit in plain if plain[visit] == word]
    rest = {visit: name for visit, name in plain.items() if visit not in opening}
    if len({_NUMBER.sub("0", name) for name in rest.values()}) > 1:
        return []
    numbers = zip(*map(_NUMBER.findall, rest.values()), strict=True)
    if sum(len(set(column)) > 1 for column in numbers) > 1:
        return []
    return [*opening, *sorted(rest, key=lambda visit: natural(rest[visit]))]


def _schedule(people: list[_Days], orders: list[list[str]]) -> dict[str, int] | None:
    """The place of each name, if people share the names and follow them in one order."""
    names = list(dict.fromkeys(_plain(visit) for days in people for visit in days))
    if len(names) > 2 * max(map(len, people)) or max(map(len, people)) == 1:
        return None
    known = [list(map(_plain, order)) for order in orders]
    by_name = {name: place for place, name in enumerate(_by_name(names), 1)}
    if by_name and all(order == sorted(order, key=by_name.__getitem__) for order in known):
        return by_name
    rows = [list(map(_plain, days)) for days in people]
    # A table that is sorted by name, as in post and pre, says nothing of the order.
    is_sorted = all(row in (sorted(row), sorted(row, key=natural)) for row in rows)
    sorter = TopologicalSorter[str](dict.fromkeys(names, ()))
    for order, row in zip(known, rows, strict=True):
        for earlier, later in pairwise(order or ([] if is_sorted else row)):
            sorter.add(later, earlier)
    return _only_order(sorter)


def _only_order(sorter: TopologicalSorter[str]) -> dict[str, int] | None:
    places: dict[str, int] = {}
    try:
        sorter.prepare()
    except CycleError:
        return None
    while len(ready := sorter.get_ready()) == 1:
        places[ready[0]] = len(places) + 1
        sorter.done(*ready)
    return None if ready else places


def _plain(visit: str) -> str:
    return _REDCAP_ARM.sub("", visit).casefold()
