"""Grouping one recording's segments into voices.

A change of mood can move an embedding as far as a change of speaker, so one recording does not
always show which grouping is right. Several are offered, each with its evidence, and the voices
that are known from other recordings help to choose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

UNSURE = -1
_MOST_VOICES, _MOST_GROUPINGS = 4, 8
_FURTHER_VOICE_EVIDENCE = 3.0  # that a third or fourth voice needs
_FEWEST_SEGMENTS, _LEAST_SECONDS = 2, 2.0  # in a voice
_SEEDS, _ITERATIONS = 24, 10
_BLOCK = 3  # segments that are held out together, since neighbours share a sentence
_RIDGE = 0.01
_SHORT_PAUSE_SECONDS = 0.5
_TELLING_SECONDS = 1.5
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Segments:
    """In order of time."""

    spans: np.ndarray
    embeddings: np.ndarray
    cepstra: np.ndarray
    fine_cepstra: np.ndarray  # these also show where a speaker sits

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, kept: np.ndarray) -> Self:
        return type(self)(*(part[kept] for part in vars(self).values()))

    @property
    def seconds(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]

    @property
    def pauses(self) -> np.ndarray:
        """Between each segment and the next."""
        return self.spans[1:, 0] - self.spans[:-1, 1]


@dataclass(frozen=True)
class Grouping:
    evidence: float  # roughly the log odds that its first split parts two people; 0 with one voice
    voices: np.ndarray  # of each segment, or UNSURE


def groupings(
    segments: Segments, still_working: Callable[[], None] = lambda: None
) -> list[Grouping]:
    """The first has one voice. The rest have the best evidence first."""
    whole = _Discriminant(segments)
    offered = [Grouping(0.0, np.zeros(len(segments), int))]
    for evidence, side in whole.splits(_MOST_GROUPINGS):
        still_working()
        voices = _split_further(segments, side.astype(int))
        offered.append(Grouping(evidence, whole.confident(voices)))
    return offered


def _split_further(segments: Segments, voices: np.ndarray) -> np.ndarray:
    waiting = [0, 1]
    while waiting and voices.max() + 1 < _MOST_VOICES:
        members = np.flatnonzero(voices == (voice := waiting.pop(0)))
        for evidence, side in _Discriminant(segments[members]).splits(1):
            if evidence > _FURTHER_VOICE_EVIDENCE:
                voices[members[side]] = voices.max() + 1
                waiting += [voice, voices.max()]
    return voices


class _Discriminant:
    """Ridge regression from segments to their voices, always tested on held-out segments."""

    def __init__(self, segments: Segments) -> None:
        self._segments = segments
        self._weights = segments.seconds / segments.seconds.sum()

    def splits(self, most: int) -> list[tuple[float, np.ndarray]]:
        """Distinct ways to part the segments in two, with the best evidence first."""
        if len(self._segments) < 2 * _BLOCK:
            return []
        sides = self._usable(self._first_guesses())
        for _ in range(_ITERATIONS):
            scores, low, high = self._scores(sides)
            sides = self._usable(scores > (low + high) / 2)
        evidence, chosen = self._evidence(sides), list[int]()
        for n in np.argsort(-evidence, kind="stable"):
            differing = self._weights @ (sides[:, chosen] != sides[:, [n]])
            if len(chosen) < most and (np.minimum(differing, 1 - differing) > 0.03).all():
                chosen.append(n)
        return [(float(evidence[n]), sides[:, n]) for n in chosen]

    def confident(self, voices: np.ndarray) -> np.ndarray:
        """Decides each segment again, with its neighbours, and leaves out the doubtful ones."""
        for _ in range(2):
            members = voices[:, None] == np.unique(voices)
            if members.shape[1] == 1:
                return np.zeros_like(voices)
            scores = self._held_out(members - self._weights @ members)[:, 1:]
            centres = self._means(scores, members)
            residuals = scores - members @ centres
            covariance = (residuals.T * self._weights) @ residuals
            precision = np.linalg.inv(covariance + 1e-3 * np.eye(len(covariance)))
            offsets = scores[:, None] - centres
            distances = np.einsum("nvi,ij,nvj->nv", offsets, precision, offsets)
            # A short segment says less about its voice.
            trust = np.minimum(1, self._segments.seconds / _TELLING_SECONDS)[:, None]
            posterior = _smoothed(
                softmax(-trust * distances / 2, axis=1) + 1e-12, self._segments.pauses
            )
            voices = posterior.argmax(axis=1)
        return np.where(posterior.max(axis=1) >= _CONFIDENCE, voices, UNSURE)

    @cached_property
    def _features(self) -> np.ndarray:
        segments = self._segments
        standard = (x / (x.std(axis=0) + 1e-9) for x in (segments.cepstra, segments.fine_cepstra))
        parts = map(_unit_variance, (segments.embeddings, *standard))
        features = np.hstack([x * share for x, share in zip(parts, (1, 0.5, 0.7), strict=True)])
        return _in_own_span(features - self._weights @ features)

    @cached_property
    def _hat(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Two factors of the hat matrix, and its diagonal blocks. It is too large to hold whole."""
        weighted = self._features.T * self._weights
        gram = weighted @ self._features
        right = np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), weighted)
        return self._features, right, _blocks(self._features) @ _blocks(right.T).mT

    def _held_out(self, targets: np.ndarray) -> np.ndarray:
        """For centred targets, what a fit without each segment's block would predict."""
        left, right, diagonal = self._hat
        from_others = _blocks(left @ (right @ targets)) - diagonal @ _blocks(targets)
        predicted = np.linalg.inv(np.eye(_BLOCK) - diagonal) @ from_others
        return np.concatenate(predicted)[: len(targets)]

    def _first_guesses(self) -> np.ndarray:
        """Along the main axes, and around segments that are far from each other."""
        guesses, is_near = [], self._segments.pauses < _SHORT_PAUSE_SECONDS
        embeddings = _unit_variance(self._segments.embeddings)
        for points in (
            embeddings,
            *(_without_drift(x, is_near) for x in (embeddings, self._features)),
        ):
            points = points - self._weights @ points
            points = _in_own_span(points * np.sqrt(self._weights)[:, None])[:, :8]
            points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
            likeness = points @ points[_far_apart(points)].T
            guesses += [points[:, :4] > 0, likeness > 0, likeness > 0.5]
        return np.hstack(guesses)

    def _usable(self, sides: np.ndarray) -> np.ndarray:
        sides = sides != sides[0]
        seconds = self._segments.seconds
        is_usable = np.minimum(sides.sum(axis=0), (~sides).sum(axis=0)) >= _FEWEST_SEGMENTS
        is_usable &= np.minimum(seconds @ sides, seconds @ ~sides) >= _LEAST_SECONDS
        distinct = {sides[:, n].tobytes(): n for n in np.flatnonzero(is_usable)}
        return sides[:, list(distinct.values())]

    def _scores(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each segment's score under each split, and the mean of either side."""
        scores, weights = self._held_out(sides - self._weights @ sides), self._weights
        low, high = ((weights @ (scores * side)) / (weights @ side) for side in (~sides, sides))
        return scores, low, high

    def _evidence(self, sides: np.ndarray) -> np.ndarray:
        """Two people are cleanly apart, sound unlike, and seldom change over within a phrase."""
        weights, (scores, low, high) = self._weights, self._scores(sides)
        spread = np.sqrt(weights @ np.square(scores - np.where(sides, high, low)))
        separation = np.clip((high - low) / (spread + 1e-9), 0.3, 10)
        means = [self._means(self._segments.embeddings, side) for side in (sides, ~sides)]
        counts = [(weights @ side) ** 2 / (weights**2 @ side) for side in (sides, ~sides)]
        chance = sum(
            (1 - np.square(mean).sum(axis=1)) / (count - 1)
            for mean, count in zip(means, counts, strict=True)
        )
        distance = np.sqrt(np.maximum(0, np.square(means[0] - means[1]).sum(axis=1) - chance))
        changes = (sides[1:] != sides[:-1])[self._segments.pauses < _SHORT_PAUSE_SECONDS]
        expected = 2 * sides.mean(axis=0) * (1 - sides.mean(axis=0))
        restlessness = (changes.sum(axis=0) / expected + 1) / (len(changes) + 1)
        scarcity = 1 / np.sqrt(np.minimum(*counts))
        # The weights were set on spliced interviews; see benchmarks/diarization.py.
        return 1.4 * np.log(separation) + 17 * distance - 3 * restlessness - 6.6 * scarcity - 4.8

    def _means(self, values: np.ndarray, members: np.ndarray) -> np.ndarray:
        weights = members.T * self._weights
        return weights @ values / weights.sum(axis=1, keepdims=True)


def _smoothed(likelihoods: np.ndarray, pauses: np.ndarray) -> np.ndarray:
    """The forward-backward algorithm. The speaker is likelier to change after a longer pause."""
    switches = np.interp(pauses, [0, 0.2, 1], [0.05, 0.2, 0.5])
    count = likelihoods.shape[1]

    def priors(likelihoods: np.ndarray, switches: np.ndarray) -> np.ndarray:
        beliefs = [np.full(count, 1 / count)]
        for likelihood, switch in zip(likelihoods, switches, strict=False):
            belief = beliefs[-1] * likelihood / (beliefs[-1] @ likelihood)
            beliefs.append((1 - switch) * belief + switch * (1 - belief) / (count - 1))
        return np.array(beliefs)

    ahead = priors(likelihoods[::-1], switches[::-1])[::-1]
    posterior = priors(likelihoods, switches) * likelihoods * ahead
    return posterior / posterior.sum(axis=1, keepdims=True)


def _without_drift(points: np.ndarray, is_near: np.ndarray) -> np.ndarray:
    """Shrinks the directions in which neighbours differ, since those mostly have one speaker."""
    steps = np.diff(points, axis=0)[is_near]
    if not len(steps):
        return points
    _, spreads, axes = np.linalg.svd(steps / np.sqrt(2 * len(steps)), full_matrices=False)
    return points - (points @ axes.T * (1 - (1 + spreads**2 / 0.025) ** -0.5)) @ axes


def _far_apart(points: np.ndarray) -> list[int]:
    chosen, nearest = [0], points @ points[0]
    while len(chosen) < min(_SEEDS, len(points)):
        chosen.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, points @ points[chosen[-1]])
    return chosen


def _in_own_span(points: np.ndarray) -> np.ndarray:
    """The same points on their principal axes, of which few points have few."""
    scores, spreads, _ = np.linalg.svd(points, full_matrices=False)
    return scores * spreads


def _unit_variance(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0, dtype=float)
    return centred / np.sqrt(np.square(centred).sum(axis=1).mean() + 1e-12)


def _blocks(rows: np.ndarray) -> np.ndarray:
    padded = np.pad(rows, ((0, -len(rows) % _BLOCK), (0, 0)))
    return padded.reshape(len(padded) // _BLOCK, _BLOCK, rows.shape[1])
