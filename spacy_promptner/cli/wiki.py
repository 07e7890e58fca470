"""`spacy promptner wiki`."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated

import spacy
from tqdm import tqdm
from typer import Argument, Option

from ..core.defaults import LANG
from ..core.entities import UNTYPED
from ..data.log import Log
from ..util.atomic import check_kind, check_outputs, locked, writing
from ..util.extras import require_full
from ..util.terminal import show
from .messages import plain_messages
from .options import Lang, Overwrite


def wiki(
    dump: Annotated[Path, Argument(help="A pages-articles dump: .xml, .bz2 or .gz.")],
    output: Annotated[Path, Argument(help="The .jsonl file to write.")],
    limit: Annotated[int | None, Option(min=1, help="Stop after this many sentences.")] = None,
    lang: Lang = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a Wikipedia dump's sentences, with their link anchors as untyped spans, for warm-up."""
    with plain_messages():
        require_full("wiki", "mwparserfromhell")
    from ..data.wiki.dump import BrokenDumpError, read_articles
    from ..data.wiki.sentences import linked_sentences

    log, n_sentences, n_spans = Log(), 0, 0
    with plain_messages(), locked(output):
        if output.suffix.lower() != ".jsonl":
            raise ValueError(
                f"OUTPUT is {output}. Name a file that ends in .jsonl, which can be written as "
                "the dump is read. `train` reads it, and `convert` makes a DocBin of it."
            )
        check_outputs([output], [dump])
        check_kind(output, _is_links, "a file from `wiki`", overwrite)
        nlp = spacy.blank(lang or LANG)
        articles = read_articles(dump, log)
        records = (record for page in articles for record in linked_sentences(page, nlp, log))
        with writing(output) as write:
            try:
                for record in tqdm(islice(records, limit), unit=" sentences", disable=None):
                    write(f"{json.dumps(record, ensure_ascii=False)}\n".encode())
                    n_sentences, n_spans = n_sentences + 1, n_spans + len(record["spans"])
            except BrokenDumpError as error:
                advice = f" To keep the sentences before that place, add --limit {n_sentences}."
                raise ValueError(f"{error}{advice if n_sentences else ''}") from error
            if not n_sentences:
                raise ValueError(
                    f"{dump} has no sentence with a link. Give a pages-articles dump, since "
                    f"others lack the text. {' '.join(log.lines())}"
                )
    show(f"Sentences: {n_sentences:,}. Spans: {n_spans:,}.", *log.lines(), f"Saved {output}")


def _is_links(path: Path) -> bool:
    with path.open("rb") as file:
        first = file.readline(2**20)
    return f'"label": "{UNTYPED}"}}], "meta": {{"title": '.encode() in first
