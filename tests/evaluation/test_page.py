"""The report's page, in Chromium."""

import json

import pytest
import spacy
from support import COORDINATED, cli
from writers import lines

pytestmark = pytest.mark.xdist_group("commands")

MARKUP = '</script><img src=x onerror="document.title=1"><!--<script>'
TEXT = "The mayor of Oslo thanked Clara at noon."
FOUND = [[0, 17, "PER"], [13, 17, "LOC"]]
RECORDS = [
    # Clara is spurious. The spaces keep the texts from being merged.
    *({"text": f"{TEXT[:31]}{' ' * i}{TEXT[31:]}", "label": FOUND} for i in range(1, 61)),
    {"text": TEXT, "label": [[4, 17, "PER"], [13, 17, "ORG"], [26, 31, "PER"], [32, 39, "TIME"]]},
    {"text": f"\U0001f642 {MARKUP} today", "label": [[2, 2 + len(MARKUP), MARKUP]]},
    {"text": "in the rain again", "label": [[0, 6, "LEFT"], [3, 11, "RIGHT"]]},
]


@pytest.fixture(scope="module")
def report(toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    data = folder / "<b>gold.jsonl"
    data.write_text(lines(RECORDS), encoding="utf-8")
    cli("promptner", "report", toy_model, data, "--html", folder / "a", "--json", folder / "b")
    return (folder / "a").rename(folder / "a.html"), json.loads((folder / "b").read_bytes())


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
    cells = page.locator("#mistakes td").all_text_contents()
    assert sum(map(int, cells)) == sum(result["errors"].values()) + result["errors"]["boundary"]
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


def test_the_filters_and_their_counts_outlast_the_back_button(browser, report):
    page = browser.new_page()
    page.goto(report[0].as_uri())
    before = page.inner_text("#filters")
    page.select_option("#label", "TIME")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#label"), listed(page)) == ("TIME", ["missed at noon TIME"])
    assert page.locator("#filters label span").all_inner_texts() == ["1", "0", "0", "0"]
    page.click("#clear")
    assert (page.inner_text("#filters"), page.locator("article").count()) == (before, 50)


def test_the_curves_figures_open_by_keyboard(page, report):
    page.press("#thresholds summary", "Enter")
    cells = page.locator("#thresholds td:last-child").all_inner_texts()
    assert cells == [f"{100 * point['f']:.1f}" for point in report[1]["curve"]]


def open_report(browser, folder, model, records, *flags, width=1280):
    (folder / "a.jsonl").write_text(lines(records), encoding="utf-8")
    cli("promptner", "report", model, folder / "a.jsonl", "--html", folder / "a.html", *flags)
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto((folder / "a.html").as_uri())
    return page


@pytest.mark.parametrize("width", [375, 1280])
def test_thirty_long_labels_are_all_in_sight_and_sort(browser, toy_model, tmp_path, width):
    records = [
        {
            "text": f"Ada met {i}",
            "label": [[0, 3, "PER"], [4, 7, f"A_VERY_LONG_NAME_OF_A_LABEL_{i}"]],
        }
        for i in range(30)
    ]
    page = open_report(browser, tmp_path, toy_model, records, width=width)
    hiding = """x => [x, ...x.querySelectorAll("div, section, table")].filter(x =>
        x.scrollWidth > x.clientWidth + 1 || x.scrollHeight > x.clientHeight + 1).length"""
    assert page.eval_on_selector("body", hiding) == 0
    assert "nothing" in page.inner_text("#mistakes") and "rarer" in page.inner_text("#mistakes")
    for place in (-1, 0):
        page.click("#by-label button:text('F1')")
        assert page.locator("#by-label tbody th").all_inner_texts()[place] == "PER"


def test_a_few_labels_get_a_matrix_and_stages_plain_names(browser, released, tmp_path):
    page = open_report(browser, tmp_path, released("splitner_default"), RECORDS[:3])
    assert page.locator("#matrix td.right").all_inner_texts() == ["3", "3"]
    assert "Detector's F1" in page.inner_text("#scores") and "_" not in page.inner_text("#scores")


def test_what_was_fixed_and_what_broke_are_listed(browser, toy_model, tmp_path):
    other = spacy.blank("en")
    other.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "noon"}])
    other.to_disk(tmp_path / "other")
    records = [{"text": TEXT, "label": FOUND}]
    page = open_report(browser, tmp_path, toy_model, records, "--against", tmp_path / "other")
    assert "F1\t80.0\t0.0\t+80.0" in page.inner_text("#against")
    page.select_option("#list", "fixed")
    assert listed(page) == ["missed The mayor of Oslo PER", "missed Oslo LOC", "spurious noon PER"]
    page.select_option("#list", "broken")
    assert [text[:18] for text in listed(page)] == ["spurious Clara PER"]


def test_each_part_of_a_discontinuous_entity_is_drawn(browser, parts_model, tmp_path):
    spans = [{"parts": [[8, 17], [30, 37]], "label": "PER"}]
    (tmp_path / "gold.jsonl").write_text(lines([{"text": COORDINATED, "spans": spans}]))
    cli("promptner", "report", parts_model, tmp_path / "gold.jsonl", "--html", tmp_path / "a.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "a.html").as_uri())
        parts = page.locator(".gold mark.part")
        assert parts.all_inner_texts() == ["the mayor", "of Oslo"]
        assert [x.get_attribute("data-label") for x in parts.all()] == ["PER a1/2", "PER a2/2"]
        assert page.locator(".predicted mark.part.spurious").count() == 2
        assert listed(page)[1].startswith("spurious the … judge of Oslo PER")
        assert "discontinuous\t1\t2" in page.inner_text("#by-shape")
