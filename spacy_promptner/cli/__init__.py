"""The `spacy promptner` commands. Every `spacy` call imports this, so it loads no model code."""

import typer
from spacy.cli import app as spacy_app

from .train import train

app = typer.Typer(name="promptner", help="Train models of nested entities.", no_args_is_help=True)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(train)
spacy_app.add_typer(app)
