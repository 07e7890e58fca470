"""An epoch of LitBank on one process, and on several under `torchrun`. Each has one thread.

    python benchmarks/processes.py DATA OUTPUT 1 [--seed 0]
    python benchmarks/processes.py DATA OUTPUT 2

The epoch's time includes its evaluation and its checkpoint. Run nothing else meanwhile.
"""

import os
import sys
import time
from pathlib import Path
from subprocess import PIPE, Popen

import typer
from ledger import Row, stored
from runs import convert, percent
from spacy.util import load_meta


def main(data: Path, output: Path, processes: int, seed: int = 0) -> None:
    def measure() -> Row:
        docs, run = convert("litbank", data, output), output / f"processes-{processes}-{seed}"
        launcher = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
        command = [sys.executable, *launcher * (processes > 1), "-m", "spacy", "promptner", "train"]
        command += map(str, [docs / "train.spacy", docs / "dev.spacy", run])
        command += ["--epochs=1", f"--seed={seed}", "--overwrite"]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
        started, times = time.monotonic(), {}
        with Popen(command, stdout=PIPE, text=True, env=environment) as process:
            for line in process.stdout or ():
                times[line.partition(" ")[0]] = time.monotonic()
        if process.returncode:
            raise typer.Exit(process.returncode)
        return {
            "dev F1": percent(load_meta(run / "model-best/meta.json")["performance"]["spans_sc_f"]),
            "epoch, seconds": round(times["Saved"] - times["Training"]),
            "command, seconds": round(time.monotonic() - started),
        }

    print(stored("processes", {"processes": processes, "seed": seed}, measure))


if __name__ == "__main__":
    typer.run(main)
