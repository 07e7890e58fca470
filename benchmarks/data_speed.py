"""Time `convert` on GENIA's training set and on ten times it, and the report's page in Chromium.

    python benchmarks/data_speed.py DATA MODEL

MODEL is any trained pipeline. It reports on 5,000 GENIA sentences, so one that was trained on other
labels gives the largest page. Run nothing else meanwhile.
"""

import gzip
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from playwright.sync_api import sync_playwright


def main(data: Path, model: Path) -> None:
    source = data / "genia/derived/genia_train.json.gz"
    records = json.loads(gzip.decompress(source.read_bytes()))
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ten.json.gz").write_bytes(gzip.compress(json.dumps(10 * records).encode(), 1))
        once, ten = (
            run("convert", s, folder / "a.spacy") for s in (source, folder / "ten.json.gz")
        )
        print(f"convert: {once:.1f} s; ten times the data: {ten:.1f} s, {ten / once:.1f}x")

        page = folder / "report.html"
        (folder / "some.json").write_text(json.dumps(records[:5000]))
        run("report", model, folder / "some.json", "--html", page)
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            started = time.monotonic()
            tab.goto(page.as_uri())
            tab.wait_for_selector("article")
            seconds = time.monotonic() - started
            size = page.stat().st_size / 1e6
            print(f"page: {seconds:.2f} s, {size:.1f} MB. {tab.inner_text('#count')}")


def run(*arguments: object) -> float:
    started = time.monotonic()
    command = [sys.executable, "-m", "spacy", "promptner", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


if __name__ == "__main__":
    typer.run(main)
