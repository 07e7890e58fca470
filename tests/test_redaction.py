"""The manual's recipe for redaction, run as it stands on the page."""

import re

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COORDINATED, ROOT

from spacy_promptner.core.entities import Entity
from spacy_promptner.core.offsets import spans_at
from spacy_promptner.core.parts import parts_key

NLP = spacy.blank("xx")
# No letter stands twice, or in a pseudonym.
TEXT = "ghi jk  lmn\n\nop-q \U0001f642r s.tu vwxyz"
LETTERS = [i for i, character in enumerate(TEXT) if not character.isspace()]
PSEUDONYM = re.compile(r"<[A-Z]+ [0-9a-f]{12}>")
PARTS = st.builds(
    lambda i, n: (LETTERS[i], LETTERS[: i + n][-1] + 1),
    st.integers(0, len(LETTERS) - 1),
    st.integers(1, 7),
)
ENTITIES = st.builds(
    Entity.from_parts,
    st.lists(PARTS, min_size=1, max_size=3),
    st.sampled_from(["PER", "LOC", "ORG"]),
)


@pytest.fixture(scope="module")
def redact():
    page, names = (ROOT / "docs/spans.md").read_text(encoding="utf-8"), {}
    names["nlp"] = lambda text: marked(text, {})
    exec(re.search(r"## Redact\n.*?```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["redact"]


def marked(text, scored):
    doc = NLP(text)
    doc.spans["sc"], doc.spans[parts_key("sc")] = spans_at(doc, "sc", scored)
    doc.spans["sc"].attrs["scores"] = list(scored.values())
    return doc


@settings(max_examples=300)
@given(st.dictionaries(ENTITIES, st.sampled_from([0.0, 0.3, 0.9, float("nan")]), max_size=6))
def test_no_letter_of_a_span_shows_and_every_other_does(redact, scored):
    hidden = {i for entity in scored for part in entity.parts for i in range(*part)}
    left = PSEUDONYM.sub("", redact(marked(TEXT, scored), b"key"))
    assert "".join(left.split()) == "".join(TEXT[i] for i in LETTERS if i not in hidden)


def test_a_name_has_one_pseudonym_for_each_key(redact):
    first = marked("Ada Lee Bo", {Entity(0, 7, "PER"): 0.9, Entity(8, 10, "PER"): 0.9})
    second = marked("To ADA\nLEE", {Entity(3, 10, "PER"): 0.4, Entity(7, 10, "LOC"): 0.9})
    ada, bo = PSEUDONYM.findall(redact(first, b"key"))
    assert redact(second, b"key") == f"To {ada}" and ada != bo
    assert ada not in redact(second, b"another")


def test_an_accent_gives_one_pseudonym_however_it_is_stored(redact):
    names = "Jos\u00e9", "JOSE\u0301", "Jose"
    whole, apart, plain = (redact(marked(x, {Entity(0, len(x), "PER"): 1}), b"key") for x in names)
    assert whole == apart != plain


def test_a_models_discontinuous_entities_are_hidden(redact, parts_model):
    left = PSEUDONYM.sub("", redact(spacy.load(parts_model)(COORDINATED), b"key"))
    assert left.split() == ["met", "again", "today."]
