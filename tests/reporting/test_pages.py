import csv
import re

from evimood.reporting.blocks import Column, Table, share, text
from evimood.reporting.exports import as_latex, export
from evimood.reporting.pages import render
from evimood.statistics.bootstrap import Estimate
from support.browser import checked_page, chromium
from support.studies import write

IDS = ["</script><script>alert(1)", "=1+1", r"\input{x}_%", "**抑郁**"]
ROWS = [[name, -1.5, Estimate(0.5, 0.25, 1.0)] for name in IDS] + [
    [f"p{n}", n, None] for n in range(10_000)
]
TABLE = Table("ids", "Ids", "A caption.", [text("Id"), Column("Length", 1), share("Kept")], ROWS)


def test_ids_stay_text_in_csv_and_latex(tmp_path):
    export([TABLE], tmp_path)
    with (tmp_path / "tables" / "ids.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["Id", "Length", "Kept, %", "Kept, % (low)", "Kept, % (high)"]
    assert rows[1] == ["'=1+1", "-1.5", "50.0", "25.0", "100.0"]
    assert rows[-1] == ["p9999", "9999", "", "", ""]
    assert r"\textbackslash{}input\{x\}\_\% & $-$1.5 & 50 (25 to 100) \\" in as_latex(TABLE)


def test_a_long_table_is_small_and_can_be_sorted_filtered_and_paged(tmp_path):
    export([TABLE], tmp_path)
    path = write(tmp_path / "page.html", render("Test", [TABLE], {}, "."))
    assert path.stat().st_size < 500_000
    with chromium() as browser, checked_page(browser, path) as page:
        ids = page.locator("td:first-child")
        assert ids.all_inner_texts()[:4] == IDS
        page.get_by_role("button", name="Length").dblclick()
        assert ids.all_inner_texts()[:2] == ["p9999", "p9998"]
        page.get_by_role("button", name="Next").click()
        assert ids.first.inner_text() == "p9979"
        page.get_by_label("Filter rows").fill("抑郁")
        assert ids.all_inner_texts() == IDS[-1:]


def test_a_figure_that_no_resample_moves_gets_no_interval(tmp_path):
    table = Table("same", "Same", "", [share("Kept")], [[Estimate(1.0, 1.0, 1.0)]])
    export([table], tmp_path)
    assert (tmp_path / "tables" / "same.csv").read_text(encoding="utf-8").endswith("\n100.0,,\n")
    assert "\n100 \\\\" in as_latex(table)


def test_a_wide_latex_table_wraps_its_cells_to_the_line():
    wide = Table("wide", "Wide", "", [text("Item"), text("Answer")], [["1", "many words " * 30]])
    narrow, broad = map(float, re.findall(r"([\d.]+)\\linewidth", as_latex(wide)))
    assert narrow < broad and 0.99 < narrow + broad <= 1
    assert "linewidth" not in as_latex(TABLE)
