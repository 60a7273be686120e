"""The kind `speech`, on tiny models with random weights."""

from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoFeatureExtractor, AutoModel

from evimood.errors import EvimoodError
from evimood.extractors.base import Audio, Stretch
from evimood.extractors.registry import Registry
from evimood.extractors.requests import Input
from evimood.media.sources import Source
from evimood.runtime.worker import Context
from support.encoders import speech_encoder, study_with, text_encoder
from support.extracting import DEFAULTS, run
from support.media import RATE, silence, speech, write_wav


def study_of(folder, **settings):
    return study_with(folder.parent, speech={"model": folder.name, **settings})


def rows_from(study, *stretches):
    extractor = Registry(study).named("speech").load(Context(2, "cpu", Path()))
    return list(extractor.extract(Audio(lambda: iter(stretches), 1)))


@torch.no_grad()
def all_states(folder, samples):
    """From transformers, for each layer."""
    model = AutoModel.from_pretrained(folder)
    features = AutoFeatureExtractor.from_pretrained(folder)
    inputs = features(samples, sampling_rate=RATE, return_tensors="pt")
    encoder = model.encoder if model.config.model_type == "whisper" else model
    output = encoder(inputs[features.model_input_names[0]], output_hidden_states=True)
    return [s[0].numpy() for s in (*output.hidden_states[:-1], output.last_hidden_state)]


@pytest.mark.parametrize("family", ["wav2vec2", "wavlm", "hubert", "whisper"])
def test_each_layer_matches_transformers_called_directly(tmp_path, family):
    folder, samples = speech_encoder(tmp_path / "model", family), speech()[:32_080]
    states = all_states(folder, samples.astype(np.float32))
    for layer, number in (1, 1), ("middle", 2), ("last", 3):
        stretch = Stretch(7.0, samples.astype(np.float32), RATE)
        (rows,) = rows_from(study_of(folder, layer=layer), stretch)
        frames = states[number][: 101 if family == "whisper" else 100]
        wanted = [part.mean(axis=0) for part in np.array_split(frames, 10)]
        np.testing.assert_allclose(rows["embedding"], wanted, atol=1e-4)
        np.testing.assert_allclose(rows["time"], 7 + np.arange(10) / 5, atol=0.025)


def test_stretches_that_share_whispers_window_get_their_own_frames(tmp_path):
    folder = speech_encoder(tmp_path / "model", "whisper")
    first, second = (speech(n)[:RATE].astype(np.float32) for n in (1, 2))
    _, rows = rows_from(study_of(folder), Stretch(1, first, RATE), Stretch(60, second, RATE))
    frames = all_states(folder, np.r_[first, np.zeros(RATE // 5, np.float32), second])[2][60:110]
    np.testing.assert_allclose(rows["embedding"], frames.reshape(5, 10, -1).mean(1), atol=1e-4)
    assert rows["time"][0] == 60


@pytest.mark.parametrize("family", ["wav2vec2", "whisper"])
def test_what_the_interviewer_says_changes_nothing(tmp_path, family):
    study = study_of(speech_encoder(tmp_path / "model", family))
    sounds = (np.r_[speech(n)[: 2 * RATE], silence(2), speech()[: 3 * RATE]] for n in (2, 3))
    files = [Source(write_wav(tmp_path / f"{n}.wav", sound)) for n, sound in enumerate(sounds)]
    (one, _), (other, outcome) = run(
        "speech", *(Input((file,), spans=((4, 7),)) for file in files), study=study
    )
    assert one.time.min() >= 4
    assert len(one) == pytest.approx(5 * outcome.seconds_kept, abs=2)
    # The speech detector's memory can move a stretch's start by a few hundredths of a second.
    means = [np.stack(rows.embedding).mean(axis=0) for rows in (one, other)]
    np.testing.assert_allclose(*means, atol=0.05)


def test_it_is_off_until_a_model_is_named(tmp_path):
    assert "speech" not in Registry(DEFAULTS).kinds
    assert "speech" in Registry(study_of(tmp_path / "model")).kinds


def test_a_wrong_layer_or_sort_of_model_is_refused(tmp_path):
    with pytest.raises(EvimoodError, match=r"features.speech.layer is 4.*from 1 to 3"):
        Registry(study_of(speech_encoder(tmp_path / "a", "hubert"), layer=4)).named("speech")
    with pytest.raises(EvimoodError, match=r"features.speech.model.*it is a bert model"):
        Registry(study_of(text_encoder(tmp_path / "b"))).named("speech")
