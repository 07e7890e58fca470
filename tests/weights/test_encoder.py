import pickle
import shutil
from functools import cache

import numpy
import pytest
import spacy
import torch
from spacy.tokens import Doc, Span
from support import (
    EXPECTED,
    FLAT,
    TEXT,
    block_of,
    build,
    enough,
    every_form,
    examples_of,
    fit,
    found,
    save_tiny_bert,
    states_of,
    toy_docs,
)
from transformers import AutoConfig, AutoModel, AutoTokenizer

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.models.architectures import build_encoder_v1
from spacy_promptner.preprocess.tokenizer import BareTokenizer

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
FAMILIES = {
    "bert": ("google-bert/bert-base-cased", {"intermediate_size": 64}),
    "roberta": ("FacebookAI/roberta-base", {"intermediate_size": 64}),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base", {"intermediate_size": 64, "hidden_size": 16}),
    "distilbert": ("distilbert/distilbert-base-uncased", {"hidden_dim": 64}),
    "modernbert": ("FacebookAI/roberta-base", {"intermediate_size": 64}),
}


@pytest.fixture(params=FAMILIES)
def family(request, tmp_path_factory):
    return save_family(request.param, tmp_path_factory.getbasetemp() / request.param)


@cache  # a fixture of wider scope would be made again for each form
def save_family(name, folder):
    """A tiny random model of each architecture, with a real tokenizer."""
    source, sizes = FAMILIES[name]
    tokenizer = AutoTokenizer.from_pretrained(source)
    tokenizer.save_pretrained(folder)
    sizes = {**SMALL, **sizes, "vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model(name, **sizes)).save_pretrained(folder)
    return str(folder)


def doc_of(*words):
    return Doc(spacy.blank("en").vocab, words=words)


def standardised(states):
    return (states - states.mean(1, True)) / (states.var(1, False, True) + 1e-5).sqrt()


@pytest.mark.parametrize("last_layers", [1, 4])
def test_a_words_vector_is_the_mean_of_its_pieces_in_the_plain_model(family, last_layers):
    words = ["Unbelievably", "the", "Zwickau", "mayor", "left"]
    encoder = build_encoder_v1(family, last_layers=last_layers).initialize()
    padded_with = doc_of(*["word"] * 20)
    vectors = states_of(encoder, [doc_of(*words), padded_with])[0]

    inputs = AutoTokenizer.from_pretrained(family)(" " + " ".join(words), return_tensors="pt")
    with torch.no_grad():
        output = AutoModel.from_pretrained(family)(**inputs, output_hidden_states=True)
    states = output.last_hidden_state[0]
    if last_layers > 1:
        _, first, second = (layer[0] for layer in output.hidden_states)
        states = (standardised(first) + standardised(second)) / 2
    for i, vector in enumerate(vectors):
        pieces = [p for p, word in enumerate(inputs.word_ids()) if word == i]
        numpy.testing.assert_allclose(vector, states[pieces].mean(0), atol=1e-4)


def test_an_exports_tokenizer_splits_as_the_original_does(family):
    words = ["Oslo", "[SEP]", "</s>", "<mask>", "\u5317\u4eac", "x" * 200, "\ud83d", ":", "\xefve"]
    tokenizer = build_encoder_v1(family).initialize().collator.tokenizer
    bare = pickle.loads(pickle.dumps(BareTokenizer(**tokenizer.bare())))
    assert bare(words, glued=[4, 7, 8]) == tokenizer(words, glued=[4, 7, 8])


def test_each_family_predicts_with_bfloat16_weights(family):
    docs = [doc_of("Unbelievably", "the", "Zwickau", "mayor", "left"), doc_of("Ada")]
    full, reduced = (
        states_of(build_encoder_v1(family, precision=precision).initialize(), docs)[0]
        for precision in ("float32", "bfloat16")
    )
    assert 0 < numpy.abs(full - reduced).max() < 0.1


@every_form
def test_each_family_trains_saves_and_loads(form, toy, family, tmp_path):
    nlp = build(form, family)
    examples = examples_of(nlp, toy(4))
    optimizer = fit(nlp, examples, 0)
    name = form.partition("_")[0]
    losses = [nlp.update(examples, sgd=optimizer)[name] for _ in range(enough(form, 4))]
    assert losses[-1] < losses[0]
    nlp.to_disk(tmp_path)
    nlp.get_pipe(name).cfg["threshold"] = 0.0
    loaded = spacy.load(tmp_path, config={f"components.{name}.threshold": 0.0})
    scores = nlp(TEXT).spans["sc"].attrs["scores"]
    assert len(scores) or form in FLAT  # tags start as all O
    numpy.testing.assert_allclose(loaded(TEXT).spans["sc"].attrs["scores"], scores, atol=1e-6)
    losses = []
    for model in (nlp, loaded):
        torch.manual_seed(0)  # a shared transformer has dropout of its own
        losses.append(model.update(examples, sgd=False)[name])
    assert losses[0] == pytest.approx(losses[1])


def test_a_window_beyond_the_models_positions_is_cut_to_them(family):
    encoder = build_encoder_v1(family, window=600).initialize()
    assert states_of(encoder, [doc_of(*["the"] * 700)])[0].any(axis=1).all()


def test_the_models_limit_counts_when_the_tokenizer_states_another(tmp_path):
    folder = save_tiny_bert(tmp_path, positions=40, stated_length=10**6)
    encoder = build_encoder_v1(folder).initialize()
    assert states_of(encoder, [doc_of(*["abcdefg"] * 50)])[0].any(axis=1).all()


def test_invisible_and_special_words_keep_their_own_vectors(encoder):
    layer = build_encoder_v1(encoder).initialize()
    invisible, unknown = states_of(
        layer, [doc_of("Ada", "\u200b", "met"), doc_of("Ada", "☃", "met")]
    )
    numpy.testing.assert_allclose(invisible, unknown, atol=1e-6)
    tokenizer = layer.collator.tokenizer
    assert tokenizer.suffix[0] not in tokenizer(["[SEP]"])[0]


@pytest.mark.parametrize("case_vectors", [True, False])
def test_case_vectors_let_an_uncased_encoder_tell_a_name_from_a_word(encoder, case_vectors):
    settings = {"pipe__model__characters": False}  # they would show the case as well
    nlp = build(
        "promptner_default", encoder, pipe__model__encoder__case_vectors=case_vectors, **settings
    )
    docs = [nlp.make_doc(f"nobody met {word} today") for word in ("Baker", "baker")]
    docs[0].spans["sc"], docs[1].spans["sc"] = [Span(docs[0], 2, 3, "PER")], []
    fit(nlp, examples_of(nlp, docs), 60)
    results = [found(nlp(doc.text)) for doc in docs]
    assert (results == [[("Baker", "PER")], []]) == case_vectors


@pytest.mark.parametrize(("drop", "share"), [(0.0, 0.0), (0.1, 0.3)])
def test_words_are_masked_in_updates_with_dropout_and_never_in_use(encoder, drop, share):
    layer = build_encoder_v1(encoder, mask_rate=0.3).initialize()
    seen = []
    table = layer.module.transformer.get_input_embeddings()
    table.register_forward_pre_hook(lambda _, args: seen.append(args[0].view(50, -1)))
    docs = [doc_of(*["Ada"] * 20)] * 50
    torch.manual_seed(0)
    states_of(layer, docs, drop)
    states_of(layer, docs)
    in_training, in_use = (ids == layer.collator.tokenizer.mask for ids in seen)
    assert in_training[:, 1:-1].float().mean() == pytest.approx(share, rel=0.2)
    assert not in_training[:, [0, -1]].any()
    assert not in_use.any()


@every_form
def test_a_bfloat16_checkpoint_trains(form, toy, tmp_path):
    nlp = build(form, save_tiny_bert(tmp_path, dtype=torch.bfloat16))
    examples = examples_of(nlp, toy(4))
    optimizer = fit(nlp, examples, 1)
    assert all(0 < loss < 1e3 for loss in nlp.update(examples, sgd=optimizer).values())


@pytest.mark.slow
def test_add_pipe_with_no_config_learns_on_minilm_and_reads_past_its_128_pieces():
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("promptner")
    assert nlp.get_pipe_config("promptner")["model"]["encoder"]["name"] == ENCODER
    fit(nlp, examples_of(nlp, toy_docs(24)), 30, rate=2e-4)
    assert found(nlp(TEXT)) == EXPECTED
    assert found(nlp(" ".join([TEXT] * 30))) == EXPECTED * 30


@pytest.mark.parametrize(("drop", "share"), [(0.0, 0.0), (0.1, 0.3)])
def test_inputs_get_noise_in_updates_with_dropout_and_never_in_use(encoder, drop, share):
    layer = build_encoder_v1(encoder, mask_rate=0.0, noise=0.3).initialize()
    seen, docs = [], [doc_of(*["Ada", "met"] * 10)] * 50
    layer.module.transformer.register_forward_pre_hook(
        lambda _, args, given: seen.append(given["inputs_embeds"].detach()), with_kwargs=True
    )
    states_of(layer, docs)
    states_of(layer, docs, drop)
    states_of(layer, docs)
    before, in_training, after = seen
    assert (in_training - before).std() / before.std() == pytest.approx(share, rel=0.05)
    assert torch.equal(before, after)


@pytest.mark.parametrize("characters", [True, False])
def test_characters_tell_apart_words_that_the_encoder_does_not_know(encoder, characters):
    nlp = build("promptner_default", encoder, pipe__model__characters=characters)
    docs = [nlp.make_doc(f"nobody met {word} today") for word in ("x\u0436z", "k\u0436w")]
    docs[0].spans["sc"], docs[1].spans["sc"] = [Span(docs[0], 2, 3, "PER")], []
    fit(nlp, examples_of(nlp, docs), 60)
    assert ([len(found(nlp(doc.text))) for doc in docs] == [1, 0]) == characters


@pytest.mark.parametrize("kind", ["bert", "distilbert", "albert", "modernbert"])
def test_an_encoder_keeps_its_first_layers_also_once_saved(kind, encoder, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
    sizes |= {"vocab_size": 200, "intermediate_size": 16, "pad_token_id": 0}
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    AutoModel.from_config(AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
    nlp = build("promptner_default", str(folder), pipe__model__encoder__layers=2)
    fit(nlp, examples_of(nlp, toy_docs(2)), 0)
    nlp.to_disk(tmp_path / "saved")
    kept = block_of(spacy.load(tmp_path / "saved"), "encoder").module
    ids, whole = torch.arange(5, 11)[None], AutoModel.from_pretrained(folder)
    ours, theirs = (
        x(ids, output_hidden_states=True).hidden_states for x in (kept.transformer, whole)
    )
    assert len(ours) == 3 and torch.allclose(ours[1], theirs[1], atol=1e-5)
