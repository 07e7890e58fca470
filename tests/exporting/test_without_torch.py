"""An export's wheel in a new environment, as the manual installs and serves it."""

import json
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import spacy
from support import ROOT, TEXT, exported, read_jsonl, run, toy_docs
from writers import lines, save

from spacy_promptner import evaluate, spans_to_json

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("exports")]
TEXTS = [TEXT, "", "Ada [SEP] met Boris.", *(doc.text for doc in toy_docs(9, seed=5))]
PREDICT = """
import json, sys

sys.modules["webencodings"] = None  # --no-deps would not bring it
import spacy
from importlib.util import find_spec
from spacy_promptner import spans_to_json

assert not any(map(find_spec, ["torch", "transformers", "scipy", "onnx"]))
for model in sys.argv[2:]:
    try:
        docs = spacy.load(model).pipe(json.loads(sys.argv[1]))
        print(json.dumps(list(map(spans_to_json, docs))))
    except ImportError as error:
        print(json.dumps(str(error)))
"""
FUNCTIONS = """
import sys
import spacy_promptner as sp

docs = sp.read_corpus(sys.argv[1])
print("F1", sp.evaluate("en_toy", docs).f1)
sp.train(docs, None)
"""


@pytest.fixture(scope="module")
def exports(released, nested_corpus):
    forms = ("promptner_default", "splitner_default")
    return [exported(released(form), nested_corpus[1])[0] for form in forms]


@pytest.fixture(scope="module")
def python(exports, tmp_path_factory):
    """Package the first export as en_toy, and install it with whatever it asks for."""
    folder = tmp_path_factory.mktemp("small")
    made = shutil.ignore_patterns("build", "__pycache__")
    for name in ("spacy_promptner", "runtime"):
        shutil.copytree(ROOT / name, folder / name, ignore=made)
    shutil.copy(ROOT / "pyproject.toml", folder)
    spacy.cli.package(exports[0], folder, name="toy", create_sdist=False)
    for source in (folder / "runtime", *folder.glob("en_toy-*")):
        run("-m", "build", "--no-isolation", "--wheel", "--outdir", folder / "dist", source)
    venv.create(home := folder / "environment")
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    python, wheels = home / paths["scripts"] / "python", folder / "dist"
    install = ["install", "--no-compile", "--find-links", wheels, *wheels.glob("en_toy-*")]
    run("-m", "pip", "--python", python, *install, "fastapi", "uvicorn")
    return python


def predicted(python, *models):
    output = run("-I", "-c", PREDICT, json.dumps(TEXTS), *models, python=python)
    return [json.loads(line) for line in output.splitlines() if line.startswith(("[[", '"'))]


def test_exports_give_the_same_spans_and_scores(python, exports):
    here = [list(map(spans_to_json, spacy.load(model).pipe(TEXTS))) for model in exports]
    assert here[0][0] and predicted(python, "en_toy", exports[1]) == here


def test_any_other_pipeline_names_what_to_install(python, released, tmp_path):
    forms = ["promptner_default", "promptner_paper", "promptner_export", "splitner_default"]
    forms += ["splitner_markers", "splitner_paper", "splitner_single_qa"]
    messages = predicted(python, *map(released, forms))
    assert [x for x in messages if "Install spacy-promptner with its dependencies" in x] == messages
    assert len(messages) == len(forms)
    for command, *arguments in [("train", "a", "b", tmp_path), ("tune", "a", "b")]:
        said = run("-I", "-m", "spacy", "promptner", command, *arguments, python=python, fails=True)
        assert said.startswith(f"Error: {command} needs ")


def test_evaluate_runs_and_train_names_what_to_install(python, exports, nested_corpus):
    said = run("-I", "-c", FUNCTIONS, nested_corpus[1], python=python, fails=True)
    assert f"F1 {evaluate(exports[0], nested_corpus[1]).f1}" in said
    assert "ImportError: train needs torch" in said


def test_annotate_runs_on_two_workers(python, tmp_path):
    texts, output = save(tmp_path, lines([{"text": TEXT}] * 300), "in.jsonl"), tmp_path / "o.jsonl"
    command = ["-I", "-m", "spacy", "promptner", "annotate", "en_toy", texts, output]
    run(*command, "--workers", 2, python=python)
    assert [len(record["spans"]) for record in read_jsonl(output)] == [3] * 300


@pytest.mark.skipif(sys.platform == "win32", reason="the server is handed its socket")
def test_the_manuals_server_answers(python, exports, tmp_path):
    page = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    (tmp_path / "serve.py").write_text(re.search(r"(# serve\.py\n.*?)```", page, re.DOTALL)[1])
    shutil.copytree(exports[0], tmp_path / "output/int8")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [python, "-m", "uvicorn", "serve:app", "--fd", str(listener.fileno())]
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/entities"
        body, headers = json.dumps({"text": TEXT}).encode(), {"Content-Type": "application/json"}
        with subprocess.Popen(command, cwd=tmp_path, pass_fds=[listener.fileno()]) as server:
            try:
                answer = build_opener(ProxyHandler({})).open(Request(url, body, headers), None, 60)
                assert json.load(answer) == spans_to_json(spacy.load(exports[0])(TEXT))
            finally:
                server.terminate()
