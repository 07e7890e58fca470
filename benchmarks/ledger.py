"""Results stored as they arrive, in results/TABLE.jsonl, so that no run is repeated."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import srsly

RESULTS = Path(__file__).parent / "results"

Row = dict[str, Any]


def rows(table: str) -> list[Row]:
    path = RESULTS / f"{table}.jsonl"
    return list(srsly.read_jsonl(path)) if path.exists() else []


def stored(table: str, run: Row, measure: Callable[[], Row]) -> Row:
    """RETURNS: The run's row, measured now unless the table has it. Delete a row to rerun it."""
    for row in rows(table):
        if row["run"] == run:
            return row
    row = {"run": run, **measure(), "cpu": cpu()}
    RESULTS.mkdir(exist_ok=True)
    srsly.write_jsonl(RESULTS / f"{table}.jsonl", [row], append=True, append_new_line=False)
    return row


def cpu() -> str:
    """A virtual machine may give no more than a brand, so add the family and model numbers."""
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    native = "with" if {"avx512_bf16", "amx_bf16"} & set(info["flags"].split()) else "without"
    return f"{info['model name']} ({info['cpu family']}/{info['model']}), {native} bfloat16"
