"""How time and memory grow with a document's length, with the records and with the workers.

    python benchmarks/scale.py document DATA OUTPUT NAME MODEL
    python benchmarks/scale.py records DATA OUTPUT NAME MODEL -- FLAGS

Both read LitBank's first 20,000 words, and its first 200,000. FLAGS go to `annotate`, whose
rate is taken over the last four fifths of its output, and so leaves out the start-up.
"""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import spacy
import srsly
import typer
from cost import own_peak
from ledger import Row, stored
from runs import convert, read, run_spacy

SIZES = (20_000, 200_000)
app = typer.Typer()


@app.command()
def document(data: Path, output: Path, name: str, model: Path) -> None:
    def measure() -> Row:
        results = {}
        for size, texts in sentences(data, output).items():
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                results[str(size)] = pool.submit(read_whole, model, "\n".join(texts)).result()
        return results

    print(stored("scale", {"job": "document", "name": name}, measure))


@app.command()
def records(
    data: Path,
    output: Path,
    name: str,
    model: Path,
    flags: Annotated[list[str] | None, typer.Argument()] = None,
) -> None:
    def measure() -> Row:
        sized = sentences(data, output).items()
        return {str(size): annotate(model, texts, size, flags or []) for size, texts in sized}

    print(stored("scale", {"job": "records", "name": name, "flags": flags}, measure))


def sentences(data: Path, output: Path) -> dict[int, list[str]]:
    folder = convert("litbank", data, output)
    docs = [doc for split in ("train", "dev", "test") for doc in read(folder / f"{split}.spacy")]
    counted = list(zip(docs, accumulate(map(len, docs)), strict=True))
    assert counted[-1][1] >= max(SIZES)
    return {size: [doc.text for doc, end in counted if end - len(doc) < size] for size in SIZES}


def read_whole(model: Path, text: str) -> Row:
    nlp = spacy.load(model)
    nlp.max_length = len(text)
    nlp(text[:2000])
    started = time.monotonic()
    n_spans = len(nlp(text).spans["sc"])
    seconds = round(time.monotonic() - started, 1)
    return {"seconds": seconds, "peak GB": round(own_peak(), 2), "spans": n_spans}


def annotate(model: Path, texts: list[str], n_words: int, flags: list[str]) -> Row:
    """The peak is that of the largest process."""
    with TemporaryDirectory() as folder:
        paths = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
        srsly.write_jsonl(paths[0], ({"id": i, "text": text} for i, text in enumerate(texts)))
        arguments: list[str | Path] = ["promptner", "annotate", model, *paths, *flags]
        first_seen: dict[int, float] = {}
        with ThreadPoolExecutor() as pool:
            job = pool.submit(run_spacy, arguments, Path(folder))
            while not job.done():
                with suppress(FileNotFoundError):
                    size = Path(folder, "out.jsonl.partial").stat().st_size
                    first_seen.setdefault(size, time.monotonic())
                time.sleep(0.05)
        total = paths[1].stat().st_size
    row = {"records": len(texts), "peak GB": job.result()["peak GB"]}
    if n_words == max(SIZES):
        first, *_, last = (size for size in first_seen if size > total / 5)
        seconds = first_seen[last] - first_seen[first]
        row["words/s"] = round(n_words * (last - first) / total / seconds)
    return row


if __name__ == "__main__":
    app()
