import re
import runpy
from pathlib import Path

import pytest
from pydantic import BaseModel
from ruamel.yaml import YAML

from evimood.errors import EvimoodError
from evimood.settings.params import Params, load_params
from evimood.study.creating import template_files
from support.studies import write

TABLE = "corpora:\n  lab: {format: table, path: a.csv%s}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("severty: {}", "severty: unknown key. Did you mean 'severity'?"),
        (
            "severity: {training: {update: 5}}",
            "severity.training.update: unknown key. Did you mean 'updates'?",
        ),
        ("severity: {updates: 5}", "Did you mean severity.training.updates or"),
        (
            "severity: {folds: 1}",
            "severity.folds: found 1, expected greater than 1. The default is 5.",
        ),
        ("severity: {folds: true}", "severity.folds: found True"),
        ("severity: {coverage: 90}", "severity.coverage: found 90, expected less than 1"),
        ("severity: {coverage: .nan}", "severity.coverage"),
        ("severity: {seeds: 3}", "severity.seeds: found 3, expected a list"),
        ("severity: {seeds: [1, 1]}", "'1' is listed twice"),
        ("severity: {modalities: []}", "severity.modalities"),
        ("severity: {network: {width: 30}}", "Make width a multiple of heads"),
        (
            "runtime: {workers: 0}",
            "runtime.workers: found 0, expected greater than or equal to 1 or 'auto'",
        ),
        (
            "corpora: {lab: {format: eatt, path: a}}",
            "corpora.lab.format: 'eatt' is not allowed. Did you mean 'eatd'?",
        ),
        ("corpora: {lab: {format: eatd}}", "corpora.lab.path: this key is required"),
        ("corpora: {../up: {format: eatd, path: a}}", "cannot name a folder"),
        (TABLE % ", scale: phq-9", "Did you mean 'phq9'?"),
        (TABLE % ", scael: phq9", "corpora.lab.scael: unknown key. Did you mean 'scale'?"),
        (
            TABLE % ", items: {colums: [a]}",
            "corpora.lab.items.colums: unknown key. Did you mean 'columns'?",
        ),
        (TABLE % ", columns: {subjcet: id}", "Did you mean 'subject'?"),
        (
            TABLE % "" + "severity: {corpora: [lba]}",
            "severity.corpora: 'lba' is not under corpora. Did you mean 'lab'?",
        ),
        ("severity: {}\nseverity: {}", "line 2"),
        ("severity:\n\tfolds: 3", "line 2"),
        ("[1, 2]", "expected a section"),
    ],
)
def test_a_fault_is_refused_by_name_with_a_suggestion(tmp_path, text, expected):
    with pytest.raises(EvimoodError, match=re.escape(expected)):
        load_params(write(tmp_path / "params.yaml", text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_blank_sections_and_windows_files_are_read(tmp_path, encoding):
    text = "corpora:\r\nseverity:\r\n  training:\r\n    learning_rate: 1e-4\r\n"
    params = load_params(write(tmp_path / "params.yaml", text.encode(encoding)))
    assert params.severity.training.learning_rate == 0.0001


def test_the_template_states_every_setting_at_its_default():
    def keys(section, written):
        assert set(written) == set(type(section).model_fields)
        for name, value in section:
            if isinstance(value, BaseModel):
                keys(value, written[name])

    template = template_files()["params.yaml"]
    assert load_params(template).model_dump_json() == Params().model_dump_json()
    keys(Params(), YAML(typ="safe").load(template))


def test_the_settings_page_is_current_and_explains_every_key():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "settings_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert "|  |\n" not in script["page"]()
