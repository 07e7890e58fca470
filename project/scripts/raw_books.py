"""Fetch the start of each of LitBank's training books, as raw text for `distill`."""

import gzip
from itertools import islice
from pathlib import Path

import smart_open
import typer
from assets import PROJECT
from convert import litbank_books

from spacy_promptner.cli.messages import plain_messages
from spacy_promptner.util.atomic import write_files

LINES = 2500


@plain_messages()
def main(data: Path, url: str) -> None:
    """URL is the folder that has the whole books."""
    names = [book.name.removesuffix("_brat.tsv") for book in litbank_books(data)["train"]]
    for name in names:
        path = data / f"litbank/raw/{name}.txt.gz"
        if path.exists():
            continue
        if data.resolve() != PROJECT / "assets":
            raise ValueError(f"{path} is missing. Add it, or leave --vars.data out to download it.")
        with smart_open.open(f"{url}/{name}.txt", encoding="utf-8") as book:
            write_files({path: gzip.compress("".join(islice(book, LINES)).encode())})
    print(f"{data / 'litbank/raw'} has {len(names)} books")


if __name__ == "__main__":
    typer.run(main)
