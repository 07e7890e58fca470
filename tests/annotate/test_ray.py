"""A real Ray on this machine, in a process of its own."""

import ipaddress
import os
import socket
import threading
from contextlib import suppress

import psutil
import pyarrow
import pytest
from pyarrow import parquet
from support import EXPECTED, TEXT, cli, run, start, wait_for
from thinc.compat import has_cupy_gpu

from spacy_promptner.annotate.annotator import Annotator
from spacy_promptner.annotate.settings import Settings

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("commands")]

DATASET = """
import sys, warnings
from spacy_promptner import annotate_dataset
from spacy_promptner.annotate.clusters import connected

with connected("local"):
    import ray

    warnings.filterwarnings("error", ".*ray_remote_args")  # Ray 2.64 drops them
    rows = ray.data.from_items([{"id": 1, "text": sys.argv[2]}, {"id": 2, "text": None}])
    for row in annotate_dataset(rows, sys.argv[1], workers=1).take_all():
        spans = row["spans"] and [(span["text"], span["label"]) for span in row["spans"]]
        print(row["id"], spans, row["spans_error"])
    for needs in {"gpus": 0.5}, {"threads": 10_000}:
        try:
            annotate_dataset(rows, sys.argv[1], **needs)
        except ValueError as error:
            print(error)
"""
FATAL = """
import os
from spacy_promptner.annotate.annotator import Annotator

def die(self, texts):
    with open(os.environ["DEATHS"], "a") as file:
        file.write("x")
    os._exit(1)

Annotator.annotated = die
"""


@pytest.fixture
def offline():
    """An environment whose web requests would all come to a socket of ours. None may."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        kept = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        yield kept | {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1"}
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_worker_that_is_killed_loses_and_doubles_nothing(toy_model, records, tmp_path, offline):
    parquet.write_table(pyarrow.Table.from_pylist(records * 12), tmp_path / "in.parquet")
    job = ["promptner", "annotate", toy_model, tmp_path / "in.parquet"]
    cli(*job, tmp_path / "clean.parquet")
    draft = tmp_path / "out.parquet.partial"
    flags = ["--ray", "local", "--workers", 2]
    with start(*job, tmp_path / "out.parquet", *flags, env=offline) as process:
        wait_for(lambda: draft.exists() and draft.stat().st_size, process)
        workers, listening = [], []
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                workers += [child] * ("_ChunkWorker" in " ".join(child.cmdline()))
                listening += [c.laddr.ip for c in child.net_connections() if c.status == "LISTEN"]
        workers[0].kill()
        assert draft.exists()
        output = process.communicate(timeout=300)[0]
    assert "Records: 9,600." in output
    clean, killed = (parquet.read_table(tmp_path / f"{name}.parquet") for name in ("clean", "out"))
    assert killed.equals(clean)
    assert listening
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)


def test_a_text_that_kills_every_worker_stops_the_job(released, tmp_path, offline):
    (tmp_path / "in.txt").write_text(TEXT)
    (tmp_path / "fatal.py").write_text(FATAL)
    job = [released("promptner_default"), tmp_path / "in.txt", tmp_path / "out.jsonl"]
    job += ["--ray", "local", "--workers", 1, "--code", tmp_path / "fatal.py"]
    environment = offline | {"DEATHS": str(tmp_path / "deaths")}
    said = run("-m", "spacy", "promptner", "annotate", *job, env=environment, fails=True)
    assert "Error: Ray stopped the job" in said and "A worker was killed 4 times" in said
    assert "ray_remote_args" not in said
    assert (tmp_path / "deaths").read_text() == "xxxx"


def test_a_dataset_gains_spans_or_the_reason_for_none(toy_model, offline):
    output = run("-c", DATASET, toy_model, TEXT, env=offline)
    assert f"1 {EXPECTED} None" in output
    assert "2 None Its text is None" in output
    assert "room for a worker with threads = 10000" in output
    assert has_cupy_gpu or "room for a worker with threads = 1 and gpus = 0.5" in output


def test_a_worker_takes_its_gpu_in_the_thread_that_predicts(released, monkeypatch):
    from spacy_promptner.annotate import on_ray

    threads, parcel = [], Annotator.load(str(released("promptner_default")), None, 100).pack()
    monkeypatch.setattr(on_ray, "use_gpu", lambda _: threads.append(threading.current_thread()))
    monkeypatch.setattr(on_ray.ray, "get", lambda stored: stored)
    monkeypatch.setattr(on_ray, "_count_start", lambda _: None)
    worker = on_ray._RowWorker([parcel], Settings(), 1, has_gpu=True, starts=None)
    caller = threading.Thread(target=worker, args=[pyarrow.table({"text": [TEXT]})])
    caller.start()
    caller.join()
    assert threads == [threading.current_thread(), caller]
