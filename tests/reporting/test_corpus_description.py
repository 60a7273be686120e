from dataclasses import replace
from pathlib import Path

import pytest

from evimood.corpora.manifest import Corpus
from evimood.extraction.published import Features
from evimood.extraction.publishing import write_features
from evimood.media.sources import Source
from evimood.reporting.data import CorpusReport
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import parse_scale
from support.features import people

POSTS = {"video": None, "score": None, "gender": None}


def report_of(folder, scale=None, label_means=None, visits=1, **changes):
    recordings = [replace(r, synthetic=False, **changes) for r in people(12, visits)]
    settings = CorpusSettings(format="table", path="unused", label_means=label_means)
    corpus = Corpus("clinic", settings, scale and parse_scale(scale), recordings, [], None)
    write_features(corpus, {}, {}, {}, folder / "clinic", {})
    return CorpusReport(Features(folder / "clinic"))


def test_a_questionnaire_is_explained(tmp_path):
    report = report_of(tmp_path, "phq8", visits=2)
    assert report.description == (
        "Video and transcripts from 12 people, at 24 visits in all. The outcome is the PHQ-8, a "
        "depression questionnaire that people fill in themselves, scored from 0 to 24, where 10 "
        "or more counts as depressed."
    )
    assert (report.noun, report.has_gender) == ("recording", True)
    assert report.features.label_meaning == "PHQ-8 of 10 or more"


def test_posts_are_texts_and_their_label_has_no_meaning_until_it_is_given(tmp_path):
    report = report_of(tmp_path / "a", **POSTS)
    assert (report.noun, report.has_gender, report.features.label_meaning) == ("text", False, None)
    assert report.description.startswith("Texts from 12 people. The outcome is a label")
    assert "`corpora.clinic.label_means`" in report.description
    defined = report_of(tmp_path / "b", label_means="a post about stress", **POSTS)
    assert defined.description.endswith("where 1 means a post about stress.")


@pytest.mark.parametrize(
    ("scale", "words"),
    [("hamd17", "a clinician rates"), ("0-100", "0 to 100, and Evimood was not told what it")],
)
def test_labels_that_do_not_follow_a_cut_off_are_not_explained_by_it(tmp_path, scale, words):
    report = report_of(tmp_path, scale, video=None, text=None, audio=Source("unused"), label=1)
    assert report.description.startswith("Sound from") and words in report.description
    assert report.features.label_meaning is None


def test_a_released_folder_is_described():
    folder = Path(__file__).parents[1] / "formats" / "version-1" / "features"
    assert "The outcome is the PHQ-8" in CorpusReport(Features(folder)).description
