import csv
import re
from xml.etree.ElementTree import canonicalize

import pytest

from evimood.reporting import figures
from evimood.reporting.blocks import (
    Bullets,
    Card,
    Column,
    Details,
    Figure,
    Heading,
    Paragraph,
    Table,
    count,
    share,
    text,
)
from evimood.reporting.exports import as_latex, export
from evimood.reporting.pages import render
from evimood.statistics.bootstrap import Estimate
from support.browser import checked_page, chromium, settle
from support.studies import write

IDS = ["</script><script>alert(1)", "=1+1", r"\input{x}_%", "**抑郁**"]
ROWS = [[name, -1.5, Estimate(0.5, 0.25, 1.0)] for name in IDS] + [
    [f"p{n}", n, None] for n in range(10_000)
]
TABLE = Table("ids", "Ids", "A caption.", [text("Id"), Column("Length", 1), share("Kept")], ROWS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def written(folder, blocks):
    export(blocks, folder)
    return write(folder / "page.html", render("Test", blocks, {}, ".", folder=folder))


def forest(name, panels=1):
    rows = {f"Method {n}": (n, n - 1, n + 1) for n in range(6)}
    drawn = [figures.forest(f"Panel {n}", rows, "MAE") for n in range(panels)]
    return Figure(name, "Error", "Lower is better. Bars are 95% intervals.", drawn)


def test_ids_stay_text_in_csv_and_latex(tmp_path):
    export([TABLE], tmp_path)
    with (tmp_path / "tables" / "ids.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["Id", "Length", "Kept, %", "Kept, % (low)", "Kept, % (high)", "About"]
    assert rows[1] == ["'=1+1", "-1.5", "50.0", "25.0", "100.0", "Ids"]
    assert rows[-1] == ["p9999", "9999", "", "", "", "Ids"]
    assert r"\textbackslash{}input\{x\}\_\% & $-$1.5 & 50 (25 to 100) \\" in as_latex(TABLE)


def test_a_long_table_is_small_and_can_be_sorted_filtered_and_paged(browser, tmp_path):
    path = written(tmp_path, [TABLE])
    assert path.stat().st_size < 500_000
    with checked_page(browser, path) as page:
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
    assert (
        (tmp_path / "tables" / "same.csv").read_text(encoding="utf-8").endswith("\n100.0,,,Same\n")
    )
    assert "\n100 \\\\" in as_latex(table)


def test_a_wide_latex_table_wraps_its_cells_to_the_line():
    wide = Table("wide", "Wide", "", [text("Item"), text("Answer")], [["1", "many words " * 30]])
    narrow, broad = map(float, re.findall(r"([\d.]+)\\linewidth", as_latex(wide)))
    assert narrow < broad and 0.99 < narrow + broad <= 1
    assert "linewidth" not in as_latex(TABLE)


_SCROLLED_TO_THE_END = """frame => {
    frame.scrollLeft = frame.scrollWidth;
    const { left, width } = frame.getBoundingClientRect();
    const boxes = [...frame.querySelector("tbody tr").cells].map(c => c.getBoundingClientRect());
    const spans = boxes.map(box => [(box.left - left) / width, (box.right - left) / width]);
    return [frame.scrollLeft, spans];
}"""


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ([text("Method")], [["ridge"], ["median"]]),
        ([text("Method"), count("Subjects")], [["ridge", 20], ["ridge", 40]]),
        ([text("Domain"), text("Method")], [["interviews-en", m] for m in ("udil-dd", "pooled")]),
        (
            [text("Method"), text("By"), text("Group")],
            [["Evimood blend", "true severity", group] for group in ("moderately severe", "mild")],
        ),
        ([text("Recording")], [[f"{n}_{'x' * 90}"] for n in range(100)]),
        ([text("Note")], [["A sentence that runs on and on. " * n] for n in (4, 5)]),
    ],
)
def test_a_phone_keeps_the_names_of_rows_in_view(browser, tmp_path, columns, names):
    measures = [Column(f"Measure {n}") for n in range(9)]
    rows = [[*name, *[Estimate(0.5, 0.25, 1.0)] * 9] for name in names]
    blocks = [Details("Fold", [Table("wide", "Wide", "", [*columns, *measures], rows)])]
    with checked_page(browser, written(tmp_path, blocks), 390) as page:
        for control in "summary", "th:last-child":  # sorting draws the rows again
            page.click(control)
            settle(page)
            scrolled, cells = page.locator(".scroll").evaluate(_SCROLLED_TO_THE_END)
            edge = 0
            for left, right in cells[: len(columns)]:
                assert left == pytest.approx(edge, abs=0.005) and right > left + 0.1
                edge = right
            assert scrolled > 200 and edge < 0.61
            assert cells[len(columns)][1] < 0 and cells[-1][0] > edge


def test_every_link_to_an_export_downloads_that_file(browser, tmp_path):
    table = Table("抑郁-error", "Error", "", [text("Id")], [[name] for name in IDS])
    blocks = [Heading("抑郁", "severity-抑郁"), table, forest("抑郁-two", 2), forest("one")]
    path = written(tmp_path, blocks)
    with checked_page(browser, path) as page:
        saved = {}
        for link in page.locator(".files a").all():
            with page.expect_download() as download:
                link.click()
            saved[download.value.suggested_filename] = download.value.path().read_bytes()
        assert page.url == path.as_uri()
    exported = {file.name: file.read_bytes() for file in tmp_path.glob("*/*.*")}
    assert saved.keys() == exported.keys()
    for name, content in exported.items():
        same = canonicalize if name.endswith(".svg") else bytes
        assert same(saved[name]) == same(content), name


def test_a_very_large_export_is_linked_and_not_carried(browser, tmp_path):
    rows = [[f"recording-{n:040}"] for n in range(13_000)]
    path = written(tmp_path, [Table("large", "Large", "", [text("Id")], rows)])
    assert "data-span=" not in path.read_text(encoding="utf-8")
    page = browser.new_page()
    page.goto(path.as_uri())
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_bytes() == (tmp_path / "tables" / "large.csv").read_bytes()


def opened(page):
    return page.locator("details[open] > summary").all_text_contents()


FOLDS = [
    Bullets([("A fold", "#outer"), ("In a fold", "#data-抑郁")]),
    Details("Outer", [Details("Inner", [Heading("抑郁", "data-抑郁"), forest("deep")])], "outer"),
    Details("Other", [Paragraph("Hidden.")], "other"),
]


def test_a_link_opens_the_folds_that_it_leads_into(browser, tmp_path):
    path = written(tmp_path, FOLDS)
    with checked_page(browser, path) as page:
        assert opened(page) == []
        to_fold, into_fold = page.locator("li a").all()
        for _ in range(2):
            to_fold.click()
            settle(page)
            assert opened(page) == ["Outer"]
            page.get_by_text("Outer").click()
        into_fold.click()
        settle(page)
        assert opened(page) == ["Outer", "Inner"]
    page = browser.new_page()
    page.goto(f"{path.as_uri()}#other")
    assert opened(page) == ["Other"]


def test_printing_opens_every_fold_for_as_long_as_it_takes(browser, tmp_path):
    with checked_page(browser, written(tmp_path, FOLDS)) as page:
        page.get_by_text("Other").click()
        page.evaluate(
            "addEventListener('beforeprint', () =>"
            " window.printed = document.querySelectorAll('details[open]').length)"
        )
        page.pdf()
        assert (page.evaluate("printed"), opened(page)) == (3, ["Other"])


def test_two_cards_fit_the_first_screen_with_their_figures_beside_them(browser, tmp_path):
    cards = [Card(name, [Paragraph("A verdict. " * 20)], forest(name)) for name in ("a", "b")]
    with checked_page(browser, written(tmp_path, cards)) as page:
        first, last = (card.bounding_box() for card in page.locator(".card").all())
        assert first["y"] < 110 and last["y"] + last["height"] < 800
        assert page.locator("#a").bounding_box()["x"] > 640
