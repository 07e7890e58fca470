"""`set_ents` behind a component that has filled `doc.ents` with other labels."""

import pytest
import spacy
from support import TEXT

THEIRS = {"mayor": "ROLE", "Oslo": "GPE", "Clara": "PERSON", "noon": "TIME"}


def entities(folder, name, words, **settings):
    settings |= {"set_ents": True}
    nlp = spacy.load(folder, config={f"components.{name}.{k}": v for k, v in settings.items()})
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": THEIRS[word], "pattern": word} for word in words])
    doc = nlp(TEXT)
    return [(span.text, span.label_) for span in doc.ents]


def test_it_says_so_when_most_of_its_spans_have_to_yield(trained, name):
    with pytest.warns(UserWarning, match="overwrite_ents = true"):
        assert entities(trained, name, THEIRS) == list(THEIRS.items())


@pytest.mark.filterwarnings("error:set_ents")
def test_one_span_yields_without_a_warning(trained, name):
    assert ("Clara", "PERSON") in entities(trained, name, ["Clara"])


@pytest.mark.filterwarnings("error:set_ents")
def test_with_overwrite_ents_only_the_entities_beside_ours_stay(trained, name):
    found = entities(trained, name, ["Oslo", "Clara", "noon"], overwrite_ents=True)
    assert found == entities(trained, name, ["noon"])
    assert found[-2:] == [("Clara", "PER"), ("noon", "TIME")]
