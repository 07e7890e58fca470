"""spacy-llm, SpanMarker and gliner-spacy as teachers, where installed, around stand-in models."""

import re
from types import SimpleNamespace

import pytest
import spacy
from support import cli
from writers import lines, save

from spacy_promptner.core.teaching import TAUGHT
from spacy_promptner.pipeline.base import SpanPipe

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Task supports sharding")]

KNOWN = {"Ada": "PER", "Oslo Zoo": "ORG", "Monday": "DAY", "Oslo": "LOC"}
SCORES = {"PER": 0.875, "ORG": 0.75, "DAY": 0.5, "LOC": 0.625}
NESTED = set(KNOWN.items())
FLAT = NESTED - {("Oslo", "LOC")}
TEXTS = [f"Ada saw Oslo Zoo by bus {n} times." for n in range(30)]
TEXTS += [f"It was Monday {n} times." for n in range(9)]


@pytest.fixture
def learned(encoder, tmp_path, monkeypatch):
    """Distil a pipeline, and give the spans in the student's examples, with their scores."""
    spans, update = {}, SpanPipe.update

    def watch(self, examples, **options):
        for doc in (x.y for x in examples if TAUGHT in x.y.user_data):
            soft = {entity.label: p for entity, p in doc.user_data[TAUGHT].soft.items()}
            spans.setdefault(
                doc.text, {(x.text, x.label_): soft.get(x.label_) for x in doc.spans["sc"]}
            )
        return update(self, examples, **options)

    def learned(nlp):
        nlp.to_disk(tmp_path / "wrapped")
        raw = save(tmp_path, lines({"text": text} for text in TEXTS), "raw.jsonl")
        flags = ["--encoder", encoder, "--training.max_steps", 3]
        cli("promptner", "distill", tmp_path / "wrapped", raw, tmp_path / "out", *flags)
        every = {span: score for own in spans.values() for span, score in own.items()}
        for text, own in spans.items():
            assert set(own) == {span for span in every if span[0] in text}
        labels = spacy.load(tmp_path / "out/model-best").pipe_labels["promptner"]
        assert labels == sorted(label for _, label in every)
        return every

    monkeypatch.setattr(SpanPipe, "update", watch)
    return learned


def reply(prompt):
    text = re.search(r"(Ada saw|It was).* times", prompt)
    return "\n".join(f"{label}: {x}" for x, label in KNOWN.items() if text and x in text[0])


@pytest.mark.parametrize(("task", "expected"), [("NER", FLAT), ("SpanCat", NESTED)])
def test_spacy_llm(learned, task, expected, tmp_path):
    models = pytest.importorskip("spacy_llm.registry").registry.llm_models
    models.register("test.Known.v1", func=lambda: lambda docs: [list(map(reply, x)) for x in docs])
    config = {
        "task": {"@llm_tasks": f"spacy.{task}.v2", "labels": sorted(SCORES)},
        "model": {"@llm_models": "test.Known.v1"},
        "cache": {"path": str(tmp_path / "replies"), "batch_size": 16},
        "validate_types": False,
    }
    nlp = spacy.blank("en")
    nlp.add_pipe("llm", config=config)
    assert learned(nlp) == dict.fromkeys(expected)


def mark_words(sentences, batch_size):
    return [
        [
            {"word_start_index": i, "word_end_index": i + len(x.split()), "label": label}
            for i in range(len(words))
            for x, label in FLAT
            if words[i : i + len(x.split())] == x.split()
        ]
        for words in sentences
    ]


@pytest.mark.parametrize("before", [set(), {("bus", "VEH")}])
def test_span_marker(learned, before, monkeypatch):
    config = SimpleNamespace(trained_with_document_context=False)
    model = SimpleNamespace(config=config, predict=mark_words, to=str)
    kind = pytest.importorskip("span_marker").SpanMarkerModel
    monkeypatch.setattr(kind, "from_pretrained", lambda *_, **__: model)
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    for text, label in before:
        nlp.add_pipe("entity_ruler").add_patterns([{"label": label, "pattern": text}])
    nlp.add_pipe("span_marker")
    assert learned(nlp) == dict.fromkeys(FLAT | before)


def mark_characters(text, labels, flat_ner, threshold):
    return [
        {"start": match.start(), "end": match.end(), "label": label, "score": SCORES[label]}
        for x, label in (FLAT if flat_ner else NESTED)
        for match in re.finditer(x, text)
    ]


@pytest.mark.parametrize(("style", "expected"), [("ent", FLAT), ("span", NESTED)])
def test_gliner_spacy(learned, style, expected, monkeypatch):
    model = SimpleNamespace(predict_entities=mark_characters)
    kind = pytest.importorskip("gliner_spacy.pipeline").GLiNER
    monkeypatch.setattr(kind, "from_pretrained", lambda *_, **__: model)
    nlp = spacy.blank("en")
    nlp.add_pipe("gliner_spacy", config={"labels": sorted(SCORES), "style": style})
    assert learned(nlp) == {(text, label): SCORES[label] for text, label in expected}
