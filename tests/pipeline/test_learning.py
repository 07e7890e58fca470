"""What can be learned, and what training says about data that cannot be."""

import pytest
import spacy
import torch
from spacy.tokens import Doc, Span
from spacy.training import Example
from support import (
    FLAT,
    TEXT,
    annotate,
    build,
    enough,
    every_form,
    every_network,
    examples_of,
    fit,
    found,
    offsets,
    parameters,
    same,
    toy_docs,
    weights,
)

from spacy_promptner.training.optimizer import warmup_decay_v1


@every_network
def test_free_overlap_learns_crossing_spans_and_two_labels_on_one(form, encoder):
    nlp = build(form, encoder, pipe__overlap="free")
    entities = [(0, 4, "A"), (0, 4, "B"), (3, 6, "A")]
    fit(nlp, [annotate(nlp, TEXT, *entities)], enough(form, 60))
    learned = sorted(offsets(nlp(TEXT)))
    if form == "promptner_paper":  # its decoding gives a span one label in every mode
        assert learned in (entities[1:], entities[::2])
    elif form in FLAT:
        assert learned in (entities[:1], entities[1:2])
    else:
        assert learned == entities


@pytest.mark.slow
@every_form
def test_a_span_of_300_words_is_learned(form, encoder):
    nlp = build(form, encoder)
    text = "today Ada " + "met the judge " * 100 + "Oslo again"
    fit(nlp, [annotate(nlp, text, (1, 303, "LONG"))], enough(form, 60))
    assert offsets(nlp(text)) == [(1, 303, "LONG")]


@pytest.mark.slow
@every_form
def test_an_entity_is_found_across_a_sentence_boundary_wherever_it_falls(form, encoder):
    nlp = build(form, encoder)
    sentence = "Nobody met Ada ! Boris today . "
    filler = "Nobody called again . "
    examples = [annotate(nlp, sentence, (2, 5, "BAND")), annotate(nlp, filler)]
    fit(nlp, examples * 2, enough(form, 60))
    for n in range(60, 66):  # the span scorer's first window ends near word 256
        assert found(nlp(filler * n + sentence + filler * 70)) == [("Ada ! Boris", "BAND")]


@pytest.mark.slow
@every_network
def test_a_model_of_whole_documents_holds_up_on_single_sentences(form, encoder, toy):
    nlp = build(form, encoder)
    sentences = toy(80)
    # Template prompts take more updates, so each of theirs reads a third of the sentences.
    n = enough(form, 1)
    examples = examples_of(nlp, [Doc.from_docs(sentences[i::n]) for i in range(n)])
    optimizer = fit(nlp, examples, 0)
    for rate, example in zip(warmup_decay_v1(2e-3, n * 60), examples * 60, strict=False):
        optimizer.learn_rate = rate
        nlp.update([example], sgd=optimizer)
    assert nlp.evaluate(examples_of(nlp, toy(30, seed=7)))["spans_sc_f"] > 0.95


@every_form
@pytest.mark.parametrize("texts", [[""], [" "], ["", "\n", "Nobody met nobody."]])
def test_empty_and_entity_free_batches_train(nlp, name, texts):
    losses = nlp.update([annotate(nlp, text) for text in texts])
    assert 0 <= losses[name] < 1


def test_a_wrong_key_stops_with_the_keys_that_exist(form, encoder):
    nlp = build(form, encoder)
    with pytest.raises(ValueError, match=r"doc.spans\['sc'\].*under \['ner'\]. Set spans_key"):
        fit(nlp, examples_of(nlp, toy_docs(3, key="ner")), 0)


def test_gold_in_ents_stops_with_the_fix_even_if_labels_are_given(form, name, encoder):
    nlp = build(form, encoder)
    nlp.get_pipe(name).add_label("PER")
    example = Example.from_dict(nlp.make_doc("Ada left"), {"entities": [(0, 3, "PER")]})
    with pytest.raises(ValueError, match=r"doc.spans\['sc'\] = list\(doc.ents\)"):
        fit(nlp, [example], 0)


def test_an_unlabelled_span_is_named(form, encoder):
    nlp = build(form, encoder)
    with pytest.raises(ValueError, match=r"'Oslo' in .* has no label"):
        fit(nlp, [annotate(nlp, TEXT, (3, 4, ""))], 0)


@every_form
def test_gold_that_training_cannot_teach_is_counted(form, encoder):
    nlp = build(form, encoder)
    cut = Doc(nlp.vocab, words=["Ada", "met", "Lima", "nites"], spaces=[True, True, False, False])
    cut.spans["sc"] = [Span(cut, 0, 1, "PER"), Span(cut, 2, 3, "LOC")]
    examples = [
        *examples_of(nlp, [cut, nlp.make_doc("Not annotated")]),
        annotate(nlp, TEXT, (0, 4, "PER"), (3, 6, "PER")),
    ]
    with pytest.warns(UserWarning) as caught:
        fit(nlp, examples, 1)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "1 of 4 gold spans do not align" in messages
    assert "'Lima' in 'Ada met Limanites'" in messages
    assert "1 of 3 docs have no doc.spans['sc']" in messages
    if form in FLAT:
        assert "cannot learn 1 of 3 gold spans" in messages
    else:
        assert '1 of 3 gold spans conflict with another under overlap = "nested"' in messages


def test_a_loaded_pipe_stops_on_gold_that_is_elsewhere_and_reports_a_lack_of_it(nlp):
    with pytest.raises(ValueError, match=r"under \['ner'\]. Set spans_key"):
        nlp.update(examples_of(nlp, toy_docs(2, key="ner")))
    with pytest.raises(ValueError, match=r"list\(doc.ents\)"):
        nlp.update([Example.from_dict(nlp.make_doc("Ada left"), {"entities": [(0, 3, "PER")]})])
    with pytest.warns(UserWarning, match=r"1 of 1 docs have no doc.spans"):
        nlp.update(examples_of(nlp, [nlp.make_doc(TEXT)]))


def test_a_label_that_the_model_lacks_is_refused(nlp, name):
    with pytest.raises(ValueError, match="cannot take 'ORG'"):
        nlp.update([annotate(nlp, TEXT, (3, 4, "ORG"))])
    with pytest.raises(ValueError, match="cannot take 'ORG'"):
        nlp.get_pipe(name).add_label("ORG")


@every_form
def test_a_rate_that_would_wreck_the_encoder_is_reported(form, encoder, toy):
    nlp = build(form, encoder, training__optimizer__learn_rate__peak=0.05)
    with pytest.warns(UserWarning, match=r"0.05 is too high.*Use about 0.001"):
        fit(nlp, examples_of(nlp, toy(2)), 0)


@pytest.mark.slow
def test_spacys_default_rate_is_reported_as_too_high_for_minilm():
    nlp = spacy.blank("en")
    nlp.add_pipe("promptner")
    examples = examples_of(nlp, toy_docs(2))
    nlp.initialize(lambda: examples)
    with pytest.warns(UserWarning, match=r"optimizer.learn_rate = 0.0002"):
        nlp.update(examples)


@every_form
def test_a_loss_that_is_not_finite_stops_before_any_update(nlp, name, toy):
    pipe = nlp.get_pipe(name)
    with torch.no_grad():
        parameters(pipe)[0].fill_(torch.nan)
    before = weights(pipe)
    with pytest.raises(FloatingPointError, match=r"diverged.*Lower the learning rate"):
        nlp.update(examples_of(nlp, toy(2)))
    assert same(weights(pipe)[1:], before[1:])


def test_an_untrained_pipe_says_what_to_do(name):
    nlp = spacy.blank("en")
    nlp.add_pipe(name)
    with pytest.raises(ValueError, match=r"no weights yet. Call nlp.initialize"):
        nlp(TEXT)


@pytest.mark.parametrize("setting", [{"threshold": 50}, {"overlap": "deep"}])
def test_an_impossible_setting_is_refused(name, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        spacy.blank("en").add_pipe(name, config=setting)


def test_a_label_lies_inside_itself_only_once_the_gold_has_shown_that(form, encoder, tmp_path):
    def inside_own(nlp):
        spans = offsets(nlp(TEXT))
        return any(
            a != b and a[0] <= b[0] < b[1] <= a[1] and a[2] == b[2] for a in spans for b in spans
        )

    nlp = build(form, encoder, pipe__threshold=0.0)
    fit(nlp, examples_of(nlp, toy_docs(8)), 2)
    nlp.to_disk(tmp_path)
    nlp = spacy.load(
        tmp_path,
        config={"components.splitner.model.detector.floor": 0.0} if "split" in form else {},
    )
    assert offsets(nlp(TEXT)) and not inside_own(nlp)
    nested = [(0, 4, "PER"), (1, 2, "PER"), (2, 4, "LOC"), (3, 4, "LOC")]
    nlp.update([annotate(nlp, TEXT, *nested)], sgd=False)
    assert inside_own(nlp)
