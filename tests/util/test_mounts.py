"""Outputs on real mounts, as in a container. The tests run in a mount namespace of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from support import (
    EXPECTED,
    TEXT,
    cli,
    contents,
    fail_on_call,
    found,
    kills,
    restore,
    run,
    toy_docs,
)
from writers import as_export, lines

from spacy_promptner.util import in_place

IS_INSIDE = "PROMPTNER_OWN_MOUNTS" in os.environ
UNSHARE = ["--map-root-user", "--mount"]
pytestmark = pytest.mark.slow


def test_in_a_namespace():
    if not shutil.which("unshare") or subprocess.run(["unshare", *UNSHARE, "true"]).returncode:
        pytest.skip("needs unshare")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        f"{__file__}::TestInside",
    ]
    run(*UNSHARE, *command, python="unshare", env=os.environ | {"PROMPTNER_OWN_MOUNTS": "1"})


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Mount on a new path: another path, or else a disk of some size."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    write_inputs(0)
    mounted = []

    def mount(name, source=None, options="size=1m"):
        path = tmp_path / name
        path.touch() if source and Path(source).is_file() else path.mkdir(exist_ok=True)
        kind = ["--bind", source] if source else ["-t", "tmpfs", "none"]
        run(*kind, "-o", options, path, python="mount")
        mounted.append(path)
        return path

    yield mount
    for path in reversed(mounted):
        run("--lazy", path, python="umount")


def write_inputs(seed, n_texts=3):
    docs = toy_docs(n_texts, seed)
    Path("gold.jsonl").write_text(as_export(docs))
    Path("texts.jsonl").write_text(lines({"text": doc.text} for doc in docs))


def fill(disk, room=0):
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))


def do(command, *words, fails=False):
    return cli("promptner", *command.split(), *words, fails=fails)


class TestInside:
    __test__ = IS_INSIDE

    @pytest.mark.parametrize("tool", ["brat", "webanno"])
    def test_a_full_mount_point_keeps_the_earlier_tasks(self, mount, tool):
        disk = mount("out")
        do(command := f"convert gold.jsonl out --to {tool}")
        fill(disk, 20_000)
        old = contents(disk)
        write_inputs(1, 50)
        assert "No space left" in do(command, "--overwrite", fails=True)
        assert contents(disk) == old
        (disk / "filler").unlink()
        do(command, "--overwrite")
        do(command.replace("out", "fresh"))
        assert contents(disk) == contents(Path("fresh"))

    def test_a_full_mount_point_keeps_the_earlier_export(self, mount, released):
        disk, model = mount("out", options="size=20m"), released("promptner_default")
        shutil.copytree(model, disk, dirs_exist_ok=True)
        fill(disk, 200_000)
        old, command = contents(disk), f"export {model} out --dev gold.jsonl --overwrite"
        assert "No space left" in do(command, "--precision=float32", fails=True)
        assert contents(disk) == old
        (disk / "filler").unlink()
        do(command, "--precision=float32")
        assert contents(disk)["promptner/model"] != old["promptner/model"]
        assert found(spacy.load(disk)(TEXT)) == EXPECTED

    def test_a_kill_in_a_bind_mount_is_mended(self, mount):
        Path("source").mkdir()
        folder, command = mount("out", "source", "rw"), "convert gold.jsonl out --to brat"
        do(command)
        old = contents(folder)
        write_inputs(1)
        with kills(folder) as states:
            do(command, "--overwrite")
        new = contents(Path("source"))
        assert new != old
        for state in states:
            restore(folder, state)
            do(command, fails=True)
            assert contents(folder) in (old, new)

    def test_training_replaces_a_checkpoint_that_is_a_mount_point(self, mount, encoder):
        command = f"train gold.jsonl gold.jsonl out --encoder {encoder} --epochs 1"
        do(command)
        old = contents(Path("out/model-best"))
        restore(disk := mount("out/model-best", options="size=20m"), old)
        fill(disk, 50_000)
        assert "No space left" in do(command, "--overwrite", "--seed=1", fails=True)
        (disk / "filler").unlink()
        assert contents(disk) == old
        do(command, "--overwrite", "--seed=1")
        assert contents(disk).keys() == old.keys() and contents(disk) != old
        spacy.load(disk)

    @pytest.mark.parametrize("name", ["out", "out.jsonl", "out.spacy"])
    def test_an_output_is_written_in_a_parent_that_is_read_only(self, mount, released, name):
        source, command = Path(name), f"annotate {released('promptner_default')} texts.jsonl"
        do(command, f"fresh-{name}")
        for path in (source, Path("root") / name):
            path.parent.mkdir(exist_ok=True)
            path.touch() if path.suffix else path.mkdir()
        mount("root", "root", "ro")
        assert "Cannot write" in do(command, f"root/{name}", "--overwrite", fails=True)
        run("--bind", source, f"root/{name}", python="mount")
        for _ in range(2):
            do(command, f"root/{name}", "--overwrite")
        if source.suffix:
            assert source.read_bytes() == Path(f"fresh-{name}").read_bytes()
        else:
            assert contents(source).items() > contents(Path(f"fresh-{name}")).items()

    def test_a_mounted_file_outlives_a_full_disk_and_a_kill(self, mount, monkeypatch):
        disk, command = mount("disk"), "convert gold.jsonl out.jsonl --to doccano"
        (disk / "file").write_text("old")
        output = mount("out.jsonl", "disk/file", "rw")
        write_inputs(1, 200)
        do(command.replace("out", "fresh"))
        fill(disk, 4096)
        assert "No space left" in do(command, "--overwrite", fails=True)
        assert output.read_text() == "old"
        (disk / "filler").unlink()
        with monkeypatch.context() as patch:
            fail_on_call(patch, in_place, "_copy", 2, ValueError("Killed"))
            do(command, "--overwrite", fails=True)
        assert "exists" in do(command, fails=True)
        assert output.read_bytes() == Path("fresh.jsonl").read_bytes()
        write_inputs(0)
        do(command, "--overwrite")
        assert len(output.read_text().splitlines()) == 3
        assert not list(Path().glob(".out*"))

    def test_a_link_to_another_disk_stays_a_link(self, mount, released):
        disk = mount("disk")
        Path("out.jsonl").symlink_to("disk/file")
        do(f"annotate {released('promptner_default')} texts.jsonl out.jsonl")
        assert Path("out.jsonl").is_symlink()
        assert [data.count(b"\n") for data in contents(disk).values()] == [3]
