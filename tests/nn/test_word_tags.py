from dataclasses import replace
from math import exp, log

import pytest
import torch
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from support import annotate, build, modules_of

from spacy_promptner.core.entities import Entity
from spacy_promptner.nn.word_tags import WordTags
from spacy_promptner.preprocess.batch import Batch
from spacy_promptner.preprocess.collate import Shapes
from spacy_promptner.preprocess.targets import span_gold

SETTINGS = {
    "promptner_default": "pipe__model__tagging",
    "splitner_default": "pipe__model__detector__tagging",
}


def surprise(logit, is_tagged):
    return log(1 + exp(-logit if is_tagged else logit))


def test_each_word_is_asked_if_it_opens_closes_and_lies_in_each_label():
    torch.manual_seed(0)
    tags, states = WordTags(4, n_labels=2, weight=0.5), torch.randn(5, 4)
    opens, closes, inside = ["10010", "00100"], ["00010", "00100"], ["11110", "00100"]
    logits = (tags.output(states) - 4).T.tolist()
    expected = sum(
        surprise(logit, mark == "1")
        for row, marks in zip(logits, [*opens, *closes, *inside], strict=True)
        for logit, mark in zip(row, marks, strict=True)
    )
    gold = [Entity(0, 4, "A"), Entity(3, 4, "A"), Entity(2, 3, "B")]
    batch = replace(Batch.read([Doc(Vocab(), words=list("abcde"))], ["A", "B"]), gold=[gold])
    wanted = span_gold(batch, (), Shapes(), with_gaps=False)
    loss = tags.loss(tags(states), *map(torch.from_numpy, (wanted.tags, wanted.tag_mask)))
    assert loss.item() == pytest.approx(0.5 * expected)


@pytest.mark.parametrize("preset", SETTINGS)
def test_an_update_counts_the_tags_of_annotated_words_and_no_others(preset, encoder):
    def loss(weight):
        nlp = build(preset, encoder, **{SETTINGS[preset]: weight})
        examples = [
            Example(nlp.make_doc("Elsa called"), nlp.make_doc("Elsa called")),
            annotate(nlp, "the judge \n of Oslo met", (0, 5, "PER"), (4, 5, "LOC")),
        ]
        with pytest.warns(UserWarning):
            nlp.initialize(lambda: examples)
        ((name, pipe),) = nlp.pipeline
        for module in modules_of(pipe).values():
            for layer in module.modules():
                if isinstance(layer, WordTags):
                    layer.output.weight.data.zero_()
                    layer.output.bias.data.zero_()
        return nlp.update(examples)[name]

    # Five words have six tags each. PER sets 1 + 1 + 4 of them, and LOC sets 3.
    per_entity = (9 * surprise(-4, True) + 21 * surprise(-4, False)) / 2
    assert loss(2.0) - loss(1.0) == pytest.approx(per_entity, rel=1e-4)


@pytest.mark.parametrize("preset", SETTINGS)
def test_a_negative_weight_is_refused(preset, encoder):
    with pytest.raises(ValueError, match="Set a weight of 0 or more"):
        build(preset, encoder, **{SETTINGS[preset]: -1.0})
