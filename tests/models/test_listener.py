import pytest
import spacy
from support import TEXT, build, examples_of, fit, same, toy_docs, weights

FORM = "promptner_listener"


def test_initialising_without_a_transformer_names_it(encoder):
    nlp = build(FORM, encoder)
    nlp.remove_pipe("transformer")
    with pytest.raises(ValueError, match="'transformer' component, but none comes before it"):
        fit(nlp, examples_of(nlp, toy_docs(2)), 0)


def test_predicting_without_the_transformer_names_it(encoder):
    nlp = build(FORM, encoder)
    fit(nlp, examples_of(nlp, toy_docs(2)), 0)
    with pytest.raises(ValueError, match=r"'transformer' component, but doc._.trf_data is not"):
        nlp(TEXT, disable=["transformer"])


def test_the_transformer_learns_from_a_tagger_on_a_batch_without_gold_spans(encoder):
    nlp = build(FORM, encoder)
    listener = {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    }
    model = {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}
    nlp.add_pipe("tagger", before="promptner", config={"model": model})
    docs = toy_docs(4)
    for token in (token for doc in docs for token in doc):
        token.tag_ = "WORD" if token.is_alpha else "MARK"
    optimizer = fit(nlp, examples_of(nlp, docs), 1)
    for doc in docs:
        del doc.spans["sc"]
    transformer, promptner = nlp.get_pipe("transformer"), nlp.get_pipe("promptner")
    before = weights(promptner)
    nlp.update(examples_of(nlp, docs), sgd=False)
    assert any(
        w.grad is not None and w.grad.any() for w in transformer.model.transformer.parameters()
    )
    promptner.finish_update(optimizer)
    assert same(weights(promptner), before)


def test_words_that_the_transformer_cuts_off_are_reported(encoder):
    spans = {"@span_getters": "spacy-transformers.doc_spans.v1"}
    config = build(FORM, encoder).config
    config["components"]["transformer"]["model"]["get_spans"] = spans
    nlp = spacy.util.load_model_from_config(config)
    fit(nlp, examples_of(nlp, toy_docs(2)), 0)
    with pytest.warns(UserWarning, match="gave some words no vector.*spacy-promptner.windows.v1"):
        nlp("abcdefghij " * 80)
