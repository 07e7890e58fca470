"""The report's page, in Chromium."""

import json
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import cli
from writers import lines

pytestmark = pytest.mark.xdist_group("commands")

MARKUP = '</script><img src=x onerror="document.title=1"><!--<script>'
HEBREW = ["\u05e9\u05e8", "\u05d4\u05e2\u05d9\u05e8", "\u05d7\u05d9\u05e4\u05d4", "\u05d1\u05d0"]
TEXT = "The mayor of Oslo thanked Clara at noon."
FOUND = [[0, 17, "PER"], [13, 17, "LOC"]]
RECORDS = [
    # Clara is spurious. The spaces keep the texts from being merged.
    *({"text": f"{TEXT[:31]}{' ' * i}{TEXT[31:]}", "label": FOUND} for i in range(1, 61)),
    {"text": TEXT, "label": [[4, 17, "PER"], [13, 17, "ORG"], [26, 31, "PER"], [32, 39, "TIME"]]},
    {"text": f"\U0001f642 {MARKUP} today", "label": [[2, 2 + len(MARKUP), MARKUP]]},
    {"text": "BBC " + " ".join(HEBREW), "label": [[4, 16, "ROLE"], [12, 16, "CITY"]]},
    {"text": "in the rain again", "label": [[0, 6, "LEFT"], [3, 11, "RIGHT"]]},
]


@pytest.fixture(scope="module")
def report(toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    data = folder / "<b>gold.jsonl"
    data.write_text(lines(RECORDS), encoding="utf-8")
    cli("promptner", "report", toy_model, data, "--html", folder / "a", "--json", folder / "b")
    return (folder / "a").rename(folder / "a.html"), json.loads((folder / "b").read_bytes())


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser, report):
    page, requests, faults = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.goto(report[0].as_uri())
    yield page
    page.close()
    assert (requests, faults) == ([report[0].as_uri()], [])


def listed(page):
    return page.locator("#passages li").all_inner_texts()


def test_the_page_has_the_figures_of_the_json(page, report):
    _, result = report
    assert page.inner_text("#scores dd") == f"{100 * result['scores']['f']:.1f}"
    assert page.locator("#curve circle").count() > 10
    cells = page.locator("#confusion td.right").all_inner_texts()
    assert sum(map(int, cells)) == result["scores"]["correct"]
    assert "Clara" in page.inner_text("#confident")
    by_score = page.locator("#by-score td:first-of-type").all_inner_texts()
    assert sum(map(int, by_score)) == result["scores"]["predicted"]


def test_filters_narrow_the_errors(page, report):
    total = sum(report[1]["errors"].values())
    assert page.locator("article").count() == 50
    page.click("#more")
    assert (len(listed(page)), page.is_visible("#more")) == (total, False)

    page.uncheck("[value=spurious]")
    page.uncheck("[value=missed]")
    assert [text.rsplit(" ", 1)[0] for text in listed(page)] == [
        "boundary mayor of Oslo PER was found as The mayor of Oslo PER",
        "type Oslo ORG was found as Oslo LOC",
    ]
    page.check("[value=missed]")
    page.select_option("#label", "TIME")
    assert listed(page) == ["missed at noon TIME"]
    page.check("#only-confident")
    assert (listed(page), page.inner_text("#count")) == ([], "Errors: 0. Passages: 0.")
    page.uncheck("#only-confident")
    page.select_option("#label", "")
    page.fill("#search", "IN THE RAIN")
    assert listed(page) == ["missed in the LEFT", "missed the rain RIGHT"]


def test_spans_are_drawn_nested_and_crossing_ones_in_parts(page):
    assert page.locator(".gold [data-label=PER] > [data-label=LOC]").first.inner_text() == "Oslo"
    page.fill("#search", "rain")
    assert page.inner_text(".gold") == "in the rain again"
    assert page.locator(".gold [title=RIGHT]").all_text_contents() == ["the", " rain"]


def test_markup_in_a_text_a_label_or_a_file_name_stays_text(page):
    page.select_option("#label", MARKUP)
    assert page.locator(".gold mark").inner_text() == MARKUP
    assert page.locator(".gold mark").get_attribute("data-label") == MARKUP
    assert MARKUP in page.inner_text("#confusion")
    assert "<b>gold.jsonl" in page.inner_text("h1")
    assert (page.locator("img, h1 b").count(), page.locator("script").count()) == (0, 2)


def test_right_to_left_text_runs_from_the_right(page):
    page.fill("#search", "BBC")
    lefts = page.evaluate(
        """() => {
            const walker = document.createTreeWalker(document.querySelector(".gold"), 4);
            const found = [];
            while (walker.nextNode())
                for (const word of walker.currentNode.data.matchAll(/\\S+/g)) {
                    const range = new Range();
                    range.setStart(walker.currentNode, word.index);
                    range.setEnd(walker.currentNode, word.index + word[0].length);
                    found.push([word[0], range.getBoundingClientRect().left]);
                }
            return found;
        }"""
    )
    assert [word for word, _ in sorted(lefts, key=lambda item: -item[1])] == ["BBC", *HEBREW]
