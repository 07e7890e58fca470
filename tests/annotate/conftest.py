import json

import pytest
from support import toy_docs


@pytest.fixture(scope="session")
def records():
    """Enough for several chunks."""
    return [{"id": i, "text": doc.text} for i, doc in enumerate(toy_docs(800, seed=7))]


@pytest.fixture
def texts(records, tmp_path):
    path = tmp_path / "texts.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path
