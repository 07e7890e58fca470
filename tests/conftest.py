import gc
import os
from functools import partial
from pathlib import Path

import pytest
import spacy
import torch
from hypothesis import settings
from spacy.lang.en import English
from spacy.lang.en.tokenizer_exceptions import TOKENIZER_EXCEPTIONS
from support import (
    EXPECTED,
    FLAT,
    FORMS,
    SLOW_LEARNERS,
    cli,
    save_tiny_bert,
    short_lists,
    size_flags,
    toy_docs,
)
from writers import as_export, save

from spacy_promptner.data.docbins import write_docs
from spacy_promptner.models import precision

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that torch and transformers have defined


@pytest.fixture(scope="session", autouse=True)
def float32_by_default():
    """Exact comparisons need float32, which `auto` does not pick on every CPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(precision, "_cpu_has_bfloat16", lambda: False)
        yield


@pytest.fixture(scope="session", autouse=True)
def few_special_cases():
    """Most of the time to make or load a toy pipeline would go to the tokenizer's exceptions."""
    kept = {text: rule for text, rule in TOKENIZER_EXCEPTIONS.items() if text.isspace()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(English.Defaults, "tokenizer_exceptions", kept)
        yield


@pytest.fixture
def all_special_cases(monkeypatch):
    monkeypatch.setattr(English.Defaults, "tokenizer_exceptions", TOKENIZER_EXCEPTIONS)


@pytest.fixture
def two_threads():
    """Only then is there a pool of threads for a forked worker to hang in."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("encoder"))


def write_corpus(folder, toy):
    write_docs(toy(200, seed=1), folder / "train.spacy")
    write_docs(toy(30, seed=2), folder / "dev.spacy")
    return folder / "train.spacy", folder / "dev.spacy"


@pytest.fixture(scope="session")
def nested_corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), toy_docs)


@pytest.fixture(
    scope="session", params=[pytest.param(f, marks=pytest.mark.xdist_group(f)) for f in FORMS]
)
def form(request):
    """A test that takes this, `trained` or `nlp` runs for each component's main presets."""
    return request.param


@pytest.fixture(scope="session")
def name(form):
    return form.partition("_")[0]


@pytest.fixture(scope="session")
def toy(form):
    """`toy_docs` with gold that the form can learn."""
    return partial(toy_docs, flat=form in FLAT)


@pytest.fixture(scope="session")
def expected(form):
    """The entities of `TEXT` in that gold."""
    return EXPECTED[::2] if form in FLAT else EXPECTED


@pytest.fixture(scope="session")
def corpus(toy, tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), toy)


@pytest.fixture(scope="session")
def trained(form, corpus, encoder, tmp_path_factory):
    output = tmp_path_factory.mktemp(form)
    component, _, preset = form.partition("_")
    train, dev = corpus
    flags = ["--component", component, "--preset", preset, "--encoder", encoder, "--epochs", 10]
    if form in SLOW_LEARNERS:
        train = output / "more.spacy"
        write_docs(toy_docs(1200, seed=1) + short_lists(60), train)
    cli("promptner", "train", train, dev, output, *flags, *size_flags(form))
    return output / "model-best"


@pytest.fixture
def nlp(trained):
    return spacy.load(trained)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("PROMPTNER_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set PROMPTNER_DATA to a folder that holds the corpora of project/")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def toy_model(encoder, tmp_path_factory):
    """The default model, trained straight from an export. Its users share the group `commands`."""
    folder = tmp_path_factory.mktemp("toy_model")
    export = save(folder, as_export(toy_docs(230, seed=1)), "export.jsonl")
    # Other processes load it too, where `float32_by_default` does not reach.
    flags = ["--epochs", 10, "--components.promptner.model.encoder.precision", "float32"]
    cli("promptner", "train", export, 0.1, folder / "out", "--encoder", encoder, *flags)
    return folder / "out/model-best"
