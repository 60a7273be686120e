import pytest
from ruamel.yaml import YAML

import evimood
from evimood.extractors.face.columns import DESCRIPTORS
from evimood.study.creating import template_files
from evimood.study.refreshing import RELEASED_PIPELINE, refresh
from support.miniatures import face_file
from support.studies import command, repro, stages_run, write


@pytest.fixture
def released(study):
    write(study / "dvc.yaml", RELEASED_PIPELINE.read_text())
    rules = (study / ".gitignore").read_text().replace("!/models.dvc\n", "")
    write(study / ".gitignore", rules + "!/mine.txt")
    return study


def test_the_released_pipeline_works_before_and_after_and_nothing_is_extracted_twice(released):
    write(released / "face.csv", face_file(DESCRIPTORS, 1))
    table = write(released / "table.csv", "subject,openface\n1,face.csv")
    evimood.add("clinic", table, "table", study=released)
    said = repro(released)
    assert "1 extracted, 0 reused" in said
    assert "`evimood refresh`" in said
    assert stages_run(repro(released)) == {"scan"}

    command(released, "evimood", "refresh")
    assert (released / "dvc.yaml").read_text() == template_files()["dvc.yaml"].read_text()
    assert (released / ".gitignore").read_text().endswith("!/mine.txt\n!/models.dvc\n")
    assert "0 extracted, 1 reused" in repro(released)
    assert command(released, "dvc", "status").split() == ["scan:", "always", "changed"]
    assert refresh(released) == ["dvc.yaml is up to date."]


def test_edits_are_carried_over_and_the_rest_are_named(released):
    edited = (
        RELEASED_PIPELINE.read_text()
        .replace("cmd: evimood stage extract", "cmd: nice evimood stage extract")
        .replace("- features: {cache: false,", "- features: {cache: true,")
        .replace("  severity:\n", "  severity:\n    frozen: true\n")
        .replace("      - models/sequential\n", "      - models/sequential\n      - notes.md\n")
    ) + "  mine:\n    cmd: Rscript mine.R  # for figure 2\n    deps: [features]\nplots: [a.csv]\n"
    write(released / "dvc.yaml", edited)
    assert "your change to stages.extract.outs" in refresh(released)[-1]
    assert (released / "dvc.yaml.old").read_text() == edited
    text = (released / "dvc.yaml").read_text()
    assert "# for figure 2" in text
    assert text.count("persist: true, push: false") == 1  # still the one place to opt in
    pipeline = YAML(typ="safe").load(text)
    stages = pipeline["stages"]
    assert stages["extract"]["do"]["cmd"] == "nice evimood stage extract ${key}"
    assert stages["severity"]["frozen"]
    assert stages["report"]["deps"][-1] == "notes.md"
    assert (stages["mine"]["deps"], pipeline["plots"]) == (["features"], ["a.csv"])
    assert "mine" in command(released, "dvc", "stage", "list")
