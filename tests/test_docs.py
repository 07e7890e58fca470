"""Every command and example in the manual that is not marked, run on toy files."""

import ast
import bz2
import gc
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import catalogue
import pyarrow
import pytest
import spacy
from llm_support import LABELS, StandIn, from_toy_gold
from manual import PAGES, read, steps_to_run
from pyarrow import parquet
from spacy.tokens import DocBin
from support import ROOT, TEXT, cli, found, run, toy_docs
from writers import as_export, as_records, label_studio, lines, save

from spacy_promptner import formats

TRAINING = ("train", "init-config", "distill", "audit", "learning-curve")
TUTORIAL = "docs/tutorial.md"
LLM_URL = re.compile(r"https?://\S+/v1")
SLOW = re.compile(r"promptner export|--ray|--workers|import ray|^torchrun")

NOTE = (
    "T1\tSign 3 8\tfever\nT2\tDrug 19 26\tAspirin\nT3\tDose 27 31\t5 mg\n"
    "A1\tNegation T1\nA2\tSeverity T1 mild\nR1\tHas_dose Arg1:T2 Arg2:T3\n"
)

# The pages take these as trained already, unless they train them first.
GIVEN_MODELS = ["output/model-best", "news/model-best", "old/model-best", "large/model-best"]


def pages_to_run():
    for page in PAGES:
        steps = steps_to_run(read(page))
        if steps and page != TUTORIAL:
            is_slow = any(SLOW.search(step.code) for step in steps)
            group = pytest.mark.xdist_group("exports" if exports(steps) else "commands")
            yield pytest.param(steps, id=page, marks=[group, *[pytest.mark.slow] * is_slow])


def exports(steps):
    return any("promptner export" in step.code for step in steps)


@pytest.fixture
def given_model(steps, released, request):
    """To export is quick for a model that other tests have traced."""
    return released("promptner_default") if exports(steps) else request.getfixturevalue("toy_model")


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Work in a folder with the parts of the repository that the pages name."""
    for name in ("docs/tutorial", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def reader_files(clone):
    """Add the files that the pages take a reader to have."""
    for seed, name in enumerate(["train", "dev", "test", "few", "old"]):
        docs = toy_docs(16, seed)
        save(clone, as_export(docs), f"{name}.jsonl")
        DocBin(docs=docs).to_disk(clone / f"{name}.spacy")
    (clone / "few.spacy").unlink()  # `sample` writes it
    for seed, name in enumerate(["first", "second"], 10):
        save(clone, label_studio(as_records(toy_docs(8, seed))), f"{name}-export.json")
    (clone / "gold").mkdir()
    save(clone / "gold", label_studio(as_records(toy_docs(24, 9))), "start.json")
    answers = map(json.loads, as_export(toy_docs(30)).splitlines())
    save(clone, lines({**answer, "annotator": "ana"} for answer in answers), "project.jsonl")
    vehicles = ({"text": f"The bus left at {n}.", "label": [[4, 7, "VEH"]]} for n in range(8))
    save(clone, lines(vehicles), "vehicles.jsonl")
    (clone / "notes").mkdir()
    for n in range(10):
        save(clone / "notes", f"No fever on day {n}. Aspirin 5 mg.", f"{n}.txt")
        save(clone / "notes", NOTE, f"{n}.ann")
    save(clone, "Ada left today.|0|3|PER\n", "people.names")
    dump = (
        "<mediawiki><page><revision><text>[[Ada]] met nobody.</text></revision></page></mediawiki>"
    )
    save(clone, bz2.compress(dump.encode()), "enwiki-pages-articles.xml.bz2")
    save(clone, "term,label\nClara,PER\nOslo,LOC\n", "terms.csv")
    save(clone, LABELS, "labels.yaml")
    texts = [{"id": 7, "text": TEXT}]
    save(clone, lines(texts), "texts.jsonl")
    (clone / "texts").mkdir()
    parquet.write_table(pyarrow.Table.from_pylist(texts), clone / "texts/part.parquet")
    yield
    catalogue.REGISTRY.pop((*formats.namespace, "names"), None)


@pytest.fixture
def offline(tmp_path_factory, monkeypatch):
    """An environment that keeps Ray to this machine, as `--ray local` does.

    Any web request would come to a socket of ours, and none may.
    """
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        yield {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "http_proxy": address,
            "https_proxy": address,
            "no_proxy": "127.0.0.1",
        }
        proxy.setblocking(False)
        with suppress(BlockingIOError), proxy.accept()[0] as request:
            pytest.fail(f"A command made a web request: {request.recv(200)}")


@pytest.fixture
def llm_url(monkeypatch):
    """A stand-in takes the place of the server that the pages name."""
    with StandIn(from_toy_gold) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield server.url


def toy_flags(arguments, encoder):
    """RETURNS: The flags that make a command train a tiny encoder, and only briefly."""
    if arguments[0] == "train":
        steps = ["--training.max_steps", 2, "--training.eval_frequency", 2]
        return ["--paths.encoder", encoder, *steps]
    if arguments[0] == "promptner" and arguments[1] in TRAINING:
        flags = ["--epochs", 1, *(["--layers", 1] * ("--layers" in arguments))]
        flags += {"audit": ["--folds", 2], "learning-curve": ["--points", 2]}.get(arguments[1], [])
        return flags if "--from" in arguments else [*flags, "--encoder", encoder]
    return []


def run_command(command, encoder, offline):
    program, *arguments = shlex.split(command)
    if program == "export":
        assert os.environ["OPENAI_BASE_URL"] == arguments[0].removeprefix("OPENAI_BASE_URL=")
        return ""
    if program == "cp":
        return shutil.copy(*arguments)
    if program == "torchrun":
        flags = toy_flags(arguments[arguments.index("spacy") + 1 :], encoder)
        return run_without_network("-m", "torch.distributed.run", *arguments, *flags)
    assert program == "spacy", f"Run `{command}` here, or mark it with what it needs."
    if "--ray" in arguments:  # Ray reads its environment on import
        return run("-m", "spacy", *arguments, env=offline)
    return cli(*arguments, *toy_flags(arguments, encoder))


def run_without_network(*arguments):
    """`torchrun` listens on every interface, so give it a namespace that has loopback alone."""
    alone = ["-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run(["unshare", *alone, "true"]).returncode:
        pytest.skip("needs unshare and ip")
    return run(*alone, sys.executable, *arguments, python="unshare")


def run_example(code, names, encoder, offline):
    if file := re.match(r"# (\w+\.py)\n", code):  # a later command imports it
        Path(file[1]).write_text(code, encoding="utf-8")
    elif "import ray" in code:
        run("-c", f"import ray; ray.init('local', include_dashboard=False)\n{code}", env=offline)
    else:
        config = {"model": {"encoder": {"name": encoder}}}
        code = code.replace('add_pipe("promptner")', f'add_pipe("promptner", config={config})')
        code = code.replace("sp.train(", f"partial(sp.train, encoder={encoder!r}, epochs=1)(")
        names["partial"] = partial
        exec(code, names)


@pytest.mark.usefixtures("reader_files")
@pytest.mark.parametrize("steps", list(pages_to_run()))
def test_a_page_runs_from_top_to_bottom(steps, given_model, encoder, offline, llm_url, request):
    if any(step.shown for step in steps if not step.is_python):  # it has the real word counts
        request.getfixturevalue("all_special_cases")
    names = {}
    for step in steps:
        step = step._replace(code=LLM_URL.sub(llm_url, step.code))
        for model in GIVEN_MODELS:
            if model in step.code and not Path(model).exists():
                shutil.copytree(given_model, model)
        if step.is_python:
            run_example(step.code, names, encoder, offline)
        else:
            output = run_command(step.code, encoder, offline)
            assert step.shown in output


@pytest.mark.slow
@pytest.mark.usefixtures("clone", "all_special_cases")
def test_the_tutorial_leads_from_an_export_to_a_report():
    outputs = {}
    for step in steps_to_run(read(TUTORIAL)):
        program, *arguments = shlex.split(step.code)
        assert program == "spacy"
        outputs[arguments[1]] = cli(*arguments)
    assert list(outputs) == ["debug-data", "train", "report"]
    checked, trained = map(str.splitlines, re.findall(r"```text\n([^`]*)", read(TUTORIAL)))
    assert [line for line in checked if line not in outputs["debug-data"]] == []
    assert [line for line in trained[:2] if line not in outputs["train"]] == []
    assert float(re.search(r"^All .* (\S+) +\S+$", outputs["report"], re.MULTILINE)[1]) > 70
    assert "export.jsonl, line" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.xdist_group("commands")
def test_the_readme_example_prints_every_span_whenever_garbage_is_collected(toy_model, capsys):
    """A SpanGroup does not keep its Doc alive, so the example has to."""
    code = next(step.code for step in steps_to_run(read("README.md")) if step.is_python)
    code = re.sub(r"sp\.train\(.*?\)", "load(model)", code)
    code = re.sub(r'nlp\(".*?"\)', f"nlp({TEXT!r})", code)
    names = {"load": spacy.load, "model": toy_model}
    for statement in ast.parse(code).body:
        exec(ast.unparse(statement), names)
        gc.collect()
    printed = [line.rsplit(maxsplit=2)[:2] for line in capsys.readouterr().out.splitlines()]
    assert list(map(tuple, printed)) == found(names["nlp"](TEXT)) != []


def test_only_a_mark_keeps_a_command_from_being_run():
    page = """
`spacy promptner train` and `spacy evaluate` are names.

| A | `spacy project run a project` |
| B | `spacy project run b project`, which needs a download |

```sh
pip install .  # needs a download
# A comment
spacy c \\
d
```

```sh
# Needs a server
spacy e
```

```
curl f
```
"""
    commands = [" ".join(step.code.split()) for step in steps_to_run(page)]
    assert commands == ["spacy project run a project", "spacy c d", "curl f"]
