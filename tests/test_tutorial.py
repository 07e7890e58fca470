"""The commands of docs/tutorial.md, as they are written."""

import re
import shlex
import shutil

import pytest
from support import ROOT, cli

pytestmark = pytest.mark.usefixtures("all_special_cases")


def test_the_tutorial_leads_from_an_export_to_a_report(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/tutorial", tmp_path / "docs/tutorial")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    outputs = {}
    for program, *arguments in map(shlex.split, script.splitlines()):
        assert program == "spacy"
        outputs[arguments[1]] = cli(*arguments)
    assert list(outputs) == ["debug-data", "train", "report"]
    for line in re.search(r"```text\n(.*?)```", page, re.DOTALL)[1].splitlines():
        assert line in outputs["debug-data"]
    assert float(re.search(r"^All .* (\S+)$", outputs["report"], re.MULTILINE)[1]) > 70
    assert "export.jsonl, line" in (tmp_path / "report.html").read_text(encoding="utf-8")
