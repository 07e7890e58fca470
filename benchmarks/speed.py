"""Words per second, one sentence's latency and peak memory, side by side on the same sentences.

    python benchmarks/speed.py NAME DOCS spancat=spancat:MODEL promptner=MODEL bare=encoder:ENCODER

A contender is TITLE=FOLDER for a pipeline, or TITLE=KIND:SOURCE for a kind in contenders.py.
Each has a process and all the cores. They take turns, so that a change in the machine's speed
falls on all alike, and each gets the median of its rounds. Run nothing else meanwhile.
"""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen
from typing import Annotated, Any

import spacy
import typer
from ledger import Row, stored
from runs import percent, predict_raw, read

from spacy_promptner.pipeline.scorer import score_spans

WORKER = Path(__file__).with_name("contenders.py")


def main(
    name: str,
    docs: Path,
    contenders: list[str],
    rounds: int = 3,
    every: Annotated[int, typer.Option(help="Time one sentence in this many.")] = 1,
    float32: Annotated[bool, typer.Option(help="Even where the CPU has bfloat16.")] = False,
    score: Annotated[bool, typer.Option(help="Give F1, at the default precision.")] = True,
    gpu_id: int = -1,
    peers_python: Annotated[
        str, typer.Option(help="For span_marker and gliner, which need transformers 4.")
    ] = sys.executable,
) -> None:
    sources = {}
    for title, _, given in (contender.partition("=") for contender in contenders):
        kind, _, source = given.rpartition(":")
        sources[title] = kind or "pipeline", source

    def measure() -> Row:
        sentences = [[token.text for token in doc] for doc in read(docs)[::every]]
        with ExitStack() as stack:
            workers = {}
            for title, (kind, source) in sources.items():
                python = peers_python if kind in ("span_marker", "gliner") else sys.executable
                process = Popen([python, WORKER], stdin=PIPE, stdout=PIPE, text=True)
                workers[title] = stack.enter_context(process)
                ask(process, [kind, source, float32, gpu_id, sentences])
            turns = [{x: ask(worker, None) for x, worker in workers.items()} for _ in range(rounds)]
        results = {title: summarise([turn[title] for turn in turns]) for title in sources}
        for title, (kind, source) in sources.items():
            if score and kind in ("pipeline", "spancat"):
                examples = predict_raw(spacy.load(source), read(docs))
                results[title]["F1"] = percent(score_spans(examples, spans_key="sc")["spans_sc_f"])
        return {"words": sum(map(len, sentences)), "contenders": results}

    results = stored("speed", {"name": name, "float32": float32}, measure)["contenders"]
    first = next(iter(results.values()))["words/s"]
    for title, row in results.items():
        print(f"{title}: {row['words/s'] / first:.2f}x, {row}")


def ask(worker: Any, request: Any) -> Row:
    print(json.dumps(request), file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def summarise(rounds: list[Row]) -> Row:
    medians = {key: round(median(row[key] for row in rounds), 2) for key in rounds[0]}
    rates = [round(row["words/s"]) for row in rounds]
    return medians | {"peak GB": round(rounds[-1]["peak GB"], 2), "rounds": rates}


if __name__ == "__main__":
    typer.run(main)
