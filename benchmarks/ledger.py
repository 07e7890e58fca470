"""Results stored as they arrive, in results/TABLE.jsonl, so that no run is repeated.

A row is known by its arguments, so a change to a default outdates the rows that relied on it.
Delete those, or add the flag that gives the old default.
"""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from spacy_promptner.weights.precision import choose_dtype

RESULTS = Path(__file__).parent / "results"

Row = dict[str, Any]


def rows(table: str) -> list[Row]:
    path = RESULTS / f"{table}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def stored(table: str, run: Row, measure: Callable[[], Row]) -> Row:
    """Give the run's row, measured now unless the table has it."""
    for row in rows(table):
        if row["run"] == run:
            return row
    row = {"run": run, **measure(), "cpu": cpu(), "commit": commit()}
    RESULTS.mkdir(exist_ok=True)
    with (RESULTS / f"{table}.jsonl").open("a") as file:
        print(json.dumps(row), file=file)
    return row


def commit() -> str:
    command = ["git", "rev-parse", "--short", "HEAD"]
    return subprocess.run(
        command, cwd=RESULTS.parent, capture_output=True, text=True
    ).stdout.strip()


def cpu() -> str:
    """A virtual machine may give no more than a brand, so add the family and model numbers."""
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    native = "with" if choose_dtype("auto", torch.device("cpu")) == torch.bfloat16 else "without"
    return f"{info['model name']} ({info['cpu family']}/{info['model']}), {native} bfloat16"
