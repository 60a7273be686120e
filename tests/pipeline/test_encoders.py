"""A study with its own text and speech encoders, from the recordings to `predict`."""

import pandas as pd
import pytest

import evimood
from evimood.errors import EvimoodError
from support.encoders import declare, speech_encoder, text_encoder
from support.media import write_wav
from support.miniatures import voice_of
from support.studies import TINY_TRAINING, set_params, write


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = evimood.init(tmp_path_factory.mktemp("encoders"))
    declare(text_encoder(folder / "encoders" / "words"), {"pooling_mode": "max"})
    speech_encoder(folder / "encoders" / "sound", "hubert")
    rows = [
        {
            "subject": person,
            "score": 3 + person % 2 * 12,
            "audio": write_wav(folder / "data" / f"{person}.wav", voice_of(person, 3)),
            "text": f"I have {person} pots. They grow.\n" + ("So low." if person % 2 else "Good."),
        }
        for person in range(24)
    ]
    pd.DataFrame(rows).to_csv(table := folder / "data" / "visits.csv", index=False)
    text = {"model": "encoders/words", "keep_tokens": True}
    set_params(folder, {"features.text": text, "features.speech.model": "encoders/sound"})
    keys = {"participant_only": True, "check_voices": False, "kinds": ["speech", "text"]}
    evimood.add("clinic", table, "table", study=folder, scale="phq9", **keys)
    sequential = {"sequential.orders": {"main": ["clinic"]}, "sequential.top_layers": 1}
    set_params(folder, TINY_TRAINING | sequential)
    evimood.run(folder)
    return folder


def test_both_kinds_reach_the_models_and_the_report(study):
    text = pd.read_parquet(study / "features/clinic/text").query("recording == recording[0]")
    assert text.turn.tolist() == [0, 0, 1]
    severity = pd.read_parquet(study / "models/severity/clinic/predictions.parquet")
    assert {"ridge/speech", "ridge/text"} <= set(severity.method)
    sequential = pd.read_parquet(study / "models/sequential/main/predictions.parquet")
    assert "udil-dd/encoder" in set(sequential.method)
    page = (study / "reports/index.html").read_text(encoding="utf-8")
    assert "layer 2 of HuBERT" in page
    assert "with max pooling" in page


def test_predict_takes_a_folder_only_from_the_users_own_settings(study, tmp_path):
    model = study / "models/severity/clinic/model"
    files = [study / "data/1.wav", write(tmp_path / "1.txt", "I have 1 pots. They grow.\nSo low.")]
    with pytest.raises(EvimoodError, match=r"Set features.speech.model to a copy of the folder"):
        evimood.predict(model, files)
    (answer,) = evimood.predict(model, files, params=study / "params.yaml")
    assert set(answer.contributions) == {"speech", "text"}
