import pytest
import spacy
from spacy.tokenizer import Tokenizer


@pytest.mark.slow
@pytest.mark.xdist_group("exports")
def test_an_export_keeps_its_own_words_in_another_pipeline(export, name):
    host, text = spacy.blank("en"), "<b>Ada</b> thanked Cla-\nra[2], at noon."
    host.tokenizer = Tokenizer(host.vocab)
    host.add_pipe(name, source=spacy.load(export[0]))
    doc = host(text)
    assert [text[slice(*x._.entity_offsets)] for x in doc.spans["sc"]] == ["Ada", "Cla-\nra"]
