import numpy as np

import evimood
from support.dialogues import LAYOUTS, dialogue
from support.media import silence, speech, write_wav
from support.studies import repro, write


def test_the_report_says_who_was_kept_and_how_but_names_no_one(study):
    turns = dialogue(("Nora Vale", "Why?"), ("Sam Reed", "I am tired."), (None, "Go on now then."))
    write(study / "a.vtt", LAYOUTS["zoom.vtt"](turns))
    write(study / "b.vtt", LAYOUTS["zoom.vtt"](dialogue(*[("Nora Vale", "Why?")] * 2)))
    write_wav(study / "a.wav", np.r_[silence(3), speech()])
    rows = (
        "subject,audio,transcript,text,speaker\n1,a.wav,a.vtt,,Sam Reed\n2,,b.vtt,,Tom\n3,,,Low.,"
    )
    evimood.add("clinic", write(study / "table.csv", rows), "table", study=study)
    repro(study)
    paper = study / "reports" / "paper"
    assert (paper / "tables/data-clinic-speakers.csv").read_text().splitlines()[1:] == [
        "1,Name 1,other,Left out,1,12.5,2.5,33.3333,clinic",
        "1,Name 2,participant,Kept,3,37.5,2.5,33.3333,clinic",
        "1,No label,unknown,Left out,4,50.0,2.5,33.3333,clinic",
    ]
    for name in "methods.tex", "tables/tripod-ai.csv":
        text = (paper / name).read_text(encoding="utf-8")
        assert "Speech was selected by timed speaker turns (1 recording)." in text
        assert "Text was selected by the speakers' labels (1 recording), or taken whole" in text
        assert "face" not in text
    everything = b"".join(path.read_bytes() for path in (study / "reports").rglob("*.*"))
    assert b"named speaker is not among" in everything
    assert not any(name in everything for name in (b"Nora", b"Reed", b"Tom'"))
