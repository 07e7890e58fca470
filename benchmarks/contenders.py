"""One contender of speed.py, in a process of its own, which may have other packages.

It reads a request on each line of its input, and answers with a line of JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from cost import own_peak

Sentences = list[list[str]]
WIDEST = 12
LABELS = ["person", "facility", "location", "country or city", "vehicle", "organisation"]


class Contender(NamedTuple):
    """prepare: What is not timed. encoders: The modules whose share of the time is measured."""

    run: Callable[[Any], Any]
    prepare: Callable[[Sentences], Any] = list
    encoders: tuple[torch.nn.Module, ...] = ()


def pipeline(path: str, float32: bool) -> Contender:
    import spacy
    from spacy.tokens import Doc

    from spacy_promptner.weights import precision
    from spacy_promptner.weights.encoder import Encoder

    if float32:
        precision._cpu_has_bfloat16 = lambda: False  # type: ignore[assignment]
    nlp = spacy.load(path)
    nlp("A")  # which makes the copy that predicts
    models = [pipe.model for _, pipe in nlp.pipeline]  # type: ignore[attr-defined]
    blocks = [block for model in models for block in getattr(model, "blocks", {}).values()]
    return Contender(
        lambda docs: list(nlp.pipe(docs)),
        lambda sentences: [Doc(nlp.vocab, words=words) for words in sentences],
        tuple(x.active.transformer for x in blocks if isinstance(x, Encoder)),
    )


def spancat(path: str, float32: bool) -> Contender:
    import peer_arithmetic  # noqa: F401

    return pipeline(path, float32)


def untrained_spancat(name: str, float32: bool) -> Contender:
    """On n-grams, with a threshold at which it finds nothing, and so has no spans to build."""
    import peer_arithmetic  # noqa: F401
    from spacy.tokens import Doc
    from spacy.util import load_config, load_model_from_config

    config = load_config(Path(__file__).with_name("spancat.cfg"), {"paths.encoder": name})
    config["components"]["spancat"]["threshold"] = 2.0
    del config["components"]["span_finder"]
    nlp = load_model_from_config(config.interpolate(), auto_fill=True)
    for label in LABELS:
        nlp.get_pipe("spancat").add_label(label)  # type: ignore[attr-defined]
    nlp.initialize()
    return Contender(
        lambda docs: list(nlp.pipe(docs)),
        lambda sentences: [Doc(nlp.vocab, words=words) for words in sentences],
    )


def encoder(name: str, float32: bool) -> Contender:
    """The transformer alone, on pieces that are already batched by length as ours are."""
    from thinc.api import get_torch_default_device
    from transformers import AutoModel, AutoTokenizer

    from spacy_promptner.core.windows import GPU_SCALE, batch_by_size
    from spacy_promptner.weights.precision import choose_dtype

    device = get_torch_default_device()
    dtype = choose_dtype("float32" if float32 else "auto", device)
    model, split = AutoModel.from_pretrained(name, dtype=dtype), AutoTokenizer.from_pretrained(name)
    model.to(device)
    scale = GPU_SCALE if device.type == "cuda" else 1
    torch.backends.cuda.enable_cudnn_sdp(False)

    def prepare(sentences: Sentences) -> list[Any]:
        rows = split(sentences, is_split_into_words=True)["input_ids"]
        groups = batch_by_size(list(map(len, rows)), 2048, waste=48, scale=scale)
        batches = ({"input_ids": [rows[i] for i in group]} for group in groups)
        return [split.pad(batch, return_tensors="pt").to(device) for batch in batches]

    @torch.no_grad()
    def run(batches: list[Any]) -> None:
        for batch in batches:
            model(**batch)

    return Contender(run, prepare)


def onnx_encoder(name: str, float32: bool) -> Contender:
    """The same in ONNX Runtime, with its default dynamic quantisation and session."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModel

    prepare, inputs = encoder(name, True).prepare, ["input_ids", "attention_mask"]
    model = AutoModel.from_pretrained(name, attn_implementation="eager", add_pooling_layer=False)
    (batch,) = prepare([["A", "longer", "text"], ["Short"]])
    with TemporaryDirectory() as folder:
        exact, small = f"{folder}/float32.onnx", f"{folder}/int8.onnx"
        sizes = [dict.fromkeys([0, 1], torch.export.Dim.DYNAMIC)] * 2
        torch.onnx.export(
            model, tuple(batch[x] for x in inputs), exact, dynamic_shapes=sizes, opset_version=20
        )
        quantize_dynamic(exact, small)
        session = InferenceSession(small)
    return Contender(
        lambda batches: [session.run(None, batch) for batch in batches],
        lambda sentences: [{x: each[x].numpy() for x in inputs} for each in prepare(sentences)],
    )


def span_marker(name: str, float32: bool) -> Contender:
    """Untrained, and biased to find nothing, so that it spends no time on false entities."""
    from span_marker import SpanMarkerModel

    model = SpanMarkerModel.from_pretrained(name, labels=["O", *LABELS], entity_max_length=WIDEST)
    model.classifier.bias.data[0] = 100
    return Contender(lambda sentences: model.predict(sentences, batch_size=4))


def gliner(name: str, float32: bool) -> Contender:
    """Untrained, with a threshold at which it finds nothing."""
    from gliner import GLiNER, GLiNERConfig

    model = GLiNER.from_config(GLiNERConfig(model_name=name, max_width=WIDEST, hidden_size=384))
    return Contender(
        lambda texts: model.eval().inference(texts, LABELS, flat_ner=False, threshold=1.0),
        lambda sentences: sorted(map(" ".join, sentences), key=len),
    )


KINDS = {
    kind.__name__: kind
    for kind in (pipeline, spancat, untrained_spancat, encoder, onnx_encoder, span_marker, gliner)
}


def measure(contender: Contender, sentences: Sentences) -> dict[str, float]:
    """Time one pass over the sentences, and every tenth of them alone."""
    marks: list[float] = []
    hooks = [
        register(lambda *_: marks.append(time.perf_counter()))
        for module in contender.encoders
        if not torch.cuda.is_initialized()  # a GPU works on after a call has returned
        for register in (module.register_forward_pre_hook, module.register_forward_hook)
    ]
    taken = seconds(contender, sentences)
    for hook in hooks:
        hook.remove()
    alone = median(seconds(contender, [words]) for words in sentences[::10])
    inside = sum(marks[1::2]) - sum(marks[::2])
    return {
        "words/s": sum(map(len, sentences)) / taken,
        "one sentence, ms": 1000 * alone,
        "peak GB": own_peak(),
        **({"% outside the encoder": 100 * (1 - inside / taken)} if marks else {}),
    }


def seconds(contender: Contender, sentences: Sentences) -> float:
    inputs = contender.prepare(sentences)
    started = time.perf_counter()
    contender.run(inputs)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def serve() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # libraries print
    kind, source, float32, gpu_id, sentences = json.loads(input())
    if gpu_id >= 0:
        from spacy_promptner.util.process import set_up

        set_up(None, gpu_id)
    contender = KINDS[kind](source, float32)
    seconds(contender, sentences[:30])
    print("{}", file=answers)
    for _ in sys.stdin:
        print(json.dumps(measure(contender, sentences)), file=answers)


if __name__ == "__main__":
    serve()
