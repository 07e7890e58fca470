"""What a default model costs the host beside its network, with a GPU's settings but no GPU.

    python benchmarks/overhead.py predict DATA OUTPUT MODEL
    python benchmarks/overhead.py update DATA OUTPUT [--component splitner]

MODEL was trained on LitBank. Run nothing else meanwhile.
"""

import cProfile
import pstats
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import spacy
import torch
import typer
from ledger import Row, stored
from runs import convert, read
from spacy.training import Example
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map
from transformers import AutoModelForTokenClassification, AutoTokenizer

import spacy_promptner
from spacy_promptner.core.windows import GPU_SCALE
from spacy_promptner.nn.network import Network
from spacy_promptner.preprocess.spacing import raw_text
from spacy_promptner.training.batching import batch_by_length
from spacy_promptner.training.config.presets import load_preset
from spacy_promptner.training.examples import read_examples

OURS = str(Path(spacy_promptner.__file__).parent)
TWELVE_LAYERS = "sentence-transformers/all-MiniLM-L12-v2"
app = typer.Typer()


@contextmanager
def simulated_gpu() -> Iterator[Any]:
    with patch.object(sys, "path", [str(Path(__file__).parents[1] / "tests"), *sys.path]):
        simulation = import_module("simulated_gpu")
    with simulation.simulated_gpu(auto="bfloat16") as device:
        yield device


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def profile(work: Callable[[], Any]) -> tuple[int, set[str]]:
    """Count the calls that our code makes, and name the files of ours that run."""
    with cProfile.Profile() as profiler:
        work()
    stats = pstats.Stats(profiler).stats  # type: ignore[attr-defined]
    callers = (pair for *_, by_caller in stats.values() for pair in by_caller.items())
    n_calls = sum(counts[0] for (file, *_), counts in callers if file.startswith(OURS))
    return n_calls, {file for file, *_ in stats if file.startswith(OURS)}


@app.command()
def predict(data: Path, output: Path, model: Path, rounds: int = 9) -> None:
    """Read LitBank's training sentences as raw text, with the network's outputs replayed."""

    def measure() -> Row:
        texts = list(map(raw_text, read(convert("litbank", data, output) / "train.spacy")))
        nlp: Any = spacy.load(model)
        outputs = []
        n_words = sum(map(len, nlp.tokenizer.pipe(texts)))
        n_calls, _ = profile(lambda: sum(1 for _ in nlp.pipe(texts)))
        _, files = profile(lambda: nlp(texts[1]))

        def record(*args: Any) -> Any:
            outputs.append(forward(*args))
            return outputs[-1]

        def run(pipe: Any) -> Callable[[], int]:
            return lambda: sum(map(len, pipe(texts)))

        forward = Network.forward
        for block in nlp.pipeline[-1][1].model.blocks.values():
            block.is_on_gpu, block.scale = True, GPU_SCALE
        with patch.object(Network, "forward", record):
            n_all = run(nlp.pipe)()
        replayed = cycle(outputs)
        with patch.object(Network, "forward", lambda *_: next(replayed)):
            turns = [[seconds(run(x.pipe)) for x in (nlp.tokenizer, nlp)] for _ in range(rounds)]
        with simulated_gpu() as device:
            nlp = spacy.load(model)
            nlp(texts[0])
            device.counts.clear()
            nlp(texts[1])
        return {
            "replayed, words/s": round(n_all / median(ours for _, ours in turns)),
            "replayed, over the tokenizer": round(
                median(ours / theirs for theirs, ours in turns), 1
            ),
            "calls for each word": round(n_calls / n_words, 1),
            "files": len(files),
            "waits for a sentence": device.counts["waits"],
        }

    component = spacy.util.load_config(model / "config.cfg")["nlp"]["pipeline"][-1]
    print(stored("overhead", {"task": "predict", "component": component}, measure))


class Operations(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += 1
        return func(*args, **kwargs or {})


@app.command()
def update(data: Path, output: Path, component: str = "promptner") -> None:
    """Count an update's operations and waits, and the shapes in an epoch of LitBank."""

    def measure() -> Row:
        train = convert("litbank", data, output) / "train.spacy"
        config = load_preset(
            component, "default", {"paths.encoder": TWELVE_LAYERS, "paths.train": str(train)}
        )
        with simulated_gpu() as device:
            nlp = spacy.util.load_model_from_config(config, auto_fill=True)
            examples = read_examples(nlp, "train")
            optimizer = nlp.initialize(lambda: examples)
            batch = examples[:16]
            for _ in range(2):  # the first makes the optimizer's moments
                device.counts.clear()
                with Operations() as ours:
                    nlp.update(batch, drop=0.1, sgd=optimizer)
            waits, theirs = device.counts["waits"], tagger_operations(nlp, batch)
            shapes = {
                f"shapes, {n} words": count_shapes(nlp, examples, n) for n in (400, 800, 1600)
            }
        return {"operations": ours.count, "a tagger's": theirs, "waits": waits, **shapes}

    print(stored("overhead", {"task": "update", "component": component}, measure))


def tagger_operations(nlp: Any, batch: list[Example]) -> int:
    """Update transformers' own token classifier on the same sentences, with a fused AdamW."""
    texts = [example.text for example in batch]
    inputs = AutoTokenizer.from_pretrained(TWELVE_LAYERS)(texts, padding=True, return_tensors="pt")
    tagger = AutoModelForTokenClassification.from_pretrained(TWELVE_LAYERS, num_labels=13).train()
    optimizer = torch.optim.AdamW(tagger.parameters(), fused=True)
    for _ in range(2):
        with Operations() as operations:
            with torch.autocast("cpu", torch.bfloat16):
                loss = tagger(**inputs, labels=0 * inputs["input_ids"]).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(tagger.parameters(), 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
    return operations.count


def count_shapes(nlp: Any, examples: list[Example], words: int) -> int:
    """Two batches have one shape if all that the network gets agrees in all but its values."""
    shapes = set()

    def note(_: Any, *inputs: Any) -> list[Any]:
        shapes.add(repr(tree_map(lambda x: getattr(x, "shape", x), inputs)))
        return [(0.0, None)]

    with patch.object(Network, "forward", note):
        for batch in batch_by_length(examples, words):
            nlp.update(batch, sgd=False)
    return len(shapes)


if __name__ == "__main__":
    app()
