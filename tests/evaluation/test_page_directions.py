"""Text that runs both ways, on the report's page."""

import re

import pytest

pytestmark = pytest.mark.xdist_group("commands")

HEBREW = ["\u05e9\u05e8", "\u05d4\u05e2\u05d9\u05e8", "\u05d7\u05d9\u05e4\u05d4", "\u05d1\u05d0"]
PROSE = " ".join(HEBREW * 2)
ARABIC = "\u0645\u064f\u062d\u064e\u0645\u0640\u0651\u064e\u062f"  # with vowels, and stretched
FROM_THE_LEFT = """line => {
    const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT), found = [];
    while (walker.nextNode())
        for (const match of walker.currentNode.data.matchAll(/[^\\s\\p{M}]/gu)) {
            const range = new Range();
            range.setStart(walker.currentNode, match.index);
            range.setEnd(walker.currentNode, match.index + 1);
            found.push([range.getBoundingClientRect().left, match[0]]);
        }
    return found.sort((a, b) => a[0] - b[0]).map(x => x[1]).join("");
}"""


def backwards(text):
    return "".join(text.split())[::-1]


def test_each_line_reads_in_order_and_each_span_has_one_box(show):
    """The model finds nothing, so each text is drawn with its marks and without."""
    his, city = HEBREW[:2]
    cases = {
        "3M": "3M",
        "[3M|ORG]": "3M",
        "[7-Eleven|ORG]": "7-Eleven",
        "[Microsoft Corp.|ORG]": "MicrosoftCorp.",
        "[24 Hours|ORG]": "24Hours",
        "[Apple|ORG] (US)": "Apple(US)",
        "[of Ab [Cd|LOC]|ORG]": "ofAbCd",
        "[Ab|ORG] [Cd|ORG]": "AbCd",
        f"[{his} [{city}|LOC]|PER]": backwards(his + city),
        f"[{his} Ab Cd|ORG]": "AbCd" + backwards(his),
        f"Ab [Cd {his}|ORG]": backwards(his) + "CdAb",
        f"[{ARABIC}|PER]": backwards(ARABIC[0] + ARABIC[2] + ARABIC[4:6] + ARABIC[-1]),
    }
    gold = [f"BBC {PROSE}{his * i} [{his}|PER] {case} {city}" for i, case in enumerate(cases)]
    bare = [re.sub(r"\[|\|\w+\]", "", text) for text in gold]
    page = show(gold, bare)
    for text, seen, card in zip(gold, cases.values(), page.locator("article").all(), strict=True):
        line = card.locator(".gold").evaluate(FROM_THE_LEFT)
        assert line.endswith("BBC") and line.removeprefix(backwards(city)).startswith(seen)
        boxes = card.locator("mark").evaluate_all("all => all.map(x => x.getClientRects().length)")
        assert boxes == [1] * text.count("[")
        if "Ab [Cd " not in text:
            assert seen in card.locator(".predicted").evaluate(FROM_THE_LEFT)


def test_a_long_latin_name_does_not_turn_its_sentence_round(show):
    page = show([f"{HEBREW[1]} [Microsoft Corp.|ORG]"], [f"{HEBREW[1]} Microsoft Corp."])
    assert page.locator(".gold").evaluate(FROM_THE_LEFT) == f"MicrosoftCorp.{backwards(HEBREW[1])}"


def test_a_mark_lies_on_its_own_word_of_a_latin_name(show):
    page = show([f"{PROSE} [of Ab [Cd|GPE]|ORG]"], [f"{PROSE} of Ab Cd"])
    (box,), word = page.locator(".gold [title=GPE]").evaluate(
        """mark => {
            const range = new Range();
            range.selectNodeContents(mark);
            return [[...mark.getClientRects()].map(x => x.left), range.getClientRects()[0].left];
        }"""
    )
    assert 0 < word - box < 8


def test_a_right_to_left_name_in_english_runs_from_the_right(show):
    first, last = HEBREW[:2]
    page = show([f"We met [{first} [{last}|LOC]|PER] today"], [f"We met {first} {last} today"])
    for line in ".gold", ".predicted":
        assert page.locator(line).evaluate(FROM_THE_LEFT) == f"Wemet{backwards(first + last)}today"
