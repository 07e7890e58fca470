"""The tutorial as a notebook, in a real kernel."""

import ast
import re
import shutil
import sys

import nbformat
import pytest
from support import ROOT

NOTEBOOK = ROOT / "docs/tutorial.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_notebook_is_plain_python_without_outputs():
    cells = code_cells(nbformat.read(NOTEBOOK, as_version=4))
    assert cells and not any(cell.outputs or cell.execution_count for cell in cells)
    code = "\n".join(cell.source for cell in cells)
    assert ast.parse(code) and not re.search(r"subprocess|os\.system|get_ipython", code)


@pytest.mark.slow
def test_the_notebook_leads_from_an_export_to_a_report(tmp_path):
    from jupyter_client import AsyncKernelManager
    from nbclient import NotebookClient

    shutil.copytree(ROOT / "docs/tutorial", tmp_path / "tutorial")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    kernel = AsyncKernelManager(kernel_name="python3")
    if sys.platform != "win32":  # so that it opens no port
        kernel.transport, kernel.ip = "ipc", str(tmp_path / "k")
    NotebookClient(notebook, kernel, timeout=600).execute(cwd=tmp_path, cleanup_kc=True)

    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    printed = "".join(x.text for x in outputs if x.get("name") == "stdout")
    assert re.search(r"\r +\d+%\|", printed) and re.search(r"\r +5\.0 .* 00:00", printed)
    assert "the lighthouse FAC" in printed
    assert float(re.search(r"F1 (\S+)", printed.rpartition("Saved")[2])[1]) > 0.7
    (page,) = [x.data["text/html"] for x in outputs if "text/html" in x.get("data", ())]
    assert page.startswith("<iframe") and "export.jsonl, line 17" in page
