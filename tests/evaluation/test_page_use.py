"""Reading the report's page and moving about in it, in Chromium."""

import pytest

pytestmark = pytest.mark.slow

# One error of each kind and a right span, of which the other model has two errors of its own
GOLD = "[Ada|PER] met [Bo Lee|PER] and [the [Oslo|LOC] man|PER] or [Cy|PER] in [Lima|LOC] today {}"
OWN = "Ada met [Bo|PER] Lee and [the [Oslo|ORG] man|PER] or [Cy|PER] in Lima [today|PER] {}"
OTHER = "Ada [met|PER] [Bo Lee|PER] and [the [Oslo|LOC] man|PER] or Cy in [Lima|LOC] today {}"

# The lowest contrast of any text, a mark's caption included, with the colour behind it
LOWEST_CONTRAST = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const luminance = colours => {
        for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = Array.from(canvas.getImageData(0, 0, 1, 1).data, x => x / 255)
            .map(x => x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = x => x ? [...behind(x.parentElement), getComputedStyle(x).backgroundColor] : [];
    const ratios = [];
    for (const node of document.querySelectorAll("body :not(script, option)")) {
        const hasText = [...node.childNodes].some(x => x.data?.trim());
        const has = {"": hasText, "::after": node.dataset.label, "::placeholder": node.placeholder};
        for (const part of Object.keys(has).filter(x => has[x])) {
            const style = getComputedStyle(node, part);
            const colour = node instanceof SVGElement ? style.fill : style.color;
            const ratio = luminance([...behind(node), colour]) / luminance(behind(node));
            ratios.push([Math.max(ratio, 1 / ratio), node.outerHTML.slice(0, 80) + part]);
        }
    }
    return ratios.sort((a, b) => a[0] - b[0])[0];
}"""


def texts(n):
    return [[text.format(i) for i in range(n)] for text in (GOLD, OWN, OTHER)]


def marks(page, line):
    """Give the text and the kind of each wrong span. Each has its colour in the legend."""
    described = "all => all.map(x => [x.textContent, x.className, getComputedStyle(x).borderColor])"
    legend = {kind: own for _, kind, own in page.locator("#legend mark").evaluate_all(described)}
    assert len(set(legend.values())) == 5
    drawn = page.locator(f"{line} mark").evaluate_all(described)
    assert all(legend[kind] == colour for _, kind, colour in drawn)
    return {text: kind for text, kind, _ in drawn if kind}


def test_a_comparison_shows_both_models_answers_with_every_error_in_colour(show):
    page = show(*texts(1))
    for name, listed in {"fixed": "other's errors", "broken": "this model's errors"}.items():
        page.select_option("#list", name)
        assert listed in page.inner_text("#legend")
        assert page.locator(".side").all_inner_texts() == ["Gold", "Model", "Other"]
        assert marks(page, ".predicted") == {"Bo": "boundary", "Oslo": "type", "today": "spurious"}
        assert marks(page, ".other") == {"met": "spurious"}
        assert list(marks(page, ".gold")) == ["Ada", "Bo Lee", "Oslo", "Cy", "Lima"]
        notes = page.locator("[data-note]").evaluate_all("all => all.map(x => x.dataset.note)")
        who = ["both", "the model", "the model", "the other", "the model"]
        assert notes == [f"missed by {x}" for x in who]


def test_each_change_has_its_interval_and_its_verdict(show):
    page = show(*texts(20))
    rows = page.locator("#against > table tr").all_inner_texts()
    assert rows[0].split("\t") == ["Measure", "Model", "Other", "Change", "95% interval", "Verdict"]
    assert rows[3].split("\t") == ["Recall", "33.3", "66.7", "-33.3", "-33.3 to -33.3", "worse"]
    assert "worse in F1, precision, recall and coverage" in page.inner_text("#against")
    page.click("summary:text('Coverage by label')")
    assert "LOC\t50.0\t100.0\t-50.0" in page.inner_text("#against")


def test_the_documents_in_which_an_entity_shows_are_listed(show):
    page = show(*texts(24)[:2], documents=[f"<i>case {i // 2}" for i in range(24)])
    assert page.inner_text("#scores div:last-child").split() == ["Coverage", "50.0"]
    assert "72, in 12 of 12 documents" in page.inner_text("#uncovered")
    page.click("#uncovered summary")
    rows = page.locator("#uncovered tr:has(td)").all_inner_texts()
    assert len(rows) == 12 and rows[-1].startswith("<i>case 11\t6\tAda PER, Bo Lee PER, Lima LOC")
    page.click("#uncovered a")
    listed = page.locator("article").first.locator("li").all_inner_texts()
    assert [text.split()[1] for text in listed] == ["Ada", "Bo", "Lima"]


def test_the_terms_are_explained_and_confusions_of_labels_come_first(show):
    page = show(*texts(1)[:2])
    legend = page.locator("#legend div:has(mark)").all_inner_texts()
    assert [x.split()[0] for x in legend] == ["right", "missed", "spurious", "boundary", "type"]
    assert all(len(x.split()) > 5 for x in legend)
    assert "longer gold spans" in page.inner_text("#depth")
    page.set_viewport_size({"width": 375, "height": 700})
    rows = page.locator("#mistakes tr:has(td)").all_inner_texts()
    assert rows[:2] == ["LOC\tORG\t1", "PER\tnothing\t2"]


def test_a_new_filter_starts_the_list_from_its_top(show):
    page = show(*texts(40)[:2])
    page.locator("article").nth(30).scroll_into_view_if_needed()
    page.uncheck("[value=type]")
    filters, first = (page.locator(x).first.bounding_box() for x in ("#filters", "article"))
    assert filters["y"] == pytest.approx(0, abs=1) and filters["height"] <= first["y"] < 200


def test_filters_outlast_a_link_and_a_reload(show):
    page = show(*texts(3))
    page.select_option("#list", "broken")
    page.select_option("#label", "LOC")
    page.uncheck("[value=type]")
    page.fill("#search", "today 1")
    for move in (lambda: page.click("#against a"), lambda: page.goto(f"{page.url}#confusion")):
        move()
        page.wait_for_function("() => history.state")
        page.reload()
        assert page.locator("#passages li").all_inner_texts() == ["missed Lima LOC"]
        assert page.input_value("#list") == "broken"


def test_all_text_has_the_contrast_of_wcag_aa(show):
    page = show(*texts(20))
    page.select_option("#list", "broken")
    page.fill("#search", "today 19")
    page.click("#by-label button:text('F1')")
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        ratio, where = page.evaluate(LOWEST_CONTRAST)
        assert ratio >= 4.5, (scheme, where)


def test_a_notebook_and_the_page_in_it_leave_each_other_alone(show, given):
    page = show(*texts(1))
    report = given(*texts(2))
    notebook = "<style>h1 { display: none }</style><p id=errors class=quiet>A cell</p>"
    page.goto("about:blank")
    page.set_content(notebook + 2 * report._repr_html_())
    first, second = page.main_frame.child_frames
    first.click("#uncovered a")
    first.press("#search", "Enter")
    assert [x.locator("#passages li").count() for x in (first, second)] == [6, 10]
    assert first.is_visible("h1")
    assert page.eval_on_selector("#errors", "x => getComputedStyle(x).color") == "rgb(0, 0, 0)"
    assert first.evaluate("origin") == "null"
