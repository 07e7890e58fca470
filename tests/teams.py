"""Start a command on several processes as `torchrun` does, but on loopback alone.

The store of `torchrun` listens on every interface. And since it kills the other processes when one
ends, it would hide one that hangs.
"""

import multiprocessing
import os
import socket
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from spacy.cli import app
from thinc.compat import has_cupy_gpu
from torch.distributed import TCPStore

import spacy_promptner.cli  # noqa: F401

# A server imports these once. But thinc starts CUDA on import, and no fork can use it after that.
_CONTEXT = multiprocessing.get_context("spawn" if has_cupy_gpu else "forkserver")
multiprocessing.set_forkserver_preload(
    [
        "spacy_promptner.cli.teams",
        "spacy_promptner.distillation.job",
        "transformers.models.bert.modeling_bert",
    ]
)


class Ending(NamedTuple):
    code: int
    said: str


def _main(arguments, environment, log):
    os.environ.update(environment)
    with log.open("w", buffering=1) as file, redirect_stdout(file), redirect_stderr(file):
        app(arguments)


def run_team(size, folder, *arguments):
    """Give each process's `Ending`. None may take over a minute."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        store = TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=server.detach())
    common = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "TORCHELASTIC_RUN_ID": "test"}
    common |= {"WORLD_SIZE": str(size), "LOCAL_WORLD_SIZE": str(size)}
    common |= {"TORCHELASTIC_USE_AGENT_STORE": "True"}
    logs, processes, endings = [folder / f"{rank}.log" for rank in range(size)], [], []
    for rank, log in enumerate(logs):
        environment = common | {"RANK": str(rank), "LOCAL_RANK": str(rank)}
        job = list(map(str, arguments)), environment, log
        processes.append(_CONTEXT.Process(target=_main, args=job))
        processes[-1].start()
    try:
        for process, log in zip(processes, logs, strict=True):
            process.join(60)
            assert process.exitcode is not None, f"It hangs, after: {log.read_text()}"
            endings.append(Ending(process.exitcode, log.read_text()))
    finally:
        for process in processes:
            process.kill()
        del store
    return endings
