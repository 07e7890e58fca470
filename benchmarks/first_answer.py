"""Load a pipeline and read one text, for export.py. It imports nothing that an export lacks.

python benchmarks/first_answer.py MODEL [BOOKS N_WORDS]
"""

import gzip
import json
import sys
import time
from pathlib import Path

import spacy
from cost import own_peak


def main(model: str, books: str = "", n_words: str = "0") -> None:
    nlp = spacy.load(model)
    nlp("The keeper of the lighthouse wrote to Bristol.")
    row = {}
    if books:
        text, count = first_books(Path(books), int(n_words))
        nlp.max_length = len(text)
        doc = nlp.make_doc(text)
        row = {"words": count, "peak MB with the Doc": round(1000 * own_peak())}
        started = time.monotonic()
        row |= {"spans": len(nlp(doc).spans["sc"]), "seconds": round(time.monotonic() - started)}
    print(json.dumps(row | {"peak MB": round(1000 * own_peak())}))


def first_books(folder: Path, n_words: int) -> tuple[str, int]:
    """Join as many books as it takes, and count their words."""
    books, count = [], 0
    for path in sorted(folder.iterdir()):
        if count < n_words:
            books.append(gzip.decompress(path.read_bytes()).decode())
            count += len(books[-1].split())
    return "\n".join(books), count


if __name__ == "__main__":
    main(*sys.argv[1:])
