"""What a GPU would refuse, or do slowly, found without one."""

import sys
from types import SimpleNamespace

import pytest
import spacy
import torch
from simulated_gpu import is_placed, simulated_gpu
from spacy_promptner.models.batch_scale import batch_scale
from support import (
    COORDINATED,
    DEFAULTS,
    EXPECTED,
    PRESETS,
    TEXT,
    cli,
    coordinated_docs,
    examples_of,
    found,
    offsets,
    read_jsonl,
    toy_docs,
)
from thinc import compat
from writers import lines, save

from spacy_promptner.core.label_mask import declare_labels
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.nn import proposer
from spacy_promptner.nn.encoder import WordEncoder
from spacy_promptner.training.config.presets import load_preset
from spacy_promptner.training.config.sizing import device_batch_words
from spacy_promptner.training.examples import augment, augmenter_of
from spacy_promptner.training.setup import device_settings

pytestmark = [
    pytest.mark.skipif(compat.has_torch_cuda_gpu, reason="test_gpu.py has a real one"),
    pytest.mark.filterwarnings("ignore:.*(CUDA|cuda|cuDNN)"),
]
MIXED = "components.transformer.model.mixed_precision"
BRIEF = ["--training.max_steps", 2, "--training.eval_frequency", 2, "--gpu-id", 0]


def update(nlp, docs):
    examples = augment(nlp, augmenter_of(nlp, "train"), examples_of(nlp, docs))
    assert sum(nlp.update(examples, sgd=nlp.create_optimizer(), drop=0.1).values()) > 0


def predict(nlp, docs):
    examples = augment(nlp, augmenter_of(nlp, "dev"), examples_of(nlp, docs))
    return list(map(offsets, nlp.pipe(example.predicted for example in examples)))


@pytest.fixture
def calls(monkeypatch):
    """Gets the number of pieces in each call of the encoder. One over `limit` has no memory."""
    calls, encode = SimpleNamespace(sizes=[], limit=10**9), WordEncoder.encode

    def watched(self, ids, *others):
        if ids.numel() > calls.limit:
            raise torch.OutOfMemoryError("CUDA out of memory")
        calls.sizes.append(ids.numel())
        return encode(self, ids, *others)

    monkeypatch.setattr(WordEncoder, "encode", watched)
    return calls


@pytest.mark.parametrize("form", PRESETS)
def test_every_preset_predicts_as_on_a_cpu_and_updates(nlp, trained, toy):
    docs = toy(6, seed=3)
    on_cpu = predict(nlp, docs)
    with simulated_gpu():
        nlp = spacy.load(trained)
        shims = [x for _, pipe in nlp.pipeline for node in pipe.model.walk() for x in node.shims]
        assert all(is_placed(weight) for x in shims for weight in x._model.parameters())
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert predict(nlp, docs) == on_cpu and any(on_cpu)
        update(nlp, [declare_labels(docs[0], ["PER", "LOC"]), *docs[1:]])


def test_discontinuous_entities_and_partial_gold(parts_model):
    on_cpu = offsets(spacy.load(parts_model)(COORDINATED))
    with simulated_gpu():
        nlp = spacy.load(parts_model)
        assert offsets(nlp(COORDINATED)) == on_cpu
        update(nlp, [declare_labels(doc, ["PER"]) for doc in coordinated_docs(4)])


def test_a_misplaced_tensor_fails(released, monkeypatch):
    monkeypatch.setattr(proposer, "_rotate", lambda x: x * torch.ones(x.shape[-1]))
    assert spacy.load(released("promptner_default"))(TEXT).spans
    with simulated_gpu(), pytest.raises(RuntimeError, match="on the same device, in mul"):
        spacy.load(released("promptner_default"))(TEXT)


@pytest.mark.parametrize("work", [update, predict])
@pytest.mark.parametrize("form", DEFAULTS)
def test_more_docs_take_no_more_transfers_or_calls(trained, work):
    counts = []
    with simulated_gpu() as device:
        nlp = spacy.load(trained)
        for docs in toy_docs(4), toy_docs(4) * 30:
            device.counts.clear()
            work(nlp, docs)
            counts.append(device.counts.copy())
    assert 0 < counts[1]["reads"] <= counts[0]["reads"] <= 25
    assert 0 < counts[1]["uploads"] <= counts[0]["uploads"] <= 40
    assert counts[1]["calls"] <= 1.02 * counts[0]["calls"]


def test_distill_trains_a_student_that_loads_on_a_cpu(released, encoder, tmp_path):
    texts = save(tmp_path, lines({"text": doc.text} for doc in toy_docs(40)), "raw.jsonl")
    job = [released("promptner_default"), texts, tmp_path / "out", "--encoder", encoder]
    with simulated_gpu() as device:
        cli("promptner", "distill", *job, *BRIEF)
    assert device.counts["calls"] > 1000
    assert spacy.load(tmp_path / "out/model-best").pipe_labels["promptner"] == ["LOC", "PER"]


def test_an_added_label_trains_and_resumes(released, tmp_path):
    docs = toy_docs(8)
    for doc in docs:
        doc.spans["sc"] = [doc.char_span(0, len(doc[0]), "FIRST")]
    write_docs(docs, tmp_path / "new.spacy")
    job = [tmp_path / "new.spacy", "none", tmp_path / "out", "--gpu-id", 0]
    job += ["--from", released("promptner_default"), "--annotated-labels", "FIRST"]
    with simulated_gpu():
        cli("promptner", "train", *job, "--epochs", 1)
        assert "(4 updates, 2 done)" in cli("promptner", "train", *job, "--epochs", 2, "--resume")


def test_a_long_run_gets_larger_batches_and_a_higher_rate(encoder, nested_corpus, tmp_path):
    flags = ["--train", nested_corpus[0], "--dev", nested_corpus[1], "--encoder", encoder]

    def chosen(epochs):
        text = cli("promptner", "init-config", "-", *flags, "--epochs", epochs)
        training = spacy.util.load_config_from_str(text)["training"]
        return training["batcher"]["words"], training["optimizer"]["learn_rate"]["peak"]

    assert chosen(400) == (100, 0.001)
    with simulated_gpu():
        assert chosen(400) == (400, 0.002)
        assert [device_batch_words(170_000, 400, n, 1) for n in (2, 5, 50)] == [400, 800, 1600]
        assert device_batch_words(170_000, 400, 5, 2) == 400


def test_a_shared_transformer_has_mixed_precision_only_with_one_batch_in_an_update():
    def is_mixed(n_shares, overrides):
        config = load_preset("promptner", "listener", overrides)
        return device_settings(config, n_shares, overrides)[MIXED]

    assert not is_mixed(1, {})
    with simulated_gpu():
        assert is_mixed(1, {})
        assert not is_mixed(2, {})
        assert not is_mixed(1, {"training.accumulate_gradient": 4})
        assert not is_mixed(1, {MIXED: False})


def test_batches_fill_across_docs_unless_small_ones_are_asked_for(released, calls, tmp_path):
    texts, model = [TEXT] * 1000, released("promptner_default")
    with simulated_gpu():
        nlp = spacy.load(model)
        assert all(found(doc) == EXPECTED for doc in nlp.pipe(texts))
        assert calls.sizes == [11_000]
        next(nlp.pipe(texts, batch_size=2))
        assert calls.sizes[-1] == 22
        job = [save(tmp_path, "\n".join(texts), "in.txt"), tmp_path / "out.jsonl", "--lines"]
        cli("promptner", "annotate", model, *job, "--gpu-id", 0)
    assert calls.sizes[-1] == 11_000
    assert [len(record["spans"]) for record in read_jsonl(job[1])] == [3] * 1000


def test_a_batch_that_has_no_memory_is_halved_and_stays_so(released, calls):
    with simulated_gpu():
        nlp = spacy.load(released("promptner_default"))
        model, calls.limit = nlp.get_pipe("promptner").model, 1100
        assert [found(doc) for doc in nlp.pipe([TEXT] * 150)] == [EXPECTED] * 150
        assert (batch_scale(model), max(calls.sizes)) == (0.5, 1023)
        calls.limit = 0
        with pytest.raises(torch.OutOfMemoryError):
            nlp(TEXT)
        assert batch_scale(model) == 8


@pytest.mark.skipif(sys.platform == "darwin", reason="its GPU needs no CuPy")
@pytest.mark.parametrize(
    ("cuda", "gpu_id", "message"),
    [
        (None, 0, "is built without CUDA"),
        ("99.0", 0, "driver does not run CUDA 99.0"),
        ("13.0", 2, "Cannot use GPU 2: torch sees 2"),
        ("13.0", 1, "pip install cupy-cuda13x"),
        ("12.8", 0, "pip install cupy-cuda12x"),
    ],
)
def test_a_gpu_that_cannot_be_used_stops_at_the_start(cuda, gpu_id, message, monkeypatch, tmp_path):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda != "99.0")
    job = ["train", "no-file", "none", tmp_path / "out", "--gpu-id", gpu_id]
    assert message in cli("promptner", *job, fails=True)
    assert not (tmp_path / "out").exists()
