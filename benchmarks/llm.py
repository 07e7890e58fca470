"""An LLM as a teacher, by way of a stand-in server on loopback.

    python benchmarks/llm.py DATA OUTPUT exact litbank|genia|resume-zh [--changed]
    python benchmarks/llm.py DATA OUTPUT broken litbank-2000 --epochs 3
    python benchmarks/llm.py DATA OUTPUT gold litbank-2000 --epochs 3
    python benchmarks/llm.py DATA OUTPUT requests restaurant-600 --replies FOLDER
    python benchmarks/llm.py DATA OUTPUT replayed restaurant-600 --replies FOLDER --epochs 15

exact: The server answers from the test set's gold, perhaps in other case, spacing and quotes.
broken: A student of such changed replies, of which a tenth are unusable.
gold: A student of the same sentences' gold. A number is how many training sentences there are.
requests: Write what `distill` would send to FOLDER/requests.jsonl. Have a language model answer
    each, in FOLDER/replies*.jsonl, as {"id": ..., "content": ...}.
replayed: The F1 of those replies, and a student of them.
"""

import json
import random
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import spacy
import srsly
import typer
from ledger import Row, stored
from runs import convert, f1, percent, predict_raw, read, run_spacy
from spacy.tokens import Doc
from stand_in import Request, Response, StandIn, completion

from spacy_promptner.core.metrics import count
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.distillation.llm.descriptions import Shown
from spacy_promptner.distillation.llm.options import LLM
from spacy_promptner.distillation.llm.prompt import write_reply
from spacy_promptner.distillation.llm.teacher import LlmTeacher
from spacy_promptner.distillation.passages import (
    cut_passages,
    on_letters,
    plain_tokenizer,
    to_letters,
)
from spacy_promptner.distillation.teaching import short_hash
from spacy_promptner.pipeline.scorer import entities_of
from spacy_promptner.preprocess.spacing import raw_text

DESCRIPTIONS = Path(__file__).with_name("descriptions")
FILES = {"restaurant": "mit-restaurant/{}.bio", "resume-zh": "resume-zh/{}.char.bmes"}
CURLY = str.maketrans("'\"\u2018\u2019\u201c\u201d", "\u2019\u201d''\"\"")

Respond = Callable[[Request], Response]


def main(
    data: Path,
    output: Path,
    role: Literal["exact", "broken", "gold", "requests", "replayed"],
    setting: str,
    changed: bool = False,
    epochs: int = 2,
    replies: Path = Path("replies"),
) -> None:
    corpus, _, size = (setting, "", "") if role == "exact" else setting.rpartition("-")
    home, labels = output / f"llm-{setting}", DESCRIPTIONS / f"{corpus}.yaml"
    home.mkdir(parents=True, exist_ok=True)

    def split(name: str) -> list[Doc]:
        if corpus in FILES:
            return read(data / FILES[corpus].format(name))
        return read(convert(corpus, data, output) / f"{name}.spacy")

    def exact() -> Row:
        docs = split("test")
        names = sorted({span.label_ for doc in docs for span in doc.spans["sc"]})
        srsly.write_yaml(home / "labels.yaml", {name: name for name in names})
        return teacher_scores(home / "labels.yaml", docs, from_gold(docs, changed, 0))

    def student() -> Row:
        run, row = home / f"{role}-{epochs}", {}
        arguments: list[str | Path]
        if role == "gold":
            write_docs(docs, home / "gold.spacy")
            arguments = ["train", home / "gold.spacy", "none", run]
            run_spacy(["promptner", *arguments, f"--epochs={epochs}", "--resume"], run)
        else:
            respond = from_gold(docs, True, 0.1) if role == "broken" else from_files(replies)
            row = {f"teacher's {k}": v for k, v in teacher_scores(labels, docs, respond).items()}
            srsly.write_jsonl(home / "raw.jsonl", ({"text": raw_text(doc)} for doc in docs))
            with StandIn(respond) as server:
                arguments = ["distill", labels, home / "raw.jsonl", run, "--llm", role]
                arguments += ["--llm-url", server.url, "--llm-cache", home / "cache"]
                run_spacy(["promptner", *arguments, f"--epochs={epochs}", "--resume"], run)
        nlp = spacy.load(run / "model-best")
        row |= {"test F1": f1(predict_raw(nlp, split("test")))}
        return row | {"updates": nlp.config["training"]["max_steps"], **run_spacy([], run)}

    if role == "exact":
        print(stored("llm", {"setting": setting, "role": role, "changed": changed}, exact))
        return
    docs = random.Random(0).sample(split("train"), int(size))
    if role == "requests":
        write_requests(labels, docs, replies / "requests.jsonl")
    else:
        print(stored("llm", {"setting": setting, "role": role, "epochs": epochs}, student))


def teacher_scores(labels: Path, docs: list[Doc], respond: Respond) -> Row:
    texts, pairs, n_unknown = list(map(raw_text, docs)), [], 0
    with StandIn(respond) as server, TemporaryDirectory() as cache:
        llm = LLM("stand-in", server.url, cache=cache)
        teacher = LlmTeacher(llm, labels, plain_tokenizer("en"))
        with teacher.asked(lambda: teacher.passages(texts)):
            for doc, text in zip(docs, texts, strict=True):
                found, at = teacher.find(text), to_letters(text).__getitem__
                pairs.append((entities_of(doc, "sc"), {x.moved(at) for x in found.entities}))
                n_unknown += bool(found.problem)
    counts = count(pairs)[0]
    scores = {name.upper(): percent(counts.to_dict()[name]) for name in "prf"}
    return scores | {"gold": counts.gold, "unknown": n_unknown, "requests": len(server.requests)}


def from_gold(docs: list[Doc], changed: bool, broken: float) -> Respond:
    """An entity is lost if the command's passages cut it."""
    nlp, gold = plain_tokenizer("en"), {}
    for doc in docs:
        start = 0
        for text, *_ in cut_passages(nlp, raw_text(doc), 1.0):
            end = start + len("".join(text.split()))
            own = (x for x in entities_of(doc, "sc") if start <= x.start and x.end <= end)
            moved = [x._replace(start=x.start - start, end=x.end - start) for x in sorted(own)]
            gold[text], start = Shown(text, on_letters(text, moved)), end

    def respond(request: Request) -> Response:
        rng = random.Random(json.dumps(request.texts))
        reply = json.loads(write_reply([gold[text] for text in request.texts.values()]))
        for mention in (x for own in reply.values() for x in own if changed):
            mention |= {name: change(mention[name], rng) for name in ("text", "before")}
        content = json.dumps(reply)
        faults = [
            completion(content[: len(content) // 2], "length"),
            completion(content.replace('"', "")),
            completion(None, refusal="I cannot help with that."),
            completion("There are several entities in these texts."),
        ]
        return rng.choice(faults) if rng.random() < broken else completion(content)

    return respond


def change(text: str, rng: random.Random) -> str:
    text = rng.choice([text.lower(), text.upper(), text.title(), text]).translate(CURLY)
    return rng.choice([text.replace(" ", "  "), text.replace(",", " ,").replace("-", " - "), text])


def write_requests(labels: Path, docs: list[Doc], path: Path) -> None:
    bodies = {}

    def respond(request: Request) -> Response:
        own = {name: request.body[name] for name in ("messages", "response_format")}
        bodies[short_hash(request.body["messages"])] = own
        return completion(json.dumps(dict.fromkeys(request.texts, ())))

    teacher_scores(labels, docs, respond)
    path.parent.mkdir(parents=True, exist_ok=True)
    srsly.write_jsonl(path, ({"id": name, **body} for name, body in bodies.items()))


def from_files(folder: Path) -> Respond:
    """A request is known by a hash of its messages, so another prompt finds no reply."""
    files = sorted(folder.glob("replies*.jsonl"))
    contents = {row["id"]: row["content"] for path in files for row in srsly.read_jsonl(path)}
    return lambda request: completion(contents.get(short_hash(request.body["messages"])))


if __name__ == "__main__":
    typer.run(main)
