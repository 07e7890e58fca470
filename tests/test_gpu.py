"""Each use of a GPU runs in a process of its own, since it changes thinc's global state."""

import json

import pytest
import spacy
import torch
from support import (
    EXPECTED,
    ROOT,
    TEXT,
    enough,
    every_form,
    found,
    offsets,
    read_jsonl,
    run,
    size_flags,
    toy_docs,
    train_flags,
)
from teams import run_team
from thinc.compat import has_cupy_gpu
from writers import lines, save

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not has_cupy_gpu, reason="needs a GPU")]

PREDICT = """
import json, sys, spacy
spacy.require_gpu()
groups = [doc.spans["sc"] for doc in spacy.load(sys.argv[1]).pipe(sys.argv[3:])]
rows = [([(s.start, s.end, s.label_) for s in g], g.attrs["scores"].tolist()) for g in groups]
with open(sys.argv[2], "w") as file:
    json.dump(rows, file)
"""


@every_form
def test_a_model_trained_on_a_gpu_loads_on_a_cpu(form, corpus, encoder, tmp_path, expected):
    flags = train_flags(*corpus, encoder, tmp_path, enough(form, 200)) + size_flags(form)
    run("-m", "spacy", "train", ROOT / f"configs/{form}.cfg", *flags, "--gpu-id", 0)
    assert found(spacy.load(tmp_path / "model-best")(TEXT)) == expected


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_each_precision_learns(precision, nested_corpus, encoder, tmp_path):
    flags = ["--encoder", encoder, "--epochs", 10, "--gpu-id", 0]
    flags += ["--components.promptner.model.encoder.precision", precision]
    run("-m", "spacy", "promptner", "train", *nested_corpus, tmp_path, *flags)
    assert (
        spacy.util.load_meta(tmp_path / "model-best/meta.json")["performance"]["spans_sc_f"] > 0.95
    )


@every_form
def test_a_gpu_agrees_with_the_cpu(nlp, trained, toy, tmp_path):
    texts = ["", *(doc.text for doc in toy(20, seed=5))]
    run("-c", PREDICT, trained, tmp_path / "found.json", *texts)
    on_gpu = json.loads((tmp_path / "found.json").read_text())
    for doc, (spans, scores) in zip(nlp.pipe(texts), on_gpu, strict=True):
        assert list(map(tuple, spans)) == offsets(doc)
        assert scores == pytest.approx(doc.spans["sc"].attrs["scores"].tolist(), abs=0.05)


@pytest.mark.xdist_group("commands")
@pytest.mark.parametrize("flags", [["--gpu-id", 0], ["--ray", "local", "--gpus", 0.5]])
def test_annotate_runs_on_a_gpu(toy_model, tmp_path, flags):
    (tmp_path / "in.txt").write_text(TEXT)
    job = ["annotate", toy_model, tmp_path / "in.txt", tmp_path / "out.jsonl"]
    run("-m", "spacy", "promptner", *job, *flags)
    (record,) = read_jsonl(tmp_path / "out.jsonl")
    assert [(span["text"], span["label"]) for span in record["spans"]] == EXPECTED


def test_distill_runs_on_a_gpu(released, encoder, tmp_path):
    texts = save(tmp_path, lines({"text": doc.text} for doc in toy_docs(300)), "raw.jsonl")
    job = [released("promptner_default"), texts, tmp_path / "out", "--encoder", encoder]
    run("-m", "spacy", "promptner", "distill", *job, "--epochs", 10, "--gpu-id", 0)
    assert found(spacy.load(tmp_path / "out/model-best")(TEXT)) == EXPECTED


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_train_one_model(nested_corpus, encoder, tmp_path):
    job = [*nested_corpus, tmp_path / "out", "--encoder", encoder, "--epochs", 10, "--gpu-id", 0]
    leader, other = run_team(2, tmp_path, "promptner", "train", *job)
    assert (leader.code, other.code) == (0, 0), leader.said
    assert found(spacy.load(tmp_path / "out/model-best")(TEXT)) == EXPECTED
