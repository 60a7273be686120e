import numpy as np
import pytest

import evimood
from evimood.errors import EvimoodError
from support import miniatures
from support.media import speech, write_wav
from support.studies import set_params, write


def add_table(study, text, name="lab", **settings):
    return evimood.add(name, write(study / f"{name}.csv", text), "table", study=study, **settings)


def test_identical_media_under_two_subjects_stops_the_run(study):
    for name, number in ("a", 1), ("b", 2), ("c", 1):
        write_wav(study / f"{name}.wav", speech(number))
    with pytest.raises(EvimoodError, match=r"a.wav \(lab, subject 1\) is identical to .*c.wav"):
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


def labelled(ids, words):
    return "subject,label,text\n" + "\n".join(f"{i},{n % 2},{words} {n}" for n, i in enumerate(ids))


def test_one_id_is_one_person_across_corpora_unless_declared(study):
    add_table(study, labelled(range(60), "here"), "first")
    said = add_table(study, labelled(range(59, 120), "there"), "second")
    assert "`unrelated_to: [first]` under corpora.second" in said[-1]
    set_params(study, {"sequential.orders.main": ["first", "second"]})
    with pytest.raises(EvimoodError, match=r"share 1 people, such as 59.*unrelated_to"):
        evimood.check(study)
    set_params(study, {"corpora.second.unrelated_to": "first"})
    assert len(evimood.check(study)) == 2


LONG = "I have not slept well since the winter and I do not see my friends any more " * 2


@pytest.mark.parametrize("column", ["text", "transcript"])
@pytest.mark.parametrize("splits", [("train", "test"), ("", "")])
def test_one_long_text_on_both_sides_of_a_split_stops_the_run(study, column, splits):
    def table(first, second, sides):
        texts = {"a.txt": first, "b.txt": second}
        cells = [
            write(study / n, t).name if column == "transcript" else t for n, t in texts.items()
        ]
        return f"subject,split,{column}\n1,{sides[0]},{cells[0]}\n2,{sides[1]},{cells[1]}"

    with pytest.raises(EvimoodError, match=r"text of 1 .* is identical to that of 2"):
        add_table(study, table(LONG, LONG, splits))
    add_table(study, table(LONG, LONG, ("train", "train")), "one-side")
    add_table(study, table("Fine.", "Fine.", splits), "short")


def test_a_passage_that_everyone_reads_is_no_leak(study):
    rows = "\n".join(f"{subject},{LONG}" for subject in range(4))
    assert "4 subjects" in add_table(study, f"subject,text\n{rows}")[0]


def test_one_recording_with_a_wrong_name_costs_only_itself(study):
    write(study / "a.txt", "Kim: Hello?\nAnn: Hi there you.")
    write(study / "b.txt", "Kim: Hello?\nBea: Hi.")
    said = add_table(study, "subject,transcript\n1,a.txt\n2,b.txt", speaker="Ann")
    assert "will fail in 1" in said[1]
    findings = str(evimood.check(study)[0])
    assert "Kim (other, left out) 25% of words; Ann (participant, kept) 75% of words" in findings
    assert "Problem (2): b.txt: the named speaker is not among its speakers" in findings
