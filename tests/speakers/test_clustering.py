"""The diariser's parts that need no pretrained model."""

from itertools import product

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evimood.extractors.speakers import clustering
from evimood.extractors.speakers.clustering import UNSURE, Segments, groupings
from evimood.extractors.speakers.encoder import mel_spectrogram
from evimood.extractors.speakers.segmentation import Activity
from evimood.extractors.word_alignment import _best_path
from evimood.media.spans import Coverage, difference, total_seconds
from support.media import speech
from support.voices import WIDTH, voiceprint


def conversation(shares, count, seed=0):
    """Segments in turns of three, each as far from its speaker as real ones are."""
    rng = np.random.default_rng(seed)
    speakers = np.repeat(rng.choice(len(shares), count, p=shares), 3)[:count]
    embeddings = np.array([voiceprint(int(n), seed) for n in speakers])
    embeddings += rng.standard_normal((count, WIDTH)) * (0.4 / WIDTH) ** 0.5
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    starts = np.cumsum(1.2 + 0.6 * (np.diff(speakers, prepend=0) != 0))
    noise = rng.standard_normal((count, 39)), rng.standard_normal((count, 199))
    return Segments(np.c_[starts, starts + 1.1], embeddings, *noise), speakers


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.9, 0.1), (0.4, 0.3, 0.3)])
def test_each_speaker_becomes_one_voice(shares):
    segments, speakers = conversation(shares, 240)
    best = groupings(segments)[1]
    is_sure = best.voices != UNSURE
    assert best.evidence > 2 and is_sure.mean() > 0.95
    assert len(set(zip(best.voices[is_sure], speakers[is_sure], strict=True))) == len(shares)
    assert len(set(best.voices[is_sure])) == len(shares)


@pytest.mark.parametrize("count", [1, 2, 6, 7, 30, 300])
def test_one_speaker_gives_no_evidence_of_two(count):
    one, *splits = groupings(conversation([1.0], count)[0])
    assert not one.voices.any()
    assert all(split.evidence < -1 for split in splits)


def test_identical_segments_are_one_voice():
    segments = conversation([1.0], 40)[0]
    repeated = segments[np.zeros(40, int)]
    same = Segments(segments.spans, repeated.embeddings, repeated.cepstra, repeated.fine_cepstra)
    assert all(split.evidence < -1 for split in groupings(same)[1:])


def test_held_out_scores_equal_those_of_refitting():
    segments, speakers = conversation((0.5, 0.5), 20)
    discriminant = clustering._Discriminant(segments)
    features, weights = discriminant._features, discriminant._weights
    targets, expected = speakers - weights @ speakers, []
    for row in range(20):
        kept = np.arange(20) // 3 != row // 3
        weighted = features[kept].T * weights[kept]
        gram = weighted @ features[kept] + clustering._RIDGE * np.eye(features.shape[1])
        expected.append(features[row] @ np.linalg.solve(gram, weighted @ targets[kept]))
    assert discriminant._held_out(targets[:, None])[:, 0] == pytest.approx(expected)


def test_smoothing_equals_a_sum_over_every_path():
    likelihoods = np.random.default_rng(0).dirichlet(np.ones(3), 4)
    pauses, switches, expected = np.array([0, 0.2, 5]), [0.05, 0.2, 0.5], np.zeros((4, 3))
    for path in product(range(3), repeat=4):
        steps = np.where(np.diff(path) == 0, 1 - np.array(switches), np.array(switches) / 2)
        expected[range(4), path] += steps.prod() * likelihoods[range(4), path].prod()
    expected /= expected.sum(axis=1, keepdims=True)
    assert clustering._smoothed(likelihoods, pauses) == pytest.approx(expected)


def test_words_take_the_best_path_that_never_goes_back():
    scores = np.random.default_rng(1).standard_normal((6, 3))
    paths = (path for path in product(range(3), repeat=6) if list(path) == sorted(path))
    assert tuple(_best_path(scores)) == max(paths, key=lambda path: scores[range(6), path].sum())


def test_the_encoder_hears_librosas_mel_spectrogram():
    expected = librosa.feature.melspectrogram(
        y=speech(), sr=16_000, n_fft=400, hop_length=160, n_mels=40
    )
    assert mel_spectrogram(speech()) == pytest.approx(expected.T, rel=1e-3, abs=1e-6)


@given(
    st.lists(st.tuples(st.integers(1, 700), st.sampled_from([0, 1, 2])), min_size=1),
    st.integers(0, 9),
)
def test_segments_are_short_ordered_and_free_of_overlap(stretches, seed):
    voices = np.concatenate([np.full(frames, count) for frames, count in stretches])
    change, power = np.random.default_rng(seed).random((2, len(voices))) ** (1 + 3 * seed)
    activity = Activity(1.0 * (voices > 0), 1.0 * (voices > 1), change, power, 0)
    overlap = Activity(activity.overlap, 0 * change, change, power, 0).spoken
    segments = activity.segments()
    assert (np.diff(np.ravel(segments)) >= 0).all()
    assert all(0.15 < end - start < 1.55 for start, end in segments)
    assert not difference(segments, difference(activity.spoken, overlap))


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(1, 20))))
def test_excerpts_lie_within_the_speech_and_have_the_length_asked(starts_and_lengths):
    spans = [(start, start + length) for start, length in starts_and_lengths]
    excerpts = Coverage(spans).excerpts(4, 3)
    assert not difference(excerpts, spans)
    assert total_seconds(excerpts) == pytest.approx(
        min(12, Coverage(spans).seconds_within((0, 600)))
    )
