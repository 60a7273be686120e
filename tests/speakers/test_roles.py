"""Roles and checks, on made-up voiceprints."""

import numpy as np
import pytest

from evimood.extraction.speakers.checks import Kept, VoiceCheck
from evimood.extraction.speakers.roles import Heard, KnownVoices, assign_roles
from evimood.extractors.speakers.voices import WIDTH, Diarization, Voice
from support.voices import diarizations, direction, voice

P, STAFF, UNKNOWN = "participant", "interviewer", "unknown"


def heard(subject, *people, visit="1", seconds=None):
    lengths = seconds or [30] * len(people)
    voices = [voice(who, (subject, visit), n) for who, n in zip(people, lengths, strict=True)]
    return Heard(subject, visit, diarizations(voices))


def clinic(size=10, staff=("ann",)):
    return [heard(f"s{n}", f"s{n}", staff[n % len(staff)]) for n in range(size)]


def roles(recordings, **known):
    assigned = assign_roles(dict(enumerate(recordings)), KnownVoices(**known))
    return [assignment.roles for assignment in assigned.values()]


@pytest.mark.parametrize("staff", [("ann",), ("ann", "bo", "cy")])
def test_the_voices_that_recur_are_the_interviewers(staff):
    assert roles(clinic(12, staff)) == [[P, STAFF]] * 12


def test_how_much_someone_talks_decides_nothing():
    quiet, talkative = (
        heard(name, name, "ann", seconds=seconds)
        for name, seconds in (("quiet", [8, 900]), ("talkative", [900, 8]))
    )
    assert roles([*clinic(), quiet, talkative])[-2:] == [[P, STAFF]] * 2
    assert roles([quiet]) == roles([talkative]) == [[UNKNOWN, UNKNOWN]]


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        (["x"], [P]),
        (["ann"], [STAFF]),
        (["ann", "bo"], [STAFF, STAFF]),
        (["ann", "x", "bo"], [STAFF, P, STAFF]),
        (["x", "locum"], [UNKNOWN, UNKNOWN]),
        (["x", "mother", "ann"], [UNKNOWN, UNKNOWN, STAFF]),
    ],
)
def test_one_two_or_three_speakers(people, expected):
    assert roles([*clinic(10, ("ann", "bo")), heard("x", *people)])[-1] == expected


def test_someone_who_only_looks_in_is_left_out():
    interview = heard("x", "x", "ann", "nurse", seconds=[500, 400, 6])
    assert roles([*clinic(), interview])[-1] == [P, STAFF, UNKNOWN]


def test_where_no_interviewer_recurs_nothing_is_guessed():
    recordings = [heard(f"s{n}", f"s{n}", f"rater{n}") for n in range(200)]
    assert roles(recordings) == [[UNKNOWN, UNKNOWN]] * 200


def test_an_enrolled_voice_settles_a_single_recording():
    assert roles([heard("x", "ann", "x")], enrolled=[voice("ann", "office")]) == [[STAFF, P]]
    assert roles([heard("x", "bo", "x")], enrolled=[voice("ann", "office")]) == [[UNKNOWN] * 2]


def test_a_subjects_own_voice_counts_only_if_it_alone_returns():
    def visits(*raters):
        return [heard("x", "x", rater, visit=str(n)) for n, rater in enumerate(raters)]

    assert roles(visits("ann", "bo")) == [[P, UNKNOWN]] * 2
    assert roles(visits("ann", "ann")) == [[UNKNOWN, UNKNOWN]] * 2
    with_mother = heard("s0", "mother", "s0", "ann", visit="2")
    assert roles([*clinic(), with_mother])[-1] == [UNKNOWN, P, STAFF]


def test_a_known_voice_chooses_between_ways_to_divide_a_recording():
    one, right = diarizations([voice("x", 1), voice("ann", 1)], evidence=3.0)
    by_mood = [
        Voice(0.97 * one.voices[0].voiceprint + 0.24 * direction(mood), 30, np.zeros((0, 2)))
        for mood in ("calm", "upset")
    ]
    interview = Heard("x", "1", [one, Diarization(3.5, by_mood, right.unclear), right])
    assigned = assign_roles(dict(enumerate([interview, *clinic()])), KnownVoices())
    assert assigned[0].diarization is right


def test_a_voiceprint_does_not_depend_on_how_much_was_heard():
    rng, person = np.random.default_rng(0), direction("x")

    def sample(count):
        segments = 0.7**0.5 * person + (0.3 / WIDTH) ** 0.5 * rng.standard_normal((count, WIDTH))
        segments /= np.linalg.norm(segments, axis=1, keepdims=True)
        return Voice.of(segments, rng.uniform(0.5, 1.5, count), np.zeros((0, 2))).voiceprint

    for count in 1, 3, 50:
        assert np.mean([sample(count) @ sample(count) for _ in range(50)]) == pytest.approx(1, 0.02)


def given(kept_and_left_out, **known):
    kept = {
        f"s{n}": Kept(f"s{n}", voice(first, n), second and voice(second, n))
        for n, (first, second) in enumerate(kept_and_left_out)
    }
    check = VoiceCheck(kept, KnownVoices(**known))
    return [(check.is_swapped(name), list(check.warnings(name, True))) for name in kept]


def test_six_patients_who_are_one_interviewer_are_refused():
    verdicts = given(
        [("ann", f"p{n}") for n in range(6)] + [(f"p{n}", "ann") for n in range(6, 12)]
    )
    assert [is_swapped for is_swapped, _ in verdicts] == [True] * 6 + [False] * 6
    assert [warnings for _, warnings in verdicts[6:]] == [[]] * 6


def test_one_person_under_two_ids_is_reported_and_kept():
    first, second, third = given([("x", "ann"), ("x", "ann"), ("y", "ann")])
    assert (first[0], second[0], third) == (False, False, (False, []))
    assert first[1][0].endswith("subject s1") and second[1][0].endswith("subject s0")


def test_an_enrolled_interviewer_is_never_taken_for_the_participant():
    (swapped, _), (alone, warnings) = (
        given([pair], enrolled=[voice("ann", "office")])[0]
        for pair in (("ann", "x"), ("ann", None))
    )
    assert swapped and not alone
    assert warnings == ["the participant sounds like one of the interviewers"]
