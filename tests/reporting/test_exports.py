"""What the files for a paper say of themselves."""

import csv
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from matplotlib import font_manager

from evimood.reporting import figures, fonts
from evimood.reporting.blocks import Card, Column, Details, Figure, Heading, Table, text
from evimood.reporting.exports import export


def table(name, first="Method"):
    return Table(name, "Error", "A caption.", [text(first), Column("MAE")], [["ridge", 1.5]])


def figure(name, panels=1):
    drawn = [figures.forest(name, {name: (2, 1, 3)}, "MAE") for _ in range(panels)]
    return Figure(name, "Error", "", drawn)


def added_cells(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig") as file:
        header, row = csv.reader(file)
    assert (header[1], row[:2]) == ("MAE", ["ridge", "1.5"])
    return header[2:] + row[2:]


def test_each_table_names_the_corpus_or_order_that_it_stands_under(tmp_path):
    blocks = [
        *(Heading("north-2", "severity-north-2"), Heading("Error"), table("plain")),
        Details("More", [table("folded")], "severity-north-2-more"),
        Details("south", [table("own")], "data-south"),
        table("after"),
        *(Heading("Order “main”", "sequential-main"), table("order")),
        *(Heading("A summary", "severity-summary"), table("across"), table("listed", "Corpus")),
        Card("=west", [table("card")]),
    ]
    export(blocks, tmp_path)
    expected = {
        **{name: ["Corpus", "north-2"] for name in ("plain", "folded", "after")},
        "own": ["Corpus", "south"],
        "order": ["Order", "main"],
        "across": ["About", "Error"],
        "listed": [],
        "card": ["About", "'=west"],
    }
    assert {name: added_cells(tmp_path, name) for name in expected} == expected
    assert r"\caption{Corpus north-2: Error. A" in (tmp_path / "tables/folded.tex").read_text()


def test_a_page_about_one_corpus_needs_no_heading_for_it(tmp_path):
    export([Heading("Results", "results"), table("error")], tmp_path, corpus="east")
    assert added_cells(tmp_path, "error") == ["Corpus", "east"]


def test_a_figure_is_written_whole_and_by_panel_with_its_corpus(tmp_path):
    export([Card("A <b> & c", [], figure("one")), figure("five", 5)], tmp_path)
    folder = tmp_path / "figures"
    names = {"one.pdf", "one.svg", "five.pdf", *(f"five-{n}.svg" for n in range(1, 6))}
    assert {file.name for file in folder.iterdir()} == names
    assert ElementTree.parse(folder / "one.svg").findtext("{*}title") == "A <b> & c: Error"
    assert b"/Title (A <b> & c: Error)" in (folder / "one.pdf").read_bytes()
    one, five = (
        re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", (folder / name).read_bytes())
        for name in ("one.pdf", "five.pdf")
    )
    assert float(five[1]) == pytest.approx(3 * float(one[1]))
    assert 1.5 < float(five[2]) / float(one[2]) < 2


def test_numbers_in_a_label_keep_their_digits():
    assert ">p = 0.00123<" in figures.forest("", {"p = 0.00123": 1}, "").svg


def test_baselines_are_grey_and_a_long_label_is_whole():
    name = "Median of the held-out group"
    assert "#777777" not in figures.forest("", {name: 1}, "").svg
    svg = figures.forest("", {name: 1}, "", muted=[name]).svg
    assert name in svg and "#777777" in svg and "#0072b2" not in svg


def test_two_runs_write_the_same_bytes_in_any_script(tmp_path):
    script = """
import pathlib, sys
from evimood.reporting import blocks, exports, figures
for n, name in enumerate(["clinic", "抑郁", "বিষণ্ণতা", "اكتئاب"]):
    panel = figures.lines(name, {name: ([1, 2], [3, 4]), "$b$": ([1], [1])})
    figure = blocks.Figure(str(n), "Error", "", [panel])
    exports.export([figure], pathlib.Path(sys.argv[1]), name)
"""
    runs = []
    for seed in "12":
        command = [sys.executable, "-W", "error::UserWarning", "-c", script, tmp_path / seed]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
        runs.append({file.name: file.read_bytes() for file in (tmp_path / seed).rglob("*.*")})
    assert len(runs[0]) == 8 and runs[0] == runs[1]


def test_a_pdf_takes_a_missing_letter_from_an_installed_font(tmp_path, monkeypatch):
    damaged = tmp_path / "DamagedSans-Regular.ttf"
    damaged.write_text("no font")
    installed = [str(damaged), str(font_manager.findfont("STIXGeneral"))]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: installed)
    for name in "_installed", "_family_with":  # without their caches
        monkeypatch.setattr(fonts, name, getattr(fonts, name).__wrapped__)
    export([figure("error")], tmp_path, corpus="の")
    assert b"STIXGeneral" in (tmp_path / "figures" / "error.pdf").read_bytes()
