"""Real consultations and posts. These skip without the data."""

import re

import pandas as pd

from evimood.corpora.manifest import Recording
from evimood.corpora.speech import read_speech
from evimood.media.participant import Selection
from evimood.media.sources import Source


def test_every_word_of_the_patient_is_kept_and_none_of_the_doctor(real_data):
    def characters(texts):
        return "".join(re.findall(r"[\u4e00-\u9fff]", "".join(texts).replace("患者：", "")))

    files = sorted(real_data.glob("pdch/*/wav_data/*/*.txt"))
    assert len(files) == 167
    for file in files:
        # From each label to the next line of times.
        said = re.findall(r"^患者：(.*?)(?=^\d+:\d+-|\Z)", file.read_text("utf-8"), re.M | re.S)
        recording = Recording(*"aaa", transcript=Source(file), selection=Selection(("患者",)))
        kept = [turn.text for turn in read_speech(recording).turns]
        assert characters(kept) == characters(part.partition("\n医生：")[0] for part in said), file


def test_posts_are_kept_whole(real_data):
    posts = pd.concat(map(pd.read_csv, (real_data / "text").glob("*.csv"))).text
    assert len(posts) == 2400
    for post in posts:
        assert [turn.text for turn in read_speech(Recording(*"aaa", text=post)).turns] == [
            post.strip()
        ]
