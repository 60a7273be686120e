import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evimood.corpora.problems import Problem
from evimood.corpora.speech import read_speech
from evimood.errors import EvimoodError
from support import miniatures
from support.studies import corpus_at


def by_id(corpus):
    return {recording.recording: recording for recording in corpus.recordings}


def words(recording):
    return [turn.text for turn in read_speech(recording).turns]


@pytest.mark.parametrize("packed", [True, False])
def test_daic_woz(tmp_path, packed):
    people = by_id(corpus_at(miniatures.daic_woz(tmp_path, packed), "daic-woz"))
    splits = {str(p): split for split, ids in miniatures.WOZ_SPLITS.items() for p in ids}
    assert {name: r.split for name, r in people.items()} == splits
    assert (people["905"].score, people["905"].label) == (14, 1)
    assert (people["901"].gender, people["902"].gender) == ("male", "female")
    assert people["409"].label == 1
    assert "contradicts" in people["409"].errata[-1]
    for person in ("373", "451", "487", "901"):
        assert words(people[person]) == [f"um {person} pots"]
        assert read_speech(people[person]).spans == [(2.5, 2.6), (3, 5)]
    assert read_speech(people["318"]).spans[-1] == pytest.approx((37.319917, 39.319917))
    assert isinstance(read_speech(people["440"]).spans, Problem) == packed


@pytest.mark.parametrize("packed", [True, False])
def test_e_daic(tmp_path, packed):
    people = by_id(corpus_at(miniatures.e_daic(tmp_path, packed), "e-daic"))
    assert len(people) == 12
    assert (people["951"].label, people["951"].gender, people["958"].split) == (1, "female", "test")
    assert len(people["951"].errata) == len(people["901"].errata) + 1
    assert people["951"].openface[0].name == "951_OpenFace2.1.0_Pose_gaze_AUs.csv"
    assert words(people["951"]) == ["well, 951 pots on the balcony", "backwards"]
    assert read_speech(people["951"]).spans == [(3, 5)]


@pytest.mark.parametrize(("name", "tasks"), [("avec2013", 1), ("avec2014", 2)])
def test_avec_is_split_by_person_unless_the_official_split_is_named(tmp_path, name, tasks):
    root = miniatures.MINIATURES[name](tmp_path)
    default, official = corpus_at(root, name), corpus_at(root, name, split="official")
    assert len(default.recordings) == 17 * tasks
    assert not default.shares_people_across_splits
    assert {r.split for r in default.recordings} == {"train", "dev", "test"}
    assert official.shares_people_across_splits
    visits = {r.visit: (r.subject, r.score, r.split) for r in official.recordings}
    assert (visits["902_1"], visits["902_2"]) == (("902", 4, "train"), ("902", 26, "test"))


@pytest.mark.parametrize("name", ["cmdc", "modma"])
def test_a_diagnosis_is_named_as_one_unless_the_user_has_other_words(tmp_path, name):
    root = miniatures.MINIATURES[name](tmp_path)
    assert corpus_at(root, name).settings.label_means == "a diagnosis of major depression"
    assert corpus_at(root, name, label_means="mine").settings.label_means == "mine"


def test_cmdc(tmp_path):
    root = miniatures.cmdc(tmp_path)
    answers = by_id(corpus_at(root, "cmdc"))
    assert [name for name, r in answers.items() if r.audio][:2] == ["HC91_Q2", "HC91_Q10"]
    assert (answers["MDD20_Q2"].score, answers["MDD21_Q2"].score) == (18, 27)
    assert answers["MDD21_Q2"].errata
    assert (answers["MDD91_Q2"].score, answers["MDD91_Q2"].label) == (9, 1)  # a diagnosis
    assert [source.name for source in answers["HC92_Q2"].openface] == ["Q2.csv"]
    assert words(answers["HC92_Q2"])[0] == "比如：我有1个朋友。"
    assert by_id(corpus_at(root, "cmdc", scale="phq8"))["MDD20_Q2"].score == 16


def test_eatd_in_both_of_its_layouts(tmp_path):
    root = miniatures.eatd(tmp_path)
    answers = by_id(corpus_at(root, "eatd"))
    first, second = answers["t_901_neutral"], answers["v_901_neutral"]
    assert (first.score, first.label, first.split) == (52.5, 0, "train")
    assert (second.score, second.label, second.split) == (53.75, 1, "test")
    assert first.audio.name == "neutral.wav"
    assert answers["t_902_neutral"].audio is None

    for folder in list(root.iterdir()):
        (folder / "new_label.txt").unlink()
        shutil.move(
            folder, root / {"t": "Data", "v": "ValidationData"}[folder.name[0]] / folder.name[2:]
        )
    moved = by_id(corpus_at(root, "eatd"))
    assert {k: r.score for k, r in moved.items()} == {k: r.score for k, r in answers.items()}


def test_modma(tmp_path):
    answers = by_id(corpus_at(miniatures.modma(tmp_path), "modma"))
    first = answers["02990001_01"]
    assert (first.score, first.label, first.task) == (
        7,
        1,
        "interview",
    )  # a diagnosis, below the cut-off
    assert answers["02990001_19"].task == "passage"
    assert "not a WAV" in answers["02010004_24"].errata[-1]


@pytest.mark.parametrize("name", miniatures.MINIATURES)
def test_the_wrong_folder_is_an_error_and_not_an_empty_corpus(tmp_path, name):
    with pytest.raises(EvimoodError, match=str(tmp_path)):
        corpus_at(tmp_path, name)


def test_mmpsy_has_a_recording_for_each_answer(tmp_path):
    root = miniatures.mmpsy(tmp_path)
    corpus = corpus_at(root, "mmpsy")
    assert corpus.recordings == corpus_at(root / "data" / "wav_select.json", "mmpsy").recordings
    first = [r for r in corpus.recordings if r.subject == "user_9001"]
    assert [r.recording for r in first] == [f"user_9001_wav_{n}" for n in (1, 2, 10)]
    assert {(r.visit, r.score, r.label) for r in first} == {("user_9001", 14, 1)}
    assert words(first[1]) == ["老师：我种了9001盆花。", "很好"]
    assert first[2].text is None


def test_an_impossible_mmpsy_score_is_missing_and_noted(tmp_path):
    file = miniatures.mmpsy(tmp_path) / "data" / "wav_select.json"
    file.write_bytes(file.read_bytes().replace(b'"score": 14', b'"score": 99', 1))
    corpus = corpus_at(file, "mmpsy")
    assert corpus.subjects() - corpus.subjects("score") == {"user_9001"}
    assert "score of user_9001 is outside the scale" in corpus.notes[0]


_KEYS = st.sampled_from(["user_id", "audios", "phq-label", "score", "wav_1.wav"])
_JSON = st.recursive(
    st.none() | st.integers(-1, 30) | st.text("a1 ", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner),
)
_STUDENT = st.fixed_dictionaries(
    {"user_id": st.just("u") | _JSON, "audios": st.just({"a": "b"}) | _JSON, "phq-label": _JSON}
)


@given(_JSON | st.lists(_STUDENT, max_size=2))
def test_any_json_is_read_as_mmpsy_or_refused_by_name(tmp_path, content):
    (file := tmp_path / "wav_select.json").write_text(json.dumps(content))
    try:
        corpus = corpus_at(file, "mmpsy")
    except EvimoodError as error:
        assert "wav_select.json" in str(error)
    else:
        assert all(r.score is None or 0 <= r.score <= 27 for r in corpus.recordings)


def test_pdch(tmp_path):
    root = miniatures.pdch(tmp_path)
    parts = by_id(corpus_at(root, "pdch"))
    assert [(r.subject, r.visit, r.score) for r in list(parts.values())[:4]] == [
        *[("001", "001A", 3)] * 2,
        ("001", "001B", 29),
        ("034", "034A", None),
    ]
    assert words(parts["001A_1"]) == ["我种了001A1盆花"]
    assert read_speech(parts["001A_1"]).spans == [(3, 5)]
    errata = {name: " ".join(part.errata) for name, part in parts.items()}
    assert [name for name in parts if "holds 9" in errata[name]] == ["001B_0"]
    assert [name for name in parts if "no row" in errata[name]] == ["034A_0"]
    assert sum("one subject" in notes for notes in errata.values()) == 3

    shutil.copytree(root / "depression_instances/wav_data/001A", root / "again/1A")
    with pytest.raises(EvimoodError, match="are the same part"):
        corpus_at(root, "pdch")


def test_the_real_mmpsy_and_pdch_are_read_whole(real_data):
    mmpsy, pdch = (corpus_at(real_data / name, name) for name in ("mmpsy", "pdch"))
    assert len(mmpsy.subjects("score")) == 850
    scored = {r.visit: r.score is not None for r in pdch.recordings}
    assert (len(scored), sum(scored.values()), len(pdch.subjects())) == (100, 99, 73)
    spoken = [text for recording in pdch.recordings for text in words(recording)]
    assert len(spoken) > 16_500
    assert not any(re.search(r"\d\d:\d\d-|医生：|,负面,", text) for text in spoken)
