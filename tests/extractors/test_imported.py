"""Files of features, as people's programs save them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evimood.errors import DamagedInputError
from evimood.extractors.checking import RowChecker
from evimood.extractors.imported.reading import read_features
from evimood.media.sources import Source
from support.extracting import EXTRACTORS
from support.studies import write

NAN = np.nan
FRAMES = {"time": [0, 0.5], "f0": [1.234, NAN], "hnr": [-2.5, 3]}
VECTOR = {"f0": [1.234], "hnr": [-2.5]}
EMBEDDING = {"embedding": [[0.5, -1], [2, 0.003]]}


def read(path):
    return {name: column.tolist() for name, column in read_features(Source(path)).columns.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time,f0,hnr\n0,1.234,-2.5\n0.5,,3\n", FRAMES),
        ("\ufeffhnr,time,f0\r\n3,0.5,NaN\r\n-2.5,0,1.234\r\n,,\r\n", FRAMES),
        ('"","time","f0","hnr"\n"1",0,1.234,-2.5\n"2",0.5,NA,3\n', FRAMES),
        ('"";"time";"f0";"hnr"\n"1";0;1,234;-2,5\n"2";0,5;NA;3\n', FRAMES),
        ('"time" "f0" "hnr"\n"1" 0 1.234 -2.5\n"2" 0.5 NA 3\n', FRAMES),
        ('"","X","time","f0","hnr"\n"1",1,0,1.234,-2.5\n"2",2,0.5,Inf,3\n', FRAMES),
        ("frame, timestamp, f0, hnr\n1, 0, 1.234, -2.5\n2, 0.5, --undefined--, 3\n", FRAMES),
        ("name;frameTime;f0;hnr\n'a';0;1.234000e+00;-2.5\n'a';0.5;?;3\n", FRAMES),
        ("file,start,f0,hnr\na,0 days 00:00:00,1.234,-2.5\na,0 days 00:00:00.5,,3\n", FRAMES),
        ("Exported by Praat\n\ntime\tf0\thnr\n0\t1.234\t-2.5\n0.5\t\t3\n", FRAMES),
        ("Subject,score,Age,note,f0,hnr\n7,12,40,low mood,1.234,-2.5", VECTOR),
        ('"","x"\n"f0",1.234\n"hnr",-2.5\n', VECTOR),
        ("feature;value\nf0;1,234\nhnr;-2,5\n", VECTOR),
        ("# f0,hnr\n1.234,-2.5\n", VECTOR),
        ("f0\n1,5\n2,5\n", {"f0": [1.5, 2.5]}),
        ("0,1\n1.234,-2.5\n", {"0": [1.234], "1": [-2.5]}),
        ("1.234e+00 -2.5e+00\n", {"0": [1.234], "1": [-2.5]}),
        ("1.5,NA\n2.5,1\n", {"0": [1.5, 2.5], "1": [NAN, 1]}),
        (',text,vector\n0,"Hi, you","[0.5, -1]"\n1,Bye,"[2, 3e-3]"\n', EMBEDDING),
        ('tokens,embedding\n4,"[ 0.5\n -1. ]"\n5,[2. 0.003]\n', EMBEDDING),
        ("word,f0\n[2 s pause],1\ntrue,2\nsad,3\n12,4\nyears,5\n", {"f0": [1, 2, 3, 4, 5]}),
        ('f0,mfcc\n1,"[2, 3]"\n', {"f0": [1], "mfcc_0": [2], "mfcc_1": [3]}),
    ],
)
def test_a_text_file_gives_its_numbers(tmp_path, text, expected):
    np.testing.assert_equal(read(write(tmp_path / "a.csv", text)), expected)


def test_a_parquet_file_gives_its_numbers(tmp_path):
    path = tmp_path / "a.parquet"
    frames = pd.DataFrame(FRAMES, index=[7, 3]).assign(speaker="P", id=4)
    frames.to_parquet(path)
    np.testing.assert_equal(read(path), FRAMES)
    assert set(read_features(Source(path)).unused) == {"speaker", "id", "__index_level_0__"}
    frames.assign(time=pd.to_timedelta(frames.time, "s")).set_index("time").to_parquet(path)
    np.testing.assert_equal(read(path), FRAMES)
    pd.DataFrame(EMBEDDING).to_parquet(path)
    assert read(path) == EMBEDDING
    with pytest.raises(DamagedInputError, match="cut off or corrupt"):
        read(write(path, path.read_bytes()[:-20]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "the file is empty"),
        ("a,b\n", "a header and no values"),
        ("a,b,c\n1.5,2,3\n4.5,5", "row 3 has 2 cells, but the first row has 3"),
        ("a,b\n1.5,2\n2.5,two\n", "row 3: b 'two' is not a number"),
        ('a,b\n"1,234",2.5\n', "could have a decimal or a thousands comma"),
        ("a;b\n1.234;2,5\n", "could have a decimal or a thousands point"),
        ("a,b\n(0.5),1\n0.5,2\n", "row 2: a '.0.5.' is not a number"),
        ("frame,a\n1,2\n2,3\nTotal,5\n", "would pass for a frame"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("subject,a\n1,2\n2,3\n", "names 2 people"),
        ("subject,score,text\n1,2,Low\n", "no column of numbers"),
        ("P1,0.5,0.7\nP1,0.2,0.1\n", "does not name the columns"),
        ("0.5\n0.7\n0.1\n", "does not name the columns"),
        ("time,a\n0,1\n,2\n", "have no time"),
        ("time,a\n0,1\n60000,2\n", "Give seconds"),
        ("embedding\n[0.1 0.2 ... 0.3]\n", "shortened"),
        ('embedding\n"[1, 2]"\n"[1, 2, 3]"\n', "from 2 to 3 numbers"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, expected):
    with pytest.raises(DamagedInputError, match=expected):
        read(write(tmp_path / "a.csv", text))


CELLS = [
    "time",
    "embedding",
    "a",
    "",
    "0",
    "1",
    "1.5",
    "-2,5",
    "NA",
    "[1 2]",
    "[3]",
    '"',
    "#",
    "1e99",
]


@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=3), max_size=4), st.sampled_from(",; \t"))
def test_any_file_is_either_stored_or_called_damaged(tmp_path, rows, separator):
    path = write(tmp_path / "a.csv", "\n".join(map(separator.join, rows)))
    with suppress(DamagedInputError):
        table, checker = read_features(Source(path)), RowChecker(EXTRACTORS["features"], None)
        checker.batch(table.columns)
        assert table.is_blank or checker.summary(table.unused) == table.summary()
