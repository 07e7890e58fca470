"""`spacy promptner sample`."""

from collections import Counter
from typing import Annotated

from typer import Option

from ..api.reading import read_input
from ..core.defaults import SPANS_KEY
from ..data.io.docbins import write_docs
from ..data.log import Log, quote
from ..data.options import UNSETTLED, ReadOptions
from ..data.stats.sampling import sample_shots
from ..util.atomic import locked
from ..util.process import set_up
from ..util.terminal import show, show_table
from . import options
from .convert import check_docbin
from .messages import plain_messages
from .reading import reads_annotations


@reads_annotations
def sample(
    input: options.Data,
    output: options.DocBin,
    shots: Annotated[int, Option(min=1, help="The entities to draw of each label.")],
    seed: options.Seed = None,
    reading: ReadOptions = UNSETTLED,
    lang: options.Lang = None,
    spans_key: options.SpansKey = None,
    code: options.Code = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw whole texts, with all their spans, until each label has at least SHOTS entities."""
    key, log = spans_key or SPANS_KEY, Log()
    with plain_messages(), locked(output):
        set_up(code)
        check_docbin(output, input, overwrite)
        docs = list(read_input(input, output, log, reading=reading, lang=lang, key=key))
        texts = [Counter(span.label_ for span in doc.spans.get(key, ())) for doc in docs]
        chosen = sample_shots(texts, shots, seed or 0)
        if not chosen:
            raise ValueError(f"{input} has no entity to draw. If it has some, try --format.")
        write_docs((docs[i] for i in chosen), output)
    totals = Counter(label for text in texts for label in text.elements())
    drawn = Counter(label for i in chosen for label in texts[i].elements())
    show(f"Drew {len(chosen):,} of {len(docs):,} texts.")
    show_table(["Label", "Drawn", "Of"], [(x, drawn[x], n) for x, n in sorted(totals.items())])
    if rare := [f"{quote(label)} ({n})" for label, n in sorted(totals.items()) if n < shots]:
        show(f"Labels with fewer than {shots} entities are kept whole: {', '.join(rare)}")
    show(*log.lines(), f"Saved {output}")
