"""Score a model on what is no clean sentence: bare names, queries, lists, rows and the like.

    python benchmarks/fragments.py OUTPUT/litbank/dev.spacy MODEL [MODEL ...]

Each kind is made from the corpus's gold. This shares no code with the layouts of training.
"""

import random
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import spacy
import typer
from layouts import Mention, mentions
from runs import percent, read, spaced
from spacy.scorer import PRFScore
from spacy.tokens import Doc

Case = tuple[str, set[Mention]]

_LONGEST = 40  # words in a sentence that is changed
_ASKS = "find", "show me", "messages about", "search for", "what about"
_HEADINGS = (
    "Summary,Notes,Subject,Invoice,Total,Status,Pending,Approved,Date,Reference,Contents,Yes,"
    "Thank you,Best wishes,Page 2,Next steps,Apologies,Agenda,Unknown,Paid,1974,42,Appendix"
)


def part_of(case: Case, start: int, end: int) -> Case:
    text, gold = case
    inside = {(a - start, b - start, x) for a, b, x in gold if start <= a and b <= end}
    return text[start:end], inside


def joined(cases: list[Case], separator: str = "") -> Case:
    text, gold = "", set()
    for i, (own, spans) in enumerate(cases):
        text += separator * bool(i)
        gold |= {(a + len(text), b + len(text), label) for a, b, label in spans}
        text += own
    return text, gold


def lowered(case: Case) -> Case:
    return case[0].lower(), case[1]


def proper_names(case: Case) -> list[Mention]:
    """List the entities of capitalised words that lie in no other, and do not open the text."""
    text, gold = case
    return [
        (a, b, label)
        for a, b, label in sorted(gold)
        if a > 1
        and re.fullmatch(r"[A-Z][a-z]+\.?( [A-Z][a-z]+)*", text[a:b])
        and not any(c <= a and b <= d and d - c > b - a for c, d, _ in gold)
    ]


def make_cases(docs: list[Doc]) -> dict[str, list[Case]]:
    rng = random.Random(0)
    every = [(doc.text, mentions(doc)) for doc in map(spaced, docs)]
    short = [x for x in every if len(x[0].split()) <= _LONGEST]
    named = [(x, name) for x in short for name in proper_names(x)]
    names = list({x[0][a:b]: part_of(x, a, b) for x, (a, b, _) in named}.values())
    headings: list[Case] = [(x, set()) for x in _HEADINGS.split(",")]
    people = [x for x in names if len(x[1]) == 1 and (0, len(x[0]), "PER") in x[1]]

    def mixed(separator: str) -> list[Case]:
        items = (rng.sample(names, 3) + rng.sample(headings, 2) for _ in range(60))
        return [joined(rng.sample(own, 5), separator) for own in items]

    def person(text: str) -> Case:
        return text, {(0, len(text), "PER")}

    def listed(initials: bool) -> Iterator[Case]:
        for _ in range(30):
            own = [
                person(f"{rng.choice('ABCDEFGHJLMPRSTW')}. {x.split()[-1]}" if initials else x)
                for x, _ in rng.sample(people, 6)
            ]
            yield joined([("It was signed by ", set()), joined(own, ", "), (".", set())])

    def shortened() -> Iterator[Case]:
        for case, (a, b, label) in named:
            if (name := part_of(case, a, b)) in people and " " in name[0]:
                word = name[0].split()[-1]
                parts = part_of(case, 0, a), (word, {(0, len(word), label)})
                yield joined([*parts, part_of(case, b, len(case[0]))])

    def narrow(case: Case) -> Case:
        return textwrap.fill(case[0], 30, break_long_words=False, break_on_hyphens=False), case[1]

    asks: list[Case] = [(x, set()) for x in _ASKS]
    return {
        "plain": short,
        "lower": list(map(lowered, short)),
        "no stop": [(text.rstrip(".!?"), gold) for text, gold in short],
        "wrapped": list(map(narrow, short)),
        "name": names + headings,
        "name, lower": list(map(lowered, names + headings)),
        "query": [lowered(joined([rng.choice(asks), name], " ")) for name in names],
        "list": mixed("\n"),
        "row": mixed(","),
        "series": list(listed(initials=False)),
        "initials": list(listed(initials=True)),
        "surname": list(shortened()),
    }


def main(docs: Path, models: list[Path], n_docs: int = 700) -> None:
    kinds = make_cases(read(docs)[:n_docs])
    print(*(f"{kind} ({sum(len(x[1]) for x in own)})" for kind, own in kinds.items()), sep="\t")
    for model in models:
        nlp, scores = spacy.load(model), {kind: PRFScore() for kind in kinds}
        for kind, cases in kinds.items():
            for doc, (_, gold) in zip(nlp.pipe(x[0] for x in cases), cases, strict=True):
                scores[kind].score_set(mentions(doc), gold)
        print(*(percent(score.fscore) for score in scores.values()), model, sep="\t", flush=True)


if __name__ == "__main__":
    typer.run(main)
