"""The distribution as a user gets it: outside the checkout, with no import of ours."""

import os
import shutil
import subprocess
import sysconfig
import venv

import pytest
from support import EXPECTED, ROOT, TEXT, run

PREDICT = """
import socket, sys

def refuse(*args):
    sys.exit("Loading used the network.")

socket.socket.connect = socket.getaddrinfo = refuse
import spacy

doc = spacy.load(sys.argv[1])(sys.argv[2])
print([(span.text, span.label_) for span in doc.spans["sc"]])
print(sys.modules["spacy_promptner"].__file__)
"""
INSTALL = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed"]


@pytest.fixture
def source(tmp_path):
    """The working tree as a repository of its own."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "spacy_promptner", folder / "spacy_promptner")
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def python(tmp_path):
    """Run a new environment that borrows this one's dependencies, but not its editable install."""
    folder = tmp_path / "environment"
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    (folder / paths["purelib"] / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    executable = folder / paths["scripts"] / "python"
    return lambda *arguments: run(*arguments, python=executable, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_trains_and_predicts(
    origin, source, python, nested_corpus, encoder, tmp_path
):
    if origin == "wheel":
        run("-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", source)
        python(*INSTALL, *(tmp_path / "dist").glob("*.whl"))
    else:
        python(*INSTALL, f"git+{source.as_uri()}")
    own_encoder = shutil.copytree(encoder, tmp_path / "encoder")
    flags = ["--encoder", own_encoder, "--epochs", 5]
    python("-m", "spacy", "promptner", "train", *nested_corpus, "out", *flags)
    shutil.rmtree(own_encoder)

    model = "out/model-best"
    if origin == "wheel":
        python("-m", "spacy", "package", model, "dist", "--name", "toy", "--build", "wheel")
        (package,) = (tmp_path / "dist").glob("en_toy-*")
        assert "spacy-promptner" in (package / "meta.json").read_text()
        python(*INSTALL, *package.glob("dist/*.whl"))
        model = "en_toy"
    output = python("-c", PREDICT, model, TEXT)
    assert str(EXPECTED) in output
    assert str(tmp_path / "environment") in output
