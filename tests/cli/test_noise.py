"""A command passes on only what its user has to know from a library."""

import logging
import shutil
import warnings

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import cli
from thinc.api import xp2torch

from spacy_promptner.cli.messages import plain_messages

QUERY = "encoder.layer.0.attention.self.query.weight"


@pytest.fixture
def logged(caplog):
    logger = logging.getLogger("transformers")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)


@pytest.mark.parametrize(
    ("preset", "missing"), [("default", None), ("default", QUERY), ("listener", None)]
)
def test_the_load_report_shows_only_if_a_used_weight_is_missing(
    preset, missing, encoder, nested_corpus, tmp_path, logged
):
    file = shutil.copytree(encoder, tmp_path / "encoder") / "model.safetensors"
    weights = {x: w for x, w in load_file(file).items() if x != missing and "pooler" not in x}
    save_file(weights | {"head.bias": torch.zeros(3)}, file, {"format": "pt"})
    flags = ["--encoder", file.parent, "--preset", preset]
    flags += ["--training.max_steps", 1, "--training.eval_frequency", 1]
    cli("promptner", "train", nested_corpus[1], "none", tmp_path / "out", *flags)
    assert (f"{QUERY} | MISSING" in logged.text) if missing else not logged.text


def test_cupys_warning_to_thinc_is_dropped_and_others_are_not(capsys):
    class Array:
        def toDlpack(self):
            text = "This function is deprecated. Use the cupy.from_dlpack() array constructor."
            warnings.warn(text, stacklevel=2)
            warnings.warn("Another matter", stacklevel=2)
            return torch.to_dlpack(torch.ones(2))

    with plain_messages():
        assert xp2torch(Array()).tolist() == [1, 1]
    assert capsys.readouterr().err == "Warning: Another matter\n"
