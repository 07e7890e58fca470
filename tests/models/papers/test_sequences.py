"""What the stages feed their encoders, against what Hugging Face's own calls give."""

import pytest
import torch
from support import annotate, block_of, build, fit
from transformers import AutoConfig, AutoModel, AutoTokenizer

from spacy_promptner.models.papers import tagger
from spacy_promptner.preprocess.surface import OPENER, SEPARATOR, spell
from spacy_promptner.weights.encoder import Encoder

QUESTION = "Extract important entity spans from the following text ."
SENTENCE = "The IL-2 receptor binds Zwickau"
MODEL = "pipe__model__"


@pytest.fixture(scope="module", params=["google-bert/bert-base-uncased", "FacebookAI/roberta-base"])
def family(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    AutoTokenizer.from_pretrained(request.param).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.from_pretrained(request.param, intermediate_size=16, **sizes)
    config.initializer_range = 0.5
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def fed(monkeypatch):
    """Record each sequence that an encoder reads, with its token types."""
    seen, read = [], Encoder.read

    def record(self, rows, **options):
        for group, states, batch in read(self, rows, **options):
            types = torch.zeros_like(batch.ids) if batch.types is None else batch.types
            for ids, kinds, real in zip(batch.ids, types, batch.mask > 0, strict=True):
                seen.append((ids[real].tolist(), kinds[real].tolist()))
            yield group, states, batch

    monkeypatch.setattr(Encoder, "read", record)
    return seen


def watch(module):
    calls = []
    module.register_forward_hook(lambda _, inputs, output: calls.append((*inputs, output)))
    return calls


def test_the_published_stages_read_the_published_inputs(family, fed, monkeypatch):
    texts = []
    monkeypatch.setattr(tagger, "spell", lambda own: texts.extend(own) or spell(own))
    questions = {"detector__question": QUESTION, "classifier__question": "What is {} ?"}
    nlp = build("splitner_paper", family, **{MODEL + k: v for k, v in questions.items()})
    example = annotate(nlp, SENTENCE, (1, 3, "PROTEIN"))
    fit(nlp, [example], 0)
    pooled = watch(block_of(nlp, "classifier").module.activation)
    nlp.update([example], sgd=False)

    tokenizer = AutoTokenizer.from_pretrained(family)
    is_bert = tokenizer.cls_token == "[CLS]"
    opening = tokenizer(" " + QUESTION).input_ids
    text = tokenizer(" " + SENTENCE).input_ids[1:]
    assert fed[0] == (opening + text, [0] * len(opening) + [int(is_bert)] * len(text))
    assert len(texts) == len(opening + text)
    assert "".join(texts) == SEPARATOR.join(
        [OPENER + QUESTION.replace(" ", ""), SENTENCE.replace(" ", ""), ""]
    )

    pair = tokenizer(" " + SENTENCE, " What is IL-2 receptor ?", return_token_type_ids=True)
    assert fed[1] == (pair.input_ids, [kind * is_bert for kind in pair.token_type_ids])
    ids, types = (torch.tensor([row]) for row in fed[1])
    expected = AutoModel.from_pretrained(family)(ids, token_type_ids=types).pooler_output
    torch.testing.assert_close(pooled[0][-1], expected, atol=1e-4, rtol=1e-4)


def test_the_detectors_loss_is_the_mean_over_all_pieces_and_the_question_is_o(encoder):
    nlp = build("splitner_paper", encoder)
    examples = [annotate(nlp, "Ada met xyz", (2, 3, "A")), annotate(nlp, "Oslo", (0, 1, "A"))]
    fit(nlp, examples, 0)
    tagged = watch(block_of(nlp, "detector").module)
    loss = nlp.update(examples, sgd=False)["splitner"]  # with one label, typing costs nothing
    tags = ["OBIE".index(tag) for tag in "OOOOO" + "OOBIE" + "O" + "OOOOO" + "B" + "O"]
    chances = tagged[0][-1].softmax(-1)[range(len(tags)), tags]
    assert loss == pytest.approx(-chances.log().mean().item())


def spelled(encoder, fed):
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    return [
        " ".join("*" if i < 0 else tokenizer.convert_ids_to_tokens(i) for i in ids)
        for ids, _ in fed
    ]


@pytest.mark.parametrize(
    ("form", "settings", "sequences"),
    [
        ("splitner_paper", {"detector__question": ""}, ["[CLS] ada met oslo [SEP]"]),
        ("splitner_single_seqtag", {}, ["[CLS] ada met oslo [SEP]"]),
        (
            "splitner_single_qa",
            {"names": {"LOC": "Lima"}},
            [
                "[CLS] called the judge ? [SEP] ada met oslo [SEP]",
                "[CLS] called lima ? [SEP] ada met oslo [SEP]",
            ],
        ),
    ],
)
def test_the_comparison_systems_ask_what_they_should(encoder, fed, form, settings, sequences):
    nlp = build(form, encoder, **{MODEL + name: value for name, value in settings.items()})
    fit(nlp, [annotate(nlp, "Ada met Oslo", (0, 1, "The_Judge"), (2, 3, "LOC"))], 1)
    assert spelled(encoder, fed)[: len(sequences)] == sequences
    assert any(fed[0][1]) == (form == "splitner_single_qa")


def test_markers_keep_to_the_mentions_sentence_and_to_their_context(encoder, fed):
    nlp = build("splitner_classifier", encoder, **{MODEL + "classifier__context": 2})
    fit(nlp, [annotate(nlp, "Ada met Elsa. Boris called again today.", (4, 5, "PER"))], 1)
    assert spelled(encoder, fed) == ["[CLS] * boris * called again [SEP]"]


@pytest.mark.parametrize("form", ["splitner_paper", "splitner_classifier"])
def test_a_long_mention_keeps_its_ends_and_the_sentence_gives_way_round_it(encoder, fed, form):
    settings = {"classifier__encoder__window": 32}
    nlp = build(form, encoder, **{MODEL + name: value for name, value in settings.items()})
    text = "today " * 50 + "Ada " + "met " * 100 + "Oslo" + " again" * 50
    fit(nlp, [annotate(nlp, text, (50, 152, "LONG"))], 1)
    mention = "ada met met met met met met oslo"
    if form == "splitner_paper":
        expected = f"[CLS] {'today ' * 6}{mention}{' again' * 6} [SEP] {mention} ? [SEP]"
    else:
        expected = f"[CLS] {'today ' * 10}* {mention} *{' again' * 10} [SEP]"
    assert spelled(encoder, fed)[-1] == expected
