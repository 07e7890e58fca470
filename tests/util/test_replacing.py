"""What replacing an output keeps: the user's files, and who may read it."""

import os
import stat
import struct
from pathlib import Path

import pytest
from support import cli, contents, disk_of, kills, restore, toy_docs
from writers import as_export, lines

from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.util.atomic import locked, move_folder, replacing, writing

BRAT = "convert gold.jsonl out --to brat --overwrite"
ACL = "system.posix_acl_access"
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and groups")


@pytest.fixture
def do(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(0)

    def do(command, fails=False):
        words = (released("promptner_default") if x == "MODEL" else x for x in command.split())
        return cli("promptner", *words, fails=fails)

    return do


def write_inputs(seed, folder=Path()):
    docs = toy_docs(3, seed)
    (folder / "gold.jsonl").write_text(as_export(docs))
    (folder / "texts.jsonl").write_text(lines({"text": doc.text} for doc in docs))


def access(path):
    status = path.stat()
    return oct(stat.S_IMODE(status.st_mode)), status.st_uid, status.st_gid


def give_away(path):
    """Give it another group, and as root another owner, as far as this user can."""
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    else:
        os.chown(path, -1, max({os.getegid(), *os.getgroups()}))


@pytest.mark.parametrize("tool", ["brat", "webanno"])
def test_overwriting_deletes_only_the_tasks_that_we_wrote(do, tool):
    do(command := BRAT.replace("brat", tool))
    old = contents(Path("out"))
    names = ["text-000001-notes.md", "text-000001.ann.bak", f"{max(old)}.bak", "text-000001.txt"]
    names += [f"text-000001-20240101.{suffix}" for suffix in ("txt", "ann", "tsv")]
    restore(Path("out"), old | (mine := dict.fromkeys(names, b"mine")))
    write_inputs(1)
    do(command)
    do(command.replace("out", "fresh"))
    assert contents(Path("out")) == contents(Path("fresh")) | mine


def test_settings_that_the_user_edited_stay(do):
    do(BRAT)
    settings = Path("out/annotation.conf")
    settings.write_text(edited := settings.read_text().replace("PER\n", "PER\nSHIP\n"))
    assert "settings of your own, which stay" in do(BRAT)
    assert settings.read_text() == edited
    assert "lacks the labels 'PLACE'" in do(f"{BRAT} --map LOC=PLACE", fails=True)


def test_a_file_of_the_users_under_a_name_that_we_need_stops_the_command(do):
    do(BRAT)
    (path := max(Path("out").iterdir())).write_text("A text that I corrected.")
    before = contents(Path("out"))
    assert f"{path} is not from an earlier run" in do(BRAT, fails=True)
    assert contents(Path("out")) == before


def test_a_job_keeps_the_users_parts_and_a_file_that_is_named_like_its_draft(do):
    do("annotate MODEL texts.jsonl out")
    write_docs(toy_docs(2), Path("out/part-000007.spacy"))
    do("annotate MODEL texts.jsonl out --overwrite")
    assert sorted(contents(Path("out"))) == ["part-000000.spacy", "part-000007.spacy"]
    Path("a.jsonl.partial").write_text("mine")
    assert "is not from a job" in do("annotate MODEL texts.jsonl a.jsonl --overwrite", fails=True)
    assert Path("a.jsonl.partial").read_text() == "mine"


@posix
@pytest.mark.parametrize("mode", [0o700, 0o2770])
@pytest.mark.parametrize("command", [BRAT, "annotate MODEL texts.jsonl out --overwrite"])
def test_a_folder_keeps_its_mode_owner_and_group(do, command, mode):
    (folder := Path("out")).mkdir()
    give_away(folder)
    folder.chmod(mode)
    before = access(folder)
    for seed in range(2):
        write_inputs(seed)
        do(command)
        assert access(folder) == before
        group = before[2] if mode & stat.S_ISGID else os.getegid()
        assert {path.stat().st_gid for path in folder.iterdir()} == {group}


@posix
@pytest.mark.parametrize(
    "command",
    [
        "convert gold.jsonl out.spacy",
        "annotate MODEL texts.jsonl out.jsonl",
        "select MODEL new.jsonl --n 1 out.jsonl",
        "annotate MODEL texts.jsonl --to doccano out.jsonl",
    ],
)
def test_a_file_keeps_them_too_and_no_draft_is_more_readable(do, command, monkeypatch):
    Path("new.jsonl").write_text(lines([{"text": "Zoe saw a heron."}]))
    (output := Path(command.split()[-1])).touch()
    give_away(output)
    output.chmod(0o640)
    before, drafts, replace = access(output), set(), os.replace

    def watch(*paths):
        files = (x for x in Path().glob("*out*") if x.suffix in (".new", ".partial", ".picked"))
        drafts.update(map(access, files))
        replace(*paths)

    monkeypatch.setattr(os, "replace", watch)
    do(f"{command} --overwrite")
    assert drafts == {access(output)} == {before}


@posix
def test_what_is_in_a_folder_keeps_its_mode_and_is_closed_meanwhile(tmp_path):
    restore(tmp_path, {"out/vocab/strings": b"old", "out/weights": b"old"})
    modes = {"": 0o755, "vocab": 0o750, "vocab/strings": 0o640, "weights": 0o600}
    for name, mode in modes.items():
        (tmp_path / "out" / name).chmod(mode)
    with replacing(tmp_path / "out", lambda folder: folder.rglob("*s")) as draft:
        restore(draft, {"vocab/strings": b"new", "weights": b"new"})
        assert access(draft)[0] == "0o700"
    assert {x: stat.S_IMODE((tmp_path / "out" / x).stat().st_mode) for x in modes} == modes


@posix
def test_a_folder_that_was_made_elsewhere_gets_the_group_of_a_setgid_target(tmp_path):
    restore(tmp_path, {"new/vocab/strings": b"new", "out/notes": b"mine"})
    give_away(tmp_path / "out")
    (tmp_path / "out").chmod(0o2770)
    move_folder(tmp_path / "new", tmp_path / "out", lambda folder: [])
    assert access(tmp_path / "out/vocab/strings")[2] == access(tmp_path / "out")[2]


@pytest.mark.parametrize("is_folder", [False, True])
def test_an_acl_stays(tmp_path, is_folder):
    # The owner, user 1234, the group, the mask and others, as Linux stores them
    rows = [(1, 7, -1), (2, 5, 1234), (4, 0, -1), (16, 5, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *row) for row in rows)
    path = tmp_path / "out"
    path.mkdir() if is_folder else path.touch()
    try:
        os.setxattr(path, ACL, acl)
    except (AttributeError, OSError):
        pytest.skip("needs ACLs")
    with replacing(path, lambda folder: []) if is_folder else writing(path):
        pass
    assert os.getxattr(path, ACL) == acl


def test_a_folder_that_cannot_be_renamed_is_replaced_whole(do, tmp_path, monkeypatch):
    """The working folder is one, like a mount point."""
    do(BRAT)
    (folder := tmp_path / "out").joinpath("notes.md").write_text("mine")
    monkeypatch.chdir(folder)
    command, old = "convert ../gold.jsonl . --to brat", contents(folder)
    write_inputs(1, tmp_path)
    with disk_of(50):
        assert "Cannot write" in do(f"{command} --overwrite", fails=True)
    assert contents(folder) == old
    with kills(folder) as states:
        do(f"{command} --overwrite")
    new = contents(Path())
    assert new != old and new["notes.md"] == b"mine" and len(new) == len(old) < len(states)
    for state in states:
        shown = {name: data for name, data in state.items() if not name.startswith(".")}
        assert shown.items() <= old.items() or shown.items() <= new.items()
        restore(folder, state)
        if shown.keys() not in (old.keys(), new.keys()):
            assert "half replaced" in do("convert . ../again.spacy", fails=True)
        do(command, fails=True)  # which first mends what the kill left
        assert contents(folder) in (old, new)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("annotate absent texts.jsonl", "out.jsonl"),
        ("annotate absent texts.jsonl --to doccano", "out.jsonl"),
        ("select absent texts.jsonl --n 1", "out.jsonl"),
        ("audit absent --n 1", "out.jsonl"),
        ("convert absent", "out.spacy"),
        ("sample absent --shots 1", "out.spacy"),
        ("export absent --dev gold.jsonl", "out"),
        ("report absent gold.jsonl --json", "out.json"),
    ],
)
def test_the_output_is_checked_before_a_model_or_a_corpus_is_loaded(do, command, output):
    with locked(Path(output)):
        assert "Another job" in do(f"{command} {output}", fails=True)
    Path("file").touch()
    assert "Cannot write" in do(f"{command} file/{output}", fails=True)
    Path(output).write_text("mine")
    assert f"{output} exists" in do(f"{command} {output}", fails=True)
    if output.endswith(("jsonl", "spacy")):
        assert "OUTPUT is out.doc" in do(f"{command} out.doc", fails=True)
