"""Jobs on several processes, which may share a GPU, and what feeds a GPU in any job."""

import json
import os
import signal
import sys
from itertools import count

import psutil
import pytest
import spacy
from simulated_gpu import simulated_gpu
from support import EXPECTED, ROOT, TEXT, cli, read_jsonl, start, wait_for
from thinc import compat
from writers import lines, save

from spacy_promptner.annotate import common_words
from spacy_promptner.annotate.annotator import Annotator
from spacy_promptner.annotate.discovery import find_inputs
from spacy_promptner.annotate.inputs import Chunk, Entry
from spacy_promptner.annotate.on_processes import run_on_processes
from spacy_promptner.annotate.outputs import Jsonl
from spacy_promptner.annotate.settings import Settings, Workers
from spacy_promptner.annotate.worker import Work
from spacy_promptner.cli import jobs
from spacy_promptner.data.log import Log
from spacy_promptner.distillation.labels import label_texts
from spacy_promptner.distillation.passages import plain_tokenizer
from spacy_promptner.distillation.teachers import load_teacher

pytestmark = pytest.mark.filterwarnings("ignore:.*(CUDA|cuda|cuDNN)")
without_gpu = pytest.mark.skipif(compat.has_torch_cuda_gpu, reason="test_gpu.py has a real one")

# For --code. A worker gets a simulated GPU when it asks for one, and logs what it predicts there.
ON_GPU = """
import json, multiprocessing, os, sys, threading

if multiprocessing.parent_process():
    sys.path.append({tests!r})
    from simulated_gpu import simulated_gpu
    from spacy.language import Language
    from spacy_promptner.annotate import annotator

    gpu, chosen, pipe = simulated_gpu(), threading.local(), Language.pipe

    def use_gpu(gpu_id):
        chosen.gpu_id, chosen.device = gpu_id, gpu.__enter__()

    def logged(nlp, texts):
        docs = list(pipe(nlp, texts))
        facts = [os.getpid(), chosen.gpu_id, len(docs), chosen.device.counts["uploads"]]
        with open({log!r}, "a") as file:
            print(json.dumps(facts), file=file)
        return docs

    annotator.use_gpu, annotator.set_gpu_allocator, Language.pipe = use_gpu, print, logged
"""
IN_WORKER = """
import multiprocessing, os, pathlib, time
from spacy_promptner.annotate.worker import Work

if multiprocessing.parent_process():
    {}
"""


@pytest.fixture
def model(released):
    return released("promptner_default")


def numbered(folder, n_texts):
    return save(folder, lines({"id": i, "text": TEXT} for i in range(n_texts)), "in.jsonl")


def entities(record):
    return [(span["text"], span["label"]) for span in record["spans"]]


@without_gpu
@pytest.mark.slow
def test_each_worker_takes_the_gpu_and_the_parent_does_not(model, tmp_path, monkeypatch):
    log, output = tmp_path / "log.jsonl", tmp_path / "out.jsonl"
    code = save(tmp_path, ON_GPU.format(tests=str(ROOT / "tests"), log=str(log)), "code.py")
    monkeypatch.setattr(jobs, "check_gpu", lambda _: None)
    monkeypatch.setattr("spacy_promptner.util.process.use_gpu", None)
    job = [model, numbered(tmp_path, 4400), output, "--code", code]
    cli("promptner", "annotate", *job, "--workers", 2, "--gpu-id", 1)
    pids, gpu_ids, sizes, uploads = zip(*read_jsonl(log), strict=True)
    assert len({os.getpid(), *pids}) == 3
    assert (gpu_ids, sorted(sizes), all(uploads)) == ((1, 1), [304, 4096], True)
    assert [(x["id"], entities(x)) for x in read_jsonl(output)] == [
        (i, EXPECTED) for i in range(4400)
    ]


@without_gpu
@pytest.mark.skipif(sys.platform == "darwin", reason="its GPU needs no CUDA")
@pytest.mark.parametrize("command", [["annotate"], ["select", "--n", 1]], ids=lambda x: x[0])
def test_a_missing_gpu_is_refused_before_anything_is_written(model, tmp_path, command):
    job = [model, numbered(tmp_path, 1), tmp_path / "out.jsonl", "--workers", 2, "--gpu-id", 0]
    assert "Error: Cannot use" in cli("promptner", *command, *job, fails=True)
    assert not list(tmp_path.glob("out*"))


@pytest.mark.slow
@pytest.mark.xdist_group("commands")
def test_workers_pick_the_texts_that_one_process_picks(toy_model, texts, tmp_path):
    for n_workers in (1, 2):
        job = [toy_model, texts, tmp_path / f"{n_workers}.jsonl", "--n", 30]
        cli("promptner", "select", *job, "--workers", n_workers)
    assert read_jsonl(tmp_path / "1.jsonl") == read_jsonl(tmp_path / "2.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise RuntimeError('no memory')", "A worker could not start (RuntimeError: no memory)"),
        ("os._exit(1)", "A worker was killed"),
        ("Work.do = lambda *_: {}['x']", "A worker failed (KeyError: 'x')"),
    ],
    ids=["start", "death", "work"],
)
def test_a_workers_failure_is_told_and_the_job_resumes(model, tmp_path, capfd, fault, message):
    job = ["promptner", "annotate", model, numbered(tmp_path, 3), tmp_path / "out.jsonl"]
    code = save(tmp_path, IN_WORKER.format(fault), "code.py")
    assert message in cli(*job, "--workers", 2, "--code", code, fails=True)
    assert "Traceback" not in capfd.readouterr().err
    assert "Records: 3." in cli(*job, "--resume")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no process groups")
@pytest.mark.parametrize("is_busy", [False, True], ids=["importing", "busy"])
def test_ctrl_c_waits_for_no_worker_and_leaves_none(model, tmp_path, is_busy):
    sign = tmp_path / "busy"
    stuck = f"Work.do = lambda *_: (pathlib.Path({str(sign)!r}).touch(), time.sleep(600))"
    code = save(tmp_path, IN_WORKER.format(stuck), "code.py")
    job = [model, numbered(tmp_path, 3), tmp_path / "out.jsonl", "--workers", 2, "--code", code]

    def is_importing():
        children = psutil.Process(process.pid).children()
        return any("spawn_main" in str(x.cmdline()) and x.cpu_times().user > 0.2 for x in children)

    with start("promptner", "annotate", *job, start_new_session=True) as process:
        wait_for(sign.exists if is_busy else is_importing, process)
        os.killpg(process.pid, signal.SIGINT)
        said, _ = process.communicate(timeout=60)  # it returns once no worker holds the pipe
    assert process.returncode and "Traceback" not in said


@pytest.mark.slow
def test_the_reader_stays_a_few_groups_ahead_of_the_results(model):
    numbers, line = count(), json.dumps({"text": TEXT})
    groups = ([Chunk([Entry("", line)], i)] for i in numbers)
    parcel, work = Annotator.load(str(model), None, 100).pack(), Work(Settings(), Jsonl("spans"))
    results = run_on_processes(parcel, work, groups, Workers(1))
    assert [next(results)[0].position for _ in range(5)] == [0, 1, 2, 3, 4]
    results.close()
    assert next(numbers) == 8


@without_gpu
def test_a_job_on_a_gpu_keeps_only_so_many_words_that_recur(model, monkeypatch):
    monkeypatch.setattr(common_words, "_MOST", 2)
    batches = [["qwe, asd qwe,", f"{'z' * 40} {'z' * 40}"], ["rty uio rty uio rty qwe, qwe,"]] * 2
    with simulated_gpu():
        annotator, plain = Annotator.load(str(model), None, 100), spacy.blank("en")
        for texts in batches:
            with annotator.annotated(texts) as docs:
                assert [[x.text for x in doc] for doc in docs] == [
                    [x.text for x in plain(text)] for text in texts
                ]
    words = ["qwe", "asd", "z" * 40, "rty", "uio"]
    assert [word for word in words if word in annotator.nlp.vocab] == ["qwe", "rty"]


@without_gpu
def test_a_job_on_a_gpu_saves_a_group_of_chunks_at_once(model, tmp_path, monkeypatch):
    waits, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: waits.append(fsync(file)))

    def count_waits(n_texts):
        waits.clear()
        job = [model, numbered(tmp_path, n_texts), tmp_path / f"{n_texts}.jsonl", "--gpu-id", 0]
        with simulated_gpu():
            cli("promptner", "annotate", *job)
        n_waits = len(waits)
        assert f"Records: {n_texts}." in cli("promptner", "annotate", *job[:3], "--resume")
        return n_waits

    assert count_waits(600) == count_waits(1)


@without_gpu
def test_a_teacher_on_a_gpu_gets_the_passages_of_many_chunks_at_once(model, tmp_path, monkeypatch):
    texts = save(tmp_path, lines({"text": f"{TEXT} {i}"} for i in range(1000)), "in.jsonl")
    inputs = find_inputs(texts, Settings(), Log())

    def label(name):
        teacher, sizes = load_teacher(str(model), None, "en", iter([])), []
        ask = teacher.label
        monkeypatch.setattr(teacher, "label", lambda batch: sizes.append(len(batch)) or ask(batch))
        label_texts(teacher, plain_tokenizer("en"), inputs, 0.2, tmp_path / name)
        return sizes, [(x["text"], x["entities"]) for x in read_jsonl(tmp_path / name)]

    sizes, labels = label("cpu.jsonl")
    assert len(sizes) == 4 and all(entities for _, entities in labels)
    with simulated_gpu():
        assert label("gpu.jsonl") == ([len(labels)], labels)
