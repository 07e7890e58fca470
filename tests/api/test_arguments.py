"""Docs get what a file would get, and keywords what the commands' options would."""

import inspect
import re
from pathlib import Path

import numpy
import pytest
import spacy
import typer
from spacy.tokens import DocBin
from spacy.training import Example
from support import cli, found, run, toy_docs
from writers import as_export, save

import spacy_promptner as sp
from spacy_promptner.cli import app

COMMANDS = {"train": sp.train, "distill": sp.distill, "export": sp.export, "report": sp.evaluate}
FUNCTIONS = ["distill", "evaluate", "export", "read_corpus", "train"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_a_command_is_a_keyword(name):
    *named, rest = inspect.signature(COMMANDS[name]).parameters.values()
    keywords = {x.name for x in named} | rest.annotation.__args__[0].__optional_keys__
    options = {x.name for x in typer.main.get_command(app).commands[name].params}
    assert {x.removesuffix("_path") for x in options} - keywords == set()


def test_no_module_can_take_the_place_of_a_function():
    modules = {path.parent.name for path in Path(sp.__file__).parent.glob("*/__init__.py")}
    modules |= {path.stem for path in Path(sp.__file__).parent.glob("*.py")}
    assert "distillation" in modules and not modules & {*sp.__all__}
    assert all(inspect.isfunction(getattr(sp, name)) for name in FUNCTIONS)
    assert {*FUNCTIONS} < {*dir(sp)} and not hasattr(sp, "tune")


@pytest.mark.slow
def test_importing_the_functions_loads_no_machinery():
    loaded = run("-c", "import sys; from spacy_promptner import *; print(*sys.modules)").split()
    heavy = r"(transformers|onnx\w*|spacy_promptner\.(nn|weights|training|evaluation|exporting))\b"
    assert "spacy_promptner.api.training" in loaded
    assert [name for name in loaded if re.match(heavy, name)] == []


def test_read_corpus_gives_the_docs_that_convert_saves(tmp_path):
    export = save(tmp_path, as_export(toy_docs(6)), "export.jsonl")
    cli("promptner", "convert", export, tmp_path / "a.spacy", "--map=LOC=GPE", "--labels=GPE")
    saved = DocBin().from_disk(tmp_path / "a.spacy").get_docs(spacy.blank("en").vocab)
    with pytest.warns(UserWarning, match="spans that --labels leaves out"):
        docs = sp.read_corpus(export, map={"LOC": "GPE"}, labels=["GPE"])
    assert [(x.text, found(x)) for x in docs] == [(x.text, found(x)) for x in saved]
    places = [text for doc in toy_docs(6) for text, label in found(doc) if label == "LOC"]
    assert [pair for doc in docs for pair in found(doc)] == [(x, "GPE") for x in places] != []


@pytest.mark.parametrize(
    "form", [list, iter, lambda x: DocBin(docs=x), lambda x: [Example(y, y) for y in x]]
)
def test_docs_in_any_form_are_copied(form):
    docs = toy_docs(4)
    before = [doc.to_bytes() for doc in docs]
    read = sp.read_corpus(form(docs), map="PER=WHO", format="brat")
    renamed = [[(text, x.replace("PER", "WHO")) for text, x in found(doc)] for doc in docs]
    assert list(map(found, read)) == renamed
    assert [doc.to_bytes() for doc in docs] == before


def test_user_data_stays_where_a_file_could_hold_it():
    (doc,) = toy_docs(1)
    doc.user_data.update(id=7, parser=object(), subject=doc[:1])
    (read,) = sp.read_corpus(doc)
    assert read.user_data == {"id": 7, "promptner.place": "<data>, doc 1"}


def test_a_home_folder_is_expanded(tmp_path, monkeypatch):
    save(tmp_path, as_export(toy_docs(3)), "export.jsonl")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert len(sp.read_corpus("~/export.jsonl")) == 3


@pytest.mark.parametrize("function", ["train", "evaluate", "export"])
def test_docs_without_gold_get_the_error_of_their_file(function, model, brief, tmp_path):
    docs = [model.make_doc(doc.text) for doc in toy_docs(3)]
    DocBin(docs=docs).to_disk(file := tmp_path / "bare.spacy")
    call = {
        "train": lambda data: sp.train(data, None, **brief),
        "evaluate": lambda data: sp.evaluate(model, data),
        "export": lambda data: sp.export(model.path, tmp_path / "out", data),
    }[function]
    with pytest.raises(ValueError, match="none of the 3") as of_file:
        call(file)
    with pytest.raises(ValueError) as of_docs:
        call(docs)
    assert str(of_docs.value) == str(of_file.value)


@pytest.mark.parametrize(
    ("keywords", "error", "said"),
    [
        ({"train": []}, ValueError, "train has no Doc"),
        ({"train": ["Ada left."]}, TypeError, "Item 1 of train is a str"),
        ({"train": 3}, TypeError, "Give a path, or a list of Docs"),
        ({"train": "absent.jsonl"}, ValueError, "absent.jsonl does not exist"),
        ({"dev": 20}, ValueError, "between 0 and 1"),
        ({"epochs": 0}, ValueError, "at least 1"),
        ({"epochs": "3"}, TypeError, "a whole number"),
        ({"seed": numpy.int64(-1)}, ValueError, "from 0 to"),
        ({"epoch": 3}, TypeError, "no keyword 'epoch'"),
        ({"overrides": {"dropout": 0.2}}, ValueError, "lacks its section"),
        ({"overrides": {"training.dropout": object()}}, TypeError, "A config cannot hold"),
        ({"resume": True}, ValueError, "without an output"),
        ({"source": spacy.blank("xx")}, ValueError, "Cannot start from '<source>'"),
        ({"gpu_id": 99}, ValueError, "Cannot use"),
    ],
)
def test_a_bad_argument_raises(keywords, error, said):
    with pytest.raises(error, match=said):
        sp.train(**{"train": toy_docs(2), "dev": None} | keywords)


def test_an_error_that_names_a_flag_says_how_python_spells_it(model):
    with pytest.raises(ValueError, match="--empty is 'drop'") as caught:
        sp.evaluate(model, toy_docs(2), empty="drop")
    assert "an option is a keyword" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("texts", "dev", "said"),
    [
        ([], None, "texts is empty"),
        ("Ada left. " * 50, None, "give the texts themselves as a list"),
        (["Ada left."], 0.1, "cannot be a share"),
    ],
    ids=["none", "one string", "share"],
)
def test_distill_refuses(texts, dev, said, released, tmp_path):
    with pytest.raises(ValueError, match=said):
        sp.distill(released("promptner_default"), texts, tmp_path, dev=dev)


def test_docs_in_another_language_name_the_keyword(brief):
    with pytest.warns(UserWarning, match="Give lang='xx'"), pytest.raises(ValueError, match="gold"):
        sp.train([spacy.blank("xx")("Ada ging.")], None, **brief)


def test_an_untrained_pipeline_cannot_be_exported(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("promptner")
    with pytest.raises(ValueError, match="has no weights yet"):
        sp.export(nlp, tmp_path / "out", toy_docs(2))


def test_no_function_writes_over_the_folder_of_a_loaded_pipeline(model):
    docs, keywords = toy_docs(2), {"output": model.path, "overwrite": True}
    for call in (
        lambda: sp.train(docs, None, source=model, **keywords),
        lambda: sp.distill(model, docs, **keywords),
        lambda: sp.export(model, dev=docs, **keywords),
    ):
        with pytest.raises(ValueError, match="would change"):
            call()
