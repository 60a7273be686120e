import numpy as np
import pytest

import evimood
from evimood.errors import EvimoodError
from support import miniatures
from support.media import speech, write_wav
from support.studies import set_params, write


def add_table(study, text, name="own", **settings):
    return evimood.add(name, write(study / f"{name}.csv", text), "table", study=study, **settings)


def test_identical_media_under_two_subjects_stops_the_run(study):
    for name, number in ("a", 1), ("b", 2), ("c", 1):
        write_wav(study / f"{name}.wav", speech(number))
    with pytest.raises(EvimoodError, match=r"a.wav \(own, subject 1\) is identical to .*c.wav"):
        add_table(study, "subject,audio\n1,a.wav\n2,b.wav\n3,c.wav", participant_only=True)


def test_two_people_may_share_a_file_by_channel(study):
    write_wav(study / "a.wav", np.c_[speech(1)[:9000], speech(2)[:9000]])
    assert "2 subjects" in add_table(study, "subject,audio,channel\n1,a.wav,left\n2,a.wav,2")[0]


def test_corpora_that_share_people_are_never_in_one_order(study, tmp_path):
    evimood.add("woz", miniatures.daic_woz(tmp_path / "woz"), "daic-woz", study=study)
    said = evimood.add("ext", miniatures.e_daic(tmp_path / "ext"), "e-daic", study=study)
    assert "shares people with woz" in said[-1]
    set_params(study, {"sequential.orders.main": ["woz", "ext"]})
    with pytest.raises(EvimoodError, match="ext and woz share 3 people"):
        evimood.check(study)


def test_a_subject_in_two_official_splits_stops_the_run(study, tmp_path):
    root = miniatures.e_daic(tmp_path / "ext")
    with (root / "labels" / "test_split.csv").open("a") as file:
        file.write("\n951,male,1,14,0,")
    with pytest.raises(EvimoodError, match="subject 951 is in test and train"):
        evimood.add("ext", root, "e-daic", study=study)


@pytest.mark.parametrize(
    ("name", "transcript"),
    [("a.txt", "Interviewer: Hello?\nParticipant: Hi."), ("a.csv", "start,end,text\n0,1,Hi.")],
)
def test_audio_with_no_speaker_turns_is_refused_until_declared(study, name, transcript):
    write_wav(study / "a.wav", speech())
    write(study / name, transcript)
    before, table = (study / "params.yaml").read_text(), f"subject,audio,transcript\n1,a.wav,{name}"
    with pytest.raises(EvimoodError, match="--participant-only"):
        add_table(study, table)
    assert (study / "params.yaml").read_text() == before
    add_table(study, table, participant_only=True)


def test_several_unnamed_speakers_stop_the_run_even_when_declared(study):
    write(study / "a.csv", "speaker,text\nKim,Hello?\nAnn,Hi.")
    with pytest.raises(EvimoodError, match="'Ann', 'Kim'"):
        add_table(study, "subject,transcript\n1,a.csv", participant_only=True)
    add_table(study, "subject,transcript,speaker\n1,a.csv,Ann")
