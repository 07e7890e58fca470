"""A job that is stopped gives the records of a clean one."""

import errno
import os
import shutil

import psutil
import pytest
from filelock import FileLock
from support import cli, start, wait_for

from spacy_promptner.annotate import outputs
from spacy_promptner.pipeline.base import SpanPipe

pytestmark = pytest.mark.xdist_group("commands")


@pytest.fixture
def job(toy_model, texts, tmp_path):
    texts.write_text(texts.read_text().replace('0, "text"', '0, "body"'))  # a tenth are rejected
    return ["promptner", "annotate", toy_model, texts]


def written(output):
    return output.read_bytes(), output.with_name(f"{output.name}.rejects.jsonl").read_bytes()


def assert_resumes_to_a_clean_result(job, output):
    cli(*job, output, "--resume")
    cli(*job, output.with_stem("clean"))
    assert written(output) == written(output.with_stem("clean"))


def fill_disk(job, output, monkeypatch, n_writes):
    """RETURNS: The message of a job whose disk fills up after this many writes."""
    room, fsync = iter(range(n_writes)), os.fsync

    def write(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", write)
        return cli(*job, output, fails=True)


@pytest.mark.slow
def test_a_killed_job_leaves_no_worker_and_resumes(job, texts, tmp_path):
    texts.write_text(texts.read_text() * 6)
    cli(*job, tmp_path / "clean.jsonl")
    output, draft = tmp_path / "out.jsonl", tmp_path / "out.jsonl.partial"
    with start(*job, output, "--workers", 2) as process:
        wait_for(lambda: draft.exists() and draft.stat().st_size > 100_000, process)
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.communicate(timeout=60)  # it returns once the workers have closed the pipe too
    assert len(workers) >= 2
    assert not output.exists()
    with draft.open("a") as file:
        file.write('{"id": 1, "te')
    assert "Add --resume" in cli(*job, output, fails=True)
    assert "Records: 4,320." in cli(*job, output, "--resume")
    assert written(output) == written(tmp_path / "clean.jsonl")


@pytest.mark.parametrize("n_writes", [4, 5, 6, 13])
def test_a_full_disk_stops_the_job_with_the_cause(job, tmp_path, monkeypatch, n_writes):
    message = fill_disk(job, tmp_path / "out.jsonl", monkeypatch, n_writes)
    assert "No space left on device" in message
    assert f"{230 if n_writes < 13 else 720} records are kept" in message
    cli(*job, tmp_path / "out.jsonl", "--resume")
    cli(*job, tmp_path / "clean.jsonl", "--resume")
    assert written(tmp_path / "out.jsonl") == written(tmp_path / "clean.jsonl")


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("a fault of the device that spoils every later call"),
    ],
)
def test_a_failure_of_the_machine_rejects_nothing_and_resumes(job, tmp_path, monkeypatch, error):
    room, predict = iter(range(2)), SpanPipe.predict

    def failing(self, docs):
        if next(room, None) is None:
            raise error
        return predict(self, docs)

    with monkeypatch.context() as patch:
        patch.setattr(SpanPipe, "predict", failing)
        assert "run it again with --resume" in cli(*job, tmp_path / "out.jsonl", fails=True)
    assert_resumes_to_a_clean_result(job, tmp_path / "out.jsonl")


def test_a_job_that_stops_while_it_joins_a_docbin_resumes(job, tmp_path, monkeypatch):
    def refuse(contents):
        raise OSError("No space")

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "write_files", refuse)
        assert "720 records are kept" in cli(*job, tmp_path / "out.spacy", fails=True)
    assert_resumes_to_a_clean_result(job, tmp_path / "out.spacy")


def test_another_model_input_or_setting_is_refused(job, toy_model, texts, tmp_path, monkeypatch):
    output, text = tmp_path / "out.jsonl", texts.read_text()
    fill_disk(job, output, monkeypatch, 7)
    assert "another --spans-field" in cli(*job, output, "--resume", "--spans-field=x", fails=True)
    for changed in (text + "\n{}", text.replace("Ada", "Eve")):
        texts.write_text(changed)
        assert "another input" in cli(*job, output, "--resume", fails=True)
    texts.write_text(text)
    job[2] = shutil.copytree(toy_model, tmp_path / "moved")
    config = (job[2] / "config.cfg").read_text()
    (job[2] / "config.cfg").write_text(config.replace('"nested"', '"flat"'))
    assert "another model" in cli(*job, output, "--resume", fails=True)
    (job[2] / "config.cfg").write_text(config)
    assert "Records: 720." in cli(*job, output, "--resume")


def test_a_job_of_a_newer_release_is_refused(job, tmp_path, monkeypatch):
    fill_disk(job, tmp_path / "out.jsonl", monkeypatch, 7)
    progress = tmp_path / ".out.jsonl.progress"
    progress.write_text(progress.read_text().replace('"format": 1', '"format": 2'))
    assert "Upgrade" in cli(*job, tmp_path / "out.jsonl", "--resume", fails=True)


def test_a_finished_output_is_replaced_only_on_request(job, texts, tmp_path):
    output = tmp_path / "out.jsonl"
    cli(*job, output)
    before = written(output)
    assert "exists" in cli(*job, output, fails=True)
    cli(*job, output, "--resume")
    assert written(output) == before
    output.unlink()
    assert "is gone" in cli(*job, output, "--resume", fails=True)
    texts.write_text("")
    cli(*job, output, "--overwrite")
    assert [path.read_text() for path in tmp_path.glob("out*")] == [""]


def test_two_jobs_cannot_write_one_output(job, tmp_path):
    with FileLock(tmp_path / ".out.jsonl.lock"):
        assert "Another job" in cli(*job, tmp_path / "out.jsonl", fails=True)


def test_an_unwritable_output_is_explained(job, tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot write" in cli(*job, tmp_path / "file/out.jsonl", fails=True)
