import numpy
import pytest
import torch
from support import (
    EXPECTED,
    TEXT,
    block_of,
    build,
    examples_of,
    fit,
    found,
    modules_of,
    same,
    states_of,
    toy_docs,
    weights,
)
from thinc.api import SGD, Adam
from torch.nn.utils import parameters_to_vector

from spacy_promptner.training.optimizer import make_fused_adam_v1
from spacy_promptner.weights import precision
from spacy_promptner.weights.precision import _cpu_has_bfloat16, choose_dtype


@pytest.fixture
def ready(encoder):
    nlp = build("promptner_default", encoder)
    examples = examples_of(nlp, toy_docs(6))
    nlp.initialize(lambda: examples)
    return nlp.get_pipe("promptner"), examples


def test_dropout_reaches_the_torch_modules_and_only_in_training(ready):
    pipe, examples = ready
    pipe.cfg["threshold"] = 0.0
    before = pipe.predict([examples[0].predicted])
    losses = [pipe.update(examples, drop=drop)["promptner"] for drop in (0.0, 0.0, 0.3, 0.3)]
    assert losses[0] == losses[1] != losses[2] != losses[3]
    assert pipe.predict([examples[0].predicted]) == before


def test_each_module_is_clipped_as_a_whole_and_new_layers_step_further(ready):
    pipe, examples = ready
    modules = [modules_of(pipe)[name] for name in ("head", "encoder")]
    before = [parameters_to_vector(module.parameters()) for module in modules]
    pipe.update(examples, sgd=SGD(1e-3, grad_clip=0.5, use_averages=False))
    after = [parameters_to_vector(module.parameters()) for module in modules]
    moved = [(new - old).norm().item() for new, old in zip(after, before, strict=True)]
    assert moved == pytest.approx([5 * 1e-3 * 0.5, 1e-3 * 0.5], rel=0.01)


def test_a_weight_frozen_after_a_step_stays_put(ready):
    pipe, examples = ready
    optimizer = Adam(1e-3)
    pipe.update(examples, sgd=optimizer)
    frozen = modules_of(pipe)["head"][0].type_head.weight.requires_grad_(False)
    before = frozen.clone()
    pipe.update(examples, sgd=optimizer)
    assert torch.equal(frozen, before)


def test_averaged_weights_are_used_and_then_put_back(ready):
    pipe, examples = ready
    optimizer = Adam(1e-3, use_averages=True)
    for _ in range(3):
        pipe.update(examples, sgd=optimizer)
    before = weights(pipe)
    with pipe.model.use_params(optimizer.averages):
        assert not same(weights(pipe), before)
    assert same(weights(pipe), before)


@pytest.mark.parametrize(
    ("avx512_bf16", "amx", "expected"),
    [(False, False, torch.float32), (True, False, torch.bfloat16), (False, True, torch.bfloat16)],
)
def test_bfloat16_is_automatic_only_where_it_is_native(monkeypatch, avx512_bf16, amx, expected):
    monkeypatch.setattr(precision, "_cpu_has_bfloat16", _cpu_has_bfloat16.__wrapped__)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: avx512_bf16)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: amx)
    assert choose_dtype("auto", torch.device("cpu")) == expected
    assert choose_dtype("float32", torch.device("cpu")) == torch.float32


@pytest.mark.slow
@pytest.mark.parametrize("reduced", ["bfloat16", "float16"])
def test_a_model_trained_in_one_precision_runs_in_another(encoder, reduced):
    nlp = build("promptner_default", encoder, pipe__model__encoder__precision=reduced)
    examples = examples_of(nlp, toy_docs(64))
    optimizer = fit(nlp, examples, 30)
    # At a constant rate the loss spikes, and the CPU's rounding decides at which update.
    for rate in numpy.linspace(1e-3, 0, 20):
        optimizer.learn_rate = float(rate)
        nlp.update(examples, sgd=optimizer)
    full = build("promptner_default", encoder).from_bytes(nlp.to_bytes())
    docs = [nlp(TEXT), full(TEXT)]
    assert found(docs[0]) == found(docs[1]) == EXPECTED
    first, second = (doc.spans["sc"].attrs["scores"] for doc in docs)
    assert numpy.abs(first - second).max() < 0.05
    encoders = [block_of(model, "encoder") for model in (nlp, full)]
    first, second = (states_of(layer, docs[:1])[0] for layer in encoders)
    assert 0 < numpy.abs(first - second).max() < 0.1


def test_bfloat16_weights_follow_every_change_of_the_real_ones(encoder):
    nlp = build("promptner_default", encoder, pipe__model__encoder__precision="bfloat16")
    examples = examples_of(nlp, toy_docs(6))
    nlp.initialize(lambda: examples)
    model, optimizer = nlp.get_pipe("promptner").model, Adam(1e-2, use_averages=True)

    def states():
        return states_of(block_of(nlp, "encoder"), [examples[0].predicted])[0].tolist()

    first, saved = states(), model.to_bytes()
    for _ in range(3):
        nlp.update(examples, sgd=optimizer)
    trained = states()
    with model.use_params(optimizer.averages):
        assert first != states() != trained != first
    assert states() == trained
    model.from_bytes(saved)
    assert states() == first
    assert {weight.dtype for weight in weights(nlp.get_pipe("promptner"))} == {torch.float32}


def test_updates_write_into_the_weights_and_wrap_no_new_storage_round_them(ready):
    pipe, examples = ready
    weight = modules_of(pipe)["head"][0].type_head.weight
    storage, before = weight.untyped_storage(), weight.detach().clone()
    pipe.update(examples, sgd=make_fused_adam_v1(1e-3))
    assert weight.untyped_storage() is storage
    assert not torch.equal(weight, before)


def test_fused_adam_on_a_whole_module_equals_clipping_and_then_torchs_adamw(ready):
    pipe, examples = ready
    module, ours = modules_of(pipe)["head"], make_fused_adam_v1(1e-3, grad_clip=0.1, eps=1e-4)
    copies = [weight.detach().clone() for weight in module.parameters()]
    groups = [
        {"params": [w for w in copies if (w.ndim > 1) == decays], "weight_decay": 0.01 * decays}
        for decays in (False, True)
    ]
    theirs = torch.optim.AdamW(groups, lr=5 * 1e-3, eps=1e-4)
    for _ in range(3):
        pipe.update(examples)
        for copy, weight in zip(copies, module.parameters(), strict=True):
            copy.grad = weight.grad.clone()
        assert torch.nn.utils.clip_grad_norm_(copies, 0.1) > 0.1
        theirs.step()
        pipe.finish_update(ours)
    torch.testing.assert_close([w.detach() for w in module.parameters()], copies)


def test_the_vocabulary_steps_by_the_gradient_since_the_last_step(ready):
    pipe, examples = ready
    table = modules_of(pipe)["encoder"].transformer.get_input_embeddings().weight
    optimizer = SGD(0.1, grad_clip=0.0, use_averages=False)
    for batch in (examples[:3], examples[3:]):
        for example in batch:
            pipe.update([example])
        expected = table.detach() - 0.1 * table.grad.to_dense()
        assert not torch.equal(table, expected)
        pipe.finish_update(optimizer)
        torch.testing.assert_close(table.detach(), expected)
