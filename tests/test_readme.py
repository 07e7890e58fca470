"""The README's Python example, as it is written."""

import ast
import gc
import re

import pytest
from support import ROOT, TEXT, found


@pytest.mark.xdist_group("commands")
def test_the_example_prints_every_span_whenever_garbage_is_collected(toy_model, capsys):
    """A SpanGroup does not keep its Doc alive, so the example has to."""
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    code = code.replace('"output/model-best"', repr(str(toy_model)))
    code = re.sub(r'nlp\(".*?"\)', f"nlp({TEXT!r})", code)
    names = {}
    for statement in ast.parse(code).body:
        exec(ast.unparse(statement), names)
        gc.collect()
    printed = [line.rsplit(maxsplit=2)[:2] for line in capsys.readouterr().out.splitlines()]
    assert list(map(tuple, printed)) == found(names["nlp"](TEXT)) != []
