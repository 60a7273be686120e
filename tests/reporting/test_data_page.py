from dataclasses import replace

import numpy as np
import pandas as pd

import evimood
from evimood.extraction.published import Features
from evimood.reporting.data import CorpusReport
from evimood.reporting.pages import render
from support.browser import checked_page, chromium
from support.features import people, planted_features
from support.media import demo_video, shot, side_by_side, silence, speech, write_video, write_wav
from support.studies import repro, set_params, write


def page_of(folder, severity=None, **changes):
    recordings = [replace(r, synthetic=False, **changes) for r in people(12)]
    features = planted_features(folder / "posts", recordings, ["text"], severity)
    blocks = list(CorpusReport(features).blocks())
    return render("Data", blocks, {}, ".").partition("<main>")[2].partition("</main>")[0]


def test_a_corpus_with_no_gender_says_so_and_has_nothing_by_gender(tmp_path):
    page = page_of(tmp_path / "without", gender=None)
    assert "Fairness by gender was not checked" in page and "corpora.posts.columns.gender" in page
    assert "<strong>Scores.</strong>" in page and "Scores by" not in page
    page = page_of(tmp_path / "with")
    assert "Scores by gender" in page and "not checked" not in page


def test_posts_with_an_undefined_label_are_neither_recordings_nor_depressed(tmp_path):
    expressed = {recording.recording: recording.score for recording in people(12)}
    page = page_of(tmp_path, expressed, video=None, score=None).replace("data-posts-recordings", "")
    assert "Each text" in page and "Label 1, %" in page and "corpora.posts.label_means" in page
    words = page.lower().replace("nothing here is a diagnosis", "")
    assert not [word for word in ("recording", "speech", "depress", "diagnos") if word in words]


def test_the_pages_give_each_troubled_recording_its_reason_and_remedy(study):
    write(study / "cut.mp4", demo_video(1).read_bytes()[:6000])
    write_wav(study / "brief.wav", np.r_[silence(1), speech()[8000:20000], silence(1)])
    pair = side_by_side(shot(2, 30, x=-160, scale=1.2), shot(3, 30, x=160))
    write_video(study / "pair.mkv", pair, sound=speech(2))
    rows = ["cut,,cut.mp4", "brief,brief.wav,", "pair,,pair.mkv"]
    rows += [f"fine{n},,{demo_video(n)}" for n in range(4, 7)]
    lines = [f"{row},{3 * n},{('female', 'male')[n % 2]}" for n, row in enumerate(rows)]
    table = write(study / "table.csv", "\n".join(["subject,audio,video,score,gender", *lines]))
    evimood.add("clinic", table, "table", scale="phq9", participant_only=True, study=study)
    set_params(study, {"corpora.clinic.kinds": ["voice", "face"]})
    set_params(study, {"corpora.clinic.check_voices": False})  # the demo's people share voices

    said = repro(study)
    assert "To check in clinic: 2 doubtful." in said and "brief (doubtful)" in said
    quality = pd.read_parquet(study / "features/clinic/quality.parquet")
    assert (
        "`predict` needs 1.5" in quality.set_index(["recording", "kind"]).reason["brief", "voice"]
    )

    advice = {
        "cut": ("failed", "cut.mp4: it is not audio or video", "Copy or export it again"),
        "brief": ("doubtful", "s of speech", "remove it from the corpus"),
        "pair": ("doubtful", "more than one person is seen", "name a face_region"),
    }
    report = CorpusReport(Features(study / "features" / "clinic"))
    (count,), named = report.concerns, report.troubled_examples
    assert count == "Of 6 recordings, 1 failed and 2 are doubtful."
    assert len(named) == len(advice)
    for name, words in advice.items():
        (sentence,) = (sentence for sentence in named if f"Recording {name} " in sentence)
        assert all(part in sentence for part in words)
    with chromium() as browser:
        for width in 1280, 390:
            with checked_page(browser, study / "reports" / "index.html", width) as page:
                shown = page.locator("main").text_content()
                assert all(sentence.replace("`", "") in shown for sentence in (count, *named))
            with checked_page(browser, study / "reports" / "data.html", width) as page:
                shown = page.locator("main").inner_text()
                assert count in shown and "Scores by gender" in shown and "Female" in shown
                rows = page.locator("#data-clinic-exclusions tbody tr").all_inner_texts()
                for name, words in advice.items():
                    assert any(all(part in row for part in (name, *words)) for row in rows)
