"""The HTML report in a real browser."""

import json
import shutil

import pytest

from tests.report import studies
from tests.report.reading import agrees

DESKTOP, TABLET, PHONE = 1366, 740, 375

# Every piece of text must lie within its page, figure and table cell, and clear of all other text.
LAYOUT_FAULTS = """() => {
  const faults = [], boxes = [], walker = document.createTreeWalker(document.body, 4);
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, text = node.data.trim();
    if (!text || parent.closest("svg, style, nav, details")) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    const frame = (parent.closest("td, th, .scroll > *, figure, main")).getBoundingClientRect();
    const isWord = parent.closest("td[class], .heat td, thead") && /^[\\w.,%−]{1,12}$/.test(text);
    if (isWord && range.getClientRects().length > 1)
      faults.push(`broken: ${text}`);
    for (const box of range.getClientRects()) {
      if (parent.closest("pre") || !box.width) continue;
      if (box.left < frame.left - 2 || box.right > frame.right + 2) faults.push(`clipped: ${text}`);
      const inset = box.height / 4;
      boxes.push({text, node, left: box.left + 1, right: box.right - 1,
                  top: box.top + inset, bottom: box.bottom - inset});
    }
  }
  boxes.sort((a, b) => a.top - b.top);
  boxes.forEach((a, i) => {
    for (let b; (b = boxes[++i]) && b.top < a.bottom; )
      if (a.node !== b.node && a.left < b.right && b.left < a.right)
        faults.push(`overlap: ${a.text} | ${b.text}`);
  });
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    context = browser.new_context()

    def open_report(name):
        file = tmp_path / "report.html"
        file.write_text(studies.html(name), encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": DESKTOP, "height": 800})
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto(file.as_uri())
        page.evaluate("document.fonts.ready")
        return page

    yield open_report
    context.close()


def cells(page, rows):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    return page.eval_on_selector_all(rows, script)


def stored(name):
    return json.loads(studies.study(name).result.model_dump_json())


@pytest.mark.parametrize("name", studies.CASES)
def test_no_text_is_clipped_or_overlaps_at_any_width(visit, name):
    page = visit(name)
    for width in (DESKTOP, TABLET, PHONE):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(LAYOUT_FAULTS) == [], width


@pytest.mark.parametrize("name", ["example", "wide", "rings"])
def test_page_one_agrees_with_the_result_and_the_assignments(visit, name):
    page, result = visit(name), stored(name)
    sizes = studies.study(name).assignments["segment"].value_counts()
    assert page.inner_text(".headline") == result["headline"]
    rows = cells(page, ".overview tr[data-segment]")
    for segment, row in zip(result["segments"], rows, strict=True):
        number, words, _, share, size, jaccard = row
        assert int(number) == segment["id"]
        assert words.startswith(segment["label"][:20])
        assert agrees(size, segment["size"]) and agrees(size, sizes[segment["id"]])
        assert agrees(share, segment["share"])
        assert agrees(jaccard, segment["jaccard"])


def test_the_tables_agree_with_the_result(visit):
    page, result = visit("example"), stored("example")
    indices = {row[0]: row[1] for row in cells(page, ".indices tbody tr")}
    assert agrees(indices["Average silhouette"], result["validation"]["silhouette"])
    assert agrees(indices["Dunn index"], result["validation"]["dunn"])
    for segment, row in zip(result["segments"], cells(page, ".by-segment tbody tr"), strict=True):
        assert agrees(row[3], segment["silhouette"]) and agrees(row[4], segment["margin"])
    jaccards = [row[1] for row in cells(page, ".bootstrap tbody tr")]
    expected = result["sensitivity"]["bootstrap"]["jaccard"]
    assert all(agrees(*pair) for pair in zip(jaccards, expected, strict=True))

    profiles = [segment["profile"] for segment in result["segments"]] + [result["overall"]]
    profiled = set()
    for heading, *figures in cells(page, ".profile tbody tr:not(.group):not(:first-child)"):
        if heading.replace(":", " ").split(" ")[0] in result["overall"]:
            column, heading = heading.replace(":", "", 1).split(" ", 1)
        statistic = heading
        profiled.add(column)
        for figure, profile in zip(figures, profiles, strict=True):
            assert agrees(figure, (profile[column]["shares"] or profile[column])[statistic])
    assert profiled == set(result["overall"])


def test_size_bars_are_in_proportion_and_a_segment_keeps_one_colour(visit):
    page, segments = visit("example"), stored("example")["segments"]
    script = "bars => bars.map(bar => bar.getBoundingClientRect().width)"
    widths = page.eval_on_selector_all(".overview [data-segment] .bar", script)
    shares = [segment["share"] for segment in segments]
    assert [w / max(widths) for w in widths] == pytest.approx(
        [share / max(shares) for share in shares], abs=0.01
    )
    script = "all => [...new Set(all.map(one => getComputedStyle(one).backgroundColor))]"
    colours = [page.eval_on_selector_all(f".s{segment['id']}", script) for segment in segments]
    assert [len(found) for found in colours] == [1] * len(segments)
    assert len({found[0] for found in colours}) == len(segments)


@pytest.mark.parametrize("name", ["example", "rings", "structureless"])
def test_every_checklist_line_is_answered_and_every_link_lands(visit, name):
    page = visit(name)
    lines = cells(page, ".checklist tbody tr")
    assert [question[0] for question, _, _ in lines] == list("12345678")
    assert all(answer.strip() and where.strip() for _, answer, where in lines)
    script = "links => links.map(a => a.hash).filter(hash => !document.querySelector(hash))"
    assert page.eval_on_selector_all("a", script) == []
    assert page.locator("nav a").count() == page.locator("h2").count() == 8


def test_rejected_candidates_are_folded_away(visit):
    page = visit("example")
    folded = page.locator("details", has_text="why each was rejected")
    assert not folded.locator("table").is_visible()
    folded.locator("summary").click()
    assert folded.locator("tbody tr:visible").count() == len(stored("example")["candidates"])


def test_markup_in_names_stays_text_and_nothing_is_fetched(visit):
    page = visit("markup")
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]
    assert page.locator("script, img, i").count() == 0
    assert page.title() == page.inner_text("h1") == "</style><script>"
    assert page.locator(".overview b").all_inner_texts() == studies.MARKUP
    assert set(studies.MARKUP) <= set(page.locator(".plot span").all_inner_texts())
    assert set(studies.MARKUP) <= set(page.locator(".heat thead th").all_inner_texts())
