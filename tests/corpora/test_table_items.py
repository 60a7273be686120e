import re

import pytest

from evimood.errors import EvimoodError
from evimood.settings.corpora import ItemSettings
from evimood.settings.scales import SCALES
from support.studies import corpus_at, write

SDS_REVERSED = [2, 5, 6, 11, 12, 14, 16, 17, 18, 20]
HAMD_HIGHEST = [4, 4, 4, 2, 2, 2, 4, 4, 4, 4, 4, 2, 2, 2, 4, 2, 2]


def scored(folder, scale, answers, /, missing_codes=(), **items):
    columns = [f"q{number}" for number in range(1, len(answers[0]) + 1)]
    rows = [["subject", "text", *columns], *([f"P{n}", "x", *row] for n, row in enumerate(answers))]
    path = write(folder / "items.csv", "\n".join(",".join(map(str, row)) for row in rows))
    corpus = corpus_at(
        path, scale=scale, items={"columns": columns, **items}, missing_codes=missing_codes
    )
    return [recording.score for recording in corpus.recordings], " ".join(corpus.notes)


def sds_as_given(points):
    return [5 - points if number in SDS_REVERSED else points for number in range(1, 21)]


@pytest.mark.parametrize(
    ("scale", "answers", "items", "scores"),
    [
        ("phq9", [[1] * 9, [2] * 9], {"lowest": 1, "highest": 4}, [0, 9]),
        ("phq9", [[1] * 9, [4] * 9], {"lowest": 1}, [0, 27]),
        ("phq9", [[1] * 9, [4] * 9], {"highest": 4}, [0, 27]),
        ("phq8", [[2] * 7 + [""], [2] * 6 + ["", ""]], {"lowest": 1, "most_missing": 1}, [8, None]),
        ("phq9", [["Several days"] * 8 + ["3 - Nearly every day"]], {}, [11]),
        ("phq9", [["Not at all"] * 9], {"lowest": 1, "highest": 4}, [0]),
        ("phq8", [["nunca"] * 7 + ["A veces"]], {"answers": {"Nunca": 0, "A veces": 1}}, [1]),
        ("bdi2", [[0] * 15 + ["1a", 0, "3b", 0, 0, 0]], {}, [4]),
        ("sds", [[3] * 8 + [2] * 12, [1] * 20, [4] * 20], {"reverse": []}, [60, 25, 100]),
        ("sds", [[0] * 20, [3] * 20], {"lowest": 0, "reverse": []}, [25, 100]),
        ("sds", [sds_as_given(4)], {"reverse": [f"q{n}" for n in SDS_REVERSED]}, [100]),
        ("hamd17", [HAMD_HIGHEST, [0] * 17], {}, [52, 0]),
        ("hamd17", [HAMD_HIGHEST], {"lowest": 0, "highest": 4}, [52]),
        ("hamd17", [[n + 1 for n in HAMD_HIGHEST]], {"lowest": 1}, [52]),
        ("hamd17", [sorted(HAMD_HIGHEST)], {"lowest": 0, "highest": sorted(HAMD_HIGHEST)}, [52]),
        ("hamd17", [[*HAMD_HIGHEST[:-1], ""]], {"lowest": 0, "most_missing": 1}, [52]),
        ("10-50", [[2] * 10], {"lowest": 1, "highest": 5}, [20]),
        ("0-40", [[2] * 10], {"lowest": 1, "highest": 5}, [10]),
        ("0-6", [[4, 1]], {"lowest": 0, "highest": [4, 2]}, [5]),
    ],
)
def test_items_give_the_scales_score(tmp_path, scale, answers, items, scores):
    assert scored(tmp_path, scale, answers, **items) == (scores, "")


@pytest.mark.parametrize(
    ("scale", "answers", "items", "expected"),
    [
        ("phq8", [[1] * 9], {}, "lists 9 items, but PHQ-8 has 8"),
        ("phq9", [[3, 3]], {}, "lists 2 items, but PHQ-9 has 9"),
        ("phq9", [[1] * 9], {"lowest": 0, "highest": 4}, "items from 0 to 4 do not fit PHQ-9"),
        ("phq9", [[1] * 9], {"highest": 5}, "items from 0 to 5 do not fit PHQ-9"),
        ("phq9", [[1] * 8 + [4]], {}, "row 2: q9 '4' is outside this item's range, 0 to 3"),
        ("phq9", [["Often"] * 9], {}, "row 2: q1 'Often' is neither a number nor a known answer"),
        ("sds", [[0] * 20], {}, "q1 '0' is outside this item's range, 1 to 4"),
        ("sds", [["Some"] * 20], {"answers": {"Some": 2}}, "do not look reversed"),
        ("sds", [sds_as_given(n) for n in (1, 1, 2, 3, 4)], {}, "[q2, q5, q6, q11, q12,"),
        ("hamd17", [[3] * 17], {}, "q4 '3' is outside this item's range, 0 to 2"),
        ("0-60", [[1] * 10], {}, "add up to between 0 and 30, but the scale is 0 to 60"),
        ("20-80", [[1] * 20], {}, "add up to between 0 and 60, but the scale is 20 to 80"),
    ],
)
def test_items_that_do_not_fit_are_refused(tmp_path, scale, answers, items, expected):
    with pytest.raises(EvimoodError, match=re.escape(expected)) as caught:
        scored(tmp_path, scale, answers, **items)
    assert "items.csv" in str(caught.value)


def test_a_default_that_the_answers_do_not_confirm_is_stated(tmp_path):
    scores, notes = scored(tmp_path, "phq9", [[1] * 9, [2] * 9])
    assert scores == [9, 18]
    assert "counted from 0, but no answer is 0" in notes
    scores, notes = scored(tmp_path, "sds", [[3] * 8 + [2] * 12])
    assert scores == [60]
    assert "counted from 1, but no answer is 4" in notes
    assert "taken to be reversed already" in notes


def test_a_code_blanks_an_item_and_never_a_total(tmp_path):
    answers = [[1] * 9, [9] + [0] * 8, ["NASK"] + [2] * 8]
    assert scored(tmp_path, "phq9", answers, [9, "NASK"])[0] == [9, None, None]
    assert scored(tmp_path, "phq9", answers, [9, "NASK"], most_missing=1)[0] == [9, 0, 18]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({"highest": [1, 2, 3]}, "3 numbers for 2 columns"), ({"reverse": "c"}, "'c' is not in")],
)
def test_lists_must_fit_the_columns(keys, expected):
    with pytest.raises(ValueError, match=expected):
        ItemSettings(columns=["a", "b"], **keys)


@pytest.mark.parametrize("name", SCALES)
def test_each_questionnaire_spans_its_scale(name):
    scale = SCALES[name]
    per_point = 1.25 if name == "sds" else 1
    assert sum(scale.questionnaire.spans) * per_point == scale.high - scale.low
