import numpy as np
import pytest

import evimood
from evimood.extractors import transcription
from evimood.extractors.languages import _languages
from evimood.media.audio import RATE
from evimood.runtime.devices import torch_device
from evimood.runtime.weights import WHISPERS, fetch, weights_folder
from support.media import speech, write_wav
from support.studies import write

BENGALI = (
    "আজ সকালে আমার ঘুম ভাঙতে অনেক দেরি হয়েছে এবং তারপর থেকে কিছুই ভালো লাগছে না। "
    "গত সপ্তাহে ডাক্তারের কাছে গিয়েছিলাম, তিনি নতুন ওষুধ দিয়েছেন। "
    "বাড়ির সবাই আমাকে নিয়ে খুব চিন্তা করে কিন্তু কাউকে মনের কথা বলতে পারি না। "
    "বিকেলে মাঝে মাঝে নদীর ধারে হাঁটতে যাই।"
)
FOLDER = weights_folder() / "whisper-tiny"


@pytest.fixture
def dictated(monkeypatch):
    """Whisper, made to write a given text: the share of it that its sound is of the whole."""
    fetch(WHISPERS["whisper-tiny"], weights_folder())
    processor, model = whisper = transcription._load(FOLDER, torch_device("cpu", 1))
    generate, once = model.generate, transcription._generate

    def decode(text, seconds):
        def generate_part(whisper, samples, answers, language):
            first, last = (round(len(text) * float(share)) for share in samples[[0, -1]])
            ids = processor.tokenizer.encode(text[first:last], add_special_tokens=False)
            script = iter([*ids, processor.tokenizer.eos_token_id])
            forced = {"prefix_allowed_tokens_fn": lambda *_: [next(script)], "suppress_tokens": []}
            monkeypatch.setattr(model, "generate", lambda *a, **k: generate(*a, **k, **forced))
            return once(whisper, samples, answers, language)

        monkeypatch.setattr(transcription, "_generate", generate_part)
        samples = np.linspace(0, 1, seconds * RATE, dtype="f4")
        parts = transcription._decode(whisper, samples, np.zeros(len(samples), int), "bn")
        return [part[0] for part in parts]

    return decode


def test_a_script_with_many_tokens_is_never_cut_off(dictated):
    assert dictated(BENGALI[:74], 5) == [BENGALI[:74].strip()]
    parts = dictated(BENGALI, 18)
    assert len(parts) == 2
    assert "".join("".join(parts).split()) == "".join(BENGALI.split())


def test_a_loop_is_stopped(dictated):
    (text,) = dictated(" Thanks for watching!" * 200, 5)
    assert 4 <= text.count("Thanks") < 20


def test_the_listed_languages_are_the_models_own(dictated):
    assert _languages("whisper-tiny", FOLDER) == _languages("a folder", FOLDER)


@pytest.mark.parametrize("language", ["yue", "English", "zu"])
def test_a_language_that_the_model_lacks_is_refused_at_once(study, language):
    write_wav(study / "a.wav", speech())
    table = write(study / "table.csv", "subject,audio\n1,a.wav")
    settings = {"participant_only": True, "transcribe": True, "language": language}
    with pytest.raises(evimood.EvimoodError, match=f"corpora.clinic.*no language '{language}'"):
        evimood.add("clinic", table, "table", study=study, **settings)
