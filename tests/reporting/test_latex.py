"""The exports, through pdfLaTeX and BibTeX."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

import evimood
from evimood.reporting.blocks import Column, Heading, Table, text
from evimood.reporting.escaping import latex_text
from evimood.reporting.exports import export
from evimood.runtime.code import PACKAGE
from support.studies import TINY_TRAINING, command, repro, set_params, write

AWKWARD = [
    r"\input{x} 100% & $5 #1 a_b ~ ^ <|> `code` \par",
    "[optional] *starred",
    "“double” ‘single’ – — … a\u00a0b\u2009c --flag",
    "Spearman’s ρ, λ and Δ, R² 10⁻³ CO₂, ≥ ≤ ≈ ≠ ± × → −1 37° 5 µs",
    "Zoë Ångström, Łódź, ąðþ, «ß», e\u0301",
    "抑郁 বিষণ্ণতা اكتئاب Депрессия κατάθλιψη 😀",
    "two\n\nlines\twith\0control\x0c\x1b\x85signs\u200b\ufeff",
]


@pytest.fixture(scope="module", autouse=True)
def tex_is_installed():
    if not all(map(shutil.which, ("pdflatex", "bibtex", "kpsewhich"))):
        pytest.skip("TeX is not installed")
    if subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode:
        pytest.skip("TeX has no booktabs")


def compiled(folder, body):
    """The last run's log."""
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,longtable}"
    write(folder / "main.tex", f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n")
    options = ("-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "-draftmode")
    for run in range(3):
        result = subprocess.run(["pdflatex", *options, "main"], cwd=folder, capture_output=True)
        log = (folder / "main.log").read_text(encoding="utf-8", errors="replace")
        assert result.returncode == 0, log[-2000:]
        if run == 0 and r"\bibliography" in body:
            assert "Warning" not in command(folder, "bibtex", "main")
    assert not re.findall(".*(?:Missing character|LaTeX Warning).*", log)
    return log


def every_table(folder):
    names = sorted(file.stem for file in folder.glob("tables/*.tex"))
    inputs = (rf"\input{{tables/{name}}} See \ref{{tab:{name}}}.\clearpage" for name in names)
    return "\n".join([r"\listoftables", *inputs])


def test_every_reference_is_complete_enough_for_bibtex(tmp_path):
    shutil.copy(PACKAGE / "reporting" / "references.bib", tmp_path)
    compiled(tmp_path, r"\nocite{*}\bibliographystyle{plain}\bibliography{references}")
    keys = re.findall(r"@\w+\{(\w+)", (tmp_path / "references.bib").read_text())
    typeset = (tmp_path / "main.bbl").read_text()
    assert sorted(re.findall(r"\\bibitem\{(\w+)", typeset)) == sorted(keys)
    assert "arXiv:2604.16579" in typeset


def test_a_whole_report_compiles(study, shared_store):
    set_params(study, {**TINY_TRAINING, "runtime.store": str(shared_store)})
    rows = pd.read_csv(PACKAGE / "study" / "demo" / "interviews-en.csv").drop(columns="video")
    split = rows[:40].assign(split=["train"] * 20 + ["test"] * 20)
    split.to_csv(study / "table.csv", index=False)
    name = "诊所_é"
    evimood.add(name, study / "table.csv", "table", study=study, scale="phq8")
    set_params(study, {"severity.corpora": [name], "sequential.orders.main": [name]})
    repro(study)
    paper = study / "reports" / "paper"
    assert len([*paper.glob("tables/*.tex")]) > 12
    references = r"\bibliographystyle{plain}\bibliography{references}"
    compiled(paper, rf"\input{{methods}}{every_table(paper)}{references}")
    assert r"\bibitem{evidep}" in (paper / "main.bbl").read_text()


def test_any_text_compiles_in_every_layout_of_table(tmp_path):
    blocks = [Heading("抑郁_1", "data-抑郁_1")]
    for n, awkward in enumerate(AWKWARD):
        for layout, cell, rows in (
            ("plain", awkward[:30], 2),
            ("wrapped", f"{awkward} " * 6, 2),
            ("long", awkward[-30:], 45),
        ):
            columns = [text(awkward[:30]), Column("R²")]
            name = f"抑郁_1-{layout}-{n}"
            blocks.append(Table(name, awkward, awkward, columns, [[cell, -1.0]] * rows))
    blocks.append(Table("empty", "Empty", "", [text("Id")], []))
    export(blocks, tmp_path)
    assert "tables/empty.tex" in compiled(tmp_path, every_table(tmp_path)).replace("\n", "")


def test_symbols_become_commands_and_words_stay_words():
    assert latex_text("“ρ ≥\u00a010⁻³”") == r"``$\rho$ $\geq$~10$^{-}$$^{3}$''"
    assert latex_text("κατάθλιψη --all") == "κατάθλιψη -{}-all"
