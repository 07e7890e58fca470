"""No command loses a file: not an input, not an earlier result, and not one of the user's."""

import shutil
from pathlib import Path

import pytest
import spacy
from support import EXPECTED, TEXT, cli, contents, disk_of, found, kills, restore, toy_docs
from writers import as_export, lines, save

from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.util.atomic import locked

pytestmark = pytest.mark.xdist_group("commands")
PAGE = "<page><revision><text>[[{}]] met nobody.</text></revision></page>"
# Each command, with the file that it writes last.
COMMANDS = {
    "convert": "convert gold.jsonl out.spacy",
    "sample": "sample gold.jsonl --shots 2 out.spacy",
    "wiki": "wiki dump.xml out.jsonl",
    "json": "report MODEL gold.jsonl --json out.json",
    "html": "report MODEL gold.jsonl --html out.html",
    "init-config": "init-config --train gold.jsonl --encoder ENCODER out.cfg",
    "annotate": "annotate MODEL texts.jsonl out.jsonl",
    "annotate-docbin": "annotate MODEL texts.jsonl out.spacy",
}
RERUNS = ["convert", "sample", "wiki", "json", "html"]


def write_inputs(seed):
    docs = toy_docs(8, seed)
    Path("gold.jsonl").write_text(as_export(docs))
    Path("texts.jsonl").write_text(lines({"text": doc.text} for doc in docs))
    Path("dump.xml").write_text(f"<mediawiki>{PAGE.format(f'Ada{seed}')}</mediawiki>")


@pytest.fixture
def do(toy_model, encoder, tmp_path, monkeypatch):
    """Run a command in a folder that holds its inputs."""
    monkeypatch.chdir(tmp_path)
    write_inputs(0)

    def do(command, *flags, fails=False):
        words = ({"MODEL": toy_model, "ENCODER": encoder}.get(x, x) for x in command.split())
        return cli("promptner", *words, *flags, fails=fails)

    return do


def output_of(name):
    return Path(COMMANDS[name].split()[-1])


@pytest.mark.parametrize("name", COMMANDS)
def test_another_file_is_replaced_only_on_request(do, name):
    output_of(name).write_text("my notes")
    assert "--overwrite" in do(COMMANDS[name], fails=True)
    assert output_of(name).read_text() == "my notes"
    do(COMMANDS[name], "--overwrite")
    assert output_of(name).read_bytes() != b"my notes"
    do(COMMANDS[name], fails=name not in RERUNS)


@pytest.mark.parametrize("name", ["convert", "wiki", "json"])
def test_a_file_of_the_same_format_that_is_not_ours_is_another_file(do, name):
    write_docs(toy_docs(2), Path("out.spacy"))
    for suffix in ("json", "jsonl"):
        shutil.copy("gold.jsonl", f"out.{suffix}")
    assert "--overwrite" in do(COMMANDS[name], fails=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_an_earlier_result_outlives_a_full_disk_a_kill_and_a_second_run(do, name, tmp_path):
    command, output = f"{COMMANDS[name]} --overwrite", output_of(name)
    do(command)
    old = output.read_bytes()
    write_inputs(1)
    with locked(output):
        assert "Another job" in do(command, fails=True)
    with disk_of(50):
        assert "Cannot write" in do(command, fails=True)
    assert output.read_bytes() == old
    with kills(tmp_path) as states:
        do(command)
    assert states
    assert all(state[output.name] in (old, output.read_bytes()) for state in states)
    assert not list(tmp_path.glob(".*.new")) + list(tmp_path.glob(".*.lock"))


@pytest.mark.parametrize(
    "command",
    [
        "convert corpus corpus/a.spacy",
        "sample corpus corpus/a.spacy --shots 1",
        "convert corpus link.spacy",
        "convert corpus/a.spacy hard.spacy",
        "report MODEL corpus --json corpus/notes.json",
        "report MODEL gold.jsonl --html gold.jsonl",
        "init-config corpus/notes.json --train corpus",
        "init-config corpus/notes.json --encoder corpus",
        "annotate MODEL r.jsonl.rejects.jsonl r.jsonl",
        "annotate MODEL r.jsonl.partial.jsonl r.jsonl.partial.jsonl",
        "annotate MODEL corpus corpus/out.jsonl",
        "export MODEL corpus --dev corpus/a.spacy",
    ],
)
def test_no_input_is_changed_even_on_request(do, command, tmp_path):
    for name in "ab":
        write_docs(toy_docs(3), Path(f"corpus/{name}.spacy"))
    Path("corpus/notes.json").write_text("{}")
    Path("link.spacy").symlink_to("corpus/a.spacy")
    Path("hard.spacy").hardlink_to("corpus/a.spacy")
    for suffix in ("rejects", "partial"):
        shutil.copy("texts.jsonl", f"r.jsonl.{suffix}.jsonl")
    before = contents(tmp_path)
    message = do(command, "--overwrite", fails=True)
    assert "would be overwritten" in message or "would change" in message
    assert contents(tmp_path) == before


def test_a_converted_docbin_in_a_folder_of_docbins_is_an_input_too(do):
    for seed, name in enumerate("ab"):
        write_inputs(seed)
        do(f"convert gold.jsonl corpus/{name}.spacy")
    assert "would be overwritten" in do("convert corpus corpus/a.spacy", fails=True)
    assert do("sample corpus corpus/c.spacy --shots 1") == do(
        "sample corpus corpus/c.spacy --shots 1"
    )


def test_a_file_of_the_users_is_not_taken_for_rejects(do):
    Path("out.jsonl.rejects.jsonl").write_text("mine")
    assert "is not from a job" in do(COMMANDS["annotate"], "--overwrite", fails=True)


def test_a_folder_can_be_converted_into_itself_again(do, tmp_path):
    save(tmp_path, {"a.jsonl": as_export(toy_docs(3))}, "corpus")
    assert do("convert corpus corpus/all.spacy") == do("convert corpus corpus/all.spacy")


def test_a_job_that_rejects_every_record_keeps_the_earlier_output(do, tmp_path):
    do(COMMANDS["annotate"])
    old = Path("out.jsonl").read_bytes()
    message = do(COMMANDS["annotate"], "--overwrite", "--text-field", "wrong", fails=True)
    assert "no field 'wrong'" in message
    assert Path("out.jsonl").read_bytes() == old
    assert [path.name for path in tmp_path.glob("out*")] == ["out.jsonl"]


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("export MODEL out --dev gold.jsonl", marks=pytest.mark.slow),
        "annotate MODEL texts.jsonl out",
    ],
)
def test_a_folder_is_replaced_whole_and_keeps_the_users_files(do, command, toy_model, tmp_path):
    shutil.copytree(toy_model, "out") if "export" in command else do(command)
    mine = {"part-mine.spacy": b"mine", "data/a.jsonl": b"{}", "vocab/terms.txt": b"Ada"}
    restore(tmp_path / "out", old := contents(tmp_path / "out") | mine)
    write_inputs(1)
    with locked(Path("out")):
        assert "Another job" in do(command, "--overwrite", fails=True)
    with kills(tmp_path) as states:
        do(command, "--overwrite")
    new = contents(tmp_path / "out")
    assert new != old
    assert mine.items() <= new.items()
    assert not list(tmp_path.glob(".out.[on]*"))
    for state in states:
        restore(tmp_path, state)
        do(command, fails=True)  # which first mends what the kill left
        assert contents(tmp_path / "out") in (old, new)


def test_a_full_disk_keeps_an_earlier_export(do, toy_model, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_promptner.exporting.tracing._trace", lambda *_: b"")  # it takes long
    monkeypatch.setattr("spacy_promptner.exporting.tracing._check_graph", lambda *_: None)
    old = contents(shutil.copytree(toy_model, tmp_path / "out"))
    with disk_of(5000):
        message = do("export MODEL out --dev gold.jsonl --overwrite", fails=True)
    assert "Cannot write" in message
    assert contents(tmp_path / "out") == old


def test_tuning_changes_the_calibration_and_the_threshold_as_one(do, toy_model, tmp_path):
    def tuning():
        nlp = spacy.load(model)
        assert found(nlp(TEXT)) == EXPECTED
        cfg = nlp.get_pipe("promptner").cfg
        return cfg["calibration"], round(cfg["threshold"], 9)

    model = shutil.copytree(toy_model, tmp_path / "model")
    old = tuning()
    with disk_of(50):
        assert "Cannot write" in do("tune model gold.jsonl", fails=True)
    with kills(model) as states:
        do("tune model gold.jsonl")
    new = tuning()
    assert old[0] != new[0]
    for state in states:
        restore(model, state)
        assert tuning() in (old, new)
