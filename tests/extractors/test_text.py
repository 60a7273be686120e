import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import paired_cosine_distances
from transformers import AutoModel, BertTokenizer

from evimood.errors import EvimoodError
from evimood.extractors.recipes import require_same_recipes
from evimood.extractors.requests import Input
from evimood.extractors.sentences import split_sentences
from evimood.runtime.weights import MBERT, weights_folder
from evimood.study.creating import DEMO
from support.extracting import DEFAULTS, MIXED, RECIPES, recipes_of, run

SENTENCES = ["I can't sleep at Café Zoë.", "我最近很累。", "أشعر بالحزن اليوم؟", "আমি ভালো আছি।"]


def embed(*texts, study=DEFAULTS):
    inputs = (Input(lines=((None, text),)) for text in texts)
    return [rows for rows, _ in run("text", *inputs, study=study)]


def test_it_matches_transformers_called_directly():
    (rows,) = embed(" ".join(SENTENCES))
    folder = weights_folder() / MBERT.folder
    tokenizer = BertTokenizer.from_pretrained(folder, do_lower_case=False)
    model = AutoModel.from_pretrained(folder)
    for sentence, embedding in zip(SENTENCES, rows.embedding, strict=True):
        with torch.no_grad():
            states = model(**tokenizer(sentence, return_tensors="pt")).last_hidden_state
        np.testing.assert_allclose(embedding, states[0].mean(dim=0), atol=1e-4)
    assert rows.time.isna().all()


def test_mixed_precision_keeps_what_tells_sentences_apart_but_is_another_recipe():
    text = " ".join([*SENTENCES, *pd.read_csv(DEMO / "letters-de.csv").text[:6]])
    exact, quick = (np.stack(embed(text, study=s)[0].embedding) for s in (DEFAULTS, MIXED))
    centre = exact.mean(axis=0)
    assert 0 < paired_cosine_distances(exact - centre, quick - centre).max() < 0.01
    with pytest.raises(EvimoodError, match="differ from these in precision"):
        require_same_recipes({"text": RECIPES["text"]}, recipes_of(MIXED))


@pytest.mark.parametrize("study", [DEFAULTS, MIXED])
def test_a_sentence_does_not_depend_on_its_batch(study):
    texts = [*SENTENCES, *("好" * n for n in range(1, 9))]
    for text, among_others in zip(texts, embed(*texts, study=study), strict=True):
        (alone,) = embed(text, study=study)
        np.testing.assert_allclose(alone.embedding[0], among_others.embedding[0], atol=1e-5)


def test_long_text_is_split_and_never_cut_off():
    (rows,) = embed("好" * 600)
    assert rows.tokens.tolist() == [302, 302]


def test_turns_keep_their_times_and_no_words_is_no_row():
    timed, blank = run("text", Input(lines=((1.5, "Yes. No."), (9.0, "Maybe"))), Input())
    assert timed[0].time.tolist() == [1.5, 1.5, 9.0]
    assert (len(blank[0]), blank[1].status) == (0, "empty")


def test_text_that_mbert_cannot_read_fails_and_the_rest_go_on():
    texts = ["ዛሬ በጣም ደክሞኛል።", "ថ្ងៃនេះខ្ញុំហត់ណាស់។ OK.", "😢😢", "So tired 😢😢", "I am so very ደክሞኛል"]
    outcomes = [outcome for _, outcome in run("text", *(Input(lines=((0, t),)) for t in texts))]
    assert [outcome.status for outcome in outcomes] == ["failed"] * 3 + ["ok"] * 2
    assert outcomes[0].reason.startswith("the text encoder has no token for 100% of the text")
    assert [outcome.reason for outcome in outcomes[3:]] == [
        None,
        "the text encoder has no token for 36% of the text",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'It cost 3.5 euros. "Why?" ... Who knows',
            ["It cost 3.5 euros.", '"Why?" ...', "Who knows"],
        ),
        ("I don’t — “no”…", ['I don\'t - "no"...']),
        ("很累！真的吗？嗯", ["很累！", "真的吗？", "嗯"]),
        (
            "I saw Dr. Lind at 9 a.m. on Friday. Fine.",
            ["I saw Dr. Lind at 9 a.m. on Friday.", "Fine."],
        ),
        ("I woke at 4 a.m. It was dark.", ["I woke at 4 a.m.", "It was dark."]),
        ("one\r\n\r\ntwo ", ["one", "two"]),
    ],
)
def test_sentences(text, expected):
    assert split_sentences(text) == expected


@given(st.text('ab好 .!?。"\n\r\t।🙂'))
def test_splitting_loses_no_character(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())
